//! The keys of AuvPath-v0, besides those of its vehicle and of its drawn shapes.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Drawn, Keys, invalid, within, within_count};
use crate::tasks::REWARD_WEIGHTS;
use crate::world::EXTENT;

/// The default lengths, in seconds at the usual speed.
const LOST_SECONDS: f64 = 7.0;
const ERROR_SECONDS: f64 = 1.0 / 3.0;

#[derive(Serialize, Deserialize)]
pub struct PathConfig {
    pub look_ahead_seconds: Vec<f64>,
    /// The share of the path's length at which an episode begins.
    pub start_share: Drawn,
    /// Multiplies how far off the path the start can be.
    pub start_noise: f64,
    /// A vehicle further than this from the path is lost.
    pub max_cross_track: f64,
    /// An error costs in proportion up to about this size, and by its logarithm beyond it.
    pub error_scale: f64,
    pub progress_reward: f64,
    pub error_penalty: f64,
    pub energy_penalty: f64,
    pub step_penalty: f64,
    pub goal_reward: f64,
    pub out_of_bounds_reward: f64,
}

impl PathConfig {
    pub fn read(keys: &mut Keys, usual_speed: f64) -> Result<Self, Error> {
        // At the usual speed, a step near the path earns about what it costs. Whether or not a learner discounts the
        // future, that speed is then the best one.
        let config = keys.read(Self {
            look_ahead_seconds: vec![1.5, 3.0, 5.0, 8.0],
            start_share: Drawn::Fixed(0.0),
            start_noise: 1.0,
            max_cross_track: LOST_SECONDS * usual_speed,
            error_scale: ERROR_SECONDS * usual_speed,
            progress_reward: 0.2,
            error_penalty: 0.15,
            energy_penalty: 0.07,
            step_penalty: 0.08,
            goal_reward: 100.0,
            // More than a whole episode far from the path costs, so that giving up never pays.
            out_of_bounds_reward: -1000.0,
        })?;
        let ahead = &config.look_ahead_seconds;
        within_count("look_ahead_seconds", ahead.len(), 0..=32)?;
        ahead.iter().try_for_each(|&seconds| within("look_ahead_seconds", seconds, 0.01..=1000.0))?;
        if !ahead.is_sorted_by(|a, b| a < b) {
            return Err(invalid("look_ahead_seconds", "must rise"));
        }
        config.start_share.check("start_share", 0.0..=1.0)?;
        within("start_noise", config.start_noise, 0.0..=10.0)?;
        within("max_cross_track", config.max_cross_track, 0.001..=EXTENT)?;
        within("error_scale", config.error_scale, 0.001..=EXTENT)?;
        within("progress_reward", config.progress_reward, REWARD_WEIGHTS)?;
        within("error_penalty", config.error_penalty, REWARD_WEIGHTS)?;
        within("energy_penalty", config.energy_penalty, REWARD_WEIGHTS)?;
        within("step_penalty", config.step_penalty, REWARD_WEIGHTS)?;
        within("goal_reward", config.goal_reward, REWARD_WEIGHTS)?;
        within("out_of_bounds_reward", config.out_of_bounds_reward, REWARD_WEIGHTS)?;
        Ok(config)
    }
}
