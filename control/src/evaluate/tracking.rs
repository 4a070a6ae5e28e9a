//! How well an episode held a depth or an altitude, and what that cost the fins.

use std::ops::Range;

use auv_client::v1::{EnvironmentSpec, InfoColumn, Role};

use crate::policy::continuous_actions;

const WHOLE_EPISODE: [&str; 3] = ["mean_error_m", "rms_error_m", "whole_fin_travel"];
/// These describe the answer to a step in the set point.
const STEP_RESPONSE: [&str; 4] = ["settling_s", "overshoot_m", "steady_rms_m", "fin_travel"];
const MOST_STEPS_RESERVED: u64 = 4096;

/// Where a task that tracks something reports it.
pub struct Tracking {
    error_column: usize,
    /// Only a task whose set point can move has one.
    set_point_column: Option<usize>,
    /// The components of the action that command a fin.
    fins: Vec<usize>,
    /// None where the reference never stands still, so that there is no step response to measure.
    settling: Option<Settling>,
    /// The room that a history starts with, so that it is not copied as it grows.
    usual_steps: usize,
}

struct Settling {
    /// The error within which the vehicle counts as settled.
    band: f64,
    step_seconds: f64,
}

/// One episode so far.
#[derive(Default)]
pub struct History {
    start_error: f64,
    samples: Vec<Sample>,
    /// The steps, counted from 0, that are the first under a new set point.
    set_point_changes: Vec<usize>,
    last_set_point: Option<f64>,
    /// The last command of each fin.
    fin_commands: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Sample {
    /// The tracked error at the step's end.
    error: f64,
    /// The absolute change of the command from the step before, summed over the fins.
    fin_travel: f64,
}

impl Tracking {
    pub fn of(spec: &EnvironmentSpec) -> Option<Self> {
        let column = |role| spec.info_keys.iter().position(|key| key.role() == role);
        let error_column = column(Role::TrackedError)?;
        let actions = continuous_actions(spec);
        // A task that tracks by sonar follows a seabed, which moves under the vehicle at every step.
        let follows_seabed = spec.observations().iter().any(|component| component.role() == Role::Beam);
        let band = spec.resolved_config().get("band").and_then(|band| band.as_f64()).filter(|_| !follows_seabed);
        Some(Self {
            error_column,
            set_point_column: column(Role::SetPoint),
            fins: (0..actions.len()).filter(|&index| actions[index].role() == Role::Fin).collect(),
            settling: band.map(|band| Settling { band, step_seconds: spec.step_seconds }),
            usual_steps: spec.max_episode_steps().unwrap_or(0).min(MOST_STEPS_RESERVED) as usize,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.settling.iter().flat_map(|_| STEP_RESPONSE).chain(WHOLE_EPISODE)
    }

    /// Takes the infos of the reset.
    pub fn start(&self, infos: &[InfoColumn], env: usize) -> History {
        History {
            start_error: infos[self.error_column].number(env),
            samples: Vec::with_capacity(self.usual_steps),
            fin_commands: vec![0.0; self.fins.len()],
            ..History::default()
        }
    }

    /// Takes a step's action, and the infos that followed it.
    #[inline]
    pub fn record(&self, history: &mut History, action: &[f64], infos: &[InfoColumn], env: usize) {
        if let Some(column) = self.set_point_column {
            let set_point = infos[column].number(env);
            if history.last_set_point.replace(set_point).is_some_and(|last| last != set_point) {
                history.set_point_changes.push(history.samples.len());
            }
        }
        let mut fin_travel = 0.0;
        for (&fin, last_command) in self.fins.iter().zip(&mut history.fin_commands) {
            fin_travel += (action[fin] - *last_command).abs();
            *last_command = action[fin];
        }
        history.samples.push(Sample { error: infos[self.error_column].number(env), fin_travel });
    }

    /// A value for each of [`Self::names`]. An episode that ended early is measured over the steps that it flew.
    pub fn measure(&self, history: &History) -> Vec<f64> {
        let whole = 0..history.samples.len();
        let response = self.settling.iter().flat_map(|settling| history.step_response(settling));
        let mean_error = mean(history.errors(&whole).map(f64::abs));
        response.chain([mean_error, history.rms_error(whole.clone()), history.fin_travel(whole)]).collect()
    }
}

impl History {
    /// The stretches of the episode that each have one set point.
    fn legs(&self) -> Vec<Range<usize>> {
        let edges = [&[0], &self.set_point_changes[..], &[self.samples.len()]].concat();
        edges.array_windows().map(|&[from, to]| from..to).collect()
    }

    /// A value for each of [`STEP_RESPONSE`].
    fn step_response(&self, settling: &Settling) -> [f64; 4] {
        let legs = self.legs();
        let steps_to_settle = |leg| {
            let last_outside = self.errors(leg).rposition(|error| error.abs() > settling.band);
            last_outside.map_or(0, |step| step + 1) as f64
        };
        let overshoot = |leg: &Range<usize>| {
            let first_error = if leg.start == 0 { self.start_error } else { self.samples[leg.start].error };
            self.errors(leg).map(|error| -error * first_error.signum()).fold(0.0, f64::max)
        };
        let second_halves = || legs.iter().flat_map(|leg| leg.start + leg.len() / 2..leg.end);
        [
            mean(legs.iter().map(steps_to_settle)) * settling.step_seconds,
            mean(legs.iter().map(overshoot)),
            self.rms_error(second_halves()),
            self.fin_travel(second_halves()),
        ]
    }

    fn errors(&self, steps: &Range<usize>) -> impl DoubleEndedIterator<Item = f64> + ExactSizeIterator + use<'_> {
        self.samples[steps.clone()].iter().map(|sample| sample.error)
    }

    fn rms_error(&self, steps: impl Iterator<Item = usize>) -> f64 {
        mean(steps.map(|step| self.samples[step].error.powi(2))).sqrt()
    }

    /// The first step has no command before it to differ from.
    fn fin_travel(&self, steps: impl Iterator<Item = usize>) -> f64 {
        mean(steps.filter(|&step| step > 0).map(|step| self.samples[step].fin_travel))
    }
}

/// The mean of no values is 0.
pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is an error, a set point and the commands of two fins and a propeller.
    fn measure(start_error: f64, steps: &[(f64, f64, [f64; 3])]) -> Vec<f64> {
        let settling = Some(Settling { band: 0.1, step_seconds: 0.5 });
        let tracking =
            Tracking { error_column: 0, set_point_column: Some(1), fins: vec![0, 1], settling, usual_steps: 0 };
        let infos = |values: [f64; 2]| values.map(|value| InfoColumn { values: vec![value], ..InfoColumn::default() });
        let mut history = tracking.start(&infos([start_error, 0.0]), 0);
        for (error, set_point, action) in steps {
            tracking.record(&mut history, action, &infos([*error, *set_point]), 0);
        }
        tracking.measure(&history)
    }

    #[test]
    fn a_dive_is_measured_as_the_docs_define_it() {
        let steps = [(3.0, 1.0), (0.05, 1.0), (-0.4, -1.0), (0.0, -0.5), (0.06, 0.0), (-0.08, 0.2)];
        let measured = measure(5.0, &steps.map(|(error, fin)| (error, 5.0, [fin, 0.0, 0.0])));
        let expected = [1.5, 0.4, (0.01f64 / 3.0).sqrt(), 1.2 / 3.0, 3.59 / 6.0, (9.1725f64 / 6.0).sqrt(), 3.2 / 5.0];
        for (measured, expected) in measured.into_iter().zip(expected) {
            assert!((measured - expected).abs() < 1e-12, "{measured} is not {expected}");
        }
    }

    #[test]
    fn a_climb_overshoots_upwards_and_one_that_never_settles_takes_the_whole_episode() {
        assert_eq!(measure(-2.0, &[-1.0, 0.3, -0.2].map(|error| (error, 5.0, [0.0; 3])))[..2], [1.5, 0.3]);
    }

    #[test]
    fn a_new_set_point_is_neither_overshoot_nor_steady_error() {
        let first_leg = [1.0, 0.0, 0.0, 0.0].map(|error| (error, 5.0, [0.0; 3]));
        let second_leg = [-4.0, 0.5, 0.0, 0.0].map(|error| (error, 1.0, [0.0; 3]));
        assert_eq!(measure(1.0, &[first_leg, second_leg].concat())[..3], [0.75, 0.25, 0.0]);
    }

    #[test]
    fn travel_adds_up_over_the_fins_and_leaves_the_propeller_out() {
        assert_eq!(measure(0.0, &[(0.0, 5.0, [0.0, 0.0, -1.0]), (0.0, 5.0, [0.25, -0.5, 1.0])])[6], 0.75);
    }
}
