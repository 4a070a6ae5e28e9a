//! `pid`: a depth loop asks for a pitch, and a pitch loop moves the fin.

use anyhow::Result;

use super::autopilot;
use super::design::{ControlLaw, Design};
use super::gains::gains;
use super::task_info::{HeightLoop, Reading, TaskInfo};

gains! {
    depth_p: 0.05..5.0,
    depth_i: 0.001..2.0,
    depth_d: 0.0..2.0,
    /// The integral rests while the error is larger.
    integral_zone_m: 0.05..5.0,
    pitch_limit_rad: 0.1..1.2,
    pitch_p: 1.0..40.0,
    pitch_d: 0.5..20.0,
}

#[derive(Clone)]
struct Cascade {
    gains: Gains,
    height: HeightLoop,
    readings: [Reading; 4],
    dt: f64,
    integral: f64,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let height = task.height_loop()?;
    if task.reading("climb_rate").is_ok() {
        return autopilot::design(task);
    }
    let readings = task.readings(["pitch", "vx", "vy", "pitch_rate"])?;
    let dt = task.spec.step_seconds;
    Ok(Design::new(Gains::ALL, move |gains| Cascade { gains: Gains::new(gains), height, readings, dt, integral: 0.0 }))
}

impl ControlLaw for Cascade {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let gains = self.gains;
        let error = self.height.error.of(observation);
        let [pitch, vx, vy, pitch_rate] = self.readings.map(|reading| reading.of(observation));
        let climb_rate = vx * pitch.sin() + vy * pitch.cos();
        let nose_down = gains.depth_p * error + self.integral + gains.depth_d * climb_rate;
        if error.abs() < gains.integral_zone_m && nose_down * error.signum() < gains.pitch_limit_rad {
            self.integral += gains.depth_i * error * self.dt;
        }
        let wanted_pitch = -nose_down.clamp(-gains.pitch_limit_rad, gains.pitch_limit_rad);
        action[self.height.stern_plane] = gains.pitch_p * (pitch - wanted_pitch) + gains.pitch_d * pitch_rate;
    }
}
