//! Dense ReLU networks and GRUs on slices. A policy runs them directly, and the learners wrap them as burn operations.
//!
//! Batches are feature-major: a matrix has the shape `[features, batch]`.

mod gates;
mod gru;
pub mod kernel;
mod network;
mod padded;
mod passes;
pub mod second_core;
mod shape;
mod tape;

pub use gru::{GATES, GruShape, Sequences};
pub use network::{NetworkShape, NetworkTape};
pub use padded::transposed;
pub use passes::Gradient;
pub use shape::{LayerShape, MAX_HIDDEN_LAYERS, MlpShape};
pub use tape::Tape;
