//! The depth to hold: fixed, drawn, changed at random, or following a schedule.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Drawn, Keys, invalid, within, within_count};
use crate::lanes::Row;
use crate::random::{EpisodeClock, Rng, Stream};

pub const MAX_TARGET_DEPTH: f64 = 500.0;
const MAX_SET_POINTS: usize = 100_000;

#[derive(Serialize, Deserialize)]
struct SetPointConfig {
    target_depth: Drawn,
    /// Pairs of seconds and depth.
    target_schedule: Option<Vec<[f64; 2]>>,
    target_change_seconds: f64,
    target_change: f64,
}

impl SetPointConfig {
    fn check(&self) -> Result<(), Error> {
        self.target_depth.check("target_depth", 0.0..=MAX_TARGET_DEPTH)?;
        within("target_change_seconds", self.target_change_seconds, 0.0..=1e6)?;
        within("target_change", self.target_change, 0.0..=MAX_TARGET_DEPTH)?;
        let schedule = self.target_schedule.as_deref().unwrap_or_default();
        within_count("target_schedule", schedule.len(), 0..=MAX_SET_POINTS)?;
        for (index, &[seconds, depth]) in schedule.iter().enumerate() {
            let key = format!("target_schedule[{index}]");
            within(&key, depth, 0.0..=MAX_TARGET_DEPTH)?;
            if seconds < 0.0 || (index > 0 && seconds <= schedule[index - 1][0]) {
                return Err(invalid(key, "entries are [seconds, depth], with times that rise from 0 or later"));
            }
        }
        Ok(())
    }
}

pub struct SetPoints {
    config: SetPointConfig,
    step_seconds: f64,
}

impl SetPoints {
    pub fn new(keys: &mut Keys, step_seconds: f64) -> Result<Self, Error> {
        let config = keys.read(SetPointConfig {
            target_depth: Drawn::Fixed(5.0),
            target_schedule: None,
            target_change_seconds: 0.0,
            target_change: 4.0,
        })?;
        config.check()?;
        Ok(Self { config, step_seconds })
    }

    #[inline(always)]
    pub fn can_move(&self) -> bool {
        self.config.target_schedule.is_some() || self.config.target_change_seconds > 0.0
    }

    pub fn first(&self, rng: &mut Rng) -> f64 {
        // It is drawn even under a schedule, so that a schedule shifts no other draw.
        let drawn = self.config.target_depth.draw(rng);
        self.scheduled(0.0).unwrap_or(drawn)
    }

    /// The schedule's depth for the step that follows `steps` others, if it has begun.
    fn scheduled(&self, steps: f64) -> Option<f64> {
        let schedule = self.config.target_schedule.as_deref()?;
        // The slack keeps rounding from putting a change off by a step.
        let now = (steps + 1e-6) * self.step_seconds;
        schedule[..schedule.partition_point(|entry| entry[0] <= now)].last().map(|entry| entry[1])
    }

    /// Moves the set point for the step that is beginning.
    #[inline(always)]
    pub fn advance<S: Simd>(&self, simd: S, target: &mut Row, clock: &EpisodeClock) {
        let config = &self.config;
        if config.target_schedule.is_some() {
            for (depth, steps) in target.0.iter_mut().zip(clock.steps.0) {
                *depth = self.scheduled(steps - 1.0).unwrap_or(*depth);
            }
        } else if config.target_change_seconds > 0.0 {
            let steps_in_a_period = (config.target_change_seconds / self.step_seconds).round().max(1.0);
            let periods = (clock.steps.load(simd) - 1.0) / steps_in_a_period;
            let depth = target.load(simd);
            let [least, most] = config.target_depth.interval();
            let low = (depth - config.target_change).max(least);
            let high = (depth + config.target_change).min(most);
            let drawn = low + (high - low) * clock.draws(simd, Stream::SetPoints).uniform(0)[0];
            target.store((periods.fract().simd_eq(0.0) & periods.simd_gt(0.0)).select(drawn, depth));
        }
    }
}
