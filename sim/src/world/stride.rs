//! The way that a vehicle came in one step. Whatever it can touch or reach is tested along this, so that a long step
//! gives the verdict of many short ones.

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Mask, Vector, dot, minus, splat};
use crate::pose::Pose;

/// The curve is tested as straight pieces of at most this duration. In a REMUS's tightest turn they stray by a millimetre.
const PIECE_SECONDS: f64 = 0.125;

/// A parabola. A place on it is a share of the step, from 0 to 1, and points are relative to its end.
#[derive(Clone, Copy)]
pub struct Stride<S: Simd> {
    /// From its start to its end.
    pub chord: Vector<S>,
    /// Four times the way from the chord's middle to the curve's.
    bend: Vector<S>,
    /// No point is further from its end.
    pub reach: Lanes<S>,
    /// Where the episode ended, if that was before the step did.
    pub last_share: Lanes<S>,
    pub seconds: f64,
    pub pieces: usize,
}

impl<S: Simd> Stride<S> {
    #[inline(always)]
    pub fn between(from: &Pose<S>, to: &Pose<S>, seconds: f64) -> Self {
        let chord = minus(to.position, from.position);
        let [east, north, up] = minus(world_velocity(from), world_velocity(to));
        let bend = [east * (seconds / 2.0), north * (seconds / 2.0), up * (seconds / 2.0)];
        Self {
            chord,
            bend,
            reach: dot(chord, chord).sqrt() + dot(bend, bend).sqrt() * 0.25,
            last_share: splat(east.simd, 1.0),
            seconds,
            pieces: (seconds / PIECE_SECONDS).ceil() as usize,
        }
    }

    /// Before an episode's first step. It touches nothing.
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        Self { chord: [zero; 3], bend: [zero; 3], reach: zero, last_share: zero, seconds: 0.0, pieces: 0 }
    }

    #[inline(always)]
    pub fn at(&self, share: Lanes<S>) -> Vector<S> {
        [self.coordinate(0, share), self.coordinate(1, share), self.coordinate(2, share)]
    }

    #[inline(always)]
    fn coordinate(&self, axis: usize, share: Lanes<S>) -> Lanes<S> {
        (self.chord[axis] - self.bend[axis] * share) * (share - 1.0)
    }

    /// The shares at which a piece begins and ends.
    #[inline(always)]
    pub fn piece(&self, index: usize) -> [Lanes<S>; 2] {
        let count = self.pieces as f64;
        [self.last_share.min(index as f64 / count), self.last_share.min((index + 1) as f64 / count)]
    }

    /// Each coordinate where it turns back, or else at the last share. The stride is in a box if its ends and this are.
    #[inline(always)]
    pub fn apex(&self) -> Vector<S> {
        let mut apex = self.chord;
        for (axis, coordinate) in apex.iter_mut().enumerate() {
            let turn = self.chord[axis] / self.bend[axis] * 0.5 + 0.5;
            let is_inside = turn.simd_gt(0.0) & turn.simd_lt(self.last_share);
            *coordinate = self.coordinate(axis, is_inside.select(turn, self.last_share));
        }
        apex
    }

    /// A quick test that is true wherever the stride comes within `distance` of a point, and seldom elsewhere.
    #[inline(always)]
    pub fn may_touch(&self, point: Vector<S>, distance: Lanes<S>) -> Mask<S> {
        let furthest = distance + self.reach;
        dot(point, point).simd_le(furthest * furthest)
    }

    /// The first share from `earliest` on at which it is inside a ball, or infinity.
    #[inline(always)]
    pub fn entry(&self, centre: Vector<S>, radius: Lanes<S>, earliest: Lanes<S>) -> Lanes<S> {
        let mut entry = splat(radius.simd, f64::INFINITY);
        let is_near = self.may_touch(centre, radius);
        if !is_near.any_true() {
            return entry;
        }
        for index in 0..self.pieces {
            let [first, last] = self.piece(index);
            let first = first.max(earliest);
            let start = minus(self.at(first), centre);
            let span = minus(self.at(last), self.at(first));
            let excess = dot(start, start) - radius * radius;
            let approach = -dot(start, span);
            let discriminant = approach * approach - dot(span, span) * excess;
            let is_inside = excess.simd_le(0.0);
            let along = is_inside.select(splat(radius.simd, 0.0), excess / (approach + discriminant.max(0.0).sqrt()));
            let enters = is_inside | (approach.simd_gt(0.0) & discriminant.simd_ge(0.0) & along.simd_le(1.0));
            entry = (is_near & enters & first.simd_le(last)).select(entry.min(first + (last - first) * along), entry);
        }
        entry
    }
}

/// Through the water, along the world's axes.
#[inline(always)]
fn world_velocity<S: Simd>(pose: &Pose<S>) -> Vector<S> {
    let [forward, port, up] = pose.axes;
    [
        dot([forward[0], port[0], up[0]], pose.velocity),
        dot([forward[1], port[1], up[1]], pose.velocity),
        dot([forward[2], port[2], up[2]], pose.velocity),
    ]
}

/// The point nearest to the origin, on the segment that runs from `start` by `span`.
#[inline(always)]
pub fn nearest_on_segment<S: Simd>(start: Vector<S>, span: Vector<S>) -> Vector<S> {
    let share = (-dot(start, span) / dot(span, span).max(f64::MIN_POSITIVE)).max(0.0).min(1.0);
    [start[0] + span[0] * share, start[1] + span[1] * share, start[2] + span[2] * share]
}

/// Whether the segment from `start` by `span` comes within `distance` of the origin.
#[inline(always)]
pub fn passes_within<S: Simd>(start: Vector<S>, span: Vector<S>, distance: Lanes<S>) -> Mask<S> {
    let nearest = nearest_on_segment(start, span);
    dot(nearest, nearest).simd_le(distance * distance)
}
