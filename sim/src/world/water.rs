//! Currents and waves. A hull is short against both and weighs about what it displaces, so the water carries it along,
//! and it moves through the water as it would through still water.

use std::f64::consts::TAU;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::GRAVITY;
use crate::config::{Drawn, Keys, invalid, within};
use crate::lanes::{
    Lanes, Row, clear_lane, exp, load, rows_in, set_lane, sin_cos, splat, split, split_mut, store, wrap,
};
use crate::random::{Clock, EpisodeKey, Stream, uniform};

const MAX_SPEED: f64 = 10.0;
const MAX_WAVE_COMPONENTS: usize = 64;
/// The trapezoid rule follows a wave to 5% with this many.
const LEAST_STEPS_IN_A_WAVE: f64 = 8.0;

#[derive(Serialize, Deserialize)]
struct CurrentConfig {
    current_speed: Drawn,
    current_direction_deg: Drawn,
    current_gust: f64,
    current_gust_seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct VerticalConfig {
    current_vertical: Drawn,
    current_gust_vertical: f64,
}

#[derive(Serialize, Deserialize)]
struct WaveConfig {
    wave_height: Drawn,
    wave_period: Drawn,
    wave_direction_deg: Drawn,
    wave_components: usize,
}

/// How much of the water's motion a task can feel.
#[derive(Clone, Copy, PartialEq)]
pub enum Exposure {
    /// It has no depth.
    Currents,
    /// Its depth is fixed.
    Horizontal,
    Full,
}

/// Each wave's phase at the vehicle follows these rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    steady: [Row; 3],
    gust: [Row; 3],
    /// Of each component.
    amplitude: Row,
    peak_frequency: Row,
    /// East and north.
    wave_direction: [Row; 2],
    /// Where `orbital` holds.
    z: Row,
    orbital: [Row; 3],
    elevation: Row,
}

pub struct Water {
    current: CurrentConfig,
    vertical: VerticalConfig,
    waves: WaveConfig,
    /// Of each wave component, as multiples of the peak frequency.
    frequencies: Vec<f64>,
    gusts: [f64; 3],
    /// What is left of a gust after a step.
    retention: f64,
    dt: f64,
    is_on: bool,
}

impl Water {
    pub fn new(keys: &mut Keys, exposure: Exposure, dt: f64) -> Result<Self, Error> {
        let zero = Drawn::Fixed(0.0);
        let current = CurrentConfig {
            current_speed: zero,
            current_direction_deg: zero,
            current_gust: 0.0,
            current_gust_seconds: 20.0,
        };
        let current = keys.read(current)?;
        let mut vertical = VerticalConfig { current_vertical: zero, current_gust_vertical: 0.0 };
        let mut waves = WaveConfig {
            wave_height: zero,
            wave_period: Drawn::Fixed(8.0),
            wave_direction_deg: zero,
            wave_components: 6,
        };
        if exposure == Exposure::Full {
            vertical = keys.read(vertical)?;
        }
        if exposure != Exposure::Currents {
            waves = keys.read(waves)?;
        }
        current.current_speed.check("current_speed", 0.0..=MAX_SPEED)?;
        current.current_direction_deg.check("current_direction_deg", -360.0..=360.0)?;
        within("current_gust", current.current_gust, 0.0..=MAX_SPEED)?;
        within("current_gust_seconds", current.current_gust_seconds, 0.001..=1e6)?;
        vertical.current_vertical.check("current_vertical", -MAX_SPEED..=MAX_SPEED)?;
        within("current_gust_vertical", vertical.current_gust_vertical, 0.0..=MAX_SPEED)?;
        waves.check(dt)?;

        let frequencies = waves.frequencies();
        let gusts = [current.current_gust, current.current_gust, vertical.current_gust_vertical];
        let is_still = current.current_speed.is(0.0) && vertical.current_vertical.is(0.0) && gusts == [0.0; 3];
        let (retention, is_on) = ((-dt / current.current_gust_seconds).exp(), !(is_still && frequencies.is_empty()));
        Ok(Self { current, vertical, waves, frequencies, gusts, retention, dt, is_on })
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        if self.is_on { rows_in::<State>() + self.frequencies.len() } else { 0 }
    }

    /// Nanoseconds for one environment's step.
    pub fn cost(&self) -> usize {
        if self.is_on { 10 + 3 * self.frequencies.len() } else { 0 }
    }

    pub fn reset(&self, rows: &mut [Row], lane: usize, key: EpisodeKey, [x, y, z]: [f64; 3]) {
        if !self.is_on {
            return;
        }
        clear_lane(rows, lane);
        let (state, phases) = split_mut::<State>(rows);
        let rng = &mut key.rng(Stream::Current);
        let speed = self.current.current_speed.draw(rng);
        let (north, east) = self.current.current_direction_deg.draw(rng).to_radians().sin_cos();
        set_lane(&mut state.steady, lane, [speed * east, speed * north, self.vertical.current_vertical.draw(rng)]);
        let rng = &mut key.rng(Stream::Gusts);
        set_lane(&mut state.gust, lane, self.gusts.map(|size| size * rng.sample::<f64, _>(StandardNormal)));

        let (rng, count) = (&mut key.rng(Stream::Waves), self.frequencies.len());
        // A significant height is four standard deviations of the surface. A regular wave's is from trough to crest.
        let share = if count <= 1 { 0.5 } else { (2.0 / count as f64).sqrt() / 4.0 };
        state.amplitude.0[lane] = self.waves.wave_height.draw(rng) * share;
        let peak = TAU / self.waves.wave_period.draw(rng);
        let (north, east) = self.waves.wave_direction_deg.draw(rng).to_radians().sin_cos();
        (state.peak_frequency.0[lane], state.z.0[lane]) = (peak, z);
        set_lane(&mut state.wave_direction, lane, [east, north]);
        let phase = |ratio: &f64| (uniform(rng, [0.0, TAU]) + wavenumber(ratio * peak) * (x * east + y * north)) % TAU;
        set_lane(phases, lane, self.frequencies.iter().map(phase));
    }

    /// Works out the waves' velocity and height from their phases, by linear theory for deep water.
    #[inline(always)]
    pub fn refresh<S: Simd>(&self, simd: S, rows: &mut [Row]) {
        if self.frequencies.is_empty() {
            return;
        }
        let (state, phases) = split_mut::<State>(rows);
        let z = state.z.load(simd).min(0.0);
        let [mut along, mut up, mut elevation] = [splat(simd, 0.0); 3];
        for (phase, &ratio) in phases.iter().zip(&self.frequencies) {
            let frequency = state.peak_frequency.load(simd) * ratio;
            let (sin, cos) = sin_cos(phase.load(simd));
            let speed = frequency * exp(frequency * frequency * z * GRAVITY.recip());
            (along, up, elevation) = (along + speed * cos, up + speed * sin, elevation + cos);
        }
        let (along, [east, north]) = (along * state.amplitude, state.wave_direction);
        store(&mut state.orbital, [along * east, along * north, up * state.amplitude]);
        state.elevation.store(elevation * state.amplitude);
    }

    /// Advances one step, in which the vehicle has `swum` through the water to the height `z`. Returns how far the water
    /// carried it meanwhile. The water must be on.
    #[inline(always)]
    pub fn carry<S: Simd>(&self, rows: &mut [Row], clock: &Clock, swum: [Lanes<S>; 3], z: Lanes<S>) -> [Lanes<S>; 3] {
        let simd = z.simd;
        let before = self.velocity(simd, rows);
        let (state, phases) = split_mut::<State>(rows);
        for (axis, (gust, size)) in state.gust.iter_mut().zip(self.gusts).enumerate() {
            if size > 0.0 {
                let renewal = size * (1.0 - self.retention * self.retention).sqrt();
                gust.store(gust.load(simd) * self.retention + clock.draws(simd, Stream::Gusts).normal(axis) * renewal);
            }
        }
        // The current carries the waves too, so only motion against it changes the phase that the vehicle meets.
        let ([east, north], orbital) = (state.wave_direction, load(simd, &state.orbital));
        let advance = (swum[0] + orbital[0] * self.dt) * east + (swum[1] + orbital[1] * self.dt) * north;
        for (phase, &ratio) in phases.iter_mut().zip(&self.frequencies) {
            let frequency = state.peak_frequency.load(simd) * ratio;
            phase.store(wrap(phase.load(simd) + frequency * (frequency * advance * GRAVITY.recip() - self.dt)));
        }
        state.z.store(z + before[2] * self.dt);
        self.refresh(simd, rows);
        let (after, half) = (self.velocity(simd, rows), 0.5 * self.dt);
        [(before[0] + after[0]) * half, (before[1] + after[1]) * half, (before[2] + after[2]) * half]
    }

    /// At the vehicle.
    #[inline(always)]
    pub fn velocity<S: Simd>(&self, simd: S, rows: &[Row]) -> [Lanes<S>; 3] {
        let mut velocity = [splat(simd, 0.0); 3];
        if self.is_on {
            let state = split::<State>(rows).0;
            for (axis, total) in velocity.iter_mut().enumerate() {
                *total = state.steady[axis].load(simd) + state.gust[axis].load(simd) + state.orbital[axis].load(simd);
            }
        }
        velocity
    }

    /// Of the surface above the vehicle.
    #[inline(always)]
    pub fn elevation<S: Simd>(&self, simd: S, rows: &[Row]) -> Lanes<S> {
        if self.is_on { split::<State>(rows).0.elevation.load(simd) } else { splat(simd, 0.0) }
    }

    pub fn lane_velocity(&self, rows: &[Row], lane: usize) -> [f64; 3] {
        let State { steady, gust, orbital, .. } = if self.is_on { *split(rows).0 } else { State::zeroed() };
        [0, 1, 2].map(|axis| steady[axis].0[lane] + gust[axis].0[lane] + orbital[axis].0[lane])
    }

    /// x and z of the surface for 100 m to the west and east of a vehicle at `x`. Empty without waves.
    pub fn surface(&self, rows: &[Row], lane: usize, x: f64) -> Vec<[f64; 2]> {
        if self.frequencies.is_empty() {
            return Vec::new();
        }
        let (state, phases) = split::<State>(rows);
        let (peak, east) = (state.peak_frequency.0[lane], state.wave_direction[0].0[lane]);
        let point = |offset: f64| {
            let wave = |(phase, ratio): (&Row, &f64)| (phase.0[lane] + wavenumber(ratio * peak) * offset * east).cos();
            [x + offset, state.amplitude.0[lane] * phases.iter().zip(&self.frequencies).map(wave).sum::<f64>()]
        };
        (-100..=100).map(f64::from).map(point).collect()
    }
}

impl WaveConfig {
    fn check(&self, dt: f64) -> Result<(), Error> {
        self.wave_height.check("wave_height", 0.0..=20.0)?;
        self.wave_period.check("wave_period", 1.0..=100.0)?;
        self.wave_direction_deg.check("wave_direction_deg", -360.0..=360.0)?;
        within("wave_components", self.wave_components, 1..=MAX_WAVE_COMPONENTS)?;
        let (highest, shortest) = (self.wave_height.interval()[1], self.wave_period.interval()[0]);
        if highest > 0.0 && shortest < LEAST_STEPS_IN_A_WAVE * dt {
            return Err(invalid(
                "wave_period",
                format!("must be at least {LEAST_STEPS_IN_A_WAVE} times \"step_seconds\""),
            ));
        }
        let breaking = TAU / wavenumber(TAU / shortest) / 7.0;
        if highest > breaking {
            return Err(invalid("wave_height", format!("a wave of {shortest} s breaks above {breaking:.2} m")));
        }
        Ok(())
    }

    /// The medians of slices of equal energy of the Pierson-Moskowitz spectrum.
    fn frequencies(&self) -> Vec<f64> {
        match self.wave_components {
            _ if self.wave_height.is(0.0) => Vec::new(),
            1 => vec![1.0],
            count => (0..count).map(|slice| (-((slice as f64 + 0.5) / count as f64).ln() / 1.25).powf(-0.25)).collect(),
        }
    }
}

fn wavenumber(frequency: f64) -> f64 {
    frequency * frequency / GRAVITY
}
