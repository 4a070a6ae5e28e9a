use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Drawn, in_arena, interval_within, invalid, within, within_count};
use crate::tasks::goal::GoalRewards;
use crate::tasks::{MAX_BEAMS, REWARD_WEIGHTS};
use crate::world::{EXTENT, MAX_DEPTH};

const MAX_RUDDER_LEVELS: usize = 256;

pub const DEFAULT_REWARDS: GoalRewards = GoalRewards {
    goal_reward: 100.0,
    collision_reward: -100.0,
    out_of_bounds_reward: -100.0,
    progress_reward: 1.0,
    step_penalty: 0.05,
    proximity_penalty: 0.5,
    safe_distance: 4.0,
};

#[derive(Serialize, Deserialize)]
pub struct NavigationConfig {
    pub step_seconds: f64,
    pub start: [f64; 2],
    pub start_depth: f64,
    pub start_heading_deg: Drawn,
    pub start_clearance: f64,
    pub goal_radius: f64,
    pub arena: [f64; 2],
    pub obstacle_area: [f64; 2],

    pub beams: usize,
    pub field_of_view_deg: f64,
    pub beam_width_deg: f64,
    pub sonar_range: f64,

    pub rudder_penalty: f64,
    /// It is charged for each joule.
    pub energy_penalty: f64,
}

impl Default for NavigationConfig {
    fn default() -> Self {
        Self {
            step_seconds: 0.5,
            start: [0.0, 0.0],
            start_depth: 10.0,
            start_heading_deg: Drawn::Between([15.0, 75.0]),
            start_clearance: 15.0,
            goal_radius: 8.0,
            arena: [-20.0, 120.0],
            obstacle_area: [10.0, 90.0],
            beams: 13,
            field_of_view_deg: 180.0,
            beam_width_deg: 15.0,
            sonar_range: 30.0,
            rudder_penalty: 0.05,
            energy_penalty: 0.0,
        }
    }
}

impl NavigationConfig {
    pub fn check(&self) -> Result<(), Error> {
        within("step_seconds", self.step_seconds, 0.001..=2.0)?;
        for (key, length) in [
            ("start_clearance", self.start_clearance),
            ("goal_radius", self.goal_radius),
            ("sonar_range", self.sonar_range),
        ] {
            within(key, length, 0.001..=EXTENT)?;
        }
        within("rudder_penalty", self.rudder_penalty, REWARD_WEIGHTS)?;
        within("energy_penalty", self.energy_penalty, REWARD_WEIGHTS)?;
        within("start_depth", self.start_depth, 0.0..=MAX_DEPTH)?;
        self.start_heading_deg.check("start_heading_deg", -360.0..=360.0)?;
        interval_within("arena", self.arena, -EXTENT..=EXTENT)?;
        interval_within("obstacle_area", self.obstacle_area, -EXTENT..=EXTENT)?;
        in_arena("start", self.start, self.arena)?;
        within("beams", self.beams, 1..=MAX_BEAMS)?;
        within("field_of_view_deg", self.field_of_view_deg, 0.0..=360.0)?;
        within("beam_width_deg", self.beam_width_deg, 0.0..=120.0)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Discrete,
    Continuous,
}

/// The keys of the task at one depth.
#[derive(Serialize, Deserialize)]
pub struct LevelConfig {
    pub goal: [f64; 2],
    pub action: Action,
    pub rudder_levels: Vec<f64>,
}

impl Default for LevelConfig {
    fn default() -> Self {
        Self { goal: [100.0, 100.0], action: Action::Discrete, rudder_levels: vec![-1.0, -0.3, 0.0, 0.3, 1.0] }
    }
}

impl LevelConfig {
    pub fn check(&self, common: &NavigationConfig) -> Result<(), Error> {
        in_arena("goal", self.goal, common.arena)?;
        within_count("rudder_levels", self.rudder_levels.len(), 1..=MAX_RUDDER_LEVELS)?;
        self.rudder_levels.iter().try_for_each(|&level| within("rudder_levels", level, -1.0..=1.0))
    }
}

/// The keys of the task in three dimensions.
#[derive(Serialize, Deserialize)]
pub struct SpatialConfig {
    pub floor_depth: f64,
    /// The depths between which random waypoints and obstacles lie.
    pub depths: [f64; 2],
    pub waypoint_reward: f64,
    /// How far the thrust action can take the thrust from the vehicle's own, as a fraction of it.
    pub thrust_range: f64,
    pub beam_rows: usize,
    pub vertical_field_of_view_deg: f64,
}

impl Default for SpatialConfig {
    fn default() -> Self {
        Self {
            floor_depth: 30.0,
            depths: [8.0, 22.0],
            waypoint_reward: 25.0,
            thrust_range: 0.6,
            beam_rows: 3,
            vertical_field_of_view_deg: 50.0,
        }
    }
}

impl SpatialConfig {
    pub fn check(&self, common: &NavigationConfig) -> Result<(), Error> {
        within("floor_depth", self.floor_depth, 0.001..=MAX_DEPTH)?;
        within("start_depth", common.start_depth, 0.0..=self.floor_depth)?;
        interval_within("depths", self.depths, 0.0..=self.floor_depth)?;
        within("waypoint_reward", self.waypoint_reward, REWARD_WEIGHTS)?;
        within("thrust_range", self.thrust_range, 0.0..=1.0)?;
        if self.beam_rows == 0 || self.beam_rows.saturating_mul(common.beams) > MAX_BEAMS {
            return Err(invalid("beam_rows", format!("times \"beams\" must be from 1 to {MAX_BEAMS}")));
        }
        within("vertical_field_of_view_deg", self.vertical_field_of_view_deg, 0.0..=180.0)
    }
}
