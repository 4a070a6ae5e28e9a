//! Currents and waves. A hull is short against both and weighs about what it displaces, so the water carries it along,
//! and it moves through the water as it would through still water.

use std::f64::consts::TAU;

use fearless_simd::{Level, prelude::*};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::waves::{deep_wavenumber, orbit, wavenumber_over_floor};
use crate::Error;
use crate::GRAVITY;
use crate::config::{Drawn, Keys, invalid, within};
use crate::lanes::{Lanes, Row, Vector, dispatch, load, set_lane, sin_cos, splat, store, wrap};
use crate::layout::{Layout, Slot, Span, named_rows};
use crate::random::{EpisodeClock, EpisodeKey, Stream, uniform};

const MAX_SPEED: f64 = 10.0;
/// In metres. Waves over a shallower floor move as they would over this.
const LEAST_DEPTH: f64 = 0.1;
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
    /// The task has no depth, so it feels horizontal currents alone.
    Currents,
    /// The task's depth is fixed, so it feels currents and waves only sideways.
    Horizontal,
    /// It feels everything, in deep water.
    Full,
    /// It feels everything, over a floor whose depth it gives to [`Water::set_depth`].
    OverFloor,
}

named_rows! {
    struct State {
        steady: [Row; 3],
        gust: [Row; 3],
        /// Every wave component has this amplitude.
        amplitude: Row,
        peak_frequency: Row,
        /// East and north.
        wave_direction: [Row; 2],
        /// The height at which the waves' velocity is `orbital`.
        z: Row,
        orbital: [Row; 3],
        elevation: Row,
    }
}

pub struct Water {
    current: CurrentConfig,
    vertical: VerticalConfig,
    waves: WaveConfig,
    /// Each wave component's frequency, as a multiple of the peak frequency.
    frequencies: Vec<f64>,
    /// The gusts' standard deviation along each axis.
    gusts: [f64; 3],
    /// What is left of a gust after a step.
    retention: f64,
    dt: f64,
    level: Level,
    /// None in still water.
    state: Option<Slot<State>>,
    /// Each wave component's phase at the vehicle.
    phases: Span,
    /// The floor's depth under the vehicle. It is empty unless waves can feel one.
    depth: Span,
}

impl Water {
    pub fn new(keys: &mut Keys, layout: &mut Layout, exposure: Exposure, dt: f64) -> Result<Self, Error> {
        let zero = Drawn::Fixed(0.0);
        let current = keys.read(CurrentConfig {
            current_speed: zero,
            current_direction_deg: zero,
            current_gust: 0.0,
            current_gust_seconds: 20.0,
        })?;
        let mut vertical = VerticalConfig { current_vertical: zero, current_gust_vertical: 0.0 };
        let mut waves = WaveConfig {
            wave_height: zero,
            wave_period: Drawn::Fixed(8.0),
            wave_direction_deg: zero,
            wave_components: 6,
        };
        if matches!(exposure, Exposure::Full | Exposure::OverFloor) {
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
        let has_current = !(current.current_speed.is(0.0) && vertical.current_vertical.is(0.0) && gusts == [0.0; 3]);
        let has_waves = !frequencies.is_empty();
        let water = Self {
            state: (has_current || has_waves).then(|| layout.slot("water")),
            phases: layout.section("water.phases", frequencies.len()),
            depth: layout.cache((has_waves && exposure == Exposure::OverFloor).into()),
            retention: (-dt / current.current_gust_seconds).exp(),
            current,
            vertical,
            waves,
            frequencies,
            gusts,
            dt,
            level: Level::new(),
        };
        water.offer_parameters(layout);
        Ok(water)
    }

    fn offer_parameters(&self, layout: &mut Layout) {
        let Some(slot) = &self.state else { return };
        let CurrentConfig { current_speed, current_direction_deg, .. } = self.current;
        let WaveConfig { wave_height, wave_period, wave_direction_deg, .. } = self.waves;
        let is_one_current = current_speed.is(0.0) || current_speed.is_fixed() && current_direction_deg.is_fixed();
        let waves_vary = |key: Drawn| !self.frequencies.is_empty() && !key.is_fixed();
        for (name, unit, field, index, is_drawn) in [
            ("current_east", "m/s", "steady", 0, !is_one_current),
            ("current_north", "m/s", "steady", 1, !is_one_current),
            ("current_up", "m/s", "steady", 2, !self.vertical.current_vertical.is_fixed()),
            ("wave_amplitude", "m", "amplitude", 0, waves_vary(wave_height)),
            ("wave_frequency", "rad/s", "peak_frequency", 0, waves_vary(wave_period)),
            ("wave_east", "1", "wave_direction", 0, waves_vary(wave_direction_deg)),
            ("wave_north", "1", "wave_direction", 1, waves_vary(wave_direction_deg)),
        ] {
            if is_drawn {
                layout.offer(name, unit, slot.field(field), index);
            }
        }
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.state.is_some()
    }

    /// Nanoseconds for one environment's step.
    pub fn cost(&self) -> usize {
        let each_wave = if self.depth.is_empty() { 3 } else { 30 };
        if self.is_on() { 10 + each_wave * self.frequencies.len() } else { 0 }
    }

    pub fn reset(&self, block: &mut [Row], lane: usize, key: EpisodeKey, [x, y, z]: [f64; 3]) {
        let Some(slot) = &self.state else { return };
        slot.clear(block, lane);
        let state = slot.get_mut(block);
        let rng = &mut key.rng(Stream::Current);
        let speed = self.current.current_speed.draw(rng);
        let (north, east) = self.current.current_direction_deg.draw(rng).to_radians().sin_cos();
        set_lane(&mut state.steady, lane, [speed * east, speed * north, self.vertical.current_vertical.draw(rng)]);
        let rng = &mut key.rng(Stream::Gusts);
        set_lane(&mut state.gust, lane, self.gusts.map(|size| size * rng.sample::<f64, _>(StandardNormal)));

        let rng = &mut key.rng(Stream::Waves);
        let count = self.frequencies.len();
        // A significant height is four standard deviations of the surface. A regular wave's is from trough to crest.
        let share = if count <= 1 { 0.5 } else { (2.0 / count as f64).sqrt() / 4.0 };
        state.amplitude.0[lane] = self.waves.wave_height.draw(rng) * share;
        let peak = TAU / self.waves.wave_period.draw(rng);
        let (north, east) = self.waves.wave_direction_deg.draw(rng).to_radians().sin_cos();
        state.peak_frequency.0[lane] = peak;
        state.z.0[lane] = z;
        set_lane(&mut state.wave_direction, lane, [east, north]);
        let phase =
            |ratio: &f64| (uniform(rng, [0.0, TAU]) + deep_wavenumber(ratio * peak) * (x * east + y * north)) % TAU;
        set_lane(&mut block[self.phases], lane, self.frequencies.iter().map(phase));
    }

    /// Tells the waves how deep the water is at the vehicle, and works them out again.
    #[inline(always)]
    pub fn set_depth<S: Simd>(&self, block: &mut [Row], depth: Lanes<S>) {
        if let Some(row) = block[self.depth].first_mut() {
            row.store(depth.max(LEAST_DEPTH));
            self.refresh(block);
        }
    }

    /// Works out the waves' velocity and height from their phases, by linear theory.
    #[inline(always)]
    pub fn refresh(&self, block: &mut [Row]) {
        if let (Some(slot), false) = (&self.state, self.frequencies.is_empty()) {
            self.refresh_waves(slot, block);
        }
    }

    #[inline(never)]
    fn refresh_waves(&self, slot: &Slot<State>, block: &mut [Row]) {
        dispatch!(self.level, simd => {
            let state = slot.get(block);
            let z = state.z.load(simd).min(0.0);
            let [mut along, mut up, mut elevation] = [splat(simd, 0.0); 3];
            for (phase, &ratio) in block[self.phases].iter().zip(&self.frequencies) {
                let frequency = state.peak_frequency.load(simd) * ratio;
                let [along_share, up_share] = orbit(self.wavenumber(block, frequency), z, block[self.depth].first());
                let (sin, cos) = sin_cos(phase.load(simd));
                along += frequency * along_share * cos;
                up += frequency * up_share * sin;
                elevation += cos;
            }
            let state = slot.get_mut(block);
            let along = along * state.amplitude;
            let [east, north] = state.wave_direction;
            store(&mut state.orbital, [along * east, along * north, up * state.amplitude]);
            state.elevation.store(elevation * state.amplitude);
        });
    }

    #[inline(always)]
    fn wavenumber<S: Simd>(&self, block: &[Row], frequency: Lanes<S>) -> Lanes<S> {
        let deep = frequency * frequency * GRAVITY.recip();
        match block[self.depth].first() {
            None => deep,
            Some(&depth) => wavenumber_over_floor(self.level, Row::of(deep), depth).load(frequency.simd),
        }
    }

    /// Advances one step, in which the vehicle has `swum` through the water to the height `z`. Returns how far the water
    /// carried it meanwhile.
    #[inline(always)]
    pub fn carry<S: Simd>(&self, block: &mut [Row], clock: &EpisodeClock, swum: Vector<S>, z: Lanes<S>) -> Vector<S> {
        let simd = z.simd;
        let before = self.velocity(simd, block);
        let Some(slot) = &self.state else { return before };
        let state = slot.get_mut(block);
        for (axis, (gust, size)) in state.gust.iter_mut().zip(self.gusts).enumerate() {
            if size > 0.0 {
                let renewal = size * (1.0 - self.retention * self.retention).sqrt();
                gust.store(gust.load(simd) * self.retention + clock.draws(simd, Stream::Gusts).normal(axis) * renewal);
            }
        }
        state.z.store(z + before[2] * self.dt);

        // The current carries the waves too, so only motion against it changes the phase that the vehicle meets.
        let [east, north] = state.wave_direction;
        let orbital = load(simd, &state.orbital);
        let advance = (swum[0] + orbital[0] * self.dt) * east + (swum[1] + orbital[1] * self.dt) * north;
        let peak_frequency = state.peak_frequency.load(simd);
        for (index, &ratio) in self.frequencies.iter().enumerate() {
            let frequency = peak_frequency * ratio;
            let change = self.wavenumber(block, frequency) * advance - frequency * self.dt;
            let phase = &mut block[self.phases][index];
            phase.store(wrap(phase.load(simd) + change));
        }
        self.refresh(block);

        let after = self.velocity(simd, block);
        let half_step = 0.5 * self.dt;
        [(before[0] + after[0]) * half_step, (before[1] + after[1]) * half_step, (before[2] + after[2]) * half_step]
    }

    /// East, north and up, at the vehicle.
    #[inline(always)]
    pub fn velocity<S: Simd>(&self, simd: S, block: &[Row]) -> Vector<S> {
        let mut velocity = [splat(simd, 0.0); 3];
        if let Some(slot) = &self.state {
            let state = slot.get(block);
            for (axis, total) in velocity.iter_mut().enumerate() {
                *total = state.steady[axis].load(simd) + state.gust[axis].load(simd) + state.orbital[axis].load(simd);
            }
        }
        velocity
    }

    /// The height of the surface above the vehicle, from its mean.
    #[inline(always)]
    pub fn elevation<S: Simd>(&self, simd: S, block: &[Row]) -> Lanes<S> {
        match &self.state {
            Some(slot) => slot.get(block).elevation.load(simd),
            None => splat(simd, 0.0),
        }
    }

    pub fn lane_velocity(&self, block: &[Row], lane: usize) -> [f64; 3] {
        dispatch!(self.level, simd => self.velocity(simd, block).map(|lanes| lanes[lane]))
    }

    /// x and z of the surface for 100 m to the west and east of a vehicle at `x`. It is empty without waves.
    pub fn surface(&self, block: &[Row], lane: usize, x: f64) -> Vec<[f64; 2]> {
        let Some(slot) = self.state.as_ref().filter(|_| !self.frequencies.is_empty()) else { return Vec::new() };
        let state = slot.get(block);
        let eastward_wavenumber = |&ratio: &f64| {
            let along =
                dispatch!(self.level, simd => self.wavenumber(block, state.peak_frequency.load(simd) * ratio)[lane]);
            along * state.wave_direction[0].0[lane]
        };
        let wavenumbers: Vec<f64> = self.frequencies.iter().map(eastward_wavenumber).collect();
        let point = |offset: f64| {
            let wave = |(phase, wavenumber): (&Row, &f64)| (phase.0[lane] + wavenumber * offset).cos();
            [x + offset, state.amplitude.0[lane] * block[self.phases].iter().zip(&wavenumbers).map(wave).sum::<f64>()]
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
        let [_, highest] = self.wave_height.interval();
        let [shortest, _] = self.wave_period.interval();
        if highest > 0.0 && shortest < LEAST_STEPS_IN_A_WAVE * dt {
            return Err(invalid(
                "wave_period",
                format!("must be at least {LEAST_STEPS_IN_A_WAVE} times \"step_seconds\""),
            ));
        }
        let breaking = TAU / deep_wavenumber(TAU / shortest) / 7.0;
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
