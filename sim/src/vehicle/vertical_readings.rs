//! How a flight in the vertical plane starts, and what the depth and terrain tasks read from it.

use std::f64::consts::PI;

use fearless_simd::{Level, prelude::*};

use super::description::{PITCH, STERN_PLANE};
use super::file::Motions;
use super::flight::Flight;
use super::population::Population;
use super::vertical::VerticalModel;
use crate::config::{Keys, invalid};
use crate::lanes::{Row, dispatch, sin_cos};
use crate::layout::Layout;
use crate::random::EpisodeKey;
use crate::readout::Readout;
use crate::scene::Scene;
use crate::world::water::Exposure;
use crate::{Component, Error, InfoKey};

pub const MAX_START_PITCH_RATE: f64 = 2.0;
/// Observations and start states reach this many times the cruise speed.
const OBSERVED_SPEEDS: f64 = 10.0;
const START_SPEEDS: f64 = 3.0;

#[derive(Default)]
pub struct VerticalStart<'a> {
    pub x: f64,
    pub y: f64,
    pub pitch: f64,
    pub vx: f64,
    pub vy: f64,
    pub pitch_rate: f64,
    /// The fins' angles. Those that it leaves out are 0.
    pub fins: &'a [f64],
}

impl<'a> VerticalStart<'a> {
    /// From a client's start state: a position, then the components of `start_space`.
    pub fn given(state: Option<&'a [f64]>) -> Option<Self> {
        let (&[x, y, pitch, vx, vy, pitch_rate], fins) = state?.split_first_chunk()?;
        Some(Self { x, y, pitch, vx, vy, pitch_rate, fins })
    }
}

impl Flight<VerticalModel, 6> {
    pub fn new(keys: &mut Keys, layout: &mut Layout, exposure: Exposure, step_seconds: f64) -> Result<Self, Error> {
        let population = Population::new(keys, Motions::Vertical)?;
        population.require_fin(STERN_PLANE, PITCH)?;
        let model = VerticalModel::new(&population).map_err(|problem| invalid("vehicle", problem))?;
        Self::with_model(keys, layout, model, population, exposure, step_seconds)
    }

    /// Begins an episode after `draw_vehicle`.
    pub fn start(&self, block: &mut [Row], lane: usize, key: EpisodeKey, start: &VerticalStart) {
        let &VerticalStart { x, y, pitch, vx, vy, pitch_rate, fins } = start;
        let mut fins = fins.to_vec();
        fins.resize(self.actuators.len(), 0.0);
        self.launch(block, lane, key, [x, y, pitch, vx, vy, pitch_rate], [x, 0.0, y], &fins);
    }

    /// Each action is one fin's command.
    #[inline(always)]
    pub fn command_fins<S: Simd>(&self, simd: S, block: &mut [Row], actions: &[Row]) {
        for (fin, action) in actions.iter().enumerate() {
            self.command(block, fin, action.load(simd));
        }
    }

    /// A start state after its position.
    pub fn start_space(&self) -> Vec<Component> {
        let rate = Component::symmetric("pitch_rate", "rad/s", MAX_START_PITCH_RATE, 0.15);
        let motion = [pitch(), self.speed("vx", START_SPEEDS, 1.0), self.speed("vy", START_SPEEDS, 0.1), rate];
        motion.into_iter().chain((0..self.actuators.len()).map(|fin| self.fin_component(fin))).collect()
    }

    /// A speed, with its bound and its usual size as multiples of the cruise speed.
    fn speed(&self, name: &str, bound: f64, usual: f64) -> Component {
        let cruise = self.vehicle().cruise_speed();
        Component::symmetric(name, "m/s", bound * cruise, usual * cruise)
    }

    /// The stern plane's angle is called `fin`, as in the depth paper.
    fn fin_component(&self, fin: usize) -> Component {
        self.actuator_component(fin, if fin == 0 { "fin" } else { &self.actuators[fin].name })
    }

    /// The attitude, and the velocities through the water.
    #[inline(always)]
    pub fn observe_motion<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        let [_, _, theta, vx, vy, wz] = self.motion(simd, block);
        out.put(theta, || pitch().with_meaning("positive nose up"));
        out.put(vx, || self.speed("vx", OBSERVED_SPEEDS, 1.0).with_meaning("forward, through the water"));
        out.put(vy, || self.speed("vy", OBSERVED_SPEEDS, 0.1).with_meaning("up from the hull, through the water"));
        out.put(wz, || Component::symmetric("pitch_rate", "rad/s", 10.0, 0.15).with_meaning("positive nose up"));
    }

    /// The motion, the stern plane, perhaps the rate of climb over the ground, and any further fins.
    #[inline(always)]
    pub fn observe<S: Simd>(&self, simd: S, block: &[Row], with_climb_rate: bool, out: &mut Readout<Component>) {
        self.observe_motion(simd, block, out);
        out.put(self.actuator_state(simd, block, 0), || self.fin_component(0));
        if with_climb_rate {
            let [_, _, theta, vx, vy, _] = self.motion(simd, block);
            let (sin, cos) = sin_cos(theta);
            out.put(sin * vx + cos * vy + self.water.velocity(simd, block)[2], || {
                let cruise = self.vehicle().cruise_speed();
                Component::symmetric("climb_rate", "m/s", OBSERVED_SPEEDS * cruise + 20.0, 0.2 * cruise)
                    .with_meaning("straight up, over the ground")
            });
        }
        for fin in 1..self.actuators.len() {
            out.put(self.actuator_state(simd, block, fin), || self.fin_component(fin));
        }
    }

    #[inline(always)]
    pub fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let [x, y, theta, vx, vy, wz] = self.motion(simd, block);
        out.value("true_x", "m", Row::of(x));
        out.value("true_y", "m", Row::of(y));
        out.value("true_pitch", "rad", Row::of(theta));
        out.value("true_vx", "m/s", Row::of(vx));
        out.value("true_vy", "m/s", Row::of(vy));
        out.value("true_pitch_rate", "rad/s", Row::of(wz));
        for fin in 0..self.actuators.len() {
            let describe = || InfoKey::value(format!("true_{}", self.fin_component(fin).name), "rad");
            out.put(self.actuator_state(simd, block, fin), describe);
        }
        let [east, _, up] = self.water.velocity(simd, block);
        out.value("true_water_east", "m/s", Row::of(east));
        out.value("true_water_up", "m/s", Row::of(up));
    }

    pub fn scene(&self, block: &[Row], lane: usize) -> Scene {
        let [x, y, theta, vx, vy, wz] =
            dispatch!(Level::new(), simd => self.motion(simd, block).map(|lanes| lanes[lane]));
        let [east, _, up] = self.water.lane_velocity(block, lane);
        Scene {
            position: [x, 0.0, y],
            attitude: [0.0, theta, 0.0],
            velocity: [vx, 0.0, vy],
            rates: [0.0, wz, 0.0],
            vehicle_length: self.vehicle().body.length,
            actuators: self.actuators_in_scene(block, lane),
            water_velocity: [east, 0.0, up],
            surface: self.water.surface(block, lane, x),
            ..Scene::default()
        }
    }
}

fn pitch() -> Component {
    Component::symmetric("pitch", "rad", PI, 0.3)
}
