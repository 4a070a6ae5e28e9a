//! Shares six axis commands among a vehicle's thrusters.

use fearless_simd::{Level, prelude::*};
use nalgebra::{Matrix6, Vector6};

use super::description::{ActuatorKind, Vehicle};
use crate::lanes::{Lanes, Row, dispatch, load, splat};

/// Keeps the least-squares solution finite where the thrusters cannot drive an axis.
const DAMPING: f64 = 1e-9;

#[derive(PartialEq)]
pub struct Mixer {
    /// Each thruster's share of each axis' command.
    shares: Vec<[f64; 6]>,
}

impl Mixer {
    /// None for a vehicle with no thruster. Where its file gives no `mix`, the shares follow from the geometry.
    pub fn new(vehicle: &Vehicle) -> Option<Self> {
        let thrusters = vehicle.actuators.iter().enumerate().filter_map(|(index, actuator)| match actuator.kind {
            ActuatorKind::Thruster { mix, .. } => Some((index, mix)),
            _ => None,
        });
        let (indices, given): (Vec<_>, Vec<_>) = thrusters.unzip();
        let shares = given.into_iter().collect::<Option<Vec<_>>>().unwrap_or_else(|| from_geometry(vehicle, &indices));
        (!indices.is_empty()).then_some(Self { shares })
    }

    /// Writes the thrusters' commands. If one would pass 1, all are scaled down alike, which keeps the direction.
    #[inline(always)]
    pub fn mix<S: Simd>(&self, axes: [Lanes<S>; 6], commands: &mut [Row]) {
        let simd = axes[0].simd;
        let mut largest = splat(simd, 1.0);
        for (row, shares) in commands.iter_mut().zip(&self.shares) {
            let mut command = splat(simd, 0.0);
            for (axis, &share) in axes.into_iter().zip(shares) {
                command += axis * share;
            }
            row.store(command);
            largest = largest.max(command.abs());
        }
        for row in commands {
            row.store(row.load(simd) / largest);
        }
    }

    /// The same for one environment.
    pub fn mix_one(&self, axes: [f64; 6]) -> impl Iterator<Item = f64> {
        let mut commands = vec![Row::default(); self.shares.len()];
        dispatch!(Level::new(), simd => self.mix(load(simd, &axes.map(Row::splat)), &mut commands));
        commands.into_iter().map(|row| row.0[0])
    }
}

/// For each axis, the least commands that push along it alone, scaled until the largest is 1.
fn from_geometry(vehicle: &Vehicle, thrusters: &[usize]) -> Vec<[f64; 6]> {
    // Dividing by the length makes moments comparable with forces.
    let per_length = vehicle.body.length.recip();
    let weights = Vector6::new(1.0, 1.0, 1.0, per_length, per_length, per_length);
    let full_push = |&index: &usize| {
        let thruster = &vehicle.actuators[index];
        thruster.wrench().component_mul(&weights) * thruster.largest_state()
    };
    let pushes: Vec<Vector6<f64>> = thrusters.iter().map(full_push).collect();
    let gram: Matrix6<f64> = pushes.iter().map(|push| push * push.transpose()).sum();
    let damped = gram + Matrix6::identity() * (DAMPING * gram.trace());
    let inverse = damped.cholesky().map_or(Matrix6::zeros(), |factors| factors.inverse());
    let mut shares: Vec<[f64; 6]> = pushes.iter().map(|push| (inverse * push).into()).collect();
    let achieved = gram * inverse;
    for axis in 0..6 {
        let largest = shares.iter().map(|share| share[axis].abs()).fold(0.0, f64::max);
        // An axis that the thrusters can drive only as a side effect of another gets no command.
        let factor = if achieved[(axis, axis)] > 0.5 { largest.recip() } else { 0.0 };
        shares.iter_mut().for_each(|share| share[axis] *= factor);
    }
    shares
}
