//! Sonar beams that have width. Each reads the nearest point of anything inside its cone.

use std::f64::consts::PI;

use fearless_simd::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::stride::nearest_on_segment;
use crate::lanes::{Lanes, Row, Vector, dot, splat};

pub struct Cones {
    pub range: f64,
    /// The full angle of each beam's cone.
    pub width: f64,
    /// Each beam's angles to port and up. The lowest row comes first, and each row begins at starboard.
    pub angles: Vec<[f64; 2]>,
    /// How far behind the vehicle the beams can see, when it is level.
    pub rear_reach: f64,
    /// Each beam's axis as a unit vector: forward, port, up.
    directions: Vec<[f64; 3]>,
    /// The sine and cosine of each ray that bounds a level beam. Beams that touch share one.
    sides: Vec<(f64, f64)>,
    /// The index in `sides` of each beam's starboard side. Its port side is the next.
    first_sides: Vec<usize>,
    /// The sine and cosine of half the width.
    half_width: (f64, f64),
}

/// `count` angles, spread evenly about zero from one end of the field to the other.
pub fn fan(count: usize, field: f64) -> impl Iterator<Item = f64> + Clone {
    let spacing = field / (count - 1).max(1) as f64;
    let middle = (count - 1) as f64 / 2.0;
    (0..count).map(move |beam| (beam as f64 - middle) * spacing)
}

impl Cones {
    pub fn new(angles: Vec<[f64; 2]>, width: f64, range: f64) -> Self {
        let direction = |&[port, up]: &[f64; 2]| [port.cos() * up.cos(), port.sin() * up.cos(), up.sin()];
        let mut sides: Vec<f64> = Vec::new();
        let mut first_sides = Vec::new();
        for [port, _] in &angles {
            let starboard = port - width / 2.0;
            if sides.last().is_none_or(|last| (last - starboard).abs() > 1e-12) {
                sides.push(starboard);
            }
            first_sides.push(sides.len() - 1);
            sides.push(port + width / 2.0);
        }
        let directions: Vec<_> = angles.iter().map(direction).collect();
        let rearmost = |direction: &[f64; 3]| -(direction[0].acos() + width / 2.0).min(PI).cos();
        Self {
            range,
            width,
            angles,
            rear_reach: range * directions.iter().map(rearmost).fold(0.0, f64::max),
            directions,
            sides: sides.into_iter().map(f64::sin_cos).collect(),
            first_sides,
            half_width: (width / 2.0).sin_cos(),
        }
    }

    /// Shortens each beam's distance to where it meets a ball whose centre is given along the vehicle's axes.
    #[inline(always)]
    pub fn echo_ball<S: Simd>(&self, distances: &mut [Row], centre: Vector<S>, radius: Lanes<S>) {
        let simd = radius.simd;
        let (sin, cos) = self.half_width;
        let squared = dot(centre, centre);
        let distance = squared.sqrt();
        let tangent_squared = squared - radius * radius;
        let inside = tangent_squared.simd_le(0.0);
        // A beam touches the ball if the centre is at least this far along it.
        let least_along = inside.select(splat(simd, f64::MIN), tangent_squared.max(0.0).sqrt() * cos - radius * sin);
        let in_range = (distance - radius).simd_lt(self.range);
        for (rows, directions) in distances.chunks_mut(64).zip(self.directions.chunks(64)) {
            // Most beams miss in every lane, and listing the others first spares their square roots and a branch each.
            let mut beams = 0u64;
            for (beam, direction) in directions.iter().enumerate() {
                beams |= u64::from((along(centre, direction).simd_ge(least_along) & in_range).any_true()) << beam;
            }
            while beams != 0 {
                let beam = beams.trailing_zeros() as usize;
                beams &= beams - 1;
                let along = along(centre, &directions[beam]);
                let across = (squared - along * along).max(0.0).sqrt();
                // The ray of the cone that comes nearest to the centre meets the ball first.
                let best = along.simd_ge(distance * cos).select(distance, along * cos + across * sin);
                let echo = (best - (best * best - tangent_squared).max(0.0).sqrt()).max(0.0);
                let nearest = rows[beam].load(simd);
                rows[beam].store((along.simd_ge(least_along) & in_range).select(nearest.min(echo), nearest));
            }
        }
    }

    /// For each side of a beam, one over the distance to the nearest wall that it crosses: none so far.
    pub fn no_crossings(&self) -> SmallVec<[Row; 32]> {
        smallvec![Row::default(); self.sides.len()]
    }

    /// A level beam meets an upright wall first at the wall's closest point, if it holds that, or else at one of its own
    /// sides. This enters the first in `distances` and the second in `crossings`. The wall runs from `start` by `span`,
    /// along the vehicle's axes.
    #[inline(always)]
    pub fn echo_wall<S: Simd>(&self, distances: &mut [Row], crossings: &mut [Row], start: Vector<S>, span: Vector<S>) {
        let simd = start[0].simd;
        let zero = splat(simd, 0.0);
        let closest = nearest_on_segment([start[0], start[1], zero], [span[0], span[1], zero]);
        let least = dot(closest, closest).sqrt();
        let least_along = least * self.half_width.1;
        for (row, direction) in distances.iter_mut().zip(&self.directions) {
            let holds_closest = closest[0].mul_add(direction[0], closest[1] * direction[1]).simd_ge(least_along);
            row.store(holds_closest.select(row.load(simd).min(least), row.load(simd)));
        }
        // By Cramer's rule, a side meets the wall at the distance offset / cross, and share / cross of the way along it.
        let offset = start[0] * span[1] - start[1] * span[0];
        let sign = splat(simd, 1.0).copysign(offset);
        let per_offset = offset.abs().max(1e-200).recip();
        let start = [start[0] * sign, start[1] * sign];
        let span = [span[0] * sign, span[1] * sign];
        for (row, &(sin, cos)) in crossings.iter_mut().zip(&self.sides) {
            let cross = span[1].mul_sub(cos, span[0] * sin);
            let share = start[0].mul_sub(sin, start[1] * cos);
            let hit = share.simd_ge(0.0) & share.simd_le(cross);
            row.store(hit.select(row.load(simd).max(cross * per_offset), row.load(simd)));
        }
    }

    /// Shortens each beam's distance to the nearer crossing of its two sides.
    #[inline(always)]
    pub fn echo_crossings<S: Simd>(&self, simd: S, distances: &mut [Row], crossings: &[Row]) {
        for (row, &side) in distances.iter_mut().zip(&self.first_sides) {
            let nearness = crossings[side].load(simd).max(crossings[side + 1].load(simd));
            row.store(row.load(simd).min(nearness.max(1e-200).recip()));
        }
    }
}

#[inline(always)]
fn along<S: Simd>(point: Vector<S>, direction: &[f64; 3]) -> Lanes<S> {
    point[0].mul_add(direction[0], point[1].mul_add(direction[1], point[2] * direction[2]))
}
