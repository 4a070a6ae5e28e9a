//! The numbers that describe a vehicle. `vehicles/remus100.toml` gives their units.
#![allow(non_snake_case)]

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy)]
pub struct Vehicle {
    pub body: Body,
    pub actuators: Actuators,
    pub derivatives: Derivatives,
    /// The centre of gravity ahead of the centre of buoyancy. Only the vertical-plane model has it.
    pub xc: f64,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Body {
    pub mass: f64,
    pub weight: f64,
    pub buoyancy: f64,
    pub length: f64,
    pub diameter: f64,
    pub frontal_area: f64,
    pub density: f64,
    pub zg: f64,
    pub Ixx: f64,
    pub Iyy: f64,
    pub Izz: f64,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Actuators {
    pub thrust: f64,
    pub propeller_torque: f64,
    pub fin_limit_deg: f64,
    pub fin_lag: f64,
}

macro_rules! derivatives {
    (added_mass: $($added:ident)*; drag_and_lift: $($other:ident)*;) => {
        #[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Derivatives {
            $(pub $added: f64,)*
            $(pub $other: f64,)*
        }

        impl Derivatives {
            /// Gives the added masses, and the terms that follow from them alone, one `factor` between them, which keeps
            /// the mass matrix positive definite. Every other derivative gets its own.
            pub fn scale(&mut self, mut factor: impl FnMut() -> f64) {
                let shared = factor();
                $(self.$added *= shared;)*
                $(self.$other *= factor();)*
            }
        }
    };
}

derivatives! {
    added_mass: Xudot Yvdot Yrdot Zwdot Zqdot Kpdot Mwdot Mqdot Nvdot Nrdot Xwq Xqq Xvr Xrr Ywp Ypq Zvp Zrp Mvp Mrp Nwp Npq;
    drag_and_lift: Xuu Yvv Yrr Yuv Yur Yuudr Zww Zqq Zuw Zuq Zuuds Kpp Mww Mqq Muw Muq Muuds Nvv Nrr Nuv Nur Nuudr;
}

impl Vehicle {
    /// Where thrust and drag balance in level flight.
    pub fn cruise_speed(&self) -> f64 {
        (self.actuators.thrust / -self.derivatives.Xuu).sqrt()
    }

    pub fn fin_limit(&self) -> f64 {
        self.actuators.fin_limit_deg.to_radians()
    }
}
