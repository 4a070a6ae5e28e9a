//! A vehicle that flies east in the vertical plane, through moving water: what the depth and terrain tasks share.

use std::f64::consts::PI;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use super::Vehicle;
use super::fleet::Fleet;
use super::integrate::advance;
use super::vertical::VerticalModel;
use crate::config::Keys;
use crate::lanes::{Lanes, Mask, Row, load, rows_in, set_lane, sin_cos, splat, split, split_mut, store, wrap};
use crate::random::{Clock, EpisodeKey};
use crate::scene::{Actuator, Scene};
use crate::world::water::{Exposure, Water};
use crate::{ActionSpace, Component, Error, InfoKey, Role};

pub const MAX_START_PITCH_RATE: f64 = 2.0;

/// The fleet's rows follow these, and then the water's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct State {
    /// x, y, theta, vx, vy, wz. The velocities are through the water.
    pub motion: [Row; 6],
    pub fin: Row,
    command: Row,
    pub energy: Row,
}

pub struct VerticalFlight {
    fleet: Fleet<VerticalModel>,
    water: Water,
    dt: f64,
}

impl VerticalFlight {
    pub fn new(keys: &mut Keys, dt: f64) -> Result<Self, Error> {
        Ok(Self { fleet: Fleet::new(keys, dt)?, water: Water::new(keys, Exposure::Full, dt)?, dt })
    }

    pub fn vehicle(&self) -> &Vehicle {
        &self.fleet.nominal
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        rows_in::<State>() + self.fleet.rows() + self.water.rows()
    }

    /// Nanoseconds for one environment's step, and for its reset.
    pub fn costs(&self) -> (usize, usize) {
        (15 + 15 * self.fleet.usual_substeps + self.water.cost(), 50 + 6 * self.fleet.rows() + 10 * self.water.cost())
    }

    pub fn actions() -> ActionSpace {
        ActionSpace::Box(vec![Component::command("stern_plane", Role::Fin)])
    }

    fn components(&self, speeds: f64, rate_bound: f64) -> Vec<Component> {
        let (cruise, fin_limit) = (self.vehicle().cruise_speed(), self.vehicle().fin_limit());
        vec![
            Component::symmetric("pitch", "rad", PI, 0.3),
            Component::symmetric("vx", "m/s", speeds * cruise, cruise),
            Component::symmetric("vy", "m/s", speeds * cruise, 0.1 * cruise),
            Component::symmetric("pitch_rate", "rad/s", rate_bound, 0.15),
            Component::symmetric("fin", "rad", fin_limit, fin_limit).with_role(Role::Fin).with_source("stern_plane"),
        ]
    }

    /// What `observe` fills: five readings through the water, then `climb_rate` over the ground.
    pub fn observations(&self) -> Vec<Component> {
        let cruise = self.vehicle().cruise_speed();
        [
            self.components(10.0, 10.0),
            vec![Component::symmetric("climb_rate", "m/s", 10.0 * cruise + 20.0, 0.2 * cruise)],
        ]
        .concat()
    }

    /// A start state after its position.
    pub fn start(&self) -> Vec<Component> {
        self.components(3.0, MAX_START_PITCH_RATE)
    }

    pub fn true_state() -> Vec<InfoKey> {
        let keys = [
            ("true_x", "m"),
            ("true_y", "m"),
            ("true_pitch", "rad"),
            ("true_vx", "m/s"),
            ("true_vy", "m/s"),
            ("true_pitch_rate", "rad/s"),
            ("true_fin", "rad"),
            ("true_water_east", "m/s"),
            ("true_water_up", "m/s"),
        ];
        keys.map(|(name, unit)| InfoKey::value(name, unit)).into()
    }

    #[inline(always)]
    fn water_rows<'a>(&self, rows: &'a [Row]) -> &'a [Row] {
        &rows[rows_in::<State>() + self.fleet.rows()..]
    }

    /// `start` gives x, y, theta, vx, vy, wz and the fin, from the cruise speed of this episode's vehicle.
    pub fn reset(&self, rows: &mut [Row], lane: usize, key: EpisodeKey, start: impl FnOnce(f64) -> [f64; 7]) {
        let (state, rest) = rows.split_at_mut(rows_in::<State>());
        let (fleet, water) = rest.split_at_mut(self.fleet.rows());
        self.fleet.reset(fleet, lane, key);
        let start = start(self.fleet.model(fleet).cruise_speed.0[lane]);
        set_lane(state, lane, start.into_iter().chain([start[6], 0.0]));
        self.water.reset(water, lane, key, [start[0], 0.0, start[1]]);
    }

    #[inline(always)]
    pub fn refresh<S: Simd>(&self, simd: S, rows: &mut [Row]) {
        self.water.refresh(simd, &mut rows[rows_in::<State>() + self.fleet.rows()..]);
    }

    /// Returns the lanes that diverged.
    #[inline(always)]
    pub fn fly<S: Simd>(&self, rows: &mut [Row], clock: &Clock, action: Lanes<S>) -> Mask<S> {
        let (simd, (state, rest)) = (action.simd, split_mut::<State>(rows));
        let (fleet, water) = rest.split_at_mut(self.fleet.rows());
        let (model, command) = (self.fleet.model(fleet), action * self.vehicle().fin_limit());
        let (before, elevation) = (load(simd, &state.motion), self.water.elevation(simd, water));
        let (mut motion, mut fin) = (before, [state.fin.load(simd)]);
        // Buoyancy fades at the wave's surface, and not at the mean one.
        motion[1] -= elevation;
        let diverged = advance(model, self.dt, &mut motion, &mut fin, [command], [self.fleet.fin]);
        motion[1] += elevation;
        motion[2] = wrap(motion[2]);
        if self.water.is_on() {
            let swum = [motion[0] - before[0], splat(simd, 0.0), motion[1] - before[1]];
            let [east, _, up] = self.water.carry(water, clock, swum, motion[1]);
            (motion[0], motion[1]) = (motion[0] + east, motion[1] + up);
        }
        store(&mut state.motion, motion);
        state.fin.store(fin[0]);
        state.command.store(command);
        state.energy.store(state.energy.load(simd) + (before[3] + motion[3]).max(0.0) * model.T * (0.5 * self.dt));
        diverged
    }

    /// Fills as many of `observations()` as there are rows.
    #[inline(always)]
    pub fn observe<S: Simd>(&self, simd: S, rows: &[Row], observations: &mut [Row]) {
        let state = split::<State>(rows).0;
        observations[..4].copy_from_slice(&state.motion[2..]);
        if let Some(fin) = observations.get_mut(4) {
            *fin = state.fin;
        }
        if let Some(climb_rate) = observations.get_mut(5) {
            let (sin, cos) = sin_cos(state.motion[2].load(simd));
            climb_rate.store(
                sin * state.motion[3] + cos * state.motion[4] + self.water.velocity(simd, self.water_rows(rows))[2],
            );
        }
    }

    #[inline(always)]
    pub fn report<S: Simd>(&self, simd: S, rows: &[Row], true_state: &mut [Row]) {
        if !true_state.is_empty() {
            let [east, _, up] = self.water.velocity(simd, self.water_rows(rows));
            true_state[..7].copy_from_slice(&rows[..7]);
            store(&mut true_state[7..], [east, up]);
        }
    }

    pub fn scene(&self, rows: &[Row], lane: usize) -> Scene {
        let (state, water) = (split::<State>(rows).0, self.water_rows(rows));
        let [x, y, theta, vx, vy, wz] = state.motion.map(|row| row.0[lane]);
        let (commanded, actual, limit) = (state.command.0[lane], state.fin.0[lane], self.vehicle().fin_limit());
        let [east, _, up] = self.water.lane_velocity(water, lane);
        Scene {
            position: [x, 0.0, y],
            attitude: [0.0, theta, 0.0],
            velocity: [vx, 0.0, vy],
            rates: [0.0, wz, 0.0],
            vehicle_length: self.vehicle().body.length,
            actuators: vec![Actuator { name: "stern_plane", unit: "rad", commanded, actual, limit }],
            water_velocity: [east, 0.0, up],
            surface: self.water.surface(water, lane, x),
            ..Scene::default()
        }
    }
}
