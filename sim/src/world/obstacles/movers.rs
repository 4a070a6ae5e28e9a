//! The truth about the moving obstacles that are nearest to a vehicle, for a critic or a study.

use fearless_simd::prelude::*;

use super::Obstacles;
use super::shapes::Circle;
use crate::InfoKey;
use crate::lanes::{Lanes, Row, Vector, dot, load, minus, splat};
use crate::pose::Pose;
use crate::readout::Readout;
use crate::world::spatial_index::{NearItems, SearchArea};

const REPORTED: usize = 4;
/// The name and unit of each number that describes a mover.
const PARTS: [(&str, &str); 5] =
    [("ahead", "m"), ("port", "m"), ("v_ahead", "m/s"), ("v_port", "m/s"), ("radius", "m")];

/// The movers whose edges are nearest, and within a range in any direction. The nearest comes first.
pub struct NearestMovers<S: Simd> {
    /// From the vehicle's centre to each one's edge.
    gaps: [Lanes<S>; REPORTED],
    /// The [`PARTS`] of each.
    movers: [[Lanes<S>; PARTS.len()]; REPORTED],
}

impl<S: Simd> NearestMovers<S> {
    /// A place that no mover fills holds a point that follows the vehicle at the edge of the range, where it is harmless.
    #[inline(always)]
    pub fn none(simd: S, range: f64) -> Self {
        let zero = splat(simd, 0.0);
        Self { gaps: [zero + range; REPORTED], movers: [[zero - range, zero, zero, zero, zero]; REPORTED] }
    }

    /// Takes in the movers of a map at a time. `velocity` is the vehicle's over the ground, along its own axes.
    #[inline(always)]
    pub fn search(&mut self, obstacles: &Obstacles, rows: &[Row], time: Lanes<S>, pose: &Pose<S>, velocity: Vector<S>) {
        let simd = time.simd;
        let zero = splat(simd, 0.0);
        let centre = [pose.position[0], pose.position[1]];
        let all_round = SearchArea { centre, reach: self.gaps[REPORTED - 1], ahead: [zero; 2], behind: zero };
        let [_, circles, _] = obstacles.split(rows);
        for circle in obstacles.circles.near(circles, all_round, &mut NearItems::new()) {
            let circle = Circle::from_array(load(simd, circle));
            let place = pose.in_body(circle.centre(time, pose.position));
            let relative = minus(pose.in_body(circle.velocity(time)), velocity);
            let gap = circle.frequency.simd_gt(0.0).select(dot(place, place).sqrt() - circle.radius, zero + f64::MAX);
            self.insert(gap, [place[0], place[1], relative[0], relative[1], circle.radius]);
        }
    }

    /// One pass of an insertion sort, in each lane.
    #[inline(always)]
    fn insert(&mut self, mut gap: Lanes<S>, mut mover: [Lanes<S>; PARTS.len()]) {
        for (held_gap, held) in self.gaps.iter_mut().zip(&mut self.movers) {
            let is_nearer = gap.simd_lt(*held_gap);
            for (new, old) in mover.iter_mut().zip(held).chain([(&mut gap, held_gap)]) {
                (*old, *new) = (is_nearer.select(*new, *old), is_nearer.select(*old, *new));
            }
        }
    }

    #[inline(always)]
    pub fn report(&self, out: &mut Readout<InfoKey>) {
        for (rank, mover) in self.movers.iter().enumerate() {
            for (&value, (part, unit)) in mover.iter().zip(PARTS) {
                out.put(value, || InfoKey::value(format!("true_mover_{rank}_{part}"), unit));
            }
        }
    }
}
