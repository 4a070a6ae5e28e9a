//! A task between its agent's side effects: actions pass through a delay on the way in, and observations through the
//! sensors on the way out.

use fearless_simd::{Level, prelude::*};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::config::Keys;
use crate::effects::{Commands, Sensors};
use crate::lanes::{Row, clear_lane, dispatch, rows_in, split, split_mut};
use crate::random::{Clock, EpisodeKey, Rng};
use crate::scene::Scene;
use crate::task::{Beginning, Task};
use crate::{Error, InfoKey, Role, Spec};

/// An [`Outcome`](crate::task::Outcome) outside SIMD code, with one bit for each lane.
#[derive(Default)]
pub struct BlockOutcome {
    pub reward: Row,
    pub terminated: u64,
    pub diverged: u64,
}

/// A [`Task`] behind a pointer, running on the widest instructions that this processor has.
pub trait Kernel: Send + Sync {
    fn reset(&self, block: &mut [Row], lane: usize, rng: &mut Rng, start: Option<&[f64]>) -> Result<(), &'static str>;
    fn refresh(&self, block: &mut [Row]);
    fn step(&self, block: &mut [Row], actions: &[Row]) -> BlockOutcome;
    /// Observations come out clipped to their bounds.
    fn observe(&self, block: &[Row], observations: &mut [Row], infos: &mut [Row]);
    fn scene(&self, block: &[Row], lane: usize) -> Scene;
    fn spec(&self) -> &Spec;
}

#[derive(Default, Serialize, Deserialize)]
struct OptionalInfos {
    info_reward_terms: bool,
    info_true_state: bool,
}

pub fn kernel<T: Task>(task: T, keys: &mut Keys) -> Result<Box<dyn Kernel>, Error> {
    let (mut spec, details) = (task.spec(), task.details());
    let (task_rows, task_infos) = (spec.state_size, spec.infos.len());
    let sensors = Sensors::new(keys, &mut spec)?;
    let sensed = spec.observations.len();
    let commands = Commands::new(keys, &mut spec, details.idle_action)?;
    let optional = keys.read(OptionalInfos::default())?;
    if optional.info_reward_terms {
        let terms = details.reward_terms.into_iter().chain(commands.reward_term());
        spec.infos.extend(terms.map(|name| InfoKey::value(name, "1").with_role(Role::RewardTerm)));
    }
    let term_rows = spec.infos.len() - task_infos;
    if optional.info_true_state {
        spec.infos.extend(details.true_state.into_iter().map(|key| key.with_role(Role::Privileged)));
    }
    spec.state_size += rows_in::<Clock>() + term_rows + commands.rows() + sensors.rows();
    let level = Level::new();
    Ok(Box::new(Dispatched { task, commands, sensors, spec, task_rows, term_rows, task_infos, sensed, level }))
}

struct Dispatched<T> {
    task: T,
    commands: Commands,
    sensors: Sensors,
    spec: Spec,
    task_rows: usize,
    term_rows: usize,
    task_infos: usize,
    /// How many observation components are not past actions.
    sensed: usize,
    level: Level,
}

/// The parts of a block, in the order that snapshots store.
struct Parts<Rows, C> {
    task: Rows,
    clock: C,
    terms: Rows,
    commands: Rows,
    sensors: Rows,
}

impl<T: Task> Dispatched<T> {
    #[inline(always)]
    fn parts<'a>(&self, block: &'a [Row]) -> Parts<&'a [Row], &'a Clock> {
        let (task, rest) = block.split_at(self.task_rows);
        let (clock, rest) = split(rest);
        let (terms, rest) = rest.split_at(self.term_rows);
        let (commands, sensors) = rest.split_at(self.commands.rows());
        Parts { task, clock, terms, commands, sensors }
    }

    #[inline(always)]
    fn parts_mut<'a>(&self, block: &'a mut [Row]) -> Parts<&'a mut [Row], &'a mut Clock> {
        let (task, rest) = block.split_at_mut(self.task_rows);
        let (clock, rest) = split_mut(rest);
        let (terms, rest) = rest.split_at_mut(self.term_rows);
        let (commands, sensors) = rest.split_at_mut(self.commands.rows());
        Parts { task, clock, terms, commands, sensors }
    }

    fn observe_task(&self, rows: &[Row], observations: &mut [Row]) {
        dispatch!(self.level, simd => self.task.observe(simd, rows, observations));
    }
}

impl<T: Task> Kernel for Dispatched<T> {
    fn reset(&self, block: &mut [Row], lane: usize, rng: &mut Rng, start: Option<&[f64]>) -> Result<(), &'static str> {
        let (parts, key, before) = (self.parts_mut(block), EpisodeKey::of(rng), rng.state());
        parts.clock.start(lane, key);
        clear_lane(parts.terms, lane);
        self.commands.reset(parts.commands, lane, key);
        self.sensors.reset(parts.sensors, lane, key);
        self.task.reset(parts.task, Beginning { lane, rng, key, start })?;
        // A task that draws nothing must still get a new key for its next episode.
        if rng.state() == before {
            rng.random::<u64>();
        }
        Ok(())
    }

    fn refresh(&self, block: &mut [Row]) {
        let parts = self.parts_mut(block);
        dispatch!(self.level, simd => self.task.refresh(simd, parts.task, parts.clock));
        if self.sensors.is_on() {
            self.observe_task(parts.task, self.sensors.truth(parts.sensors));
            self.sensors.read_first(self.level, parts.sensors, parts.clock);
        }
    }

    fn step(&self, block: &mut [Row], actions: &[Row]) -> BlockOutcome {
        let parts = self.parts_mut(block);
        let (actions, charge) = self.commands.pass(self.level, parts.commands, actions);
        let outcome = dispatch!(self.level, simd => {
            parts.clock.steps.store(parts.clock.steps.load(simd) + 1.0);
            let outcome = self.task.step(simd, parts.task, parts.clock, actions, parts.terms);
            let reward = outcome.reward + charge.load(simd);
            BlockOutcome {
                reward: Row(reward.to_array()),
                terminated: outcome.terminated.to_bitmask(),
                diverged: (outcome.diverged | !reward.is_finite()).to_bitmask(),
            }
        });
        if let (Some(term), Some(_)) = (parts.terms.last_mut(), self.commands.reward_term()) {
            *term = charge;
        }
        if self.sensors.is_on() {
            self.observe_task(parts.task, self.sensors.truth(parts.sensors));
            self.sensors.read_next(self.level, parts.sensors, parts.clock);
        }
        outcome
    }

    fn observe(&self, block: &[Row], observations: &mut [Row], infos: &mut [Row]) {
        let parts = self.parts(block);
        let (sensed, past_actions) = observations.split_at_mut(self.sensed);
        match self.sensors.is_on() {
            true => self.sensors.observe(parts.sensors, sensed),
            false => self.observe_task(parts.task, sensed),
        }
        self.commands.observe(parts.commands, past_actions);
        let (infos, optional) = infos.split_at_mut(self.task_infos);
        let (terms, true_state) = optional.split_at_mut(self.term_rows);
        terms.copy_from_slice(parts.terms);
        dispatch!(self.level, simd => {
            self.task.report(simd, parts.task, infos, true_state);
            for (row, component) in observations.iter_mut().zip(&self.spec.observations) {
                row.store(row.load(simd).max(component.low).min(component.high));
            }
        });
    }

    fn scene(&self, block: &[Row], lane: usize) -> Scene {
        let parts = self.parts(block);
        self.task.scene(parts.task, parts.clock, lane)
    }

    fn spec(&self) -> &Spec {
        &self.spec
    }
}
