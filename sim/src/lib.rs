//! Batched simulation of underwater vehicles and their tasks.
//!
//! This crate does no I/O and knows no protocol, clock or global random state. A [`Pool`] steps environments in blocks
//! of eight, one in each SIMD lane, and no lane's result depends on its neighbours.

pub mod config;
mod effects;
mod error;
mod files;
mod lanes;
mod layout;
mod pool;
mod pose;
mod random;
mod readout;
mod registry;
mod reward;
pub mod scene;
mod simulator;
mod spec;
mod task;
mod tasks;
mod vehicle;
mod world;

pub use error::Error;
pub use pool::{Autoreset, Observed, Pool, PoolState, Reset, Section, Stepped};
pub use registry::{Environment, environment_ids};
pub use spec::{ActionSpace, Component, InfoKey, Role, Spec};
pub use vehicle::built_in_vehicles;

/// In metres, for every coordinate and length.
const EXTENT: f64 = 1e6;
const GRAVITY: f64 = 9.81;
