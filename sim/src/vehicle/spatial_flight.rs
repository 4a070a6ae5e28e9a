//! A six-degree-of-freedom vehicle in moving water, seen in the world's frame: east, north and up.

use std::f64::consts::FRAC_PI_2;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, prelude::*};

use super::Vehicle;
use super::fleet::{Fleet, Model};
use super::integrate::{Servo, advance};
use super::spatial::{SpatialModel, rotation};
use crate::Error;
use crate::config::Keys;
use crate::lanes::{Mask, Row, Vector, atan2, dispatch, dot, load, minus, rows_in, set_lane, split, split_mut, store};
use crate::random::{Clock, EpisodeKey};
use crate::scene::{Actuator, Scene, View};
use crate::world::water::{Exposure, Water};

/// The fleet's rows follow these, and then the water's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct State {
    motion: [Row; 13],
    /// The stern plane, the rudder, and the thrust as a multiple of the vehicle's own.
    pub actuators: [Row; 3],
    commands: [Row; 3],
    pub energy: Row,
}

/// Where a vehicle is and how it moves, with the signs of a scene.
pub struct Pose<S: Simd> {
    pub position: Vector<S>,
    /// Its forward, port and up axes.
    pub axes: [Vector<S>; 3],
    /// Through the water, along those axes.
    pub velocity: Vector<S>,
    /// Of roll, pitch and heading.
    pub rates: Vector<S>,
}

impl<S: Simd> Pose<S> {
    #[inline(always)]
    pub fn of(simd: S, rows: &[Row]) -> Self {
        let [x_north, x_east, depth, a, b, c, d, u, v, w, p, q, r] = load(simd, &split::<State>(rows).0.motion);
        let [north, east, down] = rotation([a, b, c, d]);
        Self {
            position: [x_east, x_north, -depth],
            axes: [[east[0], north[0], -down[0]], [-east[1], -north[1], down[1]], [-east[2], -north[2], down[2]]],
            velocity: [u, -v, -w],
            rates: [p, q, -r],
        }
    }

    /// Roll, pitch and heading.
    #[inline(always)]
    pub fn attitude(&self) -> Vector<S> {
        let [[east, north, up], port, top] = self.axes;
        [atan2(port[2], top[2]), atan2(up, (east * east + north * north).sqrt()), atan2(north, east)]
    }

    /// A world vector along the vehicle's axes.
    #[inline(always)]
    pub fn in_body(&self, vector: Vector<S>) -> Vector<S> {
        [dot(self.axes[0], vector), dot(self.axes[1], vector), dot(self.axes[2], vector)]
    }
}

pub struct SpatialFlight {
    fleet: Fleet<SpatialModel>,
    water: Water,
    is_level: bool,
    dt: f64,
}

impl SpatialFlight {
    /// A level flight keeps its depth, pitch and roll.
    pub fn new(keys: &mut Keys, dt: f64, is_level: bool) -> Result<Self, Error> {
        let fleet = Fleet::with_model(keys, dt, if is_level { SpatialModel::level } else { SpatialModel::new })?;
        let water = Water::new(keys, if is_level { Exposure::Horizontal } else { Exposure::Full }, dt)?;
        Ok(Self { fleet, water, is_level, dt })
    }

    pub fn vehicle(&self) -> &Vehicle {
        &self.fleet.nominal
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.first_water_row() + self.water.rows()
    }

    #[inline(always)]
    fn first_water_row(&self) -> usize {
        rows_in::<State>() + self.fleet.rows()
    }

    /// Nanoseconds for one environment's step, and for its reset.
    pub fn costs(&self) -> (usize, usize) {
        (30 + 25 * self.fleet.usual_substeps + self.water.cost(), 100 + 6 * self.fleet.rows() + 10 * self.water.cost())
    }

    /// `start` gives the position, the attitude, the velocity and the rates, from this episode's cruise speed.
    pub fn reset(&self, rows: &mut [Row], lane: usize, key: EpisodeKey, start: impl FnOnce(f64) -> [[f64; 3]; 4]) {
        let (state, rest) = rows.split_at_mut(rows_in::<State>());
        let (fleet, water) = rest.split_at_mut(self.fleet.rows());
        self.fleet.reset(fleet, lane, key);
        let [position @ [east, north, up], [roll, pitch, heading], [u, port, top], [p, q, turn]] =
            start(self.fleet.model(fleet).cruise_speed.0[lane]);
        let [(sr, cr), (sp, cp), (sy, cy)] = [roll, pitch, FRAC_PI_2 - heading].map(|angle| (angle / 2.0).sin_cos());
        let quaternion = [
            cr * cp * cy + sr * sp * sy,
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
        ];
        let idle = [0.0, 0.0, 1.0];
        let values = [&[north, east, -up], &quaternion[..], &[u, -port, -top, p, q, -turn], &idle, &idle, &[0.0]];
        set_lane(state, lane, values.into_iter().flatten().copied());
        self.water.reset(water, lane, key, position);
    }

    #[inline(always)]
    pub fn refresh<S: Simd>(&self, simd: S, rows: &mut [Row]) {
        self.water.refresh(simd, &mut rows[self.first_water_row()..]);
    }

    /// The fins' commands are fractions of their limit. Returns the lanes that diverged.
    #[inline(always)]
    pub fn fly<S: Simd>(&self, rows: &mut [Row], clock: &Clock, [stern_plane, rudder, throttle]: Vector<S>) -> Mask<S> {
        let (simd, limit, (state, rest)) = (rudder.simd, self.vehicle().fin_limit(), split_mut::<State>(rows));
        let (fleet, water) = rest.split_at_mut(self.fleet.rows());
        let (model, commands) = (self.fleet.model(fleet), [stern_plane * limit, rudder * limit, throttle]);
        let (before, elevation) = (load(simd, &state.motion), self.water.elevation(simd, water));
        let (mut motion, mut actuators) = (before, load(simd, &state.actuators));
        let servos = [self.fleet.fin, self.fleet.fin, Servo { rate_limit: f64::INFINITY, ..self.fleet.fin }];
        // Buoyancy fades at the wave's surface, and not at the mean one.
        motion[2] += elevation;
        let diverged = advance(model, self.dt, &mut motion, &mut actuators, commands, servos);
        motion[2] -= elevation;
        let vector_part = [motion[4], motion[5], motion[6]];
        let shrink = (motion[3] * motion[3] + dot(vector_part, vector_part)).sqrt().recip();
        for part in &mut motion[3..7] {
            *part *= shrink;
        }
        if self.water.is_on() {
            let swum = minus([motion[1], motion[0], -motion[2]], [before[1], before[0], -before[2]]);
            let [east, north, up] = self.water.carry(water, clock, swum, -motion[2]);
            (motion[0], motion[1], motion[2]) = (motion[0] + north, motion[1] + east, motion[2] - up);
        }
        if self.is_level {
            motion[2] = before[2];
        }
        let powers = before[7] * state.actuators[2] + motion[7] * actuators[2];
        state.energy.store(state.energy.load(simd) + powers.max(0.0) * model.T * (0.5 * self.dt));
        store(&mut state.motion, motion);
        store(&mut state.actuators, actuators);
        store(&mut state.commands, commands);
        diverged
    }

    #[inline(always)]
    pub fn water_velocity<S: Simd>(&self, simd: S, rows: &[Row]) -> Vector<S> {
        self.water.velocity(simd, &rows[self.first_water_row()..])
    }

    pub fn scene(&self, rows: &[Row], lane: usize, most_throttle: f64) -> Scene {
        let (state, level) = (split::<State>(rows).0, Level::new());
        // Adding zero turns -0 into 0.
        let [position, attitude, velocity, rates] = dispatch!(level, simd => {
            let pose = Pose::of(simd, rows);
            [pose.position, pose.attitude(), pose.velocity, pose.rates].map(|vector| vector.map(|lanes| lanes[lane] + 0.0))
        });
        let (limit, thrust) = (self.vehicle().fin_limit(), self.fleet.model(&rows[rows_in::<State>()..]).T.0[lane]);
        let actuator = |index: usize, name, unit, size: f64, limit| {
            let [commanded, actual] = [state.commands, state.actuators].map(|rows| rows[index].0[lane] * size);
            Actuator { name, unit, commanded, actual, limit }
        };
        let actuators = [
            actuator(0, "stern_plane", "rad", 1.0, limit),
            actuator(1, "rudder", "rad", 1.0, limit),
            actuator(2, "thrust", "N", thrust, thrust * most_throttle),
        ];
        Scene {
            view: View::Top,
            position,
            attitude,
            velocity,
            rates,
            vehicle_length: self.vehicle().body.length,
            actuators: if self.is_level { vec![actuators[1]] } else { actuators.into() },
            water_velocity: self.water.lane_velocity(&rows[self.first_water_row()..], lane),
            ..Scene::default()
        }
    }
}
