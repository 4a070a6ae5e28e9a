//! From what perfect sensors would read to what the agent sees: their timing, errors, an integral and a history.

use fearless_simd::{Level, prelude::*};
use serde::{Deserialize, Serialize};

use super::LONGEST_MEMORY;
use super::sensor_table::{Parts, read_table};
use super::timing::Timing;
use crate::config::{Keys, invalid, within};
use crate::lanes::{Lanes, Row, clear_lane, dispatch, set_lane, wrap};
use crate::layout::Layout;
use crate::random::{Draws, EpisodeClock, EpisodeKey, Stream, uniform};
use crate::{Component, Error, Role, Spec};

/// In metres. Integrating no more than this, or than twice an error's usual size, keeps a distant set point from
/// winding the integral up.
const LARGEST_INTEGRATED_ERROR: f64 = 1.0;

#[derive(Serialize, Deserialize)]
struct HistoryConfig {
    history: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct EchoConfig {
    sonar_miss: f64,
    sonar_ghost: f64,
}

#[derive(Default, Serialize, Deserialize)]
struct IntegralConfig {
    error_integral_seconds: f64,
}

struct Sensor {
    noise: f64,
    bias: f64,
    is_beam: bool,
    is_circular: bool,
}

struct Integral {
    sensor: usize,
    /// The error is cut to this size first.
    limit: f64,
    /// What is left of it after a step.
    retention: f64,
    step_seconds: f64,
}

/// Its rows are the frames from the newest back, the integrals, the true readings, the biases, and the timing's.
pub struct Sensors {
    sensors: Vec<Sensor>,
    timing: Timing,
    echoes: EchoConfig,
    integrals: Vec<Integral>,
    frames: usize,
    is_on: bool,
}

impl Sensors {
    /// Adds the history and the integrals to the spec's observations.
    pub fn new(keys: &mut Keys, spec: &mut Spec, layout: &mut Layout) -> Result<Self, Error> {
        let components = spec.observations.clone();
        let noise = read_table(keys, "sensor_noise", &components, Parts::MayDiffer, 0.0..=1e6)?;
        let bias = read_table(keys, "sensor_bias", &components, Parts::MayDiffer, 0.0..=1e6)?;
        let timing = Timing::new(keys, &components, spec.step_seconds)?;
        let sensor = |i: usize| Sensor {
            noise: noise[i],
            bias: bias[i],
            is_beam: is_beam(&components[i]),
            is_circular: components[i].is_circular,
        };
        let sensors: Vec<_> = (0..components.len()).map(sensor).collect();

        let mut echoes = EchoConfig::default();
        if components.iter().any(is_beam) {
            echoes = keys.read(echoes)?;
            within("sonar_miss", echoes.sonar_miss, 0.0..=1.0)?;
            within("sonar_ghost", echoes.sonar_ghost, 0.0..=1.0 - echoes.sonar_miss)?;
        }
        let frames = keys.read(HistoryConfig { history: 1 })?.history;
        within("history", frames, 1..=LONGEST_MEMORY)?;
        spec.observations.extend((1..frames).flat_map(|lag| components.iter().map(move |c| c.lagged(lag))));
        let integrals = Integral::of_tracked_errors(keys, spec)?;

        let is_imperfect = timing.is_on() || noise.iter().chain(&bias).any(|&size| size > 0.0);
        let is_on = is_imperfect || echoes.sonar_miss + echoes.sonar_ghost > 0.0 || frames > 1 || !integrals.is_empty();
        if is_on {
            spec.step_cost += sensors.len() * (2 + frames) + timing.rows() / 4;
            spec.reset_cost += sensors.len() * (8 + frames);
            layout.section("sensors.frames", frames * sensors.len());
            layout.section("sensors.integral", integrals.len());
            layout.section("sensors.truth", sensors.len());
            let biases = layout.section("sensors.biases", sensors.len());
            for (index, component) in components.iter().enumerate().filter(|&(index, _)| bias[index] > 0.0) {
                layout.offer(&format!("bias_{}", component.name), component.unit, biases, index);
            }
            layout.section("sensors.under_way", timing.rows());
        }
        Ok(Self { sensors, timing, echoes, integrals, frames, is_on })
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    fn observed_rows(&self) -> usize {
        self.frames * self.sensors.len() + self.integrals.len()
    }

    pub fn rows(&self) -> usize {
        if self.is_on { self.observed_rows() + 2 * self.sensors.len() + self.timing.rows() } else { 0 }
    }

    /// Where the task puts its readings before `read_first` or `read_next`.
    pub fn truth<'a>(&self, rows: &'a mut [Row]) -> &'a mut [Row] {
        &mut rows[self.observed_rows()..][..self.sensors.len()]
    }

    pub fn reset(&self, rows: &mut [Row], lane: usize, key: EpisodeKey) {
        if self.is_on {
            let (readings, biases) = rows.split_at_mut(self.observed_rows() + self.sensors.len());
            clear_lane(readings, lane);
            let mut rng = key.rng(Stream::Bias);
            set_lane(biases, lane, self.sensors.iter().map(|sensor| uniform(&mut rng, [-sensor.bias, sensor.bias])));
        }
    }

    /// Fills the whole history of the lanes that have not yet stepped.
    pub fn read_first(&self, level: Level, rows: &mut [Row], clock: &EpisodeClock) {
        let count = self.sensors.len();
        let (observed, rest) = rows.split_at_mut(self.observed_rows());
        let (raw, under_way) = rest.split_at_mut(2 * count);
        dispatch!(level, simd => {
            let draws = [clock.draws(simd, Stream::Noise), clock.draws(simd, Stream::Echoes)];
            let is_new = clock.steps.load(simd).simd_eq(0.0);
            self.timing.start(is_new, raw, under_way);
            for index in 0..count {
                let reading = self.measure(simd, raw, draws, index);
                for frame in 0..self.frames {
                    let row = &mut observed[frame * count + index];
                    row.store(is_new.select(reading, row.load(simd)));
                }
            }
        });
    }

    pub fn read_next(&self, level: Level, rows: &mut [Row], clock: &EpisodeClock) {
        let count = self.sensors.len();
        let (observed, rest) = rows.split_at_mut(self.observed_rows());
        let (raw, under_way) = rest.split_at_mut(2 * count);
        observed.copy_within(..(self.frames - 1) * count, count);
        self.timing.delay(raw, under_way);
        dispatch!(level, simd => {
            let draws = [clock.draws(simd, Stream::Noise), clock.draws(simd, Stream::Echoes)];
            let dropouts = clock.draws(simd, Stream::Dropout);
            for (index, row) in observed[..count].iter_mut().enumerate() {
                let reading = self.measure(simd, raw, draws, index);
                row.store(self.timing.deliver(index, reading, row, clock, dropouts));
            }
            for (index, &Integral { sensor, limit, retention, step_seconds }) in self.integrals.iter().enumerate() {
                let error = observed[sensor].load(simd).max(-limit).min(limit);
                let sum = &mut observed[self.frames * count + index];
                sum.store(sum.load(simd) * retention + error * step_seconds);
            }
        });
    }

    /// `raw` is the true readings, then the biases.
    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, raw: &[Row], [noise, echoes]: [Draws<S>; 2], index: usize) -> Lanes<S> {
        let sensor = &self.sensors[index];
        let truth = raw[index].load(simd);
        let mut reading = truth + raw[self.sensors.len() + index].load(simd);
        if sensor.noise > 0.0 {
            reading += noise.normal(index) * sensor.noise;
        }
        if sensor.is_circular {
            reading = wrap(reading);
        }
        if sensor.is_beam {
            // With no echo there is nothing to measure wrongly.
            reading = truth.simd_ge(1.0).select(truth, reading);
            let EchoConfig { sonar_miss, sonar_ghost } = self.echoes;
            if sonar_miss + sonar_ghost > 0.0 {
                let [chance, place] = echoes.uniform(index);
                reading = chance.simd_lt(sonar_miss).select(Lanes::splat(simd, 1.0), reading);
                reading = chance.simd_ge(1.0 - sonar_ghost).select(truth * place, reading);
            }
        }
        reading
    }

    pub fn observe(&self, rows: &[Row], observations: &mut [Row]) {
        observations.copy_from_slice(&rows[..observations.len()]);
    }
}

impl Integral {
    /// One for each tracked error, unless they are off. Only a task that tracks something has the key.
    fn of_tracked_errors(keys: &mut Keys, spec: &mut Spec) -> Result<Vec<Self>, Error> {
        let is_error = |(_, it): &(usize, Component)| it.role == Some(Role::TrackedError) && it.steps_ago == 0;
        let errors: Vec<_> = spec.observations.iter().cloned().enumerate().filter(is_error).collect();
        let info = spec.infos.iter().find(|key| key.role == Some(Role::TrackedError));
        if errors.is_empty() && info.is_none() {
            return Ok(Vec::new());
        }
        let seconds = keys.read(IntegralConfig::default())?.error_integral_seconds;
        within("error_integral_seconds", seconds, 0.0..=1e6)?;
        if seconds == 0.0 {
            return Ok(Vec::new());
        }
        if let (Some(info), []) = (info, &errors[..]) {
            return Err(invalid("error_integral_seconds", format!("must be 0 unless {} is observed", info.name)));
        }
        let step_seconds = spec.step_seconds;
        let integrate = |(sensor, error): (usize, Component)| {
            let limit = LARGEST_INTEGRATED_ERROR.min(2.0 * error.scale);
            let bound = (seconds + step_seconds) * limit;
            let unit = if error.unit == "rad" { "rad s" } else { "m s" };
            spec.observations.push(
                Component::symmetric(format!("{}_integral", error.name), unit, bound, 0.3 * bound)
                    .with_role(Role::ErrorIntegral)
                    .with_meaning(format!("of the measured error, leaking in {seconds} s"))
                    .with_source(error.name),
            );
            Self { sensor, limit, retention: (-step_seconds / seconds).exp(), step_seconds }
        };
        Ok(errors.into_iter().map(integrate).collect())
    }
}

fn is_beam(component: &Component) -> bool {
    component.role == Some(Role::Beam)
}
