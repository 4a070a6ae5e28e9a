use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{invalid, within};
use crate::tasks::REWARD_WEIGHTS;
use crate::vehicle::MAX_START_PITCH_RATE;

pub const MAX_DEPTH: f64 = 1000.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DepthConfig {
    pub observation: Observation,
    pub step_seconds: f64,
    pub band: f64,
    pub hold_seconds: f64,
    /// The paper's weights of the depth error, the pitch and the pitch rate, and its bonus inside the band.
    pub c_y: f64,
    pub c_theta: f64,
    pub c_w: f64,
    pub c_r: f64,
    pub start_at_target: bool,
    pub start_noise: f64,
    pub start_depth_spread: f64,
    pub start_pitch_spread_deg: f64,
    pub start_speed_spread: f64,
    pub start_pitch_rate_spread: f64,
}

impl Default for DepthConfig {
    fn default() -> Self {
        Self {
            observation: Observation::Error,
            step_seconds: 0.1,
            band: 0.1,
            hold_seconds: 10.0,
            c_y: 1.0,
            c_theta: 4.0,
            c_w: 2.0,
            c_r: 5.0,
            start_at_target: false,
            start_noise: 0.0,
            start_depth_spread: 2.0,
            start_pitch_spread_deg: 10.0,
            start_speed_spread: 0.2,
            start_pitch_rate_spread: 0.1,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observation {
    Error,
    Paper,
    Sea,
}

impl DepthConfig {
    pub fn check(&self) -> Result<(), Error> {
        within("step_seconds", self.step_seconds, 0.001..=1.0)?;
        within("band", self.band, 0.0..=MAX_DEPTH)?;
        within("hold_seconds", self.hold_seconds, 0.0..=1e6)?;
        for (key, weight) in [("c_y", self.c_y), ("c_theta", self.c_theta), ("c_w", self.c_w), ("c_r", self.c_r)] {
            within(key, weight, REWARD_WEIGHTS)?;
        }
        within("start_noise", self.start_noise, 0.0..=1000.0)?;
        for (key, spread, limit) in [
            ("start_depth_spread", self.start_depth_spread, MAX_DEPTH),
            ("start_pitch_spread_deg", self.start_pitch_spread_deg, 180.0),
            ("start_speed_spread", self.start_speed_spread, 1.0),
            ("start_pitch_rate_spread", self.start_pitch_rate_spread, MAX_START_PITCH_RATE),
        ] {
            within(key, spread, 0.0..=limit)?;
            if spread * self.start_noise > limit {
                return Err(invalid("start_noise", format!("times \"{key}\" ({spread}) must be at most {limit}")));
            }
        }
        Ok(())
    }
}
