//! The six-degree-of-freedom model, in the usual symbols: north-east-down, and body axes forward, starboard and down.
//! `kirchhoff` lists its forces. A quaternion holds the attitude, so that none is singular.
#![allow(non_snake_case)]

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use nalgebra::Matrix6;

use super::description::{Factor, HEAVE, PITCH, ROLL, Term, Vehicle};
use super::flight::Model;
use super::forces::Forces;
use super::integrate::{Dynamics, Servos};
use super::kirchhoff::{all_terms, constrained_inverse, rigid_body_mass};
use super::passivity::cancel_gain;
use super::population::Population;
use super::stiffness::Stiffness;
use crate::lanes::{Lanes, Row, Vector, cross, dot, first_lane, splat, split};

/// North, east, down; the quaternion, scalar first; u, v, w; p, q, r.
pub type Motion<S> = [Lanes<S>; 13];

pub struct SpatialModel {
    /// The axes that are not held at zero velocity.
    pub free: [bool; 6],
    forces: Forces,
    stiffness: Stiffness<6>,
    /// A body that is the same to port and starboard has no mass that couples u, w and q to v, p and r.
    is_symmetric: bool,
    may_feed_motion: bool,
}

/// The stiffness's rows follow these, and then the coefficients of the forces.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Coefficients {
    W: Row,
    B: Row,
    /// The weight times the centre of gravity.
    W_rg: [Row; 3],
    /// The buoyancy times the centre of buoyancy.
    B_rb: [Row; 3],
    per_height: Row,
    inverse_mass: [[Row; 6]; 6],
}

fn mass_matrix(vehicle: &Vehicle) -> Matrix6<f64> {
    rigid_body_mass(&vehicle.body) + vehicle.added_mass
}

impl SpatialModel {
    pub fn new(population: &Population, free: [bool; 6]) -> Self {
        let can_act = |term: &Term| {
            let is_held = |factor: &Factor| matches!(*factor, Factor::Velocity(i) | Factor::Magnitude(i) if !free[i]);
            free[term.axis] && !term.factors.iter().any(is_held)
        };
        let terms = population.samples().flat_map(|vehicle| all_terms(&vehicle).into_terms());
        let is_symmetric = |vehicle: &Vehicle| {
            let mass = mass_matrix(vehicle);
            [0, 2, 4].into_iter().all(|i| [1, 3, 5].into_iter().all(|j| mass[(i, j)] == 0.0))
        };
        let actuators: Vec<usize> = (0..population.nominal().actuators.len()).collect();
        Self {
            free,
            forces: Forces::new(population.nominal(), terms.filter(can_act)),
            stiffness: Stiffness::new([0, 1, 2, 3, 4, 5], population.nominal(), actuators),
            is_symmetric: population.members().iter().all(is_symmetric),
            may_feed_motion: population.variation.may_feed_motion(population.nominal()),
        }
    }
}

impl Model<13> for SpatialModel {
    const STATE_NAMES: [&str; 13] =
        ["north", "east", "down", "eta", "epsilon_1", "epsilon_2", "epsilon_3", "u", "v", "w", "p", "q", "r"];
    const SUBSTEP_COST: usize = 25;

    type Equations<'a> = Equations<'a>;

    fn actuators(&self) -> &[usize] {
        &self.stiffness.actuators
    }

    fn free_axes(&self) -> [bool; 6] {
        self.free
    }

    fn add_coefficients(&self, vehicle: &Vehicle, out: &mut Vec<f64>) {
        let body = &vehicle.body;
        let inverse_mass = constrained_inverse(&mass_matrix(vehicle), self.free);
        let terms = all_terms(vehicle);
        let own = Coefficients {
            W: Row::splat(body.weight),
            B: Row::splat(body.buoyancy),
            W_rg: [0, 1, 2].map(|i| Row::splat(body.weight * body.centre_of_gravity[i])),
            B_rb: [0, 1, 2].map(|i| Row::splat(body.buoyancy * body.centre_of_buoyancy[i])),
            per_height: Row::splat(body.height.recip()),
            inverse_mass: std::array::from_fn(|i| std::array::from_fn(|j| Row::splat(inverse_mass[(i, j)]))),
        };
        out.extend(first_lane(&own));
        self.stiffness.add_coefficients(vehicle, &inverse_mass, &|term| terms.coefficient(term), out);
        self.forces.add_coefficients(&terms, out);
    }

    #[inline(always)]
    fn equations<'a>(&'a self, rows: &'a [Row], _: &'a Row) -> Equations<'a> {
        let (own, rest) = split(rows);
        let (stiffness, forces) = rest.split_at(self.stiffness.rows());
        Equations { model: self, own, stiffness, forces }
    }

    #[inline(always)]
    fn position<S: Simd>(motion: &Motion<S>) -> Vector<S> {
        [motion[1], motion[0], -motion[2]]
    }

    #[inline(always)]
    fn shift<S: Simd>(&self, motion: &mut Motion<S>, [east, north, up]: Vector<S>) {
        motion[0] += north;
        motion[1] += east;
        // An autopilot that keeps a vehicle level holds its depth against the water too.
        if self.free[HEAVE] || self.free[ROLL] || self.free[PITCH] {
            motion[2] -= up;
        }
    }

    #[inline(always)]
    fn normalize<S: Simd>(motion: &mut Motion<S>) {
        let epsilon = [motion[4], motion[5], motion[6]];
        let shrink = (motion[3] * motion[3] + dot(epsilon, epsilon)).sqrt().recip();
        for part in &mut motion[3..7] {
            *part *= shrink;
        }
    }
}

/// The rows of the matrix that turns body axes into north, east and down.
#[inline(always)]
pub fn rotation<S: Simd>([a, b, c, d]: [Lanes<S>; 4]) -> [Vector<S>; 3] {
    let [b2, c2, d2] = [b + b, c + c, d + d];
    [
        [1.0 - c * c2 - d * d2, b * c2 - a * d2, b * d2 + a * c2],
        [b * c2 + a * d2, 1.0 - b * b2 - d * d2, c * d2 - a * b2],
        [b * d2 - a * c2, c * d2 + a * b2, 1.0 - b * b2 - c * c2],
    ]
}

/// The model with one block's coefficients.
pub struct Equations<'a> {
    model: &'a SpatialModel,
    own: &'a Coefficients,
    stiffness: &'a [Row],
    forces: &'a [Row],
}

impl Equations<'_> {
    /// -g(eta): the weight at the centre of gravity and the buoyancy at the centre of buoyancy. `down` is in body axes.
    #[inline(always)]
    fn restoring_forces<S: Simd>(&self, depth: Lanes<S>, down: Vector<S>) -> [Lanes<S>; 6] {
        let simd = depth.simd;
        let Coefficients { W, B, W_rg, B_rb, per_height, .. } = self.own;
        let wet_share = (depth * *per_height + 1.0).max(0.0).min(1.0);
        let net_weight = W.load(simd) - wet_share * *B;
        let mut arm = down;
        for i in 0..3 {
            arm[i] = W_rg[i].load(simd) - wet_share * B_rb[i];
        }
        let [K, M, N] = cross(arm, down);
        [net_weight * down[0], net_weight * down[1], net_weight * down[2], K, M, N]
    }

    #[inline(always)]
    fn keep_passive<S: Simd>(
        &self,
        forces: &mut [Lanes<S>; 6],
        restoring: [Lanes<S>; 6],
        velocities: [Lanes<S>; 6],
        actuators: &[Row],
    ) {
        let mut power = -self.model.forces.thrust_power(self.forces, velocities, actuators);
        for axis in 0..6 {
            power += (forces[axis] - restoring[axis]) * velocities[axis];
        }
        cancel_gain(forces, power, velocities, std::array::from_fn(|axis| &self.own.inverse_mass[axis][axis]));
    }

    /// Solves M nu' = forces.
    #[inline(always)]
    fn accelerations<S: Simd>(&self, forces: [Lanes<S>; 6]) -> [Lanes<S>; 6] {
        let mut accelerations = [splat(forces[0].simd, 0.0); 6];
        self.add_accelerations::<S, 0>(&mut accelerations, forces);
        if !self.model.is_symmetric {
            self.add_accelerations::<S, 1>(&mut accelerations, forces);
        }
        accelerations
    }

    /// Adds the effect of the entries (i, j) of the inverse mass whose i + j has this parity.
    #[inline(always)]
    fn add_accelerations<S: Simd, const PARITY: usize>(&self, sums: &mut [Lanes<S>; 6], forces: [Lanes<S>; 6]) {
        for (i, sum) in sums.iter_mut().enumerate() {
            for pair in 0..3 {
                let j = 2 * pair + (i + PARITY) % 2;
                *sum = forces[j].mul_add(self.own.inverse_mass[i][j].load(sum.simd), *sum);
            }
        }
    }
}

impl Dynamics<13> for Equations<'_> {
    const FIRST_VELOCITY: usize = 7;

    #[inline(always)]
    fn derivative<S: Simd>(&self, motion: &Motion<S>, actuators: &[Row]) -> Motion<S> {
        let [_, _, depth, a, b, c, d, u, v, w, p, q, r] = *motion;
        let [north, east, down] = rotation([a, b, c, d]);

        // M nu' = -g(eta) - C(nu) nu - D(nu) nu + tau
        let mut forces = self.restoring_forces(depth, down);
        self.model.forces.add_to(&mut forces, self.forces, [u, v, w, p, q, r], actuators);
        if self.model.may_feed_motion {
            std::hint::cold_path();
            self.keep_passive(&mut forces, self.restoring_forces(depth, down), [u, v, w, p, q, r], actuators);
        }
        let [u_dot, v_dot, w_dot, p_dot, q_dot, r_dot] = self.accelerations(forces);

        // eta' = J(eta) nu
        let velocity = [u, v, w];
        let half_rates = [p * 0.5, q * 0.5, r * 0.5];
        [
            dot(north, velocity),
            dot(east, velocity),
            dot(down, velocity),
            -dot([b, c, d], half_rates),
            dot([a, -d, c], half_rates),
            dot([d, a, -b], half_rates),
            dot([-c, b, a], half_rates),
            u_dot,
            v_dot,
            w_dot,
            p_dot,
            q_dot,
            r_dot,
        ]
    }

    #[inline(always)]
    fn fastest_rate<S: Simd>(&self, motion: &Motion<S>, slope: &Motion<S>, servos: &Servos) -> Lanes<S> {
        let [_, _, _, _, _, _, _, velocities @ ..] = *motion;
        let [_, _, _, _, _, _, _, accelerations @ ..] = *slope;
        let [u, v, w, p, q, r] = velocities;
        let speed = dot([u, v, w], [u, v, w]).sqrt();
        let turning = p.abs() + q.abs() + r.abs();
        self.model.stiffness.fastest_rate(self.stiffness, velocities, accelerations, speed, turning, servos)
    }

    #[inline(always)]
    fn least_rate(&self) -> Row {
        self.model.stiffness.least_rate(self.stiffness)
    }
}
