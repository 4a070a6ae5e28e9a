//! Sonar beams that have width. Each reads the nearest point of anything inside its cone.

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Row, Vector, dot, splat};

pub struct Cones {
    pub range: f64,
    /// The full angle of each.
    pub width: f64,
    /// Of each beam: to port, and up. Rows go from the lowest, and each from starboard.
    pub angles: Vec<[f64; 2]>,
    /// Forward, port, up.
    directions: Vec<[f64; 3]>,
    /// The sine and cosine of each level beam's two sides.
    sides: Vec<[(f64, f64); 2]>,
    half_width: (f64, f64),
}

/// `count` angles, spread evenly about zero from one end of the field to the other.
pub fn fan(count: usize, field: f64) -> impl Iterator<Item = f64> + Clone {
    let (spacing, middle) = (field / (count - 1).max(1) as f64, (count - 1) as f64 / 2.0);
    (0..count).map(move |beam| (beam as f64 - middle) * spacing)
}

impl Cones {
    pub fn new(angles: Vec<[f64; 2]>, width: f64, range: f64) -> Self {
        let direction = |&[port, up]: &[f64; 2]| [port.cos() * up.cos(), port.sin() * up.cos(), up.sin()];
        let sides = angles.iter().map(|[port, _]| [port - width / 2.0, port + width / 2.0].map(f64::sin_cos)).collect();
        Self {
            range,
            width,
            directions: angles.iter().map(direction).collect(),
            sides,
            half_width: (width / 2.0).sin_cos(),
            angles,
        }
    }

    /// How far behind the vehicle the beams can see, when it is level.
    pub fn rear_reach(&self) -> f64 {
        let rearmost = |direction: &[f64; 3]| -(direction[0].acos() + self.width / 2.0).min(std::f64::consts::PI).cos();
        self.range * self.directions.iter().map(rearmost).fold(0.0, f64::max)
    }

    /// Shortens each beam's distance to where it meets a ball whose centre is given along the vehicle's axes.
    #[inline(always)]
    pub fn echo_ball<S: Simd>(&self, distances: &mut [Row], centre: Vector<S>, radius: Lanes<S>) {
        let (simd, squared, (sin, cos)) = (radius.simd, dot(centre, centre), self.half_width);
        let (distance, tangent_squared) = (squared.sqrt(), squared - radius * radius);
        let inside = tangent_squared.simd_le(0.0);
        for (row, direction) in distances.iter_mut().zip(&self.directions) {
            let along = centre[0] * direction[0] + centre[1] * direction[1] + centre[2] * direction[2];
            let across = (squared - along * along).max(0.0).sqrt();
            // The ray of the cone that comes nearest to the centre meets the ball first.
            let along = along.simd_ge(distance * cos).select(distance, along * cos + across * sin);
            let half_chord_squared = along * along - tangent_squared;
            let hit = half_chord_squared.simd_ge(0.0) & along.simd_gt(0.0);
            let (echo, nearest) = ((along - half_chord_squared.max(0.0).sqrt()).max(0.0), row.load(simd));
            row.store((hit | inside).select(nearest.min(echo), nearest));
        }
    }

    /// The same for an upright wall that runs from `start` by `span`, both forward and to port, and level beams.
    #[inline(always)]
    pub fn echo_wall<S: Simd>(&self, distances: &mut [Row], start: [Lanes<S>; 2], span: [Lanes<S>; 2]) {
        let (simd, zero) = (start[0].simd, splat(start[0].simd, 0.0));
        let closest = nearest_on_segment([start[0], start[1], zero], [span[0], span[1], zero]);
        let (least, offset) = (dot(closest, closest).sqrt(), start[0] * span[1] - start[1] * span[0]);
        for ((row, direction), sides) in distances.iter_mut().zip(&self.directions).zip(&self.sides) {
            // The wall's closest point, if the beam holds it, or else where a side of the beam crosses the wall.
            let holds_closest =
                (closest[0] * direction[0] + closest[1] * direction[1]).simd_ge(least * self.half_width.1);
            let mut nearest = holds_closest.select(row.load(simd).min(least), row.load(simd));
            for &(sin, cos) in sides {
                let per_cross = (span[1] * cos - span[0] * sin).recip();
                let (distance, share) = (offset * per_cross, (start[0] * sin - start[1] * cos) * per_cross);
                let hit = distance.simd_ge(0.0) & share.simd_ge(0.0) & share.simd_le(1.0);
                nearest = hit.select(nearest.min(distance), nearest);
            }
            row.store(nearest);
        }
    }
}

/// The point nearest to the origin, on the segment that runs from `start` by `span`.
#[inline(always)]
pub fn nearest_on_segment<S: Simd>(start: Vector<S>, span: Vector<S>) -> Vector<S> {
    let share = (-dot(start, span) / dot(span, span).max(f64::MIN_POSITIVE)).max(0.0).min(1.0);
    [start[0] + span[0] * share, start[1] + span[1] * share, start[2] + span[2] * share]
}
