//! Where a vehicle is and how it moves, in the world's frame: east, north and up.

use fearless_simd::prelude::*;

use crate::lanes::{Vector, atan2, dot};

/// It has the signs of a scene.
pub struct Pose<S: Simd> {
    pub position: Vector<S>,
    /// The vehicle's forward, port and up axes.
    pub axes: [Vector<S>; 3],
    /// Through the water, along those axes.
    pub velocity: Vector<S>,
    /// The rates of roll, pitch and heading, about those axes.
    pub rates: Vector<S>,
}

impl<S: Simd> Pose<S> {
    /// Roll, pitch and heading.
    #[inline(always)]
    pub fn attitude(&self) -> Vector<S> {
        let [[east, north, up], port, top] = self.axes;
        [atan2(port[2], top[2]), atan2(up, (east * east + north * north).sqrt()), atan2(north, east)]
    }

    /// A world vector along the vehicle's axes.
    #[inline(always)]
    pub fn in_body(&self, vector: Vector<S>) -> Vector<S> {
        [dot(self.axes[0], vector), dot(self.axes[1], vector), dot(self.axes[2], vector)]
    }
}
