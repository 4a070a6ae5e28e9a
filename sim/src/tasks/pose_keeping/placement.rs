//! A position with an attitude, and the way from one to another. The world's axes here are north, east and down.

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Row, Vector, atan2, cross, dot, load, minus, sin_cos};

/// The position, and then the attitude as a quaternion with its scalar first.
pub type PlacementRows = [Row; 7];

#[derive(Clone, Copy)]
pub struct Placement<S: Simd> {
    pub position: Vector<S>,
    scalar: Lanes<S>,
    vector: Vector<S>,
}

impl<S: Simd> Placement<S> {
    /// Takes the numbers of [`PlacementRows`].
    #[inline(always)]
    pub fn new([north, east, down, scalar, i, j, k]: [Lanes<S>; 7]) -> Self {
        Self { position: [north, east, down], scalar, vector: [i, j, k] }
    }

    #[inline(always)]
    pub fn load(simd: S, rows: &PlacementRows) -> Self {
        Self::new(load(simd, rows))
    }

    /// The move and the turn that lead to `other`. The turn is a rotation vector, the short way round.
    #[inline(always)]
    pub fn way_to(&self, other: &Self) -> [Vector<S>; 2] {
        // The other's quaternion times the conjugate of this one.
        let scalar = other.scalar * self.scalar + dot(other.vector, self.vector);
        let mut axis = cross(self.vector, other.vector);
        for (i, part) in axis.iter_mut().enumerate() {
            *part += other.vector[i] * self.scalar - self.vector[i] * other.scalar;
        }
        let half_sine = dot(axis, axis).sqrt();
        let stretch = (atan2(half_sine, scalar.abs()) * 2.0 / half_sine.max(f64::MIN_POSITIVE)).copysign(scalar);
        [minus(other.position, self.position), [axis[0] * stretch, axis[1] * stretch, axis[2] * stretch]]
    }
}

/// Takes a position and then ZYX Euler angles.
#[inline(always)]
pub fn from_euler_angles<S: Simd>([north, east, down, roll, pitch, yaw]: [Lanes<S>; 6]) -> PlacementRows {
    let (sin_roll, cos_roll) = sin_cos(roll * 0.5);
    let (sin_pitch, cos_pitch) = sin_cos(pitch * 0.5);
    let (sin_yaw, cos_yaw) = sin_cos(yaw * 0.5);
    [
        Row::of(north),
        Row::of(east),
        Row::of(down),
        Row::of(cos_roll * cos_pitch * cos_yaw + sin_roll * sin_pitch * sin_yaw),
        Row::of(sin_roll * cos_pitch * cos_yaw - cos_roll * sin_pitch * sin_yaw),
        Row::of(cos_roll * sin_pitch * cos_yaw + sin_roll * cos_pitch * sin_yaw),
        Row::of(cos_roll * cos_pitch * sin_yaw - sin_roll * sin_pitch * cos_yaw),
    ]
}
