//! Chooses the figures of a comparison, and gathers their data.

use anyhow::Result;

use super::comparison::Comparison;
use super::groups::Group;
use super::intervals::Estimate;
use crate::evaluate::Detail;
use crate::figures::{self, Figure, Spread};
use crate::load::ControllerUnderTest;
use crate::report::metric_label;

const EPISODES_DRAWN: usize = 4;
/// More flights than there are colours make a tangle.
const MOST_FLIGHTS_DRAWN: usize = 7;

/// Takes the subjects and the seeds that were measured, and flies the first episodes again to draw them.
pub fn figures(comparison: &Comparison, subjects: &mut [ControllerUnderTest], seeds: &[u64]) -> Result<Vec<Figure>> {
    let mut all = Vec::new();
    if comparison.has_intervals() {
        all.extend(comparison.headline_metrics().map(|metric| intervals(comparison, metric)));
    }
    if !comparison.identical_episodes {
        let returns = |group: &Group| {
            let of_each = group.subjects.iter().flat_map(|&index| &comparison.subjects[index].columns["return"]);
            (group.label(), of_each.copied().collect())
        };
        all.push(figures::distribution(comparison.groups.iter().map(returns)));
    }
    all.extend(learning(comparison));
    if comparison.environment.is_some() {
        let count = if comparison.identical_episodes { 1 } else { EPISODES_DRAWN.min(seeds.len()) };
        all.extend(episodes(comparison, subjects, &seeds[..count])?);
    }
    Ok(all)
}

/// A curve for each metric, from comparisons of the same subjects at several values of one key.
pub fn robustness_figures(comparisons: &[Comparison]) -> Vec<Figure> {
    let variants: Vec<_> = comparisons.iter().flat_map(|comparison| &comparison.variant).collect();
    let figure = |metric: &str| {
        let curve = |(place, group): (usize, &Group)| {
            let results = comparisons.iter().map(|comparison| comparison.groups[place].metrics.get(metric).map(spread));
            (group.label(), results.collect())
        };
        let curves: Vec<_> = comparisons[0].groups.iter().enumerate().map(curve).collect();
        figures::robustness(metric, &metric_label(metric), &variants, &curves)
    };
    Comparison::metrics_of_any(comparisons).into_iter().map(figure).collect()
}

fn spread(estimate: &Estimate) -> Spread {
    Spread { mean: estimate.mean, ends: estimate.interval.unwrap_or([estimate.mean; 2]) }
}

fn intervals(comparison: &Comparison, metric: &str) -> Figure {
    let row = |group: &Group| {
        let seeds = group.subjects.iter().filter(|_| group.subjects.len() > 1);
        let seed_means = seeds.filter_map(|&index| Some(comparison.subjects[index].metrics.get(metric)?.mean));
        Some((group.label(), spread(group.metrics.get(metric)?), seed_means.collect()))
    };
    figures::intervals(metric, &metric_label(metric), &comparison.groups.iter().filter_map(row).collect::<Vec<_>>())
}

/// A run may have been copied without its log, and then has no curve.
fn learning(comparison: &Comparison) -> Option<Figure> {
    let mut series = Vec::new();
    for group in &comparison.groups {
        let runs = group.subjects.iter().flat_map(|&index| &comparison.subjects[index].training);
        let curves: Vec<_> = runs.map(|run| run.folder.validation_returns().unwrap_or_default()).collect();
        series.extend(figures::over_seeds(&group.label(), &curves));
    }
    let has_curves = series.iter().any(|series| !series.points.is_empty());
    has_curves.then(|| figures::learning_curve("Learning", "validation return", &[], series))
}

/// Each group is shown by its first run.
fn episodes(comparison: &Comparison, subjects: &mut [ControllerUnderTest], seeds: &[u64]) -> Result<Vec<Figure>> {
    let mut flown = Vec::new();
    for group in comparison.groups.iter().take(MOST_FLIGHTS_DRAWN) {
        let subject = &mut subjects[group.subjects[0]];
        flown
            .push((subject.name.clone(), subject.evaluator.episodes(&mut *subject.controller, seeds, Detail::Flight)?));
    }
    let flights = |episode: usize| flown.iter().map(|(name, all)| (name.as_str(), &all[episode])).collect::<Vec<_>>();
    let title = |episode: usize| match comparison.groups.len() {
        ..=MOST_FLIGHTS_DRAWN => format!("Test episode {}", episode + 1),
        count => format!("Test episode {}, for the first {MOST_FLIGHTS_DRAWN} of {count} controllers", episode + 1),
    };
    let mut all = figures::of_episode(&title(0), subjects[0].evaluator.spec(), &flights(0));
    let paths = |episode: usize| figures::paths(&format!("paths-{}", episode + 1), &title(episode), &flights(episode));
    all.extend((0..seeds.len()).map(paths));
    Ok(all)
}
