//! What keeps a vehicle's actuators from doing all that they are told: a failure, and a draining battery.

use super::battery::Battery;
use super::description::Actuator;
use super::failure::Failures;
use crate::Error;
use crate::config::Keys;
use crate::lanes::{LANES, Row};
use crate::layout::{Layout, Span};
use crate::random::EpisodeKey;

/// Its rows are the battery's charge, if there is one, and then the failures'. Its methods are not inlined, so that a
/// flight without it keeps its registers.
pub struct Wear {
    battery: Option<Battery>,
    failures: Option<Failures>,
    is_fin: Vec<bool>,
}

impl Wear {
    /// Claims its rows. It is None if the config has neither effect. `felt` says which `actuators` move the vehicle.
    pub fn new(
        keys: &mut Keys,
        layout: &mut Layout,
        actuators: &[Actuator],
        felt: &[bool],
        step_seconds: f64,
    ) -> Result<(Option<Self>, Span), Error> {
        let first = layout.cache(0);
        let battery = Battery::new(keys, layout)?;
        let failures = Failures::new(keys, layout, actuators, felt, step_seconds)?;
        let is_on = battery.is_some() || failures.is_some();
        let wear = Self { battery, failures, is_fin: actuators.iter().map(Actuator::is_fin).collect() };
        Ok((is_on.then_some(wear), first.through(layout.cache(0))))
    }

    fn split<'a>(&self, rows: &'a mut [Row]) -> (&'a mut [Row], &'a mut [Row]) {
        rows.split_at_mut(self.battery.is_some().into())
    }

    /// `commands` are those at which the actuators have settled.
    pub fn reset(&self, rows: &mut [Row], lane: usize, key: EpisodeKey, commands: &[f64]) {
        let (charge, plan) = self.split(rows);
        if let Some(battery) = &self.battery {
            charge[0].0[lane] = battery.first_charge(key);
        }
        if let Some(failures) = &self.failures {
            failures.reset(plan, lane, key, commands);
        }
    }

    /// Returns what the battery leaves of a `thrust` that no command changes.
    #[inline(never)]
    pub fn begin_step(&self, rows: &mut [Row], thrust: &Row) -> Row {
        let (charge, plan) = self.split(rows);
        if let Some(failures) = &self.failures {
            failures.count_down(plan);
        }
        let Some(battery) = &self.battery else { return *thrust };
        Row(std::array::from_fn(|lane| thrust.0[lane] * battery.thrust_share(charge[0].0[lane])))
    }

    /// Turns commands into the actuators' targets, and returns the power that they draw. `when_sound` does the same for
    /// a vehicle with no wear.
    #[inline(never)]
    pub fn deliver(&self, rows: &mut [Row], commands: &mut [Row], when_sound: &dyn Fn(&mut [Row]) -> Row) -> Row {
        let (charge, plan) = self.split(rows);
        if let Some(failures) = &self.failures {
            failures.block_commands(plan, commands);
        }
        let mut power = when_sound(commands);
        if let Some(failures) = &self.failures {
            failures.weaken(plan, commands);
        }
        if let Some(battery) = &self.battery {
            let shares = charge[0].0.map(|charge| battery.thrust_share(charge));
            for (target, _) in commands.iter_mut().zip(&self.is_fin).filter(|(_, is_fin)| !**is_fin) {
                (0..LANES).for_each(|lane| target.0[lane] *= shares[lane]);
            }
            // By momentum theory, a propeller's power grows as its thrust to the power of 1.5.
            (0..LANES).for_each(|lane| power.0[lane] *= shares[lane] * shares[lane].sqrt());
        }
        power
    }

    #[inline(never)]
    pub fn drain(&self, rows: &mut [Row], joules: Row) {
        if let Some(battery) = &self.battery {
            rows[0] = Row(std::array::from_fn(|lane| battery.drained(rows[0].0[lane], joules.0[lane])));
        }
    }
}
