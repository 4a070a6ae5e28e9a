//! Dense ReLU networks whose passes are each one burn operation.
//!
//! Batches are feature-major: a tensor has the shape `[features, batch]`.

mod backend;
mod network;
mod ops;
#[cfg(feature = "plain")]
mod plain;

pub use backend::{Backend, matrix, values};
pub use network::{Fused, Network, NetworkState};
#[cfg(feature = "plain")]
pub use plain::Plain;
