//! What is measured of an episode. An environment gets the metrics whose infos it has, so no task is named here.

use std::collections::BTreeMap;

use auv_client::v1::{EnvironmentSpec, InfoColumn, StepReply, environment_spec::ActionSpace};

pub type Metrics = BTreeMap<String, f64>;

/// Metrics that are an info's value at the episode's last step.
const FINAL_INFOS: [(&str, &str); 5] = [
    ("success_rate", "is_success"),
    ("collision_rate", "collision"),
    ("out_of_bounds_rate", "out_of_bounds"),
    ("path_m", "path_m"),
    ("energy_j", "energy_j"),
];
const TRACKING_INFOS: [&str; 2] = ["altitude_error", "depth_error"];
const TRACKING_METRICS: [&str; 6] =
    ["settling_s", "overshoot_m", "steady_rms_m", "mean_error_m", "fin_travel", "whole_fin_travel"];

/// Each metric's mean over the episodes that have it.
pub fn means<'a>(episodes: impl IntoIterator<Item = &'a Metrics>) -> Metrics {
    let mut totals = BTreeMap::<&str, (f64, f64)>::new();
    for (name, value) in episodes.into_iter().flatten() {
        let (sum, count) = totals.entry(name).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    totals.into_iter().map(|(name, (sum, count))| (name.to_owned(), sum / count)).collect()
}

/// Where in an environment's replies its metrics are found.
pub(super) struct Gauges {
    final_infos: Vec<(&'static str, usize)>,
    tracking: Option<Tracking>,
    action_bounds: Vec<(f64, f64)>,
}

struct Tracking {
    error_column: usize,
    band: f64,
    step_seconds: f64,
}

impl Gauges {
    pub fn of(spec: &EnvironmentSpec) -> Self {
        let column = |info: &str| spec.info_keys.iter().position(|key| key.name == info);
        let band = spec.resolved_config().get("band").and_then(|band| band.as_f64());
        let tracking = TRACKING_INFOS.into_iter().find_map(column).zip(band);
        let action_bounds = match &spec.action_space {
            Some(ActionSpace::BoxActions(space)) => space.components.iter().map(|part| (part.low, part.high)).collect(),
            _ => Vec::new(),
        };
        Self {
            final_infos: FINAL_INFOS.into_iter().filter_map(|(metric, info)| Some((metric, column(info)?))).collect(),
            tracking: tracking.map(|(error_column, band)| Tracking {
                error_column,
                band,
                step_seconds: spec.step_seconds,
            }),
            action_bounds,
        }
    }

    pub fn names(&self) -> Vec<&'static str> {
        let mut names = vec!["return", "steps"];
        names.extend(self.final_infos.iter().map(|(metric, _)| metric));
        names.extend(names.contains(&"path_m").then_some("success_path_m"));
        names.extend(self.tracking.iter().flat_map(|_| TRACKING_METRICS));
        names
    }

    /// Makes an action the one that the server will execute.
    pub fn clip(&self, action: &mut [f64]) {
        for (value, &(low, high)) in action.iter_mut().zip(&self.action_bounds) {
            *value = value.clamp(low, high);
        }
    }
}

/// One episode's running totals.
#[derive(Default)]
pub(super) struct Tally {
    total_reward: f64,
    steps: u64,
    start_error: f64,
    /// For each step of a tracking task: the error after it, and its fin command.
    samples: Vec<(f64, f64)>,
}

impl Tally {
    pub fn new(gauges: &Gauges, infos: &[InfoColumn], env: usize) -> Self {
        let start_error = gauges.tracking.as_ref().map_or(0.0, |tracking| infos[tracking.error_column].number(env));
        Self { start_error, ..Self::default() }
    }

    pub fn record(&mut self, gauges: &Gauges, action: &[f64], step: &StepReply, env: usize) {
        self.total_reward += step.rewards[env];
        self.steps += 1;
        if let Some(tracking) = &gauges.tracking {
            self.samples.push((step.infos[tracking.error_column].number(env), action[0]));
        }
    }

    pub fn finish(&self, gauges: &Gauges, infos: &[InfoColumn], env: usize) -> Metrics {
        let mut metrics = Metrics::from([("return".into(), self.total_reward), ("steps".into(), self.steps as f64)]);
        metrics.extend(gauges.final_infos.iter().map(|&(name, column)| (name.into(), infos[column].number(env))));
        if let (Some(&path), Some(1.0)) = (metrics.get("path_m"), metrics.get("success_rate")) {
            metrics.insert("success_path_m".into(), path);
        }
        if let Some(tracking) = &gauges.tracking {
            let values = tracking.measure(self.start_error, &self.samples);
            metrics.extend(TRACKING_METRICS.into_iter().map(String::from).zip(values));
        }
        metrics
    }
}

impl Tracking {
    /// In the order of [`TRACKING_METRICS`].
    fn measure(&self, start_error: f64, samples: &[(f64, f64)]) -> [f64; 6] {
        let errors = |from: usize| samples[from..].iter().map(|(error, _)| *error);
        let fin_travel = |from: usize| mean(samples[from..].windows(2).map(|pair| (pair[1].1 - pair[0].1).abs()));
        let half = samples.len() / 2;
        let steps_to_settle = errors(0).rposition(|error| error.abs() > self.band).map_or(0, |last| last + 1);
        [
            steps_to_settle as f64 * self.step_seconds,
            errors(0).map(|error| -error * start_error.signum()).fold(0.0, f64::max),
            mean(errors(half).map(|error| error * error)).sqrt(),
            mean(errors(0).map(f64::abs)),
            fin_travel(half.saturating_sub(1)),
            fin_travel(0),
        ]
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len().max(1) as f64;
    values.fold(0.0, |sum, value| sum + value) / count
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACKING: Tracking = Tracking { error_column: 0, band: 0.1, step_seconds: 0.5 };

    #[test]
    fn a_dive_is_measured_as_the_docs_define_it() {
        let samples = [(3.0, 1.0), (0.05, 1.0), (-0.4, -1.0), (0.0, -0.5), (0.06, 0.0), (-0.08, 0.2)];
        let expected = [1.5, 0.4, (0.01f64 / 3.0).sqrt(), 3.59 / 6.0, 1.2 / 3.0, 3.2 / 5.0];
        for (measured, expected) in TRACKING.measure(5.0, &samples).into_iter().zip(expected) {
            assert!((measured - expected).abs() < 1e-12, "{measured} is not {expected}");
        }
    }

    #[test]
    fn a_climb_overshoots_upwards_and_one_that_never_settles_takes_the_whole_episode() {
        let [settling, overshoot, ..] = TRACKING.measure(-2.0, &[(-1.0, 0.0), (0.3, 0.0), (-0.2, 0.0)]);
        assert_eq!((settling, overshoot), (1.5, 0.3));
    }

    #[test]
    fn a_mean_leaves_out_the_episodes_that_lack_the_metric() {
        let episodes = [Metrics::from([("a".into(), 1.0), ("b".into(), 4.0)]), Metrics::from([("a".into(), 2.0)])];
        assert_eq!(means(&episodes), Metrics::from([("a".into(), 1.5), ("b".into(), 4.0)]));
    }
}
