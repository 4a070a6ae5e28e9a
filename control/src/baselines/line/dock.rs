//! Where a vehicle is before a dock: dead reckoning, which each acoustic fix corrects for the moment that it was taken.

use std::collections::VecDeque;

use anyhow::Result;
use nalgebra::{Vector2, Vector3};

use super::{Standing, low_pass};
use crate::baselines::gains::{Gain, gains};
use crate::baselines::pose_law::Motion;
use crate::baselines::task_info::{Reading, TaskInfo};

/// No fix is older than this many steps when it arrives.
const REMEMBERED_STEPS: usize = 256;

gains! {
    /// The first fixes are averaged. Later ones each correct this share of what they show to be wrong.
    fix_weight: 0.02..1.0,
    /// The share of that correction which is put down to a bias of the velocity, in 1/s.
    drift_weight: 0.0..0.1,
    depth_filter_s: 0.0..3.0,
    /// How far the bow is ahead of the point whose velocity is measured.
    bow_m: 0.0..1.0,
}
pub const GAINS: &[Gain] = Gains::ALL;

#[derive(Clone, Copy)]
pub struct Sensors {
    to_go: Reading,
    fix_age: Reading,
}

impl Sensors {
    pub fn of(task: &TaskInfo) -> Result<Self> {
        let [to_go, fix_age] = task.readings(["to_go", "fix_age"])?;
        Ok(Self { to_go, fix_age })
    }
}

#[derive(Clone)]
pub struct Navigator {
    gains: Gains,
    sensors: Sensors,
    /// How far the bow has come along the axis and to starboard, at each of the last steps, the newest first.
    reckoned: VecDeque<Vector2<f64>>,
    /// What the fixes add to that.
    correction: Vector2<f64>,
    drift: Vector2<f64>,
    fixes: f64,
    last_fix: Option<Vector2<f64>>,
    /// The bow's velocity and its depth below the axis. None before the first step.
    last: Option<(Vector3<f64>, f64)>,
}

impl Navigator {
    pub fn new(sensors: Sensors, gains: &[f64]) -> Self {
        Self {
            gains: Gains::new(gains),
            sensors,
            reckoned: VecDeque::new(),
            correction: Vector2::zeros(),
            drift: Vector2::zeros(),
            fixes: 0.0,
            last_fix: None,
            last: None,
        }
    }

    pub fn refine(&mut self, measured: Standing, observation: &[f32], motion: &Motion, dt: f64) -> Standing {
        let gains = self.gains;
        let [starboard, down] = measured.offset;
        let swing = Vector3::new(0.0, motion.velocity[5], -motion.velocity[4]) * gains.bow_m;
        let velocity = measured.velocity + measured.attitude * swing;
        let moved = self.last.map_or(Vector3::zeros(), |(before, _)| (before + velocity) * (dt / 2.0));
        let down = self.last.map_or(down, |(_, before)| low_pass(before + moved.z, down, gains.depth_filter_s, dt));
        self.last = Some((velocity, down));
        let now = self.reckoned.front().copied().unwrap_or_default() + moved.xy() + self.drift * dt;
        self.reckoned.truncate(REMEMBERED_STEPS);
        self.reckoned.push_front(now);

        // The sensor holds a fix until the next one arrives.
        let fix = Vector2::new(-self.sensors.to_go.of(observation), starboard);
        if self.last_fix.replace(fix) != Some(fix) {
            let steps_ago = (self.sensors.fix_age.of(observation) / dt).round() as usize;
            let surprise = fix - self.reckoned[steps_ago.min(self.reckoned.len() - 1)] - self.correction;
            self.fixes += 1.0;
            let weight = self.fixes.recip().max(gains.fix_weight).min(1.0);
            self.correction += surprise * weight;
            if self.fixes > 1.0 {
                self.drift += surprise * (gains.fix_weight * gains.drift_weight).min(1.0);
            }
        }
        let place = now + self.correction;
        Standing { offset: [place.y, down], to_go: Some(-place.x), ..measured }
    }
}
