//! Dense ReLU networks whose passes are each one burn operation.
//!
//! Batches are feature-major: a tensor has the shape `[features, batch]`.

mod backend;
mod network;
mod ops;

pub use backend::{Backend, matrix, values};
pub use network::{ADAM_BETA_1, ADAM_BETA_2, ADAM_EPSILON, Fused, Network, NetworkState};
