//! The built-in vehicle.

use serde::Deserialize;

use crate::Error;
use crate::config::Keys;
use crate::vehicle::{Actuators, Body, Derivatives, Vehicle};

/// What a task needs a vehicle to describe.
#[derive(Clone, Copy, PartialEq)]
pub enum Motions {
    Vertical,
}

#[derive(Deserialize)]
struct File {
    body: Body,
    actuators: Actuators,
    derivatives: Derivatives,
}

pub fn read(_: &mut Keys, _: Motions) -> Result<Vehicle, Error> {
    let file = toml::from_str(include_str!("../../vehicles/remus100.toml"));
    let File { body, actuators, derivatives } = file.expect("the built-in vehicle is valid");
    Ok(Vehicle { body, actuators, derivatives, xc: 0.0 })
}
