//! A battery whose voltage falls as it drains, and takes the thrust down with it.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Drawn, Keys, within};
use crate::lanes::{Lanes, Row, set_lane, splat};
use crate::random::{EpisodeKey, Stream};

const JOULES_IN_A_WATT_HOUR: f64 = 3600.0;

/// Its one row is the charge that is left, from 0 to 1.
#[derive(Serialize, Deserialize)]
pub struct Battery {
    battery_wh: Option<f64>,
    battery_charge: Drawn,
    /// The share of the thrust that is lost just before the battery is flat.
    battery_sag: f64,
}

/// The shares of a full battery's thrust and power that the propellers and thrusters get.
pub struct Supply<S: Simd> {
    pub thrust: Lanes<S>,
    pub power: Lanes<S>,
}

impl Battery {
    /// None for one that is always full.
    pub fn new(keys: &mut Keys) -> Result<Option<Self>, Error> {
        let battery = keys.read(Self { battery_wh: None, battery_charge: Drawn::Fixed(1.0), battery_sag: 0.3 })?;
        if let Some(capacity) = battery.battery_wh {
            within("battery_wh", capacity, 1e-6..=1e9)?;
        }
        battery.battery_charge.check("battery_charge", 0.0..=1.0)?;
        within("battery_sag", battery.battery_sag, 0.0..=1.0)?;
        Ok((battery.battery_wh.is_some() || !battery.battery_charge.is(1.0)).then_some(battery))
    }

    pub fn reset(&self, charge: &mut [Row], lane: usize, key: EpisodeKey) {
        set_lane(charge, lane, [self.battery_charge.draw(&mut key.rng(Stream::Battery))]);
    }

    #[inline(always)]
    pub fn supply<S: Simd>(&self, simd: S, charge: &[Row]) -> Supply<S> {
        let charge = charge[0].load(simd).min(1.0);
        let thrust = charge.simd_gt(0.0).select(1.0 - (1.0 - charge) * self.battery_sag, splat(simd, 0.0));
        // By momentum theory, a propeller's power grows as its thrust to the power of 1.5.
        Supply { thrust, power: thrust * thrust.sqrt() }
    }

    #[inline(always)]
    pub fn drain<S: Simd>(&self, charge: &mut [Row], joules: Lanes<S>) {
        if let Some(capacity) = self.battery_wh {
            charge[0].store((charge[0].load(joules.simd) - joules / (capacity * JOULES_IN_A_WATT_HOUR)).max(0.0));
        }
    }
}
