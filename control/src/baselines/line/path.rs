//! Where a vehicle is on a path, and what to feed forward for the bends ahead.

use anyhow::Result;

use super::{Lead, Standing, low_pass};
use crate::baselines::gains::{Gain, gains};
use crate::baselines::task_info::{Reading, TaskInfo};

/// The moments ahead at which the path's direction is weighed.
const PREVIEW_SECONDS: [f64; 4] = [0.75, 2.25, 4.0, 6.5];
/// A larger surprise in an offset, as a share of its scale, is a corner, which must not be filtered.
const JUMP: f64 = 0.3;

gains! {
    /// Of the complementary filter that blends the measured offsets with the velocity.
    offset_filter_s: 0.0..3.0,
    /// The share of the path's turn until each of the moments ahead that is added to the course,
    turn_1: -0.5..1.5,
    turn_2: -1.0..1.0,
    turn_3: -1.0..1.0,
    turn_4: -0.5..0.5,
    /// and to the rate of turn, in 1/s.
    turn_rate_1: -0.8..0.4,
    turn_rate_2: -0.4..0.8,
    turn_rate_3: -0.4..0.6,
    turn_rate_4: -0.3..0.3,
    /// When the path's climb is taken, and how long its change is spread over.
    climb_lead_s: 0.0..4.0,
    climb_spread_s: 0.5..8.0,
    /// The moments ahead are seconds at a speed that follows the one over the ground by this share.
    preview_speed_share: 0.0..1.5,
}
pub const GAINS: &[Gain] = Gains::ALL;

#[derive(Clone)]
pub struct Sensors {
    climb: Reading,
    /// For each stretch ahead, the seconds to its middle at the usual speed, and its turn and its climb.
    stretches: Vec<(f64, [Reading; 2])>,
    usual_speed: f64,
    offset_scale: f64,
}

impl Sensors {
    pub fn of(task: &TaskInfo) -> Result<Self> {
        let mut stretches = Vec::new();
        let mut start = 0.0;
        for (end, number) in task.key::<Vec<f64>>("look_ahead_seconds")?.into_iter().zip(1..) {
            let bends = task.readings([&format!("ahead_{number}_turn"), &format!("ahead_{number}_climb")])?;
            stretches.push(((start + end) / 2.0, bends));
            start = end;
        }
        Ok(Self {
            climb: task.reading("path_climb")?,
            stretches,
            usual_speed: task.key("usual_speed")?,
            offset_scale: task.reading("offset_starboard")?.scale,
        })
    }

    /// How far the path has turned (`axis` 0) or climbed (1) after some seconds at the usual speed.
    fn bend(&self, observation: &[f32], axis: usize, seconds: f64) -> f64 {
        let next = self.stretches.partition_point(|&(middle, _)| middle < seconds);
        let knot =
            |index: usize| self.stretches.get(index).map(|(middle, bends)| (middle, bends[axis].of(observation)));
        match (knot(next.wrapping_sub(1)), knot(next)) {
            (Some((from, before)), Some((to, after))) => before + (after - before) * (seconds - from) / (to - from),
            (before, after) => before.or(after).map_or(0.0, |(_, bend)| bend),
        }
    }
}

#[derive(Clone)]
pub struct Navigator {
    gains: Gains,
    sensors: Sensors,
    /// None before the first step.
    offset: Option<[f64; 2]>,
}

impl Navigator {
    pub fn new(sensors: Sensors, gains: &[f64]) -> Self {
        Self { gains: Gains::new(gains), sensors, offset: None }
    }

    pub fn refine(&mut self, measured: Standing, observation: &[f32], dt: f64) -> Standing {
        let gains = self.gains;
        let mut standing = Standing { climb: self.sensors.climb.of(observation), ..measured };
        if let Some(before) = self.offset {
            let rates = [standing.velocity.y, standing.velocity.dot(&standing.along_and_down()[1])];
            for ((offset, before), rate) in standing.offset.iter_mut().zip(before).zip(rates) {
                let expected = before + rate * dt;
                if (*offset - expected).abs() < JUMP * self.sensors.offset_scale {
                    *offset = low_pass(expected, *offset, gains.offset_filter_s, dt);
                }
            }
        }
        self.offset = Some(standing.offset);

        let pace = 1.0 + gains.preview_speed_share * (standing.velocity.norm() / self.sensors.usual_speed - 1.0);
        let bend = |axis, seconds: f64| self.sensors.bend(observation, axis, seconds * pace);
        let turns = PREVIEW_SECONDS.map(|seconds| bend(0, seconds));
        let weighed = |weights: [f64; 4]| weights.iter().zip(turns).map(|(weight, turn)| weight * turn).sum();
        let spread = gains.climb_spread_s.max(dt);
        standing.lead = Lead {
            angles: [weighed([gains.turn_1, gains.turn_2, gains.turn_3, gains.turn_4]), bend(1, gains.climb_lead_s)],
            rates: [
                weighed([gains.turn_rate_1, gains.turn_rate_2, gains.turn_rate_3, gains.turn_rate_4]),
                (bend(1, spread) - bend(1, 0.0)) / spread,
            ],
        };
        standing
    }
}
