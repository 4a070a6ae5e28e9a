//! The agent's recent actions: delayed on their way to the vehicle, charged for their changes, and observed.

use fearless_simd::{Level, prelude::*};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::LONGEST_MEMORY;
use crate::config::{Drawn, Keys, invalid, within};
use crate::lanes::{Row, dispatch, set_lane, splat};
use crate::layout::Layout;
use crate::random::{EpisodeKey, Stream};
use crate::{ActionSpace, Component, Error, Role, Spec};

#[derive(Serialize, Deserialize)]
struct CommandConfig {
    action_delay: Drawn,
    action_history: usize,
    fin_travel_penalty: f64,
}

/// Its rows are the actions from the newest back, then the action that reaches the vehicle, then the delay.
pub struct Commands {
    delay: [usize; 2],
    /// How many actions are kept: none if all this is off.
    kept: usize,
    /// How many components an action has.
    size: usize,
    /// What a change of each component costs.
    penalties: Vec<f64>,
    idle_action: Vec<f64>,
}

impl Commands {
    /// Adds the past actions to the spec's observations.
    pub fn new(keys: &mut Keys, spec: &mut Spec, layout: &mut Layout, idle_action: Vec<f64>) -> Result<Self, Error> {
        let defaults = CommandConfig { action_delay: Drawn::Fixed(0.0), action_history: 0, fin_travel_penalty: 0.0 };
        let CommandConfig { action_delay, action_history, fin_travel_penalty } = keys.read(defaults)?;
        action_delay.check("action_delay", 0.0..=LONGEST_MEMORY as f64)?;
        if action_delay.interval().iter().any(|steps| steps.fract() != 0.0) {
            return Err(invalid("action_delay", "must be a whole number of steps"));
        }
        within("action_history", action_history, 0..=LONGEST_MEMORY)?;
        within("fin_travel_penalty", fin_travel_penalty, 0.0..=1e6)?;
        let components = match &spec.actions {
            ActionSpace::Box(components) => components.clone(),
            ActionSpace::Discrete(_) if fin_travel_penalty > 0.0 => {
                return Err(invalid("fin_travel_penalty", "applies only to continuous actions"));
            }
            ActionSpace::Discrete(choices) => {
                vec![Component::new("action", "1", [0.0, (choices.len() - 1).max(1) as f64], choices.len() as f64)]
            }
        };
        spec.observations.extend(
            (1..=action_history)
                .flat_map(|lag| components.iter().map(move |c| c.lagged(lag).with_role(Role::PastAction))),
        );
        let delay = action_delay.interval().map(|steps| steps as usize);
        let is_on = delay[1] > 0 || action_history > 0 || fin_travel_penalty > 0.0;
        let kept = if is_on { action_history.max(delay[1] + 1) } else { 0 };
        spec.step_cost += kept * components.len();
        let size = components.len();
        if is_on {
            layout.section("actions.recent", kept * size);
            layout.section("actions.applied", size);
            let row = layout.section("actions.delay", 1);
            if !action_delay.is_fixed() {
                layout.offer("action_delay", "steps", row, 0);
            }
        }
        // A propeller's changes are paid for in energy.
        let penalty = |action: &Component| if action.role == Some(Role::Propeller) { 0.0 } else { fin_travel_penalty };
        Ok(Self { delay, kept, size, penalties: components.iter().map(penalty).collect(), idle_action })
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        if self.kept == 0 { 0 } else { (self.kept + 1) * self.size + 1 }
    }

    pub fn charges_for_travel(&self) -> bool {
        self.penalties.iter().any(|&penalty| penalty > 0.0)
    }

    pub fn reset(&self, rows: &mut [Row], lane: usize, key: EpisodeKey) {
        if let Some((delay, actions)) = rows.split_last_mut() {
            set_lane(actions, lane, self.idle_action.iter().copied().cycle());
            delay.0[lane] = key.rng(Stream::Delay).random_range(self.delay[0]..=self.delay[1]) as f64;
        }
    }

    /// Takes the agent's actions. Returns those that reach the vehicle now, and what to add to the reward.
    #[inline]
    pub fn pass<'a>(&self, level: Level, rows: &'a mut [Row], actions: &'a [Row]) -> (&'a [Row], Row) {
        let Some((delay, rows)) = rows.split_last_mut() else { return (actions, Row::default()) };
        let (kept, applied) = rows.split_at_mut(self.kept * self.size);
        let charge = dispatch!(level, simd => {
            let mut charge = splat(simd, 0.0);
            for ((new, old), &penalty) in actions.iter().zip(&*kept).zip(&self.penalties) {
                charge -= (new.load(simd) - old.load(simd)).abs() * penalty;
            }
            kept.copy_within(..kept.len() - self.size, self.size);
            kept[..self.size].copy_from_slice(actions);
            for age in self.delay[0]..=self.delay[1] {
                let is_due = delay.load(simd).simd_eq(age as f64);
                for (row, action) in applied.iter_mut().zip(&kept[age * self.size..]) {
                    row.store(is_due.select(action.load(simd), row.load(simd)));
                }
            }
            Row::of(charge)
        });
        (applied, charge)
    }

    #[inline]
    pub fn observe(&self, rows: &[Row], observations: &mut [Row]) {
        for (observation, action) in observations.iter_mut().zip(rows) {
            *observation = *action;
        }
    }
}
