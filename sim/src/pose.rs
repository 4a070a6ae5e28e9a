//! Where a vehicle is and how it moves, in the world's frame: east, north and up.

use fearless_simd::prelude::*;

use crate::lanes::{Vector, atan2, dot, splat};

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
        let level_length = (east * east + north * north).sqrt();
        // Straight up or down, roll and heading turn about one axis. All of that turn then counts as heading.
        let is_upright = level_length.simd_lt(1e-9);
        let roll = atan2(is_upright.select(splat(up.simd, 0.0), port[2]), is_upright.select(up.abs(), top[2]));
        let heading = atan2(is_upright.select(-port[0], north), is_upright.select(port[1], east));
        [roll, atan2(up, level_length), heading]
    }

    /// A world vector along the vehicle's axes.
    #[inline(always)]
    pub fn in_body(&self, vector: Vector<S>) -> Vector<S> {
        [dot(self.axes[0], vector), dot(self.axes[1], vector), dot(self.axes[2], vector)]
    }
}
