//! A battery whose voltage falls as it drains, and takes the thrust down with it.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Drawn, Keys, within};
use crate::layout::Layout;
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

impl Battery {
    /// None for one that is always full.
    pub fn new(keys: &mut Keys, layout: &mut Layout) -> Result<Option<Self>, Error> {
        let battery = keys.read(Self { battery_wh: None, battery_charge: Drawn::Fixed(1.0), battery_sag: 0.3 })?;
        if let Some(capacity) = battery.battery_wh {
            within("battery_wh", capacity, 1e-6..=1e9)?;
        }
        battery.battery_charge.check("battery_charge", 0.0..=1.0)?;
        within("battery_sag", battery.battery_sag, 0.0..=1.0)?;
        if battery.battery_wh.is_none() && battery.battery_charge.is(1.0) {
            return Ok(None);
        }
        let charge = layout.section("battery.charge", 1);
        layout.offer("battery_charge", "1", charge, 0);
        Ok(Some(battery))
    }

    pub fn first_charge(&self, key: EpisodeKey) -> f64 {
        self.battery_charge.draw(&mut key.rng(Stream::Battery))
    }

    /// The share of a full battery's thrust that it gives at this charge.
    #[inline]
    pub fn thrust_share(&self, charge: f64) -> f64 {
        if charge > 0.0 { 1.0 - (1.0 - charge.min(1.0)) * self.battery_sag } else { 0.0 }
    }

    /// The charge after it has given this much energy.
    #[inline]
    pub fn drained(&self, charge: f64, joules: f64) -> f64 {
        self.battery_wh.map_or(charge, |capacity| (charge - joules / (capacity * JOULES_IN_A_WATT_HOUR)).max(0.0))
    }
}
