//! Dense ReLU networks on slices. A policy runs them directly, and the learners wrap them as burn operations.
//!
//! Batches are feature-major: a matrix has the shape `[features, batch]`.

pub mod kernel;
mod passes;
pub mod second_core;
mod shape;
mod tape;

pub use passes::Gradient;
pub use shape::{LayerShape, MAX_HIDDEN_LAYERS, MlpShape};
pub use tape::Tape;
