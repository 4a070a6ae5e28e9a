//! When each sensor's readings reach the agent: how often, how late, and whether at all.

use fearless_simd::prelude::*;

use super::LONGEST_MEMORY;
use super::sensor_table::{Parts, read_table};
use crate::config::{Keys, invalid};
use crate::lanes::{Lanes, Mask, Row};
use crate::random::{Draws, EpisodeClock, Stream};
use crate::{Component, Error, Role};

struct Schedule {
    /// How many readings it takes in a step, up to 1.
    rate: f64,
    /// In whole steps.
    latency: usize,
    dropout: f64,
    /// Which draw gives the moment of its first reading. The parts of a group share it.
    phase_draw: usize,
    /// They share this one too, but each beam drops out by itself.
    dropout_draw: usize,
    is_age: bool,
    /// It shows a new reading in every step.
    is_steady: bool,
}

/// Its rows are the true readings that are under way: for each late sensor, as many as its latency, from the newest back.
pub struct Timing {
    schedules: Vec<Schedule>,
    rows: usize,
    step_seconds: f64,
}

impl Timing {
    pub fn new(keys: &mut Keys, components: &[Component], step_seconds: f64) -> Result<Self, Error> {
        let dropouts = read_table(keys, "sensor_dropout", components, Parts::GoTogether, 0.0..=1.0)?;
        let rates = read_table(keys, "sensor_rate", components, Parts::GoTogether, 0.0..=1e6)?;
        let latencies = read_table(keys, "sensor_latency", components, Parts::GoTogether, 0.0..=1e6)?;
        let schedule = |(index, component): (usize, &Component)| {
            // The slack keeps rounding from adding a step.
            let latency = (latencies[index] / step_seconds - 1e-6).ceil() as usize;
            if latency > LONGEST_MEMORY {
                let longest = LONGEST_MEMORY as f64 * step_seconds;
                let problem = format!("must be at most {LONGEST_MEMORY} steps, which is {longest:.3} s");
                return Err(invalid(format!("sensor_latency.{}", component.sensor_name()), problem));
            }
            let first_part = components.iter().position(|other| other.sensor_name() == component.sensor_name());
            let first_part = first_part.unwrap_or(index);
            let rate = if rates[index] > 0.0 { (rates[index] * step_seconds).min(1.0) } else { 1.0 };
            Ok(Schedule {
                rate,
                is_steady: rate == 1.0 && dropouts[index] == 0.0 && !component.is_age,
                latency,
                dropout: dropouts[index],
                phase_draw: first_part,
                dropout_draw: if component.role == Some(Role::Beam) { index } else { first_part },
                is_age: component.is_age,
            })
        };
        let schedules: Vec<_> = components.iter().enumerate().map(schedule).collect::<Result<_, _>>()?;
        Ok(Self { rows: schedules.iter().map(|schedule| schedule.latency).sum(), schedules, step_seconds })
    }

    pub fn is_on(&self) -> bool {
        self.rows > 0 || self.schedules.iter().any(|schedule| schedule.rate < 1.0 || schedule.dropout > 0.0)
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Calls `work` on each late sensor's true reading, with those that are under way.
    #[inline(always)]
    fn each_late(&self, truth: &mut [Row], mut under_way: &mut [Row], mut work: impl FnMut(&mut Row, &mut [Row])) {
        if self.rows > 0 {
            for (schedule, truth) in self.schedules.iter().zip(truth).filter(|(schedule, _)| schedule.latency > 0) {
                let (own, rest) = under_way.split_at_mut(schedule.latency);
                work(truth, own);
                under_way = rest;
            }
        }
    }

    /// Makes it look as if the lanes that are new had always been as they are.
    #[inline(always)]
    pub fn start<S: Simd>(&self, is_new: Mask<S>, truth: &mut [Row], under_way: &mut [Row]) {
        let new_lanes = is_new.to_bitmask();
        self.each_late(truth, under_way, |truth, own| {
            for (lane, &value) in truth.0.iter().enumerate().filter(|(lane, _)| new_lanes >> lane & 1 == 1) {
                own.iter_mut().for_each(|row| row.0[lane] = value);
            }
        });
    }

    /// Replaces each true reading by the one that has been under way for the sensor's latency.
    #[inline]
    pub fn delay(&self, truth: &mut [Row], under_way: &mut [Row]) {
        self.each_late(truth, under_way, |truth, own| {
            own.rotate_right(1);
            std::mem::swap(truth, &mut own[0]);
        });
    }

    /// What one sensor shows in this step: the new `reading` if one arrives, and else the one that it `held`.
    #[inline(always)]
    pub fn deliver<S: Simd>(
        &self,
        index: usize,
        reading: Lanes<S>,
        held: &Row,
        clock: &EpisodeClock,
        dropouts: Draws<S>,
    ) -> Lanes<S> {
        let simd = reading.simd;
        let schedule = &self.schedules[index];
        if schedule.is_steady {
            return reading;
        }
        let mut shown = reading;
        let mut held = held.load(simd);
        if schedule.is_age {
            shown = clock.steps.load(simd).min(schedule.latency as f64) * self.step_seconds;
            held += self.step_seconds;
        }
        if schedule.rate < 1.0 {
            let phase = clock.episode_draws(simd, Stream::SensorPhases).uniform(schedule.phase_draw)[0];
            let is_due = (clock.steps.load(simd) * schedule.rate + phase).fract().simd_lt(schedule.rate);
            shown = is_due.select(shown, held);
        }
        if schedule.dropout > 0.0 {
            shown = dropouts.uniform(schedule.dropout_draw)[0].simd_lt(schedule.dropout).select(held, shown);
        }
        shown
    }
}
