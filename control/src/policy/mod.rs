//! A trained, greedy policy: its network, what its inputs and outputs mean, and its file.

mod actions;
mod file;
mod greedy;
mod inputs;
mod interface;

pub use actions::{Actions, from_unit};
pub use greedy::{Layer, Memory, Policy};
pub use inputs::Inputs;
pub(crate) use interface::continuous_actions;
pub use interface::{Feature, Interface, Quantity, Sensor, Source};
