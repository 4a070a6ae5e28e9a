//! What surrounds a vehicle. x is east, y north and z up, and the mean sea surface is at z = 0.

pub mod cones;
pub mod obstacles;
pub mod placement;
pub mod seabed;
pub mod spatial_index;
pub mod stride;
pub mod water;
mod waves;

pub(crate) use crate::EXTENT;

/// In metres, a little more than the deepest trench.
pub const MAX_DEPTH: f64 = 11_000.0;
