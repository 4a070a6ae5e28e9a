//! One actuator that weakens, dies or sticks, at a moment that the agent is not told.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::description::Actuator;
use crate::Error;
use crate::config::{Drawn, Keys, invalid, unknown, within, within_count};
use crate::lanes::{LANES, Row, set_lane, split_mut};
use crate::layout::{Layout, named_rows};
use crate::random::{EpisodeKey, Stream};

const MOST_CHOICES: usize = 1024;

#[derive(Serialize, Deserialize)]
struct FailureConfig {
    actuator_failure: f64,
    actuator_failure_kinds: Vec<Kind>,
    actuator_failure_names: Option<Vec<String>>,
    actuator_failure_seconds: Drawn,
    actuator_failure_strength: Drawn,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Weak,
    Dead,
    Stuck,
}

named_rows! {
    /// An episode with no failure has one that leaves a strength of 1.
    struct Plan {
        actuator: Row,
        /// How many more steps it works for.
        steps_left: Row,
        /// The share of its commands' effect that it has after that. At 0 it gets the `held` command in their place.
        strength: Row,
        sticks: Row,
        /// The last command that reached one that sticks, and otherwise 0.
        held: Row,
        /// The same once it has stuck, and 0 before.
        stuck_command: Row,
    }
}

/// Its rows are a [`Plan`], and then each actuator's health: the share of its commands' effect that it has now.
pub struct Failures {
    config: FailureConfig,
    /// The actuators that may fail.
    candidates: Vec<usize>,
    step_seconds: f64,
}

impl Failures {
    /// None if nothing can fail. `felt` says which of the `actuators` move the vehicle in this task.
    pub fn new(
        keys: &mut Keys,
        layout: &mut Layout,
        actuators: &[Actuator],
        felt: &[bool],
        step_seconds: f64,
    ) -> Result<Option<Self>, Error> {
        let config = keys.read(FailureConfig {
            actuator_failure: 0.0,
            actuator_failure_kinds: vec![Kind::Weak, Kind::Dead, Kind::Stuck],
            actuator_failure_names: None,
            actuator_failure_seconds: Drawn::Between([0.0, 20.0]),
            actuator_failure_strength: Drawn::Between([0.2, 0.7]),
        })?;
        within("actuator_failure", config.actuator_failure, 0.0..=1.0)?;
        within_count("actuator_failure_kinds", config.actuator_failure_kinds.len(), 1..=MOST_CHOICES)?;
        config.actuator_failure_seconds.check("actuator_failure_seconds", 0.0..=1e6)?;
        config.actuator_failure_strength.check("actuator_failure_strength", 0.0..=1.0)?;

        let mut candidates: Vec<usize> = (0..actuators.len()).filter(|&index| felt[index]).collect();
        if let Some(names) = &config.actuator_failure_names {
            within_count("actuator_failure_names", names.len(), 1..=MOST_CHOICES)?;
            let known = || candidates.iter().map(|&index| &*actuators[index].name);
            if let Some(name) = names.iter().find(|name| !known().any(|known| known == *name)) {
                return Err(invalid("actuator_failure_names", unknown("actuator", name, known())));
            }
            candidates.retain(|&index| names.iter().any(|name| **name == *actuators[index].name));
        }
        if config.actuator_failure == 0.0 {
            return Ok(None);
        }
        if candidates.is_empty() {
            return Err(invalid("actuator_failure", "no actuator moves this vehicle along an axis that is free"));
        }
        let failures = Self { config, candidates, step_seconds };
        failures.claim_rows(layout, actuators);
        Ok(Some(failures))
    }

    fn claim_rows(&self, layout: &mut Layout, actuators: &[Actuator]) {
        let plan = layout.slot::<Plan>("failure");
        let health = layout.list("health", actuators.iter().map(|actuator| &actuator.name));
        layout.offer("steps_to_failure", "steps", plan.field("steps_left"), 0);
        for &index in &self.candidates {
            layout.offer(&format!("health_{}", actuators[index].name), "1", health, index);
        }
        if self.config.actuator_failure_kinds.contains(&Kind::Stuck) {
            layout.offer("stuck_command", "1", plan.field("stuck_command"), 0);
        }
    }

    /// `commands` are those at which the actuators have settled.
    pub fn reset(&self, rows: &mut [Row], lane: usize, key: EpisodeKey, commands: &[f64]) {
        let config = &self.config;
        let rng = &mut key.rng(Stream::Failure);
        // Each choice takes one draw whatever its options, so that changing one key shifts no other's.
        let mut choose = |count: usize| (rng.random::<f64>() * count as f64) as usize;
        let actuator = self.candidates[choose(self.candidates.len())];
        let kind = config.actuator_failure_kinds[choose(config.actuator_failure_kinds.len())];
        // The slack keeps rounding from putting it off by a step.
        let steps = (config.actuator_failure_seconds.draw(rng) / self.step_seconds - 1e-6).ceil().max(0.0);
        let weakened = config.actuator_failure_strength.draw(rng);
        let fails = rng.random::<f64>() < config.actuator_failure;
        let sticks = fails && kind == Kind::Stuck;

        let (plan, health) = split_mut::<Plan>(rows);
        plan.actuator.0[lane] = actuator as f64;
        plan.steps_left.0[lane] = if fails { steps } else { 0.0 };
        plan.strength.0[lane] = match kind {
            _ if !fails => 1.0,
            Kind::Weak => weakened,
            Kind::Dead | Kind::Stuck => 0.0,
        };
        plan.sticks.0[lane] = sticks.into();
        plan.held.0[lane] = if sticks { commands[actuator] } else { 0.0 };
        plan.stuck_command.0[lane] = 0.0;
        set_lane(health, lane, std::iter::repeat(1.0));
    }

    /// Begins a step, with the failures that are due.
    pub fn count_down(&self, rows: &mut [Row]) {
        let (plan, health) = split_mut::<Plan>(rows);
        for lane in 0..LANES {
            if plan.steps_left.0[lane] > 0.0 {
                plan.steps_left.0[lane] -= 1.0;
            } else {
                health[plan.failing(lane, health.len())].0[lane] = plan.strength.0[lane];
                plan.stuck_command.0[lane] = plan.held.0[lane];
            }
        }
    }

    /// Keeps the commands from an actuator that is dead or stuck.
    pub fn block_commands(&self, rows: &mut [Row], commands: &mut [Row]) {
        let (plan, health) = split_mut::<Plan>(rows);
        for lane in 0..LANES {
            let actuator = plan.failing(lane, health.len());
            let command = &mut commands[actuator].0[lane];
            if health[actuator].0[lane] == 0.0 {
                *command = plan.held.0[lane];
            } else if plan.sticks.0[lane] == 1.0 {
                plan.held.0[lane] = *command;
            }
        }
    }

    /// Takes away part of the angle or thrust that a weak actuator is heading for.
    pub fn weaken(&self, rows: &mut [Row], targets: &mut [Row]) {
        let (plan, health) = split_mut::<Plan>(rows);
        for lane in 0..LANES {
            let actuator = plan.failing(lane, health.len());
            if health[actuator].0[lane] > 0.0 {
                targets[actuator].0[lane] *= health[actuator].0[lane];
            }
        }
    }
}

impl Plan {
    /// Which of `count` actuators fails in a lane, whatever a snapshot may have said.
    fn failing(&self, lane: usize, count: usize) -> usize {
        (self.actuator.0[lane] as usize).min(count - 1)
    }
}
