//! Vehicles: the file that describes one, and the equations that move it.

pub mod vertical;

use std::sync::LazyLock;

use serde::Deserialize;

pub static REMUS_100: LazyLock<Vehicle> = LazyLock::new(|| {
    toml::from_str(include_str!("../../vehicles/remus100.toml")).expect("the built-in vehicle is valid")
});

/// The parts of a vehicle file that the models use. `vehicles/remus100.toml` gives the units.
#[derive(Debug, Clone, Deserialize)]
pub struct Vehicle {
    pub body: Body,
    pub actuators: Actuators,
    pub derivatives: Derivatives,
}

#[derive(Debug, Clone, Deserialize)]
#[allow(non_snake_case)]
pub struct Body {
    pub mass: f64,
    pub weight: f64,
    pub buoyancy: f64,
    pub length: f64,
    pub diameter: f64,
    pub frontal_area: f64,
    pub density: f64,
    pub zg: f64,
    pub Iyy: f64,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Actuators {
    pub thrust: f64,
    pub fin_limit_deg: f64,
    pub fin_lag: f64,
}

#[derive(Debug, Clone, Deserialize)]
#[allow(non_snake_case)]
pub struct Derivatives {
    pub Xudot: f64,
    pub Zwdot: f64,
    pub Zqdot: f64,
    pub Mqdot: f64,
    pub Xuu: f64,
    pub Zww: f64,
    pub Zqq: f64,
    pub Zuw: f64,
    pub Zuq: f64,
    pub Zuuds: f64,
    pub Mww: f64,
    pub Mqq: f64,
    pub Muw: f64,
    pub Muq: f64,
    pub Muuds: f64,
}
