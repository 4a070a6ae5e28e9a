//! Reach a target depth and hold it, with the stern plane.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::REWARD_WEIGHTS;
use crate::config::{Drawn, Keys, invalid, within, within_count};
use crate::lanes::{Lanes, Mask, Row, load, rows_in, splat, split, split_mut, store};
use crate::random::{Clock, Rng, Stream, uniform};
use crate::scene::{DepthTarget, Scene};
use crate::task::{Beginning, Details, Outcome, Task};
use crate::vehicle::vertical_flight::{self, MAX_START_PITCH_RATE, VerticalFlight};
use crate::{Component, Error, InfoKey, Role, Spec};

const MAX_TARGET_DEPTH: f64 = 500.0;
const MAX_DEPTH: f64 = 1000.0;
const MAX_SET_POINTS: usize = 100_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct DepthConfig {
    target_depth: Drawn,
    /// Seconds and depth.
    target_schedule: Option<Vec<[f64; 2]>>,
    target_change_seconds: f64,
    target_change: f64,
    observation: Observation,
    step_seconds: f64,
    band: f64,
    hold_seconds: f64,
    c_y: f64,
    c_theta: f64,
    c_w: f64,
    c_r: f64,
    start_at_target: bool,
    start_noise: f64,
    start_depth_spread: f64,
    start_pitch_spread_deg: f64,
    start_speed_spread: f64,
    start_pitch_rate_spread: f64,
}

impl Default for DepthConfig {
    fn default() -> Self {
        Self {
            target_depth: Drawn::Fixed(5.0),
            target_schedule: None,
            target_change_seconds: 0.0,
            target_change: 4.0,
            observation: Observation::Error,
            step_seconds: 0.1,
            band: 0.1,
            hold_seconds: 10.0,
            c_y: 1.0,
            c_theta: 4.0,
            c_w: 2.0,
            c_r: 5.0,
            start_at_target: false,
            start_noise: 0.0,
            start_depth_spread: 2.0,
            start_pitch_spread_deg: 10.0,
            start_speed_spread: 0.2,
            start_pitch_rate_spread: 0.1,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Observation {
    Error,
    Paper,
    Sea,
}

impl DepthConfig {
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
        within("step_seconds", self.step_seconds, 0.001..=1.0)?;
        within("band", self.band, 0.0..=MAX_DEPTH)?;
        within("hold_seconds", self.hold_seconds, 0.0..=1e6)?;
        for (key, weight) in [("c_y", self.c_y), ("c_theta", self.c_theta), ("c_w", self.c_w), ("c_r", self.c_r)] {
            within(key, weight, REWARD_WEIGHTS)?;
        }
        within("start_noise", self.start_noise, 0.0..=1000.0)?;
        for (key, spread, limit) in [
            ("start_depth_spread", self.start_depth_spread, MAX_DEPTH),
            ("start_pitch_spread_deg", self.start_pitch_spread_deg, 180.0),
            ("start_speed_spread", self.start_speed_spread, 1.0),
            ("start_pitch_rate_spread", self.start_pitch_rate_spread, MAX_START_PITCH_RATE),
        ] {
            within(key, spread, 0.0..=limit)?;
            if spread * self.start_noise > limit {
                return Err(invalid("start_noise", format!("times \"{key}\" ({spread}) must be at most {limit}")));
            }
        }
        Ok(())
    }
}

/// These rows follow the flight's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    target_depth: Row,
    steps_in_band: Row,
}

pub struct Depth {
    config: DepthConfig,
    flight: VerticalFlight,
    hold_steps: f64,
}

impl Depth {
    pub fn new(keys: &mut Keys) -> Result<Self, Error> {
        let config = keys.read(DepthConfig::default())?;
        config.check()?;
        let hold_steps = (config.hold_seconds / config.step_seconds).round().max(1.0);
        Ok(Self { flight: VerticalFlight::new(keys, config.step_seconds)?, config, hold_steps })
    }

    #[inline(always)]
    fn states<'a>(&self, block: &'a [Row]) -> (&'a vertical_flight::State, &'a State) {
        (split(block).0, split(&block[self.flight.rows()..]).0)
    }

    fn draw_start(&self, rng: &mut Rng, target_depth: f64, cruise_speed: f64) -> [f64; 7] {
        let config = &self.config;
        let top = if config.start_at_target { -target_depth } else { 0.0 };
        let y = top - config.start_noise * uniform(rng, [0.0, config.start_depth_spread]);
        let mut either_way = |spread: f64| uniform(rng, [-spread, spread].map(|end| end * config.start_noise));
        let theta = either_way(config.start_pitch_spread_deg.to_radians());
        let vx = cruise_speed * (1.0 + either_way(config.start_speed_spread));
        [0.0, y, theta, vx, 0.0, either_way(config.start_pitch_rate_spread), 0.0]
    }

    fn can_move(&self) -> bool {
        self.config.target_schedule.is_some() || self.config.target_change_seconds > 0.0
    }

    /// The schedule's depth for the step that follows `steps` others, if it has begun.
    fn scheduled(&self, steps: f64) -> Option<f64> {
        let schedule = self.config.target_schedule.as_deref()?;
        // The slack keeps rounding from putting a change off by a step.
        let now = (steps + 1e-6) * self.config.step_seconds;
        schedule[..schedule.partition_point(|entry| entry[0] <= now)].last().map(|entry| entry[1])
    }

    /// Moves the set point for the step that is beginning.
    #[inline(always)]
    fn change_target<S: Simd>(&self, simd: S, target: &mut Row, clock: &Clock) {
        let config = &self.config;
        if config.target_schedule.is_some() {
            for (depth, steps) in target.0.iter_mut().zip(clock.steps.0) {
                *depth = self.scheduled(steps - 1.0).unwrap_or(*depth);
            }
        } else if config.target_change_seconds > 0.0 {
            let period = (config.target_change_seconds / config.step_seconds).round().max(1.0);
            let (periods, depth) = ((clock.steps.load(simd) - 1.0) / period, target.load(simd));
            let [least, most] = config.target_depth.interval();
            let (low, high) = ((depth - config.target_change).max(least), (depth + config.target_change).min(most));
            let drawn = low + (high - low) * clock.draws(simd, Stream::SetPoints).uniform(0)[0];
            target.store((periods.fract().simd_eq(0.0) & periods.simd_gt(0.0)).select(drawn, depth));
        }
    }

    /// y - y_d: positive above the target.
    #[inline(always)]
    fn depth_error<S: Simd>(&self, simd: S, block: &[Row]) -> Lanes<S> {
        let (flight, state) = self.states(block);
        flight.motion[1].load(simd) + state.target_depth.load(simd)
    }
}

impl Task for Depth {
    fn spec(&self) -> Spec {
        let x = Component::symmetric("x", "m", 1e5, 100.0);
        let y = |highest: f64| Component::new("y", "m", [-MAX_DEPTH, highest], 5.0);
        let error = |scale| Component::symmetric("depth_error", "m", MAX_DEPTH, scale).with_role(Role::TrackedError);
        let target = Component::new("target_depth", "m", [0.0, MAX_TARGET_DEPTH], 20.0).with_role(Role::SetPoint);
        let (readings, (step_cost, reset_cost)) = (self.flight.observations(), self.flight.costs());
        Spec {
            observations: match self.config.observation {
                Observation::Error => [&[error(0.5)], &readings[..5]].concat(),
                Observation::Paper => [&[x.clone(), y(MAX_DEPTH)], &readings[..4]].concat(),
                Observation::Sea => [&[error(1.0)], &readings[..], &[target]].concat(),
            },
            actions: VerticalFlight::actions(),
            start: [vec![x, y(self.flight.vehicle().body.length)], self.flight.start()].concat(),
            infos: vec![
                InfoKey::flag("is_success"),
                InfoKey::value("depth_error", "m").with_role(Role::TrackedError),
                InfoKey::value("energy_j", "J"),
            ]
            .into_iter()
            .chain(self.can_move().then(|| InfoKey::value("target_depth", "m").with_role(Role::SetPoint)))
            .collect(),
            step_seconds: self.config.step_seconds,
            state_size: self.flight.rows() + rows_in::<State>(),
            step_cost,
            reset_cost,
        }
    }

    fn details(&self) -> Details {
        Details {
            reward_terms: vec!["reward_depth", "reward_pitch", "reward_pitch_rate", "reward_band"],
            true_state: VerticalFlight::true_state(),
            idle_action: 0.0,
        }
    }

    fn reset(&self, block: &mut [Row], Beginning { lane, rng, key, start }: Beginning) -> Result<(), &'static str> {
        let (flight, own) = block.split_at_mut(self.flight.rows());
        let (state, drawn_depth) = (split_mut::<State>(own).0, self.config.target_depth.draw(rng));
        let target_depth = self.scheduled(0.0).unwrap_or(drawn_depth);
        (state.target_depth.0[lane], state.steps_in_band.0[lane]) = (target_depth, 0.0);
        self.flight.reset(flight, lane, key, |cruise_speed| {
            let drawn = self.draw_start(rng, target_depth, cruise_speed);
            start.and_then(<[f64]>::first_chunk).copied().unwrap_or(drawn)
        });
        Ok(())
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], _: &Clock) {
        self.flight.refresh(simd, block);
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        block: &mut [Row],
        clock: &Clock,
        actions: &[Row],
        terms: &mut [Row],
    ) -> Outcome<S> {
        let (config, zero) = (&self.config, splat(simd, 0.0));
        let (flight, own) = block.split_at_mut(self.flight.rows());
        let state = split_mut::<State>(own).0;
        self.change_target(simd, &mut state.target_depth, clock);
        let diverged = self.flight.fly(flight, clock, actions[0].load(simd));

        let [_, y, theta, _, _, wz] = load(simd, &split::<vertical_flight::State>(flight).0.motion);
        let error = (y + state.target_depth.load(simd)).abs();
        let in_band = error.simd_le(config.band);
        state.steps_in_band.store(in_band.select(state.steps_in_band.load(simd) + 1.0, zero));
        let (depth, pitch, pitch_rate) = (error * -config.c_y, theta.abs() * -config.c_theta, wz.abs() * -config.c_w);
        let band = in_band.select(splat(simd, config.c_r), zero);
        store(terms, [depth, pitch, pitch_rate, band]);
        Outcome { reward: depth + pitch + pitch_rate + band, terminated: Mask::splat(simd, false), diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], observations: &mut [Row]) {
        let (flight, state) = self.states(block);
        if let Observation::Paper = self.config.observation {
            return observations.copy_from_slice(&flight.motion);
        }
        observations[0].store(self.depth_error(simd, block));
        self.flight.observe(simd, block, &mut observations[1..]);
        if let Observation::Sea = self.config.observation {
            observations[7] = state.target_depth;
        }
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, block: &[Row], infos: &mut [Row], true_state: &mut [Row]) {
        let (flight, state) = self.states(block);
        infos[0].store_flags(simd, state.steps_in_band.load(simd).simd_ge(self.hold_steps));
        infos[1].store(self.depth_error(simd, block));
        infos[2] = flight.energy;
        if self.can_move() {
            infos[3] = state.target_depth;
        }
        self.flight.report(simd, block, true_state);
    }

    fn scene(&self, block: &[Row], _: &Clock, lane: usize) -> Scene {
        let target = DepthTarget { depth: self.states(block).1.target_depth.0[lane], band: self.config.band };
        Scene { target: Some(target), ..self.flight.scene(block, lane) }
    }
}
