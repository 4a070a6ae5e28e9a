//! Dive to a target depth and hold it, with the stern plane.

use std::f64::consts::PI;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::REWARD_WEIGHTS;
use crate::config::{interval_within, invalid, within};
use crate::lanes::{Lanes, Mask, Row, splat};
use crate::scene::{Actuator, DepthTarget, Scene};
use crate::task::{Outcome, Rng, Task, uniform};
use crate::vehicle::REMUS_100;
use crate::vehicle::vertical::{Integrator, VerticalModel};
use crate::{ActionSpace, Component, Error, InfoKey, Spec};

const MAX_TARGET_DEPTH: f64 = 500.0;
const MAX_DEPTH: f64 = 1000.0;
const MAX_START_PITCH_RATE: f64 = 2.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DepthConfig {
    target_depth: Target,
    observation: Observation,
    step_seconds: f64,
    band: f64,
    hold_seconds: f64,
    c_y: f64,
    c_theta: f64,
    c_w: f64,
    c_r: f64,
    start_noise: f64,
    start_depth_spread: f64,
    start_pitch_spread_deg: f64,
    start_speed_spread: f64,
    start_pitch_rate_spread: f64,
}

impl Default for DepthConfig {
    fn default() -> Self {
        Self {
            target_depth: Target::Fixed(5.0),
            observation: Observation::Error,
            step_seconds: 0.1,
            band: 0.1,
            hold_seconds: 10.0,
            c_y: 1.0,
            c_theta: 4.0,
            c_w: 2.0,
            c_r: 5.0,
            start_noise: 0.0,
            start_depth_spread: 2.0,
            start_pitch_spread_deg: 10.0,
            start_speed_spread: 0.2,
            start_pitch_rate_spread: 0.1,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a depth, or [low, high] to draw one at each reset")]
enum Target {
    Fixed(f64),
    Drawn([f64; 2]),
}

impl Target {
    fn interval(self) -> [f64; 2] {
        match self {
            Self::Fixed(depth) => [depth, depth],
            Self::Drawn(interval) => interval,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Observation {
    Error,
    Paper,
}

impl DepthConfig {
    fn check(&self) -> Result<(), Error> {
        interval_within("target_depth", self.target_depth.interval(), 0.0..=MAX_TARGET_DEPTH)?;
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

/// Snapshots store these rows in this order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// x, y, theta, vx, vy, wz.
    motion: [Row; 6],
    fin: Row,
    command: Row,
    target_depth: Row,
    steps_in_band: Row,
}

fn state(block: &[Row]) -> &State {
    &bytemuck::cast_slice(block)[0]
}

fn state_mut(block: &mut [Row]) -> &mut State {
    &mut bytemuck::cast_slice_mut(block)[0]
}

pub struct Depth {
    config: DepthConfig,
    integrator: Integrator,
    hold_steps: f64,
}

impl Depth {
    pub fn new(config: DepthConfig) -> Result<Self, Error> {
        config.check()?;
        let integrator = Integrator::new(VerticalModel::new(&REMUS_100), config.step_seconds);
        let hold_steps = (config.hold_seconds / config.step_seconds).round().max(1.0);
        Ok(Self { config, integrator, hold_steps })
    }

    fn draw_start(&self, rng: &mut Rng) -> [f64; 7] {
        let config = &self.config;
        let y = 0.0 - config.start_noise * uniform(rng, [0.0, config.start_depth_spread]);
        let mut either_way = |spread: f64| uniform(rng, [-spread, spread].map(|end| end * config.start_noise));
        let theta = either_way(config.start_pitch_spread_deg.to_radians());
        let vx = self.integrator.model.cruise_speed() * (1.0 + either_way(config.start_speed_spread));
        [0.0, y, theta, vx, 0.0, either_way(config.start_pitch_rate_spread), 0.0]
    }
}

impl Task for Depth {
    fn spec(&self) -> Spec {
        let model = &self.integrator.model;
        let cruise = model.cruise_speed();
        let motion = |speed_bound: f64, rate_bound: f64| {
            [
                Component::symmetric("pitch", "rad", PI, 0.3),
                Component::symmetric("vx", "m/s", speed_bound, cruise),
                Component::symmetric("vy", "m/s", speed_bound, 0.1 * cruise),
                Component::symmetric("pitch_rate", "rad/s", rate_bound, 0.15),
            ]
        };
        let x = Component::symmetric("x", "m", 1e5, 100.0);
        let y = |highest: f64| Component::new("y", "m", [-MAX_DEPTH, highest], 5.0);
        let error = Component::symmetric("depth_error", "m", MAX_DEPTH, 0.5);
        let fin = Component::symmetric("fin", "rad", model.fin_limit, model.fin_limit);
        let observed_motion = motion(10.0 * cruise, 10.0);
        Spec {
            observations: match self.config.observation {
                Observation::Error => [&[error], &observed_motion[..], std::slice::from_ref(&fin)].concat(),
                Observation::Paper => [&[x.clone(), y(MAX_DEPTH)], &observed_motion[..]].concat(),
            },
            actions: ActionSpace::Box(vec![Component::symmetric("stern_plane", "1", 1.0, 1.0)]),
            start: [&[x, y(model.length)], &motion(3.0 * cruise, MAX_START_PITCH_RATE)[..], &[fin]].concat(),
            infos: vec![InfoKey::flag("is_success"), InfoKey::value("depth_error", "m")],
            step_seconds: self.config.step_seconds,
            state_size: size_of::<State>() / size_of::<Row>(),
            step_cost: 40 * (self.config.step_seconds / 0.1).ceil() as usize,
            reset_cost: 40,
        }
    }

    fn reset(&self, block: &mut [Row], lane: usize, rng: &mut Rng, start: Option<&[f64]>) -> Result<(), &'static str> {
        let state = state_mut(block);
        state.target_depth.0[lane] = uniform(rng, self.config.target_depth.interval());
        let drawn = self.draw_start(rng);
        let start = start.unwrap_or(&drawn);
        for (row, &value) in state.motion.iter_mut().zip(start) {
            row.0[lane] = value;
        }
        state.fin.0[lane] = start[6];
        state.command.0[lane] = start[6];
        state.steps_in_band.0[lane] = 0.0;
        Ok(())
    }

    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, block: &mut [Row], actions: &[Row]) -> Outcome<S> {
        let (state, config, zero) = (state_mut(block), &self.config, splat(simd, 0.0));
        let command = actions[0].load(simd) * self.integrator.model.fin_limit;
        let (mut motion, mut fin) = ([zero; 6], state.fin.load(simd));
        for (lanes, row) in motion.iter_mut().zip(&state.motion) {
            *lanes = row.load(simd);
        }
        let diverged = self.integrator.advance(&mut motion, &mut fin, command);
        for (row, lanes) in state.motion.iter_mut().zip(motion) {
            row.store(lanes);
        }
        state.fin.store(fin);
        state.command.store(command);

        let [_, _, theta, _, _, wz] = motion;
        let error = depth_error(simd, state).abs();
        let in_band = error.simd_le(config.band);
        state.steps_in_band.store(in_band.select(state.steps_in_band.load(simd) + 1.0, zero));
        let cost = error * config.c_y + theta.abs() * config.c_theta + wz.abs() * config.c_w;
        let reward = in_band.select(splat(simd, config.c_r), zero) - cost;
        Outcome { reward, terminated: Mask::splat(simd, false), diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], observations: &mut [Row], infos: &mut [Row]) {
        let state = state(block);
        let error = depth_error(simd, state);
        match self.config.observation {
            Observation::Error => {
                observations[0].store(error);
                observations[1..5].copy_from_slice(&state.motion[2..]);
                observations[5] = state.fin;
            }
            Observation::Paper => observations.copy_from_slice(&state.motion),
        }
        infos[0].store_flags(simd, state.steps_in_band.load(simd).simd_ge(self.hold_steps));
        infos[1].store(error);
    }

    fn scene(&self, block: &[Row], lane: usize) -> Scene {
        let (state, model) = (state(block), &self.integrator.model);
        let [x, y, theta, vx, vy, wz] = state.motion.map(|row| row.0[lane]);
        let (commanded, actual) = (state.command.0[lane], state.fin.0[lane]);
        Scene {
            position: [x, 0.0, y],
            attitude: [0.0, theta, 0.0],
            velocity: [vx, 0.0, vy],
            rates: [0.0, wz, 0.0],
            vehicle_length: model.length,
            actuators: vec![Actuator { name: "stern_plane", unit: "rad", commanded, actual, limit: model.fin_limit }],
            target: Some(DepthTarget { depth: state.target_depth.0[lane], band: self.config.band }),
            ..Scene::default()
        }
    }
}

/// y - y_d: positive above the target.
#[inline(always)]
fn depth_error<S: Simd>(simd: S, state: &State) -> Lanes<S> {
    state.motion[1].load(simd) + state.target_depth.load(simd)
}
