use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Drawn, in_arena, interval_within, invalid, within, within_count};
use crate::files::obstacles::MAX_OBSTACLES;
use crate::tasks::goal::GoalRewards;
use crate::tasks::{MAX_BEAMS, REWARD_WEIGHTS};
use crate::world::EXTENT;

const MAX_TURNS: usize = 256;

pub const DEFAULT_REWARDS: GoalRewards = GoalRewards {
    goal_reward: 100.0,
    collision_reward: -50.0,
    out_of_bounds_reward: -50.0,
    progress_reward: 1.0,
    step_penalty: 1.0,
    proximity_penalty: 2.0,
    safe_distance: 5.0,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AvoidanceConfig {
    pub speed: f64,
    pub step_seconds: f64,
    pub turns_deg: Vec<f64>,
    pub start: [f64; 2],
    pub start_heading_deg: Drawn,
    pub goal: [f64; 2],
    pub goal_half_width: f64,
    pub arena: [f64; 2],

    pub beams: usize,
    pub field_of_view_deg: f64,
    pub sonar_range: f64,
    pub sonar_resolution: f64,
    pub bearing_resolution_deg: f64,

    /// It is charged for each 10 degrees.
    pub turn_penalty: f64,

    /// These three apply to random maps.
    pub obstacle_count: usize,
    pub obstacle_radius: f64,
    pub obstacle_area: [f64; 2],
}

impl Default for AvoidanceConfig {
    fn default() -> Self {
        Self {
            speed: 1.0,
            step_seconds: 1.0,
            turns_deg: vec![-20.0, -10.0, 0.0, 10.0, 20.0],
            start: [0.0, 0.0],
            start_heading_deg: Drawn::Fixed(45.0),
            goal: [100.0, 100.0],
            goal_half_width: 10.0,
            arena: [-20.0, 120.0],
            beams: 7,
            field_of_view_deg: 180.0,
            sonar_range: 30.0,
            sonar_resolution: 1.0,
            bearing_resolution_deg: 10.0,
            turn_penalty: 0.05,
            obstacle_count: 10,
            obstacle_radius: 5.0,
            obstacle_area: [10.0, 90.0],
        }
    }
}

impl AvoidanceConfig {
    pub fn check(&self) -> Result<(), Error> {
        for (key, length) in [
            ("speed", self.speed),
            ("step_seconds", self.step_seconds),
            ("goal_half_width", self.goal_half_width),
            ("sonar_range", self.sonar_range),
            ("obstacle_radius", self.obstacle_radius),
        ] {
            within(key, length, 0.001..=EXTENT)?;
        }
        within("turn_penalty", self.turn_penalty, REWARD_WEIGHTS)?;
        within_count("turns_deg", self.turns_deg.len(), 1..=MAX_TURNS)?;
        self.turns_deg.iter().try_for_each(|&turn| within("turns_deg", turn, -180.0..=180.0))?;
        self.start_heading_deg.check("start_heading_deg", -360.0..=360.0)?;
        interval_within("arena", self.arena, -EXTENT..=EXTENT)?;
        in_arena("start", self.start, self.arena)?;
        in_arena("goal", self.goal, self.arena)?;
        within("beams", self.beams, 1..=MAX_BEAMS)?;
        within("field_of_view_deg", self.field_of_view_deg, 0.0..=360.0)?;
        within("sonar_resolution", self.sonar_resolution, 1e-6..=self.sonar_range)?;
        within("bearing_resolution_deg", self.bearing_resolution_deg, 1e-6..=180.0)?;
        within("obstacle_count", self.obstacle_count, 0..=MAX_OBSTACLES)?;
        interval_within("obstacle_area", self.obstacle_area, -EXTENT..=EXTENT)
    }

    pub fn check_for_fixed_map(&self) -> Result<(), Error> {
        let defaults = Self::default();
        for (key, changed) in [
            ("obstacle_count", self.obstacle_count != defaults.obstacle_count),
            ("obstacle_radius", self.obstacle_radius != defaults.obstacle_radius),
            ("obstacle_area", self.obstacle_area != defaults.obstacle_area),
        ] {
            if changed {
                return Err(invalid(key, "applies only to random maps, and \"obstacles\" sets a fixed one"));
            }
        }
        Ok(())
    }
}
