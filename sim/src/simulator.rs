//! A task with the effects around it: actions pass through a delay on the way in, and observations through the sensors
//! on the way out.

use std::collections::BTreeSet;

use fearless_simd::{Level, prelude::*};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::config::{Keys, invalid};
use crate::effects::{Commands, Sensors};
use crate::lanes::{LANES, Mask, Row, clear_lane, dispatch, splat, split, split_mut};
use crate::layout::{Layout, Span};
use crate::random::{EpisodeClock, EpisodeKey, Rng};
use crate::readout::Readout;
use crate::reward::{RewardExpression, StepSummary, Vocabulary};
use crate::scene::Scene;
use crate::task::{ResetContext, Task};
use crate::{Component, Error, InfoKey, Role, Spec};

/// An [`Outcome`](crate::task::Outcome) outside SIMD code, with one bit for each lane.
pub struct BlockOutcome {
    pub reward: Row,
    pub terminated: u64,
    /// The lanes whose divergence is an error.
    pub diverged: u64,
    /// The lanes whose reward expression is not finite.
    pub unrewarded: u64,
}

/// Any [`Task`] behind a pointer, stepping one block on the widest instructions that this processor has.
pub trait Simulator: Send + Sync {
    fn reset(&self, block: &mut [Row], lane: usize, rng: &mut Rng, start: Option<&[f64]>) -> Result<(), &'static str>;
    /// Completes a lane whose stored rows came from a snapshot.
    fn restore(&self, block: &mut [Row], lane: usize);
    fn refresh(&self, block: &mut [Row]);
    fn step(&self, block: &mut [Row], actions: &[Row]) -> BlockOutcome;
    /// Says why a lane was among the last step's `unrewarded`.
    fn explain_reward(&self, block: &[Row], lane: usize) -> String;
    /// Observations come out clipped to their bounds. Returns a bit for each lane that has a NaN among them or its infos.
    fn observe(&self, block: &[Row], observations: &mut [Row], infos: &mut [Row]) -> u64;
    fn scene(&self, block: &[Row], lane: usize) -> Scene;
    fn spec(&self) -> &Spec;
    fn layout(&self) -> &Layout;
}

#[derive(Default, Serialize, Deserialize)]
struct ReportConfig {
    info_reward_terms: bool,
    info_true_state: bool,
    info_parameters: bool,
    on_divergence: OnDivergence,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OnDivergence {
    #[default]
    Error,
    Terminate,
}

/// Builds a task, and the effects around it, from a config's keys.
pub fn simulator<T: Task>(
    keys: &mut Keys,
    new_task: fn(&mut Keys, &mut Layout) -> Result<T, Error>,
) -> Result<Box<dyn Simulator>, Error> {
    let config = keys.read(ReportConfig::default())?;
    let mut layout = Layout::new(config.info_parameters);
    let task = Dispatched { task: new_task(keys, &mut layout)?, level: Level::new() };
    let task_rows = layout.rows();
    let task_spec = task.task.spec();
    let blank = vec![Row::default(); layout.observable_rows()];
    let mut spec = Spec {
        observations: task.observe(&blank, &mut []),
        actions: task_spec.actions,
        start: task_spec.start,
        infos: task.report(&blank, &mut []),
        step_seconds: task_spec.step_seconds,
        state_size: 0,
        step_cost: task_spec.cost.step,
        reset_cost: task_spec.cost.reset,
    };
    let task_infos = spec.infos.len();

    layout.slot::<EpisodeClock>("clock");
    let sensors = Sensors::new(keys, &mut spec, &mut layout)?;
    let sensed = spec.observations.len();
    let commands = Commands::new(keys, &mut spec, &mut layout, task_spec.idle_action.clone())?;

    let expression = RewardExpression::read(keys)?;
    let mut term_names = Vec::new();
    if config.info_reward_terms || expression.is_some() {
        term_names.extend(T::REWARD_TERMS);
        term_names.extend((commands.charges_for_travel() || expression.is_some()).then_some("reward_fin_travel"));
    }
    let terms = if config.info_reward_terms {
        spec.infos.extend(term_names.iter().map(|&name| InfoKey::value(name, "1").with_role(Role::RewardTerm)));
        layout.list("step", &term_names)
    } else {
        layout.cache(term_names.len())
    };
    let tolerates_divergence = config.on_divergence == OnDivergence::Terminate;
    spec.infos.extend(tolerates_divergence.then(|| InfoKey::flag("diverged")));
    let diverged_flag = layout.section("step.diverged", tolerates_divergence.into());
    let reported_step = if config.info_reward_terms { terms.through(diverged_flag) } else { diverged_flag };

    let true_state = task.report_true_state(&blank, &mut []);
    let vocabulary = Vocabulary {
        terms: (terms, &term_names),
        actions: &spec.actions,
        idle_action: &task_spec.idle_action,
        infos: &spec.infos[..task_infos],
        true_state: &true_state,
        step_seconds: spec.step_seconds,
    };
    let expression = expression.map(|text| RewardExpression::new(&text, &mut layout, vocabulary)).transpose()?;
    spec.step_cost += expression.as_ref().map_or(0, RewardExpression::cost);
    if config.info_true_state {
        spec.infos.extend(true_state.into_iter().map(|key| key.with_role(Role::Privileged)));
    }
    spec.infos.extend(layout.parameters().iter().map(|(key, _)| key.clone()));
    spec.state_size = layout.rows();
    check_names(&spec)?;
    Ok(Box::new(WithEffects {
        task,
        commands,
        sensors,
        expression,
        spec,
        layout,
        task_rows,
        terms,
        diverged_flag,
        reported_step,
        task_infos,
        sensed,
    }))
}

/// Only the names that users give their actuators can clash.
fn check_names(spec: &Spec) -> Result<(), Error> {
    fn names(components: &[Component]) -> Vec<&str> {
        // A rudder's earlier angle and its earlier command share a name, and differ in their roles.
        let newest = components.iter().filter(|component| component.steps_ago == 0);
        newest.map(|component| component.name.as_str()).collect()
    }
    let infos = spec.infos.iter().map(|key| key.name.as_str()).collect();
    for list in [names(&spec.observations), names(&spec.start), infos] {
        let mut seen = BTreeSet::new();
        if let Some(name) = list.into_iter().find(|name| !seen.insert(*name)) {
            return Err(invalid("vehicle", format!("this task uses the name {name:?} itself: rename that actuator")));
        }
    }
    Ok(())
}

/// Compiles each of a task's readouts once for each instruction set, however many callers it has.
struct Dispatched<T> {
    task: T,
    level: Level,
}

/// Defines a method that fills `out` from a task's rows, or returns the descriptions if `out` is empty.
macro_rules! readout {
    ($method:ident, $description:ty) => {
        fn $method(&self, rows: &[Row], out: &mut [Row]) -> Vec<$description> {
            dispatch!(self.level, simd => {
                let mut readout = Readout::new(out);
                self.task.$method(simd, rows, &mut readout);
                readout.into_descriptions()
            })
        }
    };
}

impl<T: Task> Dispatched<T> {
    readout!(observe, Component);
    readout!(report, InfoKey);
    readout!(report_true_state, InfoKey);
}

struct WithEffects<T> {
    task: Dispatched<T>,
    commands: Commands,
    sensors: Sensors,
    expression: Option<RewardExpression>,
    spec: Spec,
    layout: Layout,
    task_rows: usize,
    /// The last step's reward terms, if an info or the expression needs them.
    terms: Span,
    /// Whether the last step diverged, if that only ends the episode.
    diverged_flag: Span,
    /// The part of those two that is put out as infos.
    reported_step: Span,
    task_infos: usize,
    /// How many observation components are not past actions.
    sensed: usize,
}

/// The parts of a block, in the order in which `simulator` lays them out.
struct Parts<Rows, Clock> {
    task: Rows,
    clock: Clock,
    sensors: Rows,
    commands: Rows,
    /// The reward's terms, the flag of divergence and the expression's rows.
    last_step: Rows,
}

impl<T: Task> WithEffects<T> {
    #[inline(always)]
    fn parts<'a>(&self, block: &'a [Row]) -> Parts<&'a [Row], &'a EpisodeClock> {
        let (task, rest) = block.split_at(self.task_rows);
        let (clock, rest) = split(rest);
        let (sensors, rest) = rest.split_at(self.sensors.rows());
        let (commands, last_step) = rest.split_at(self.commands.rows());
        Parts { task, clock, sensors, commands, last_step }
    }

    #[inline(always)]
    fn parts_mut<'a>(&self, block: &'a mut [Row]) -> Parts<&'a mut [Row], &'a mut EpisodeClock> {
        let (task, rest) = block.split_at_mut(self.task_rows);
        let (clock, rest) = split_mut(rest);
        let (sensors, rest) = rest.split_at_mut(self.sensors.rows());
        let (commands, last_step) = rest.split_at_mut(self.commands.rows());
        Parts { task, clock, sensors, commands, last_step }
    }

    /// Works out the infos and the true state, if the expression uses them.
    fn read_out_for(&self, expression: &RewardExpression, block: &mut [Row]) {
        let (task, rest) = block.split_at_mut(self.task_rows);
        let in_rest = |rows: Span| rows.range().start - self.task_rows..rows.range().end - self.task_rows;
        let [infos, true_state] = expression.readout_rows();
        if let Some(rows) = infos {
            self.task.report(task, &mut rest[in_rest(rows)]);
        }
        if let Some(rows) = true_state {
            self.task.report_true_state(task, &mut rest[in_rest(rows)]);
        }
    }

    /// Puts the expression's value in the place of the task's own reward.
    #[inline(never)]
    fn replace_reward(
        &self,
        expression: &RewardExpression,
        block: &mut [Row],
        actions: &[Row],
        outcome: &mut BlockOutcome,
    ) {
        self.read_out_for(expression, block);
        let steps = self.parts(block).clock.steps;
        let step =
            StepSummary { own_reward: &{ outcome.reward }, terminated: outcome.terminated, steps: &steps, actions };
        outcome.unrewarded = expression.evaluate(self.task.level, block, &step, &mut outcome.reward);
        // An environment that diverged is not the expression's fault.
        if let Some(flag) = block[self.diverged_flag].first() {
            (0..LANES).filter(|&lane| flag.0[lane] == 1.0).for_each(|lane| outcome.unrewarded &= !(1 << lane));
        }
    }
}

impl<T: Task> Simulator for WithEffects<T> {
    fn reset(&self, block: &mut [Row], lane: usize, rng: &mut Rng, start: Option<&[f64]>) -> Result<(), &'static str> {
        let parts = self.parts_mut(block);
        let key = EpisodeKey::of(rng);
        parts.clock.start(lane, key);
        clear_lane(&mut parts.last_step[..self.terms.len() + self.diverged_flag.len()], lane);
        self.commands.reset(parts.commands, lane, key);
        self.sensors.reset(parts.sensors, lane, key);
        let state_before = rng.state();
        self.task.task.reset(parts.task, ResetContext { lane, rng, key, start })?;
        // A task that draws nothing must still get a new key for its next episode.
        if rng.state() == state_before {
            rng.random::<u64>();
        }
        Ok(())
    }

    fn restore(&self, block: &mut [Row], lane: usize) {
        let parts = self.parts_mut(block);
        self.task.task.restore(parts.task, lane, parts.clock.key(lane));
        if parts.clock.steps.0[lane] == 0.0 {
            clear_lane(&mut block[self.terms], lane);
        }
    }

    fn refresh(&self, block: &mut [Row]) {
        let parts = self.parts_mut(block);
        let Dispatched { task, level } = &self.task;
        dispatch!(*level, simd => task.refresh(simd, parts.task, parts.clock));
        if self.sensors.is_on() {
            self.task.observe(parts.task, self.sensors.truth(parts.sensors));
            self.sensors.read_first(*level, parts.sensors, parts.clock);
        }
        if let Some(expression) = &self.expression {
            let steps = parts.clock.steps;
            self.read_out_for(expression, block);
            expression.start(block, &steps);
        }
    }

    fn step(&self, block: &mut [Row], actions: &[Row]) -> BlockOutcome {
        let parts = self.parts_mut(block);
        let Dispatched { task, level } = &self.task;
        let (terms, rest) = parts.last_step.split_at_mut(self.terms.len());
        let diverged_flag = &mut rest[..self.diverged_flag.len()];
        let (applied, charge) = self.commands.pass(*level, parts.commands, actions);
        let mut outcome = dispatch!(*level, simd => {
            parts.clock.steps.store(parts.clock.steps.load(simd) + 1.0);
            let outcome = task.step(simd, parts.task, parts.clock, applied, terms);
            let reward = outcome.reward + charge.load(simd);
            let diverged = outcome.diverged | !reward.is_finite();
            match diverged_flag.first_mut() {
                None => BlockOutcome {
                    reward: Row::of(reward),
                    terminated: outcome.terminated.to_bitmask(),
                    diverged: diverged.to_bitmask(),
                    unrewarded: 0,
                },
                Some(flag) => {
                    *flag = Row::of_flags(simd, diverged);
                    BlockOutcome {
                        reward: Row::of(reward.is_finite().select(reward, splat(simd, 0.0))),
                        terminated: (outcome.terminated | diverged).to_bitmask(),
                        diverged: 0,
                        unrewarded: 0,
                    }
                }
            }
        });
        if let Some(term) = terms.get_mut(T::REWARD_TERMS.len()) {
            *term = charge;
        }
        if self.sensors.is_on() {
            self.task.observe(parts.task, self.sensors.truth(parts.sensors));
            self.sensors.read_next(*level, parts.sensors, parts.clock);
        }
        if let Some(expression) = &self.expression {
            self.replace_reward(expression, block, actions, &mut outcome);
        }
        outcome
    }

    fn explain_reward(&self, block: &[Row], lane: usize) -> String {
        self.expression.as_ref().map_or_else(String::new, |expression| expression.explain(block, lane))
    }

    fn observe(&self, block: &[Row], observations: &mut [Row], infos: &mut [Row]) -> u64 {
        let parts = self.parts(block);
        let (sensed, past_actions) = observations.split_at_mut(self.sensed);
        if self.sensors.is_on() {
            self.sensors.observe(parts.sensors, sensed);
        } else {
            self.task.observe(parts.task, sensed);
        }
        self.commands.observe(parts.commands, past_actions);

        let (own, optional) = infos.split_at_mut(self.task_infos);
        self.task.report(parts.task, own);
        if !optional.is_empty() {
            let (last_step, rest) = optional.split_at_mut(self.reported_step.len());
            let (true_state, parameters) = rest.split_at_mut(rest.len() - self.layout.parameters().len());
            for (info, &(_, row)) in parameters.iter_mut().zip(self.layout.parameters()) {
                *info = block[row];
            }
            last_step.copy_from_slice(&block[self.reported_step]);
            if !true_state.is_empty() {
                self.task.report_true_state(parts.task, true_state);
            }
        }
        clip(self.task.level, observations, &self.spec.observations, infos)
    }

    fn scene(&self, block: &[Row], lane: usize) -> Scene {
        let parts = self.parts(block);
        self.task.task.scene(parts.task, parts.clock, lane)
    }

    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }
}

/// Clips observations to their bounds. Clipping would hide a NaN, so this returns the lanes that have one.
fn clip(level: Level, observations: &mut [Row], components: &[Component], infos: &[Row]) -> u64 {
    dispatch!(level, simd => {
        let mut is_sound = Mask::splat(simd, true);
        for (row, component) in observations.iter_mut().zip(components) {
            let value = row.load(simd);
            is_sound &= value.simd_eq(value);
            row.store(value.max(component.low).min(component.high));
        }
        for row in infos {
            is_sound &= row.load(simd).simd_eq(row.load(simd));
        }
        (!is_sound).to_bitmask()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_reports_a_nan_that_it_would_hide() {
        let components = [Component::symmetric("x", "m", 2.0, 1.0)];
        let mut observations = [Row([0.0, f64::NAN, 5.0, f64::NEG_INFINITY, 0.0, 0.0, 0.0, 0.0])];
        let infos = [Row([0.0, 0.0, 0.0, 0.0, f64::NAN, 0.0, 0.0, 0.0])];
        assert_eq!(clip(Level::new(), &mut observations, &components, &infos), 0b1_0010);
        assert_eq!(observations[0].0[2..4], [2.0, -2.0]);
    }
}
