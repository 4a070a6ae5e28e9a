//! Each subject's metrics, and its differences from the first subject's.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use auv_client::Config;
use serde::Serialize;

use super::flights::{Columns, fly_all};
use super::groups::{Group, group_seeds};
use super::intervals::Estimate;
use super::sample::Sample;
use crate::environment::Environment;
use crate::load::ControllerUnderTest;
use crate::run_folder::TrainingRecord;
use crate::variation::Variant;

#[derive(Debug, Serialize)]
pub struct Comparison {
    format: u64,
    pub env_id: String,
    pub env_config: Config,
    pub episodes: usize,
    /// No subject's episodes differ from each other, so they are one episode repeated and give no interval.
    pub identical_episodes: bool,
    /// Every controller by itself.
    pub subjects: Vec<Measured>,
    /// The same controllers, with the seeds of one setting as one entry. Tables and figures show these.
    #[serde(skip_serializing_if = "has_no_seeds")]
    pub groups: Vec<Group>,
    /// The metrics that tables and figures show, in order.
    #[serde(skip)]
    pub metric_names: Vec<&'static str>,
    /// The value that it was flown at, where it is one of a series.
    #[serde(skip)]
    pub variant: Option<Variant>,
    #[serde(skip)]
    pub(super) env_seeds: Vec<u64>,
    /// None where each subject flew in its own, as in a sweep over a key of the environment.
    #[serde(skip)]
    pub(super) environment: Option<Environment>,
}

#[derive(Debug, Serialize)]
pub struct Measured {
    pub name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    pub metrics: Estimates,
    /// This subject's metrics less the first one's, episode by episode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<Estimates>,
    #[serde(skip)]
    pub columns: Columns,
    #[serde(skip)]
    pub training: Option<TrainingRecord>,
}

pub type Estimates = BTreeMap<&'static str, Estimate>;

impl Comparison {
    /// There is at least one subject. Each flies in its own environment, which [`super::open_together`] makes the same.
    pub fn measure(subjects: &mut [ControllerUnderTest], seeds: &[u64]) -> Result<Self> {
        let flown = fly_all(subjects, seeds)?;
        let is_constant = |column: &Vec<f64>| column.iter().all(|value| value.total_cmp(&column[0]).is_eq());
        let identical_episodes = flown.iter().flat_map(Columns::values).all(is_constant);

        let reference = Sample::of(&[&flown[0]], identical_episodes);
        let measure = |(index, (subject, columns)): (usize, (&ControllerUnderTest, Columns))| {
            let sample = Sample::of(&[&columns], identical_episodes);
            Measured {
                name: subject.name.clone(),
                caveats: subject.caveats.clone(),
                metrics: sample.means(),
                differences: (index > 0).then(|| sample.differences_from(&reference)),
                columns,
                training: subject.training.clone(),
            }
        };
        let measured: Vec<_> = subjects.iter().zip(flown).enumerate().map(measure).collect();

        let first = &subjects[0];
        let is_shared = subjects.iter().all(|other| other.evaluator.spec() == first.evaluator.spec());
        Ok(Self {
            format: 1,
            env_id: first.environment.id.clone(),
            env_config: first.evaluator.spec().resolved_config(),
            episodes: seeds.len(),
            identical_episodes,
            groups: group_seeds(&measured, identical_episodes),
            subjects: measured,
            metric_names: distinct(subjects.iter().flat_map(|subject| subject.evaluator.metric_names())),
            variant: None,
            env_seeds: seeds.to_vec(),
            environment: is_shared.then(|| first.environment.clone()),
        })
    }

    /// The metrics that any of a series of comparisons shows.
    pub(super) fn metrics_of_any(comparisons: &[Self]) -> Vec<&'static str> {
        distinct(comparisons.iter().flat_map(|comparison| comparison.metric_names.iter().copied()))
    }

    pub(super) fn caveats_of_any(comparisons: &[Self]) -> Vec<&str> {
        let subjects = comparisons.iter().flat_map(|comparison| &comparison.subjects);
        distinct(subjects.flat_map(|subject| &subject.caveats).map(String::as_str))
    }

    /// The few of its metrics that stand for all, where there is no room for more.
    pub(super) fn headline_metrics(&self) -> impl Iterator<Item = &'static str> {
        let is_headline = |&(place, name): &(usize, &str)| place == 0 || name == "success_rate";
        self.metric_names.iter().copied().enumerate().filter(is_headline).map(|(_, name)| name)
    }

    pub(super) fn has_intervals(&self) -> bool {
        !self.identical_episodes || self.has_seeds()
    }

    /// Whether any group holds several seeds.
    pub fn has_seeds(&self) -> bool {
        !has_no_seeds(&self.groups)
    }

    /// Makes each run a group by itself.
    pub fn separate_seeds(&mut self) {
        self.groups = self.subjects.iter().enumerate().map(|(index, subject)| Group::of_one(index, subject)).collect();
    }

    /// Leaves all other metrics out of the tables and figures.
    pub fn show_only(&mut self, metrics: &[String]) {
        let find = |wanted: &String| self.metric_names.iter().copied().find(|name| name == wanted);
        self.metric_names = distinct(metrics.iter().filter_map(find));
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    names.filter(|&name| seen.insert(name)).collect()
}

fn has_no_seeds(groups: &[Group]) -> bool {
    groups.iter().all(|group| group.subjects.len() == 1)
}
