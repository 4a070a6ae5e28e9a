//! Which vehicles the tasks take, and the defaults that suit them.

use serde_json::json;

use crate::config::{Keys, invalid};
use crate::vehicle::{Motions, PITCH, Population, RUDDER, STERN_PLANE, YAW};
use crate::{Error, Role};

/// At one depth the rudder is the only action.
pub fn steered_by_rudder(keys: &mut Keys) -> Result<Population, Error> {
    let population = Population::new(keys, Motions::All)?;
    population.require_fin(RUDDER, YAW)?;
    Ok(population)
}

/// In three dimensions every actuator is an action, so any vehicle that can move will do.
pub fn any(keys: &mut Keys) -> Result<Population, Error> {
    let population = Population::new(keys, Motions::All)?;
    let vehicle = population.nominal();
    if vehicle.actuators.iter().any(|actuator| actuator.role() == Role::Thruster) {
        // It travels slowly but tips quickly, so it gets more and shorter steps, at the same cost for each second.
        keys.adapt_preset(
            json!({"step_seconds": 0.25, "max_episode_steps": 2400, "step_penalty": 0.025, "proximity_penalty": 0.25}),
        );
        // It has many actions and draws a hundred times the power. At a torpedo's prices, crashing would pay.
        keys.adapt_preset(json!({"energy_penalty": 0.0001, "fin_travel_penalty": 0.01}));
        return Ok(population);
    }
    for (fin, axis) in [(RUDDER, YAW), (STERN_PLANE, PITCH)] {
        if vehicle.actuator_named(fin).is_some() {
            population.require_fin(fin, axis)?;
        }
    }
    if vehicle.cruise_speed() == 0.0 {
        return Err(invalid("vehicle", "it cannot travel: it needs thrusters, or a propeller and a drag (Xuu or Xu)"));
    }
    Ok(population)
}
