//! Vehicles: what describes one, and the equations that move it.

mod fleet;
mod integrate;
mod parameters;
mod spatial;
pub mod spatial_flight;
mod vertical;
pub mod vertical_flight;

pub use self::parameters::{Actuators, Body, Derivatives, Vehicle};
