//! Dense ReLU networks whose passes are each one burn operation.
//!
//! Batches are feature-major: a tensor has the shape `[features, batch]`.

mod backend;
mod kernel;
mod network;
mod ops;
mod passes;
pub mod second_core;
mod shape;
mod tape;

pub use backend::{Backend, matrix, values};
pub use network::{ADAM_BETA_1, ADAM_BETA_2, ADAM_EPSILON, Fused, Mlp, Network, NetworkState};
pub use shape::{LayerShape, MlpShape};
pub use tape::Tape;
