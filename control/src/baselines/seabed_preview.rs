//! Turns the forward-looking beams into the slopes ahead, and those into a feed-forward pitch.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::gains::{Gain, gains};
use super::task_info::{Reading, TaskInfo};

/// Where the four stretches ahead end, in units of `preview_s`.
const STRETCH_ENDS: [f64; 4] = [1.0, 2.0, 3.0, 5.0];

gains! {
    preview_s: 0.5..3.0,
    slope_1: -1.0..5.0,
    slope_2: -2.0..3.0,
    slope_3: -1.0..1.5,
    slope_4: -1.0..1.0,
    preview_filter_s: 0.02..2.0,
}
pub const GAINS: &[Gain] = Gains::ALL;

pub struct Fan {
    /// The beams from the steepest to the most forward, each with the sine and cosine of its elevation.
    beams: Vec<(Reading, (f64, f64))>,
    range: f64,
    target_altitude: f64,
    dt: f64,
}

impl Fan {
    pub fn of(task: &TaskInfo) -> Result<Arc<Self>> {
        let mut beams = task.beams();
        beams.sort_by(|a, b| a.elevation.total_cmp(&b.elevation));
        let target_altitude = task.key("target_altitude").ok();
        Ok(Arc::new(Self {
            beams: beams.iter().map(|beam| (beam.reading, beam.elevation.sin_cos())).collect(),
            range: task.key("sonar_range")?,
            target_altitude: target_altitude.context("the target altitude varies, and the observation lacks it")?,
            dt: task.spec.step_seconds,
        }))
    }
}

#[derive(Default)]
pub struct Ground {
    pub slope_below: f64,
    pub nose_up: f64,
}

#[derive(Clone)]
pub struct Preview {
    gains: Gains,
    fan: Arc<Fan>,
    /// Distance ahead and height of the seabed, from the vehicle.
    profile: Vec<[f64; 2]>,
    nose_up: f64,
}

impl Preview {
    pub fn new(fan: Arc<Fan>, gains: &[f64]) -> Self {
        Self { gains: Gains::new(gains), fan, profile: Vec::new(), nose_up: 0.0 }
    }

    pub fn look(&mut self, observation: &[f32], altitude_error: f64, pitch: f64, speed: f64) -> Ground {
        let gains = self.gains;
        let fan = &self.fan;
        let (sin, cos) = pitch.sin_cos();
        self.profile.clear();
        self.profile.push([0.0, -fan.target_altitude - altitude_error]);
        for &(reading, (beam_sin, beam_cos)) in fan.beams.iter().filter(|(reading, _)| reading.of(observation) < 1.0) {
            let distance = reading.of(observation) * fan.range;
            let echo = [cos * beam_cos - sin * beam_sin, sin * beam_cos + cos * beam_sin].map(|part| part * distance);
            if self.profile.last().is_some_and(|last| echo[0] > last[0]) {
                self.profile.push(echo);
            }
        }

        let mut from = self.profile[0];
        let slopes = STRETCH_ENDS.map(|end| {
            let ahead = end * gains.preview_s.max(fan.dt) * speed;
            let height = self.height(ahead);
            let [behind, last_height] = from;
            from = [ahead, height];
            (height - last_height) / (ahead - behind)
        });
        let weights = [gains.slope_1, gains.slope_2, gains.slope_3, gains.slope_4];
        let nose_up: f64 = weights.iter().zip(slopes).map(|(weight, slope)| weight * slope).sum();
        self.nose_up += (nose_up - self.nose_up) * fan.dt / (gains.preview_filter_s + fan.dt);
        Ground { slope_below: slopes[0], nose_up: self.nose_up }
    }

    /// The seabed's height at a distance ahead. It runs straight between echoes, and level beyond the last.
    fn height(&self, ahead: f64) -> f64 {
        match self.profile.array_windows().find(|[_, far]| far[0] >= ahead) {
            Some([near, far]) => near[1] + (far[1] - near[1]) * (ahead - near[0]) / (far[0] - near[0]),
            None => self.profile[self.profile.len() - 1][1],
        }
    }
}
