//! A fan of thin beams against circles.

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Row, splat};
use crate::world::cones::fan;

/// Rounding in the geometry must not push an echo at a whole number of metres up to the next.
const ROUNDING_SLACK: f64 = 1e-9;

pub struct Sonar {
    pub range: f64,
    resolution: f64,
    /// Counter-clockwise from the nose.
    pub angles_deg: Vec<f64>,
    /// The sine and cosine of each of those.
    directions: Vec<(f64, f64)>,
}

impl Sonar {
    pub fn new(beams: usize, field_of_view_deg: f64, range: f64, resolution: f64) -> Self {
        let angles_deg: Vec<_> = fan(beams, field_of_view_deg).collect();
        let directions = angles_deg.iter().map(|angle| angle.to_radians().sin_cos()).collect();
        Self { range, resolution, angles_deg, directions }
    }

    /// Shortens each beam's distance to where it meets a circle whose centre is `ahead` and to `port` of the vehicle.
    #[inline(always)]
    pub fn echo<S: Simd>(&self, distances: &mut [Row], ahead: Lanes<S>, port: Lanes<S>, radius: Lanes<S>) {
        let simd = ahead.simd;
        let tangent_squared = ahead * ahead + port * port - radius * radius;
        let inside = tangent_squared.simd_le(0.0);
        for (row, &(sin, cos)) in distances.iter_mut().zip(&self.directions) {
            let along = ahead * cos + port * sin;
            let half_chord_squared = along * along - tangent_squared;
            let hit = half_chord_squared.simd_ge(0.0) & along.simd_gt(0.0);
            // From inside, the near crossing is behind the vehicle, and the negative distance reads as the least.
            let distance = along - half_chord_squared.sqrt();
            let nearest = row.load(simd);
            row.store((hit | inside).select(nearest.min(distance), nearest));
        }
    }

    /// What the vehicle is told: the distance rounded up, from one unit of resolution to the range.
    #[inline(always)]
    pub fn reading<S: Simd>(&self, distance: Lanes<S>) -> Lanes<S> {
        let units = (distance * self.resolution.recip() - ROUNDING_SLACK).ceil().max(1.0);
        (units * self.resolution).min(splat(distance.simd, self.range))
    }
}
