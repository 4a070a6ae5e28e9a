//! Any vehicle under way in six degrees of freedom, with every actuator as an action: what following a path and docking
//! share. Their defaults are stated in the vehicle's usual speed and power, so that they suit a torpedo and an ROV alike.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::instruments::{self, MAX_VELOCITY};
use crate::config::{Keys, invalid, within};
use crate::lanes::{Lanes, Mask, Row};
use crate::layout::Layout;
use crate::pose::Pose;
use crate::random::{EpisodeClock, EpisodeKey};
use crate::readout::Readout;
use crate::scene::Scene;
use crate::task::{Cost, TaskSpec};
use crate::vehicle::{Motions, Population, SpatialFlight};
use crate::world::water::Exposure;
use crate::{ActionSpace, Component, Error, Role};

/// The share of their full power that thrusters draw at the usual speed. It is a BlueROV2's at 0.5 m/s.
const USUAL_SHARE_OF_POWER: f64 = 1.0 / 12.0;
/// In seconds. Thrusters turn a small vehicle too quickly for a longer step.
const HOVERING_STEP: f64 = 0.1;

#[derive(Serialize, Deserialize)]
struct TransitConfig {
    step_seconds: f64,
    usual_speed: f64,
    thrust_range: f64,
}

pub struct Transit {
    pub flight: SpatialFlight,
    pub step_seconds: f64,
    /// In metres a second.
    pub usual_speed: f64,
    /// The joules of one step at that speed.
    usual_energy: f64,
    thrust_range: f64,
}

/// How one step went.
pub struct Flown<S: Simd> {
    pub from: Pose<S>,
    pub to: Pose<S>,
    /// As a multiple of a step's at the usual speed.
    pub energy: Lanes<S>,
    pub diverged: Mask<S>,
}

impl Transit {
    /// `cruising_step` is the default step of a vehicle that cruises, in seconds.
    pub fn new(keys: &mut Keys, layout: &mut Layout, cruising_step: f64) -> Result<Self, Error> {
        super::usual_draws::adapt_to_vehicle(keys);
        let population = Population::new(keys, Motions::All)?;
        let vehicle = population.nominal();
        let cruise_power = vehicle.propeller_thrust() * vehicle.cruise_speed();
        let power = cruise_power + USUAL_SHARE_OF_POWER * vehicle.full_thruster_power();
        let has = |role| vehicle.actuators.iter().any(|actuator| actuator.role() == role);
        if !has(Role::Thruster) && vehicle.cruise_speed() == 0.0 {
            return Err(invalid(
                "vehicle",
                "it cannot travel: it needs thrusters, or a propeller and a drag (Xuu or Xu)",
            ));
        }

        let step_seconds = if vehicle.cruise_speed() > 0.0 { cruising_step } else { HOVERING_STEP };
        let config =
            keys.read(TransitConfig { step_seconds, usual_speed: vehicle.usual_speed(), thrust_range: 1.0 })?;
        within("step_seconds", config.step_seconds, 0.001..=1.0)?;
        within("thrust_range", config.thrust_range, 0.0..=1.0)?;
        let usual_speed = config.usual_speed;
        within("usual_speed", usual_speed, 0.01..=50.0)?;
        // Drag goes with the square of the speed. A curve may state no power at all.
        let usual_power = (power * (usual_speed / vehicle.usual_speed()).powi(3)).max(1e-9);
        Ok(Self {
            flight: SpatialFlight::new(keys, layout, population, [true; 6], Exposure::Full, config.step_seconds)?,
            step_seconds: config.step_seconds,
            usual_speed,
            usual_energy: usual_power * config.step_seconds,
            thrust_range: config.thrust_range,
        })
    }

    /// Whether a propeller drives it. If none does, it can hover.
    pub fn cruises(&self) -> bool {
        self.flight.vehicle().cruise_speed() > 0.0
    }

    /// `own_cost` is the task's, beyond the flight's.
    pub fn spec(&self, own_cost: Cost) -> TaskSpec {
        let flying = self.flight.cost();
        let describe = |action: Component| match action.role {
            Some(Role::Propeller) => action
                .with_meaning(format!("0 asks for the cruise thrust, and 1 for {} times it", 1.0 + self.thrust_range)),
            _ => action,
        };
        TaskSpec {
            actions: ActionSpace::Box(self.flight.actions().into_iter().map(describe).collect()),
            idle_action: vec![0.0; self.flight.actuators.len()],
            start: instruments::start_space(),
            step_seconds: self.step_seconds,
            cost: Cost { step: flying.step + own_cost.step, reset: flying.reset + own_cost.reset },
        }
    }

    /// Begins an episode from the client's start state, or else level at a place: x, y, depth and heading. A vehicle that
    /// cruises is then at its cruise speed. Returns where it is: east, north and up.
    pub fn start(
        &self,
        block: &mut [Row],
        lane: usize,
        key: EpisodeKey,
        given: Option<&[f64]>,
        [x, y, depth, heading]: [f64; 4],
    ) -> [f64; 3] {
        let cruise_speed = self.flight.draw_vehicle(block, lane, key, None);
        let level = [x, y, depth, 0.0, 0.0, heading, cruise_speed, 0.0, 0.0, 0.0, 0.0, 0.0];
        let state = given.and_then(<[f64]>::first_chunk).copied().unwrap_or(level);
        self.flight.start(block, lane, key, instruments::start_from(state, self.flight.cruise_commands()));
        [state[0], state[1], -state[2]]
    }

    #[inline(always)]
    pub fn fly<S: Simd>(&self, simd: S, block: &mut [Row], clock: &EpisodeClock, actions: &[Row]) -> Flown<S> {
        let from = self.flight.pose(simd, block);
        let energy_before = self.flight.energy(block).load(simd);
        for (index, (actuator, action)) in self.flight.actuators.iter().zip(actions).enumerate() {
            let action = action.load(simd);
            let is_propeller = actuator.role() == Role::Propeller;
            self.flight.command(block, index, if is_propeller { action * self.thrust_range + 1.0 } else { action });
        }
        let diverged = self.flight.fly(simd, block, clock);
        let energy = (self.flight.energy(block).load(simd) - energy_before) * self.usual_energy.recip();
        Flown { from, to: self.flight.pose(simd, block), energy, diverged }
    }

    /// Puts out what the vehicle measures of itself.
    #[inline(always)]
    pub fn observe<S: Simd>(&self, block: &[Row], pose: &Pose<S>, out: &mut Readout<Component>) {
        instruments::observe_motion(&self.flight, block, pose, out);
        out.put(pose.velocity[0], || {
            Component::symmetric("u", "m/s", MAX_VELOCITY, self.usual_speed).with_meaning("forward, through the water")
        });
        instruments::observe_fins(pose.velocity[0].simd, &self.flight, block, out);
    }

    pub fn scene(&self, block: &[Row], lane: usize) -> Scene {
        let mut scene = self.flight.scene(block, lane);
        for (shown, actuator) in scene.actuators.iter_mut().zip(&self.flight.actuators) {
            if actuator.role() == Role::Propeller {
                shown.limit *= 1.0 + self.thrust_range;
            }
        }
        scene
    }
}
