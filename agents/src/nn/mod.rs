//! Networks whose passes are each one burn operation.
//!
//! Batches are feature-major: a tensor has the shape `[features, batch]`.

mod adam;
mod backend;
mod network;
mod on_policy;
mod ops;
#[cfg(feature = "plain")]
mod plain;

pub use adam::Adam;
pub use backend::{Backend, matrix, values, vector};
pub use network::{Fused, Network, NetworkState};
pub use on_policy::OnPolicyNetwork;
#[cfg(feature = "plain")]
pub use plain::Plain;
