//! A log's commands, as the simulator's fixed steps need them.
//!
//! Commands change at any time. Within a step they are averaged by the output that they ask
//! for, because the mean of two commands does not give the mean of their thrusts.

use anyhow::Result;
use auv_client::Client;

use crate::log::Log;
use crate::vehicle::{Actuator, Table, Vehicle, settled_outputs};

/// After this many lags, an actuator has forgotten an earlier command.
const LAGS_REMEMBERED: f64 = 8.0;

/// How late and how slowly a vehicle's actuators answer, in seconds.
#[derive(Clone, PartialEq)]
pub struct Timing {
    /// The whole steps of the delay, by which the schedule is shifted, and the rest, which the simulator adds.
    pub delay: f64,
    pub simulated_delay: f64,
    pub lags: Vec<f64>,
}

impl Timing {
    pub fn of(table: &Table, actuators: &[Actuator], step_seconds: f64) -> Self {
        let whole_delay = table.number("/delay");
        let delay = (whole_delay / step_seconds).floor() * step_seconds;
        let lags = actuators.iter().map(|actuator| table.number(&actuator.lag_key)).collect();
        Self { delay, simulated_delay: (whole_delay - delay).max(0.0), lags }
    }
}

/// Each row holds until the next. The first also holds before the log began.
pub struct Commands<'a> {
    actuators: &'a [Actuator],
    /// When each row takes over.
    times: Vec<f64>,
    /// Rows with a number for each actuator.
    outputs: Vec<f64>,
    commands: Vec<f64>,
}

impl<'a> Commands<'a> {
    pub fn new(client: &Client, vehicle: &'a Vehicle, log: &Log) -> Result<Self> {
        let is_change = |&row: &usize| row == 0 || log.commands_at(row) != log.commands_at(row - 1);
        let changes: Vec<usize> = (0..log.times.len()).filter(is_change).collect();
        let logged: Vec<f64> = changes.iter().flat_map(|&row| log.commands_at(row)).copied().collect();
        let outputs = settled_outputs(client, &vehicle.table, log.has_axis_commands, &logged)?;
        let actuators = &vehicle.actuators;
        let commands =
            outputs.iter().zip(actuators.iter().cycle()).map(|(&output, it)| it.command_for(output)).collect();
        let mut times: Vec<f64> = changes.iter().map(|&row| log.times[row]).collect();
        times[0] = f64::NEG_INFINITY;
        Ok(Self { actuators, times, outputs, commands })
    }

    /// A row of commands for each of `steps` steps from `start`.
    pub fn schedule(&self, start: f64, steps: usize, step_seconds: f64, timing: &Timing) -> Vec<f64> {
        let width = self.actuators.len();
        // Rounding must not make a change on a step's edge look like one within it.
        let margin = 1e-4 * step_seconds;
        let mut schedule = Vec::with_capacity(steps * width);
        for step in 0..steps {
            let from = start - timing.delay + step as f64 * step_seconds;
            let to = from + step_seconds;
            let row = self.row_at(from + margin);
            if self.times.get(row + 1).is_none_or(|&next| next > to - margin) {
                schedule.extend_from_slice(&self.commands[row * width..][..width]);
            } else {
                schedule.extend((0..width).map(|actuator| self.blend(actuator, from, to, |time| time - from)));
            }
        }
        schedule
    }

    /// The commands that, held for ever, would leave the actuators where their lags have brought them at `time`.
    pub fn settled(&self, time: f64, timing: &Timing) -> Vec<f64> {
        let lagged = |(actuator, lag): (usize, &f64)| {
            let lag = lag.max(1e-4);
            // The simulator holds these commands until its own delay has passed. Taking them from this far into that time gives the
            // right impulse.
            let held = timing.simulated_delay;
            let to = time - timing.delay - held + held * (held / 2.0 + lag) / (held + lag);
            self.blend(actuator, to - LAGS_REMEMBERED * lag, to, |time| ((time - to) / lag).exp())
        };
        timing.lags.iter().enumerate().map(lagged).collect()
    }

    fn row_at(&self, time: f64) -> usize {
        self.times.partition_point(|&begins| begins <= time) - 1
    }

    /// The command for a weighted mean of one actuator's outputs. `weight_until` is the integral of the weight.
    fn blend(&self, actuator: usize, from: f64, to: f64, weight_until: impl Fn(f64) -> f64) -> f64 {
        let mut sum = 0.0;
        for row in self.row_at(from)..=self.row_at(to) {
            let begins = self.times[row].max(from);
            let ends = self.times.get(row + 1).map_or(to, |next| next.min(to));
            sum += self.outputs[row * self.actuators.len() + actuator] * (weight_until(ends) - weight_until(begins));
        }
        self.actuators[actuator].command_for(sum / (weight_until(to) - weight_until(from)))
    }
}
