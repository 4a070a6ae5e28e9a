//! `lqr`: the linear-quadratic regulator of the trimmed vehicle, with the depth error's integral as a further state.

use std::sync::Arc;

use anyhow::Result;
use nalgebra::{Matrix6, RowSVector, RowVector6, SMatrix, SVector, Vector6};

use super::design::{ControlLaw, Design};
use super::gains::gains;
use super::linearize::{FIN, Linearization, PITCH, PITCH_RATE, VY, Y, linearize};
use super::task_info::{HeightLoop, Reading, STERN_PLANE, TaskInfo};

/// The config keys that define the nominal vehicle and its clock.
const MODEL_KEYS: [&str; 2] = ["vehicle", "step_seconds"];
/// The regulator keeps all of the model's states but the forward speed, which the fin does not control.
const KEPT: [usize; 5] = [Y, PITCH, VY, PITCH_RATE, FIN];
const MOST_ITERATIONS: usize = 100_000;

// The weights are on squares, and that of the action is 1.
gains! {
    depth_weight: 0.01..1e4,
    pitch_weight: 0.01..1e4,
    pitch_rate_weight: 0.01..1e3,
    integral_weight: 1e-5..10.0,
    /// The error is cut to this size, which bounds the pitch of a long dive.
    error_limit_m: 0.2..10.0,
    /// The integral rests while the error is larger.
    integral_zone_m: 0.05..5.0,
}

#[derive(Clone)]
struct Regulator {
    gains: Gains,
    feedback: RowVector6<f64>,
    model: Arc<Linearization>,
    height: HeightLoop,
    readings: [Reading; 3],
    fin_reading: Option<Reading>,
    /// The fin's angle as the model expects it, for a task that does not observe it.
    expected_fin: f64,
    integral: f64,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let height = task.height_loop()?;
    let readings = task.readings(["pitch", "vy", "pitch_rate"])?;
    let fin_reading = task.fin_angle(STERN_PLANE).ok();
    let mut config = task.config.clone();
    config.retain(|key, _| MODEL_KEYS.contains(&key.as_str()));
    let model = Arc::new(linearize(task.client, &config)?);

    let mut a = Matrix6::zeros();
    let mut b = Vector6::zeros();
    for (row, state) in KEPT.into_iter().enumerate() {
        for (column, by) in KEPT.into_iter().enumerate() {
            a[(row, column)] = model.a_step[state][by];
        }
        [b[row]] = model.b_step[state];
    }
    // The last state sums the first, which is the error.
    a[(KEPT.len(), 0)] = model.step_seconds;
    a[(KEPT.len(), KEPT.len())] = 1.0;

    Ok(Design::new(Gains::ALL, move |gains| {
        let gains = Gains::new(gains);
        let weights = Vector6::new(
            gains.depth_weight,
            gains.pitch_weight,
            0.0,
            gains.pitch_rate_weight,
            0.0,
            gains.integral_weight,
        );
        let feedback = optimal_feedback(&a, &b, &weights);
        let model = model.clone();
        Regulator { gains, feedback, model, height, readings, fin_reading, expected_fin: 0.0, integral: 0.0 }
    }))
}

impl ControlLaw for Regulator {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let gains = self.gains;
        let model = &self.model;
        let trim = model.trim_state;
        let [trim_command] = model.trim_action;
        let error = self.height.error.of(observation);
        let [pitch, vy, pitch_rate] = self.readings.map(|reading| reading.of(observation));
        let fin = self.fin_reading.map_or(self.expected_fin, |reading| reading.of(observation));

        let limited = error.clamp(-gains.error_limit_m, gains.error_limit_m);
        let state =
            Vector6::new(limited, pitch - trim[PITCH], vy - trim[VY], pitch_rate, fin - trim[FIN], self.integral);
        let command = (trim_command - (self.feedback * state).x).clamp(-1.0, 1.0);
        action[self.height.stern_plane] = command;

        if error.abs() < gains.integral_zone_m && command * error.signum() < 1.0 {
            self.integral += limited * model.step_seconds;
        }
        let [fin_per_command] = model.b_step[FIN];
        self.expected_fin = model.a_step[FIN][FIN] * fin + fin_per_command * command;
    }
}

/// The K of `u = -K x` that minimises the sum of `x' diag(weights) x + u^2`, by iterating the Riccati equation.
fn optimal_feedback<const N: usize>(
    a: &SMatrix<f64, N, N>,
    b: &SVector<f64, N>,
    weights: &SVector<f64, N>,
) -> RowSVector<f64, N> {
    let q = SMatrix::from_diagonal(weights);
    let mut p = SMatrix::<f64, N, N>::zeros();
    let mut k = RowSVector::zeros();
    for _ in 0..MOST_ITERATIONS {
        let pb = p * b;
        k = pb.transpose() * a / (1.0 + b.dot(&pb));
        // Written in terms of the closed loop, so that rounding cannot make P indefinite.
        let closed_loop = a - b * k;
        let next = q + k.transpose() * k + closed_loop.transpose() * p * closed_loop;
        if (0..N).all(|i| (next[(i, i)] - p[(i, i)]).abs() <= 1e-10 * next[(i, i)]) {
            break;
        }
        p = next;
    }
    k
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finely_sampled_double_integrator_gets_the_textbook_gains() {
        let dt = 0.001;
        let a = nalgebra::Matrix2::new(1.0, dt, 0.0, 1.0);
        let [position, speed]: [f64; 2] = optimal_feedback(&a, &[dt * dt / 2.0, dt].into(), &[16.0, 1.0].into()).into();
        // sqrt(q1), and sqrt(q2 + 2 sqrt(q1)).
        assert!((position - 4.0).abs() < 0.01 && (speed - 3.0).abs() < 0.01, "{position} {speed}");
    }
}
