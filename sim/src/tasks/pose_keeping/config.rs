//! The keys that holding station and tracking share.

use serde::{Deserialize, Serialize};

use crate::config::{Drawn, within, within_count};
use crate::{EXTENT, Error};

const MAX_LOOK_AHEADS: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct PoseConfig {
    pub step_seconds: f64,
    pub start_distance: Drawn,
    pub start_heading_deg: f64,
    pub start_tilt_deg: f64,
    pub position_scale: f64,
    pub attitude_scale_deg: f64,
    pub attitude_weight: f64,
    /// For each joule.
    pub energy_penalty: f64,
    pub band: f64,
    pub band_deg: f64,
    pub success_share: f64,
}

#[derive(Serialize, Deserialize)]
pub struct LookAheadConfig {
    pub look_ahead_seconds: Vec<f64>,
}

impl Default for PoseConfig {
    fn default() -> Self {
        Self {
            step_seconds: 0.1,
            start_distance: Drawn::Between([0.0, 2.0]),
            start_heading_deg: 180.0,
            start_tilt_deg: 10.0,
            position_scale: 0.1,
            attitude_scale_deg: 6.0,
            attitude_weight: 0.5,
            energy_penalty: 0.005,
            band: 0.1,
            band_deg: 10.0,
            success_share: 0.7,
        }
    }
}

impl PoseConfig {
    pub fn check(&self) -> Result<(), Error> {
        within("step_seconds", self.step_seconds, 0.001..=1.0)?;
        self.start_distance.check("start_distance", 0.0..=1000.0)?;
        within("start_heading_deg", self.start_heading_deg, 0.0..=180.0)?;
        within("start_tilt_deg", self.start_tilt_deg, 0.0..=180.0)?;
        within("position_scale", self.position_scale, 0.001..=1000.0)?;
        within("attitude_scale_deg", self.attitude_scale_deg, 0.01..=180.0)?;
        within("attitude_weight", self.attitude_weight, 0.0..=1e6)?;
        within("energy_penalty", self.energy_penalty, 0.0..=1e6)?;
        within("band", self.band, 0.0..=EXTENT)?;
        within("band_deg", self.band_deg, 0.0..=180.0)?;
        within("success_share", self.success_share, 0.0..=1.0)
    }
}

impl LookAheadConfig {
    pub fn check(&self) -> Result<(), Error> {
        within_count("look_ahead_seconds", self.look_ahead_seconds.len(), 0..=MAX_LOOK_AHEADS)?;
        self.look_ahead_seconds.iter().try_for_each(|&seconds| within("look_ahead_seconds", seconds, 0.001..=1000.0))
    }
}
