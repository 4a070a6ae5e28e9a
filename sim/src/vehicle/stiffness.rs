//! A bound on how fast a vehicle's motion can change, from which the integrator chooses its substeps.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use nalgebra::Matrix6;

use super::description::{HEAVE, PITCH, ROLL, SURGE, SWAY, Term, Vehicle, YAW};
use super::integrate::Servos;
use super::kirchhoff::total_lift;
use crate::lanes::{Lanes, Row, first_lane, rows_in, splat, split};

/// For each axis, the forces that drive it most.
const DRIVEN_BY: [&[usize]; 6] = [&[SURGE], &[SWAY, YAW], &[HEAVE, PITCH], &[ROLL], &[HEAVE, PITCH], &[SWAY, YAW]];
/// A lag is solved exactly, so the motion need not resolve one that is faster than this, per second.
const FASTEST_RESOLVED_LAG: f64 = 30.0;
/// Rolling is hardly damped, so an error in its phase adds up, and it needs this much finer steps.
const SWING_MARGIN: f64 = 2.5;

/// Rates, per second, that belong to no one axis.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Overall {
    /// How fast sideslip and turning feed each other, for each m/s of speed.
    coupling: Row,
    linear_damping: Row,
    /// The fastest of those that no state changes: the actuators, bobbing at the surface, rolling and swinging.
    least: Row,
}

/// The sizes of the accelerations along one axis.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Damping {
    /// For the square of the axis' own velocity.
    quadratic: Row,
    /// For its own velocity times the speed.
    lift: Row,
}

/// Its rows are [`Overall`], a [`Damping`] for each of its `K` axes, and each actuator's acceleration along each.
pub struct Stiffness<const K: usize> {
    pub axes: [usize; K],
    /// Which of the vehicle's actuators move.
    pub actuators: Vec<usize>,
    pub is_fin: Vec<bool>,
}

impl<const K: usize> Stiffness<K> {
    pub fn new(axes: [usize; K], vehicle: &Vehicle, actuators: Vec<usize>) -> Self {
        Self { axes, is_fin: actuators.iter().map(|&index| vehicle.actuators[index].is_fin()).collect(), actuators }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        rows_in::<Overall>() + K * (rows_in::<Damping>() + self.actuators.len())
    }

    /// Adds one vehicle's rows to `out`. `coefficient` gives that of any term.
    pub fn add_coefficients(
        &self,
        vehicle: &Vehicle,
        inverse_mass: &Matrix6<f64>,
        coefficient: &dyn Fn(Term) -> f64,
        out: &mut Vec<f64>,
    ) {
        let is_free = |axis: usize| inverse_mass[(axis, axis)] > 0.0;
        // The size of the acceleration along an axis, from the coefficient that each force has.
        let response = |axis: usize, of_force: &dyn Fn(usize) -> f64| {
            let forces = DRIVEN_BY[axis].iter().filter(|_| is_free(axis));
            forces.map(|&force| inverse_mass[(axis, force)] * of_force(force)).sum::<f64>().abs()
        };
        let to_drag = |axis| response(axis, &|force| coefficient(Term::quadratic(force, axis)));
        let to_lift = |axis, velocity| response(axis, &|force| total_lift(coefficient, force, velocity));
        let feedback = |slip, turn| to_lift(slip, turn) * to_lift(turn, slip);
        let coupling = feedback(HEAVE, PITCH).max(feedback(SWAY, YAW)).sqrt();

        let damping = |axis, velocity| {
            if is_free(axis) && is_free(velocity) { coefficient(Term::linear(axis, velocity)) } else { 0.0 }
        };
        let linear = inverse_mass * Matrix6::from_fn(damping);
        let linear_rate = |i: usize| (0..6).map(|j| (linear[(i, j)] * linear[(j, i)]).abs().sqrt()).sum::<f64>();

        let body = &vehicle.body;
        let most_yielding = |first, second| f64::max(inverse_mass[(first, first)], inverse_mass[(second, second)]);
        let bobbing =
            if is_free(HEAVE) { (body.buoyancy / body.height * most_yielding(SURGE, HEAVE)).sqrt() } else { 0.0 };
        let dry_arm = body.centre_of_gravity * body.weight;
        let righting_moment = dry_arm.norm().max((dry_arm - body.centre_of_buoyancy * body.buoyancy).norm());
        let swinging = (righting_moment * most_yielding(ROLL, PITCH)).sqrt();
        let shortest_lag = self.actuators.iter().map(|&index| vehicle.actuators[index].lag).fold(f64::MAX, f64::min);

        let overall = Overall {
            coupling: Row::splat(coupling + 2.0 * to_drag(SURGE)),
            linear_damping: Row::splat((0..6).map(linear_rate).fold(0.0, f64::max)),
            least: Row::splat(shortest_lag.recip().min(FASTEST_RESOLVED_LAG).max(bobbing).max(SWING_MARGIN * swinging)),
        };
        out.extend(first_lane(&overall));
        for axis in self.axes {
            let damping = Damping { quadratic: Row::splat(to_drag(axis)), lift: Row::splat(to_lift(axis, axis)) };
            out.extend(first_lane(&damping));
        }
        for &index in &self.actuators {
            let of_force = |force| coefficient(vehicle.actuators[index].term(force, index));
            out.extend(self.axes.map(|axis| response(axis, &of_force)));
        }
    }

    #[inline(always)]
    pub fn least_rate(&self, rows: &[Row]) -> Row {
        split::<Overall>(rows).0.least
    }

    /// A bound on the fastest rate that the motion can reach while the actuators go to their targets.
    /// `turning` is the sum of the sizes of the angular velocities.
    #[inline(always)]
    pub fn fastest_rate<S: Simd>(
        &self,
        rows: &[Row],
        velocities: [Lanes<S>; K],
        accelerations: [Lanes<S>; K],
        speed: Lanes<S>,
        turning: Lanes<S>,
        servos: &Servos,
    ) -> Lanes<S> {
        let simd = speed.simd;
        let (overall, rest) = split::<Overall>(rows);
        let (damping, effects) = rest.split_at(K * rows_in::<Damping>());
        let damping: &[Damping] = bytemuck::cast_slice(damping);

        let mut pushes = accelerations;
        for push in &mut pushes {
            *push = push.abs();
        }
        for (index, (effect, &is_fin)) in effects.as_chunks::<K>().0.iter().zip(&self.is_fin).enumerate() {
            let travel = servos.travel(simd, index);
            let change = if is_fin { speed * speed * travel } else { travel };
            for axis in 0..K {
                pushes[axis] += change * effect[axis];
            }
        }
        let mut fastest = splat(simd, 0.0);
        for axis in 0..K {
            let Damping { quadratic, lift } = damping[axis];
            // Quadratic drag stiffens until it balances the push, so count that velocity as well as the present one.
            let drag = velocities[axis] * velocities[axis] * quadratic + pushes[axis];
            fastest = fastest.max((drag * quadratic).sqrt() * 2.0 + speed * lift);
        }
        let rate = fastest + speed * overall.coupling + turning + overall.linear_damping.load(simd);
        rate.max(overall.least.load(simd))
    }
}
