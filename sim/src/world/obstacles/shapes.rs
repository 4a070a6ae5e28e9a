//! The three shapes, as one obstacle's numbers or as eight lanes of them, and how a hull touches each.
//!
//! Each begins with the x, y and radius of a circle that holds it, as a `SpatialIndex` requires.

use fearless_simd::prelude::*;

use super::Hull;
use crate::lanes::{Lanes, Mask, Vector, minus, splat};
use crate::world::stride::passes_within;

/// A mover that turns more often has a track of under 8 cm, all of which it has swept by then.
const MAX_TURNS_IN_A_PIECE: usize = 16;

/// Declares a struct of numbers that converts from and to the array in which it is stored.
macro_rules! shape {
    ($(#[$doc:meta])* $name:ident[$count:literal] { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<T = f64> { $($(#[$field_doc])* pub $field: T,)* }

        impl<T> $name<T> {
            #[inline(always)]
            pub fn from_array([$($field),*]: [T; $count]) -> Self {
                Self { $($field),* }
            }

            pub fn into_array(self) -> [T; $count] {
                [$(self.$field),*]
            }
        }
    };
}

shape! {
    Sphere[4] { x, y, radius, z, }
}

shape! {
    /// An upright cylinder, which may go back and forth along a track. x and y are the track's middle.
    Circle[8] {
        x,
        y,
        /// Of all that it sweeps.
        outer_radius,
        radius,
        /// From the track's middle to its far end.
        half_east,
        half_north,
        /// Round trips in a second.
        frequency,
        /// The part of a round trip that is done when the episode begins.
        phase,
    }
}

shape! {
    /// One upright side of a polygon. x and y are its middle.
    Wall[7] {
        x,
        y,
        half_length,
        /// From its middle to the next corner.
        half_east,
        half_north,
        /// The number of its polygon, and its own within that.
        polygon,
        side,
    }
}

impl Circle {
    pub fn still(centre: [f64; 2], radius: f64) -> Self {
        Self::patrolling(centre, radius, [0.0; 2], 0.0, 0.0)
    }

    pub fn patrolling(
        [x, y]: [f64; 2],
        radius: f64,
        [half_east, half_north]: [f64; 2],
        speed: f64,
        phase: f64,
    ) -> Self {
        let half_length = half_east.hypot(half_north);
        let frequency = if half_length > 1e-6 { speed / (4.0 * half_length) } else { 0.0 };
        Self { x, y, outer_radius: radius + half_length, radius, half_east, half_north, frequency, phase }
    }

    /// From a point to the nearest place that its edge ever is.
    pub fn clearance(&self, [x, y]: [f64; 2]) -> f64 {
        distance_to_segment([x - self.x, y - self.y], [self.half_east, self.half_north]) - self.radius
    }
}

impl<S: Simd> Circle<Lanes<S>> {
    #[inline(always)]
    fn round_trips(&self, seconds: Lanes<S>) -> Lanes<S> {
        seconds * self.frequency + self.phase
    }

    /// Where it is at a time, seen from `origin`, at whose height it counts as being.
    #[inline(always)]
    pub fn centre(&self, seconds: Lanes<S>, origin: Vector<S>) -> Vector<S> {
        // A triangle wave, from -1 at the track's near end to 1 at its far end.
        let along = 1.0 - (self.round_trips(seconds).fract() * 4.0 - 2.0).abs();
        [
            self.x + self.half_east * along - origin[0],
            self.y + self.half_north * along - origin[1],
            splat(along.simd, 0.0),
        ]
    }

    /// Over the ground, at a time.
    #[inline(always)]
    pub fn velocity(&self, seconds: Lanes<S>) -> Vector<S> {
        let is_outbound = self.round_trips(seconds).fract().simd_lt(0.5);
        let rate = is_outbound.select(self.frequency, -self.frequency) * 4.0;
        [self.half_east * rate, self.half_north * rate, splat(rate.simd, 0.0)]
    }

    /// Follows the gap between the two as both move. `centre` is where the circle is at the step's end.
    #[inline(always)]
    pub fn touches(&self, hull: &Hull<S>, centre: Vector<S>) -> Mask<S> {
        let stride = hull.stride;
        let contact = self.radius + hull.radius;
        let travel = (self.outer_radius - self.radius) * self.frequency * (4.0 * stride.seconds);
        let is_near = stride.may_touch(centre, contact + travel);
        let mut touched = Mask::splat(contact.simd, false);
        if !is_near.any_true() {
            return touched;
        }
        let shares_a_leg = (self.frequency * (2.0 * stride.seconds)).max(1e-9).recip();
        for index in 0..stride.pieces {
            let [first, last] = stride.piece(index);
            let legs_done = self.round_trips(hull.time_at(first)) * 2.0;
            let mut turn = first + (1.0 - legs_done.fract()) * shares_a_leg;
            // It moves in a straight line between turns.
            let mut gap = self.gap(hull, first);
            for turns in 0..=MAX_TURNS_IN_A_PIECE {
                let share = if turns < MAX_TURNS_IN_A_PIECE { turn.min(last) } else { last };
                let next = self.gap(hull, share);
                touched |= passes_within(gap, minus(next, gap), contact);
                if (share.simd_ge(last) | !is_near).all_true() {
                    break;
                }
                gap = next;
                turn += shares_a_leg;
            }
        }
        touched & is_near
    }

    #[inline(always)]
    fn gap(&self, hull: &Hull<S>, share: Lanes<S>) -> Vector<S> {
        minus(self.centre(hull.time_at(share), hull.pose.position), hull.stride.at(share))
    }
}

impl Wall {
    pub fn around(corners: &[[f64; 2]], polygon: usize) -> impl Iterator<Item = Self> {
        corners.iter().enumerate().map(move |(side, &[x, y])| {
            let [next_x, next_y] = corners[(side + 1) % corners.len()];
            let half_east = (next_x - x) / 2.0;
            let half_north = (next_y - y) / 2.0;
            Self {
                x: x + half_east,
                y: y + half_north,
                half_length: half_east.hypot(half_north),
                half_east,
                half_north,
                polygon: polygon as f64,
                side: side as f64,
            }
        })
    }

    pub fn first_corner(&self) -> [f64; 2] {
        [self.x - self.half_east, self.y - self.half_north]
    }

    pub fn clearance(&self, [x, y]: [f64; 2]) -> f64 {
        distance_to_segment([x - self.x, y - self.y], [self.half_east, self.half_north])
    }

    /// Whether a ray to the east from a point crosses it.
    pub fn is_east_of(&self, [x, y]: [f64; 2]) -> bool {
        let straddles = (self.y - self.half_north > y) != (self.y + self.half_north > y);
        straddles && self.x + self.half_east * (y - self.y) / self.half_north > x
    }
}

impl<S: Simd> Wall<Lanes<S>> {
    /// Its first corner as seen from `origin`, and the way from there to the next.
    #[inline(always)]
    pub fn segment(&self, origin: Vector<S>) -> [Vector<S>; 2] {
        let zero = splat(self.x.simd, 0.0);
        [
            [self.x - self.half_east - origin[0], self.y - self.half_north - origin[1], zero],
            [self.half_east + self.half_east, self.half_north + self.half_north, zero],
        ]
    }

    #[inline(always)]
    pub fn touches(&self, hull: &Hull<S>) -> Mask<S> {
        let stride = hull.stride;
        let radius = splat(self.x.simd, hull.radius);
        let [corner, span] = self.segment(hull.pose.position);
        let middle = [corner[0] + self.half_east, corner[1] + self.half_north, corner[2]];
        let mut touched = Mask::splat(radius.simd, false);
        let may_touch = stride.may_touch(middle, self.half_length + radius);
        if !may_touch.any_true() {
            return touched;
        }
        let is_near = may_touch & passes_within(corner, span, stride.reach + radius);
        if !is_near.any_true() {
            return touched;
        }
        for index in 0..stride.pieces {
            let [first, last] = stride.piece(index);
            let from_start = minus(corner, stride.at(first));
            let from_end = minus(corner, stride.at(last));
            let way = minus(from_start, from_end);
            // Two segments cross, or are nearest at an end of one. The next wall tests this one's other corner.
            touched |= crosses(from_end, span, way)
                | passes_within(from_start, span, radius)
                | passes_within(from_end, span, radius)
                | passes_within(from_end, way, radius);
        }
        touched & is_near
    }
}

/// Whether the segment from `start` by `span` crosses a straight `way` that ended at the origin.
#[inline(always)]
fn crosses<S: Simd>(start: Vector<S>, span: Vector<S>, way: Vector<S>) -> Mask<S> {
    let per_cross = (way[1] * span[0] - way[0] * span[1]).recip();
    let on_way = (start[0] * span[1] - start[1] * span[0]) * per_cross;
    let on_span = (start[1] * way[0] - start[0] * way[1]) * per_cross;
    on_way.simd_ge(0.0) & on_way.simd_le(1.0) & on_span.simd_ge(0.0) & on_span.simd_le(1.0)
}

/// From a point to the segment that reaches `[east, north]` to either side of the origin.
fn distance_to_segment([x, y]: [f64; 2], [east, north]: [f64; 2]) -> f64 {
    let share = ((x * east + y * north) / (east * east + north * north).max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0);
    (x - share * east).hypot(y - share * north)
}
