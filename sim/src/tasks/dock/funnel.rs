//! The dock's shape, and whether a hull enters it or touches it.
//!
//! Places are in the dock's frame, from the middle of its mouth: east along its axis, north and up. The dock is a solid
//! cylinder, one hull long, whose western face is the funnel's mouth. The hull is a rod with round ends.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Mask, Vector, dot, splat};
use crate::pose::Pose;
use crate::scene::{Polyline, Purpose};
use crate::world::stride::Stride;

/// A step is tested at moments this far apart at most, so that a long step gives the verdict of short ones.
const PIECE_SECONDS: f64 = 0.05;
const MOST_HULL_POINTS: usize = 24;
const SIDES_OF_A_RING: usize = 16;

pub struct Funnel {
    /// East, north and up of the mouth's middle.
    pub mouth: [f64; 3],
    length: f64,
    /// A bow further than this from the axis does not fit into the mouth.
    max_offset: f64,
    hull_radius: f64,
    /// From the vehicle's origin to its bow, which is the centre of its rounded nose.
    pub bow: f64,
}

/// The first touch in a step.
pub struct Contact<S: Simd> {
    /// The bow went in at the mouth.
    pub entered: Mask<S>,
    /// The hull touched the dock elsewhere.
    pub struck: Mask<S>,
    /// The share of the step at which either happened, or else 1.
    pub share: Lanes<S>,
}

impl Funnel {
    pub fn new(mouth: [f64; 3], max_offset: f64, hull_length: f64, hull_height: f64) -> Self {
        let hull_radius = hull_height.min(hull_length) / 2.0;
        Self { mouth, length: hull_length, max_offset, hull_radius, bow: hull_length / 2.0 - hull_radius }
    }

    fn radius(&self) -> f64 {
        self.max_offset + self.hull_radius
    }

    /// The point that lies `forward` of a vehicle's origin, in the dock's frame.
    #[inline(always)]
    pub fn hull_point<S: Simd>(&self, origin: Vector<S>, nose: Vector<S>, forward: f64) -> Vector<S> {
        [
            origin[0] + nose[0] * forward - self.mouth[0],
            origin[1] + nose[1] * forward - self.mouth[1],
            origin[2] + nose[2] * forward - self.mouth[2],
        ]
    }

    /// Whether a ball of the hull's radius touches the dock.
    #[inline(always)]
    fn touches<S: Simd>(&self, [along, north, up]: Vector<S>) -> Mask<S> {
        let outside_wall = (north * north + up * up).sqrt() - self.radius();
        // From in front, only the mouth's rim is in the way.
        let across = along.simd_lt(0.0).select(outside_wall, outside_wall.max(0.0));
        let beyond_ends = (-along).max(along - self.length).max(0.0);
        (across * across + beyond_ends * beyond_ends).simd_lt(self.hull_radius * self.hull_radius)
    }

    #[inline(always)]
    pub fn contact<S: Simd>(&self, from: &Pose<S>, to: &Pose<S>, stride: &Stride<S>) -> Contact<S> {
        let simd = stride.reach.simd;
        let nothing = Mask::splat(simd, false);
        let mut contact = Contact { entered: nothing, struck: nothing, share: splat(simd, 1.0) };
        let origin = self.hull_point(to.position, to.axes[0], 0.0);
        let is_near = stride.may_touch(origin, splat(simd, 1.5 * self.length + self.radius()));
        if !is_near.any_true() {
            return contact;
        }
        let pieces = (stride.seconds / PIECE_SECONDS).ceil() as usize;
        let gaps = ((2.0 * self.bow / self.hull_radius).ceil() as usize).clamp(1, MOST_HULL_POINTS);
        let mut bow_before = self.hull_point(from.position, from.axes[0], self.bow);
        for piece in 1..=pieces {
            let share = splat(simd, piece as f64 / pieces as f64);
            let behind = stride.at(share);
            let origin = [to.position[0] + behind[0], to.position[1] + behind[1], to.position[2] + behind[2]];
            let nose = between(from.axes[0], to.axes[0], share);
            let bow = self.hull_point(origin, nose, self.bow);

            let crosses = bow_before[0].simd_lt(0.0) & bow[0].simd_ge(0.0);
            let crossing = crosses.select(bow_before[0] / (bow_before[0] - bow[0]), splat(simd, 1.0));
            let [_, north, up] = between(bow_before, bow, crossing);
            let enters = crosses & (north * north + up * up).simd_le(self.max_offset * self.max_offset);
            let mut touches = crosses & (north * north + up * up).simd_le(self.radius() * self.radius());
            for point in 0..=gaps {
                let forward = self.bow * (1.0 - 2.0 * point as f64 / gaps as f64);
                touches |= self.touches(self.hull_point(origin, nose, forward));
            }

            let is_first = is_near & !(contact.entered | contact.struck) & (enters | touches);
            contact.entered |= is_first & enters;
            contact.struck |= is_first & !enters;
            contact.share = is_first.select(share - (1.0 - crossing) * (pieces as f64).recip(), contact.share);
            bow_before = bow;
        }
        contact
    }

    /// Rings at the mouth and at the throat, and the funnel's wall and the cylinder around it, cut level and upright.
    pub fn outline(&self) -> Vec<Polyline> {
        let point = |along: f64, radius: f64, turn: f64| {
            [self.mouth[0] + along, self.mouth[1] + radius * turn.cos(), self.mouth[2] + radius * turn.sin()]
        };
        let ring = |along, radius| {
            (0..=SIDES_OF_A_RING).map(|side| point(along, radius, TAU * side as f64 / SIDES_OF_A_RING as f64)).collect()
        };
        let throat = self.length / 2.0;
        let wall = |quarter: u8| {
            let corners = [
                (self.length, 0.0),
                (self.length, self.radius()),
                (0.0, self.radius()),
                (throat, self.hull_radius),
                (self.length, self.hull_radius),
            ];
            corners.map(|(along, radius)| point(along, radius, TAU * f64::from(quarter) / 4.0)).into()
        };
        let lines = [ring(0.0, self.radius()), ring(throat, self.hull_radius)].into_iter().chain((0..4).map(wall));
        lines.map(|points| Polyline { label: String::new(), purpose: Some(Purpose::ToAvoid), points }).collect()
    }
}

#[inline(always)]
pub fn between<S: Simd>(from: Vector<S>, to: Vector<S>, share: Lanes<S>) -> Vector<S> {
    [from[0] + (to[0] - from[0]) * share, from[1] + (to[1] - from[1]) * share, from[2] + (to[2] - from[2]) * share]
}

/// How far a place in the dock's frame is from the mouth's middle.
#[inline(always)]
pub fn range<S: Simd>(place: Vector<S>) -> Lanes<S> {
    dot(place, place).sqrt()
}
