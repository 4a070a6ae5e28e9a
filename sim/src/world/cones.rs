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
    /// The sine and cosine of each ray that bounds a level beam. Beams that touch share one.
    sides: Vec<(f64, f64)>,
    /// Of each beam, the index of its starboard side. Its port side is the next.
    first_sides: Vec<usize>,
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
        let (mut sides, mut first_sides) = (Vec::<f64>::new(), Vec::new());
        for [port, _] in &angles {
            let starboard = port - width / 2.0;
            if sides.last().is_none_or(|last| (last - starboard).abs() > 1e-12) {
                sides.push(starboard);
            }
            first_sides.push(sides.len() - 1);
            sides.push(port + width / 2.0);
        }
        let (sides, directions) =
            (sides.into_iter().map(f64::sin_cos).collect(), angles.iter().map(direction).collect());
        Self { range, width, angles, directions, sides, first_sides, half_width: (width / 2.0).sin_cos() }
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
    pub fn no_crossings(&self) -> Vec<Row> {
        vec![Row::default(); self.sides.len()]
    }

    /// A level beam meets an upright wall first at the wall's closest point, if it holds that, or else at one of its own
    /// sides. This enters the first in `distances` and the second in `crossings`. The wall runs from `start` by `span`,
    /// both forward and to port.
    #[inline(always)]
    pub fn echo_wall<S: Simd>(
        &self,
        distances: &mut [Row],
        crossings: &mut [Row],
        start: [Lanes<S>; 2],
        span: [Lanes<S>; 2],
    ) {
        let (simd, zero) = (start[0].simd, splat(start[0].simd, 0.0));
        let closest = nearest_on_segment([start[0], start[1], zero], [span[0], span[1], zero]);
        let least = dot(closest, closest).sqrt();
        let least_along = least * self.half_width.1;
        for (row, direction) in distances.iter_mut().zip(&self.directions) {
            let holds_closest = closest[0].mul_add(direction[0], closest[1] * direction[1]).simd_ge(least_along);
            row.store(holds_closest.select(row.load(simd).min(least), row.load(simd)));
        }
        let offset = start[0] * span[1] - start[1] * span[0];
        let (sign, per_offset) = (splat(simd, 1.0).copysign(offset), offset.abs().max(1e-200).recip());
        let (start, span) = ([start[0] * sign, start[1] * sign], [span[0] * sign, span[1] * sign]);
        for (row, &(sin, cos)) in crossings.iter_mut().zip(&self.sides) {
            let (cross, share) = (span[1].mul_sub(cos, span[0] * sin), start[0].mul_sub(sin, start[1] * cos));
            let hit = share.simd_ge(0.0) & share.simd_le(cross);
            row.store(hit.select(row.load(simd).max(cross * per_offset), row.load(simd)));
        }
    }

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

/// The point nearest to the origin, on the segment that runs from `start` by `span`.
#[inline(always)]
pub fn nearest_on_segment<S: Simd>(start: Vector<S>, span: Vector<S>) -> Vector<S> {
    let share = (-dot(start, span) / dot(span, span).max(f64::MIN_POSITIVE)).max(0.0).min(1.0);
    [start[0] + span[0] * share, start[1] + span[1] * share, start[2] + span[2] * share]
}
