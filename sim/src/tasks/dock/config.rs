//! The keys of AuvDock-v0, besides those of its vehicle.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Drawn, Keys, within};
use crate::tasks::REWARD_WEIGHTS;
use crate::tasks::transit::Transit;
use crate::world::{EXTENT, MAX_DEPTH};

/// Where the vehicle starts, and how it must arrive.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Approach {
    pub dock_depth: f64,
    pub start_distance: Drawn,
    /// The most that the start lies off the dock's axis, sideways. Up or down, it is half of this.
    pub start_bearing_deg: f64,
    /// The most that the vehicle then points off the axis.
    pub start_heading_deg: f64,
    pub max_offset: f64,
    pub max_angle_deg: f64,
    pub max_speed: f64,
}

impl Approach {
    pub fn read(keys: &mut Keys, transit: &Transit) -> Result<Self, Error> {
        // A vehicle that steers by its fins needs a run-up and speed, and must crab into a current.
        let by_kind = |cruising: f64, hovering: f64| if transit.cruises() { cruising } else { hovering };
        let hull_length = transit.flight.vehicle().body.length;
        let config = keys.read(Self {
            dock_depth: 20.0,
            start_distance: Drawn::Between([by_kind(25.0, 10.0), by_kind(35.0, 18.0)].map(|hulls| hulls * hull_length)),
            start_bearing_deg: 12.0,
            start_heading_deg: by_kind(20.0, 60.0),
            max_offset: 0.3 * hull_length,
            max_angle_deg: by_kind(25.0, 10.0),
            max_speed: by_kind(1.0, 0.5) * transit.usual_speed,
        })?;
        within("dock_depth", config.dock_depth, 0.0..=MAX_DEPTH)?;
        config.start_distance.check("start_distance", 2.0 * hull_length..=EXTENT)?;
        within("start_bearing_deg", config.start_bearing_deg, 0.0..=90.0)?;
        within("start_heading_deg", config.start_heading_deg, 0.0..=180.0)?;
        within("max_offset", config.max_offset, 0.001..=1e3)?;
        within("max_angle_deg", config.max_angle_deg, 0.1..=90.0)?;
        within("max_speed", config.max_speed, 0.001..=100.0)?;
        Ok(config)
    }

    /// The furthest start, by which distances are scaled.
    #[inline(always)]
    pub fn furthest_start(&self) -> f64 {
        self.start_distance.interval()[1]
    }
}

#[derive(Serialize, Deserialize)]
pub struct DockRewards {
    pub progress_reward: f64,
    pub alignment_reward: f64,
    pub energy_penalty: f64,
    pub step_penalty: f64,
    pub goal_reward: f64,
    pub collision_reward: f64,
    pub out_of_bounds_reward: f64,
}

impl DockRewards {
    pub fn read(keys: &mut Keys) -> Result<Self, Error> {
        let rewards = keys.read(Self {
            progress_reward: 40.0,
            alignment_reward: 10.0,
            energy_penalty: 0.05,
            step_penalty: 0.05,
            goal_reward: 100.0,
            collision_reward: -100.0,
            out_of_bounds_reward: -100.0,
        })?;
        within("progress_reward", rewards.progress_reward, REWARD_WEIGHTS)?;
        within("alignment_reward", rewards.alignment_reward, REWARD_WEIGHTS)?;
        within("energy_penalty", rewards.energy_penalty, REWARD_WEIGHTS)?;
        within("step_penalty", rewards.step_penalty, REWARD_WEIGHTS)?;
        within("goal_reward", rewards.goal_reward, REWARD_WEIGHTS)?;
        within("collision_reward", rewards.collision_reward, REWARD_WEIGHTS)?;
        within("out_of_bounds_reward", rewards.out_of_bounds_reward, REWARD_WEIGHTS)?;
        Ok(rewards)
    }
}
