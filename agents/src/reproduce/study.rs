//! What the studies of both papers share.

use anyhow::Result;
use auv_control::compare::Estimate;
use auv_control::controller::Controller;
use auv_control::evaluate::{Detail, Episode, Evaluator, Metrics};
use auv_control::report::{Cell, Claim, Page, metric_label};
use auv_control::run_folder::StoredPolicy;
use auv_control::seeds::{Purpose, env_seeds};
use auv_control::table::number;

/// The papers show the last policy. A run's best is the one that did best in validation.
pub const POLICIES: [(StoredPolicy, &str); 2] =
    [(StoredPolicy::Last, "last policy"), (StoredPolicy::Best, "best policy")];

/// A paper's experiments, once they are done.
pub trait Study {
    fn introduction(&self) -> &'static str;
    fn claims(&self) -> Vec<Claim>;
    /// Adds the figures and tables.
    fn describe(&self, page: &mut Page);
}

pub fn test_seeds(count: usize) -> Vec<u64> {
    env_seeds(0, Purpose::Test, count)
}

/// The first test episode, with its path. The papers' episodes are all alike.
pub fn fly(evaluator: &Evaluator, controller: &mut dyn Controller) -> Result<Episode> {
    Ok(evaluator.episodes(controller, &test_seeds(1), Detail::Flight)?.remove(0))
}

pub fn seed_label(index: usize) -> String {
    format!("seed {}", index + 1)
}

/// One path for each seed, over the scene that they share.
pub fn seeds_svg<'a>(title: &str, episodes: impl IntoIterator<Item = &'a Episode>) -> String {
    let flights: Vec<_> = episodes.into_iter().map(|episode| &episode.flight).collect();
    let paths: Vec<_> =
        flights.iter().enumerate().map(|(index, flight)| (seed_label(index), flight.trail.clone())).collect();
    auv_draw::paths_svg(title, &flights[0].scene, &paths)
}

pub fn metrics_table<'a>(names: &[&str], rows: impl Iterator<Item = (String, &'a Metrics)>) -> Vec<Vec<Cell>> {
    let heading = ["controller"].iter().chain(names).map(|name| metric_label(name).into()).collect();
    let row = |(label, metrics): (String, &Metrics)| {
        let values = names.iter().map(|&name| metrics.get(name).map_or("-".into(), |&value| number(value)));
        [label].into_iter().chain(values).map(Cell::from).collect()
    };
    [heading].into_iter().chain(rows.map(row)).collect()
}

/// There is always a value, because there is always a seed and an episode.
pub fn estimate(values: impl IntoIterator<Item = f64>) -> Estimate {
    Estimate::of_mean(&Vec::from_iter(values)).expect("there is at least one value")
}

/// Replaces each y by the mean of it and those before it, `window` at most.
pub fn moving_mean(points: &[(f64, f64)], window: usize) -> Vec<(f64, f64)> {
    let mut sum = 0.0;
    let smooth = |(index, &(x, y)): (usize, &(f64, f64))| {
        sum += y - index.checked_sub(window).map_or(0.0, |dropped| points[dropped].1);
        (x, sum / window.min(index + 1) as f64)
    };
    points.iter().enumerate().map(smooth).collect()
}
