//! What is measured of an episode. An environment gets the metrics whose infos it has, so no task is named here.

use std::collections::BTreeMap;

use auv_client::v1::{EnvironmentSpec, InfoColumn, StepReply};

use super::deviation::{DeviationHistory, Deviations};
use super::tracking::{History, Tracking};

pub type Metrics = BTreeMap<String, f64>;

/// Metrics that are an info's value at the episode's last step.
const FINAL_INFOS: [(&str, &str); 6] = [
    ("success_rate", "is_success"),
    ("collision_rate", "collision"),
    ("out_of_bounds_rate", "out_of_bounds"),
    ("path_m", "path_m"),
    ("energy_j", "energy_j"),
    (CONTACT_SPEED, "contact_speed"),
];

const CONTACT_SPEED: &str = "contact_speed_m_s";
/// Metrics that only some episodes have.
pub(super) const OCCASIONAL: [&str; 2] = ["success_path_m", CONTACT_SPEED];

/// Each metric's mean over the episodes that have it.
pub fn means<'a>(episodes: impl IntoIterator<Item = &'a Metrics>) -> Metrics {
    let mut totals = BTreeMap::<&str, (f64, f64)>::new();
    for (name, value) in episodes.into_iter().flatten() {
        let (sum, count) = totals.entry(name).or_default();
        *sum += value;
        *count += 1.0;
    }
    totals.into_iter().map(|(name, (sum, count))| (name.to_owned(), sum / count)).collect()
}

/// Where in an environment's replies its metrics are found.
pub(super) struct MetricColumns {
    final_infos: Vec<(&'static str, usize)>,
    tracking: Option<Tracking>,
    deviations: Option<Deviations>,
}

impl MetricColumns {
    pub fn of(spec: &EnvironmentSpec) -> Self {
        let column = |info: &str| spec.info_keys.iter().position(|key| key.name == info);
        Self {
            final_infos: FINAL_INFOS.into_iter().filter_map(|(metric, info)| Some((metric, column(info)?))).collect(),
            tracking: Tracking::of(spec),
            deviations: Deviations::of(spec),
        }
    }

    pub fn names(&self) -> Vec<&'static str> {
        let mut names = vec!["return", "steps"];
        names.extend(self.final_infos.iter().map(|(metric, _)| metric));
        names.extend(names.contains(&"path_m").then_some("success_path_m"));
        names.extend(self.tracking.iter().flat_map(Tracking::names));
        names.extend(self.deviations.iter().flat_map(Deviations::names));
        names
    }
}

/// One episode's running totals.
pub(super) struct EpisodeTotals {
    total_reward: f64,
    steps: u64,
    /// Stays empty in a task that tracks nothing.
    tracked: History,
    deviations: DeviationHistory,
}

impl EpisodeTotals {
    pub fn new(columns: &MetricColumns, infos: &[InfoColumn], env: usize) -> Self {
        let tracked = columns.tracking.as_ref().map(|tracking| tracking.start(infos, env));
        Self {
            total_reward: 0.0,
            steps: 0,
            tracked: tracked.unwrap_or_default(),
            deviations: DeviationHistory::default(),
        }
    }

    pub fn record(&mut self, columns: &MetricColumns, action: &[f64], step: &StepReply, env: usize) {
        self.total_reward += step.rewards[env];
        self.steps += 1;
        if let Some(tracking) = &columns.tracking {
            tracking.record(&mut self.tracked, action, &step.infos, env);
        }
        if let Some(deviations) = &columns.deviations {
            deviations.record(&mut self.deviations, action, &step.infos, env);
        }
    }

    pub fn finish(&self, columns: &MetricColumns, infos: &[InfoColumn], env: usize) -> Metrics {
        let mut metrics = Metrics::from([("return".into(), self.total_reward), ("steps".into(), self.steps as f64)]);
        metrics.extend(columns.final_infos.iter().map(|&(name, column)| (name.into(), infos[column].number(env))));
        if let (Some(&path), Some(1.0)) = (metrics.get("path_m"), metrics.get("success_rate")) {
            metrics.insert("success_path_m".into(), path);
        }
        if let Some(tracking) = &columns.tracking {
            let values = tracking.measure(&self.tracked);
            metrics.extend(tracking.names().map(String::from).zip(values));
        }
        if let Some(deviations) = &columns.deviations {
            metrics.extend(deviations.names().map(String::from).zip(deviations.measure(&self.deviations)));
        }
        // A speed of zero stands for no contact.
        metrics.retain(|name, value| name != CONTACT_SPEED || *value != 0.0);
        metrics
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_leaves_out_the_episodes_that_lack_the_metric() {
        let episodes = [Metrics::from([("a".into(), 1.0), ("b".into(), 4.0)]), Metrics::from([("a".into(), 2.0)])];
        assert_eq!(means(&episodes), Metrics::from([("a".into(), 1.5), ("b".into(), 4.0)]));
    }
}
