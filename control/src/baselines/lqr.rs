//! `lqr`: the linear-quadratic regulator of the trimmed vehicle, with the depth error's integral as a further state.

use std::array::from_fn;

use anyhow::Result;

use super::gains::gains;
use super::linearize::{Linearization, linearize};
use super::task_info::{Reading, TaskInfo};
use super::{ControlLaw, Design};

/// The config keys that define the nominal vehicle and its clock.
const MODEL_KEYS: [&str; 2] = ["vehicle", "step_seconds"];
/// Of the model's states, all but the forward speed, which the fin does not control.
const KEPT: [usize; 5] = [0, 1, 3, 4, 5];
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
    feedback: [f64; 6],
    model: Linearization,
    readings: [Reading; 4],
    fin_reading: Option<Reading>,
    /// What the model expects, for a task that does not observe the fin.
    fin: f64,
    integral: f64,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let readings = [task.height_error()?, task.reading("pitch")?, task.reading("vy")?, task.reading("pitch_rate")?];
    let fin_reading = task.reading("fin").ok();
    let mut config = task.config.clone();
    config.retain(|key, _| MODEL_KEYS.contains(&key.as_str()));
    let model = linearize(task.client, &config)?;

    let (mut a, mut b) = ([[0.0; 6]; 6], [0.0; 6]);
    for (row, state) in KEPT.into_iter().enumerate() {
        a[row][..5].copy_from_slice(&KEPT.map(|by| model.a_step[state][by]));
        b[row] = model.b_step[state][0];
    }
    (a[5][0], a[5][5]) = (model.step_seconds, 1.0);
    Ok(Design::new(Gains::ALL, move |gains| {
        let gains = Gains::new(gains);
        let weights =
            [gains.depth_weight, gains.pitch_weight, 0.0, gains.pitch_rate_weight, 0.0, gains.integral_weight];
        let feedback = feedback(&a, &b, &weights);
        Regulator { gains, feedback, model: model.clone(), readings, fin_reading, fin: 0.0, integral: 0.0 }
    }))
}

impl ControlLaw for Regulator {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let (gains, model, trim) = (self.gains, &self.model, self.model.trim_state);
        let [error, pitch, vy, pitch_rate] = self.readings.map(|at| at.of(observation));
        let fin = self.fin_reading.map_or(self.fin, |at| at.of(observation));
        let limited = error.clamp(-gains.error_limit_m, gains.error_limit_m);
        let state = [limited, pitch - trim[1], vy - trim[3], pitch_rate, fin - trim[5], self.integral];
        action[0] = (model.trim_action[0] - dot(&self.feedback, &state)).clamp(-1.0, 1.0);
        if error.abs() < gains.integral_zone_m && action[0] * error.signum() < 1.0 {
            self.integral += limited * model.step_seconds;
        }
        self.fin = model.a_step[5][5] * fin + model.b_step[5][0] * action[0];
    }
}

/// The K of `u = -K x` that minimises the sum of `x' diag(weights) x + u^2`, by iterating the Riccati equation.
fn feedback<const N: usize>(a: &[[f64; N]; N], b: &[f64; N], weights: &[f64; N]) -> [f64; N] {
    let columns: [[f64; N]; N] = from_fn(|column| a.map(|row| row[column]));
    let (mut cost, mut gain) = ([[0.0; N]; N], [0.0; N]);
    for _ in 0..MOST_ITERATIONS {
        let cost_of_action = cost.map(|row| dot(&row, b));
        gain = columns.map(|column| dot(&column, &cost_of_action) / (1.0 + dot(b, &cost_of_action)));
        // In terms of the closed loop, a form that rounding cannot make indefinite.
        let closed: [[f64; N]; N] = from_fn(|column| from_fn(|row| a[row][column] - b[row] * gain[column]));
        let carried = closed.map(|column| cost.map(|row| dot(&row, &column)));
        let stage = |i: usize, j: usize| gain[i] * gain[j] + if i == j { weights[i] } else { 0.0 };
        let next: [[f64; N]; N] = from_fn(|i| from_fn(|j| stage(i, j) + dot(&closed[i], &carried[j])));
        if (0..N).all(|i| (next[i][i] - cost[i][i]).abs() <= 1e-10 * next[i][i]) {
            break;
        }
        cost = next;
    }
    gain
}

fn dot<const N: usize>(a: &[f64; N], b: &[f64; N]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finely_sampled_double_integrator_gets_the_textbook_gains() {
        let dt = 0.001;
        let [position, speed] = feedback(&[[1.0, dt], [0.0, 1.0]], &[dt * dt / 2.0, dt], &[16.0, 1.0]);
        // sqrt(q1), and sqrt(q2 + 2 sqrt(q1)).
        assert!((position - 4.0).abs() < 0.01 && (speed - 3.0).abs() < 0.01, "{position} {speed}");
    }
}
