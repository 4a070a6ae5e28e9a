//! `pid-single`: one loop from the depth error to the fin, which knows nothing of pitch.

use anyhow::Result;

use super::design::{ControlLaw, Design};
use super::gains::gains;
use super::task_info::{HeightLoop, TaskInfo};

gains! {
    depth_p: 0.003..30.0,
    depth_i: 1e-4..3.0,
    depth_d: 0.01..100.0,
    /// The error is cut to this size, which bounds the rate of descent.
    error_limit_m: 0.1..20.0,
    rate_filter_s: 0.0..1.0,
}

#[derive(Clone)]
struct SingleLoop {
    gains: Gains,
    height: HeightLoop,
    dt: f64,
    last_error: Option<f64>,
    rate: f64,
    integral: f64,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let height = task.height_loop()?;
    let dt = task.spec.step_seconds;
    Ok(Design::new(Gains::ALL, move |gains| SingleLoop {
        gains: Gains::new(gains),
        height,
        dt,
        last_error: None,
        rate: 0.0,
        integral: 0.0,
    }))
}

impl ControlLaw for SingleLoop {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let gains = self.gains;
        let error = self.height.error.of(observation);
        let change = error - self.last_error.replace(error).unwrap_or(error);
        self.rate += (change - self.rate * self.dt) / (gains.rate_filter_s + self.dt);
        let error = error.clamp(-gains.error_limit_m, gains.error_limit_m);
        let command = gains.depth_p * error + self.integral + gains.depth_d * self.rate;
        action[self.height.stern_plane] = command;
        // The integral rests while it would push the fin past its stop.
        if command * error.signum() < 1.0 {
            self.integral += gains.depth_i * error * self.dt;
        }
    }
}
