//! Each subject's metrics, and its differences from the first subject's.

use std::collections::BTreeMap;

use anyhow::Result;
use auv_client::Config;
use serde::Serialize;

use super::intervals::Estimate;
use crate::environment::Environment;
use crate::evaluate::Detail;
use crate::load::ControllerUnderTest;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub(super) format: u64,
    pub(super) env_id: String,
    pub(super) env_config: Config,
    pub(super) episodes: usize,
    /// No subject's episodes differ from each other, so they are one episode repeated and nothing has an interval.
    pub(super) identical_episodes: bool,
    pub(super) subjects: Vec<Measured>,
    #[serde(skip)]
    pub(super) environment: Environment,
    #[serde(skip)]
    pub(super) metric_names: Vec<&'static str>,
}

#[derive(Debug, Serialize)]
pub(super) struct Measured {
    pub(super) name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) caveats: Vec<String>,
    pub(super) metrics: Estimates,
    /// This subject's metrics less the first one's, episode by episode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) differences: Option<Estimates>,
    #[serde(skip)]
    pub(super) returns: Vec<f64>,
}

pub(super) type Estimates = BTreeMap<&'static str, Estimate>;
/// Each metric's value in each episode, where it has one.
type Columns = Vec<Vec<Option<f64>>>;

impl Comparison {
    /// The subjects share one environment, and there is at least one.
    pub fn measure(subjects: &mut [ControllerUnderTest], seeds: &[u64]) -> Result<Self> {
        let metric_names = subjects[0].evaluator.metric_names();
        let flown =
            subjects.iter_mut().map(|subject| fly(subject, seeds, &metric_names)).collect::<Result<Vec<_>>>()?;
        let identical_episodes = flown.iter().flatten().all(|column| column.iter().all(|value| *value == column[0]));

        // A rate of episodes that all went alike is one trial repeated, so it gets no interval either.
        let estimates = |columns: &Columns, of_rate: fn(&[f64]) -> Option<Estimate>| -> Estimates {
            let estimate = |(&name, column): (&&'static str, &Vec<Option<f64>>)| {
                let method = if name.ends_with("_rate") && !identical_episodes { of_rate } else { Estimate::of_mean };
                Some((name, method(&column.iter().flatten().copied().collect::<Vec<_>>())?))
            };
            metric_names.iter().zip(columns).filter_map(estimate).collect()
        };
        let returns = metric_names.iter().position(|&name| name == "return").expect("every episode has a return");
        let measured = subjects.iter().zip(&flown).enumerate().map(|(index, (subject, columns))| Measured {
            name: subject.name.clone(),
            caveats: subject.caveats.clone(),
            metrics: estimates(columns, Estimate::of_rate),
            differences: (index > 0).then(|| estimates(&subtract(columns, &flown[0]), Estimate::of_rate_difference)),
            returns: columns[returns].iter().flatten().copied().collect(),
        });
        Ok(Self {
            format: 1,
            env_id: subjects[0].environment.id.clone(),
            env_config: subjects[0].evaluator.spec().resolved_config(),
            episodes: seeds.len(),
            identical_episodes,
            subjects: measured.collect(),
            environment: subjects[0].environment.clone(),
            metric_names,
        })
    }
}

fn fly(subject: &mut ControllerUnderTest, seeds: &[u64], metric_names: &[&str]) -> Result<Columns> {
    let mut columns = vec![Vec::new(); metric_names.len()];
    subject.evaluator.for_each(&mut *subject.controller, seeds, Detail::Metrics, |episode| {
        columns
            .iter_mut()
            .zip(metric_names)
            .for_each(|(column, &name)| column.push(episode.metrics.get(name).copied()));
        Ok(())
    })?;
    Ok(columns)
}

fn subtract(columns: &Columns, reference: &Columns) -> Columns {
    let difference = |(value, reference): (&Option<f64>, &Option<f64>)| Some((*value)? - (*reference)?);
    columns.iter().zip(reference).map(|(column, from)| column.iter().zip(from).map(difference).collect()).collect()
}
