//! What a pool returns, as flat columns.

use std::ops::Range;

use crate::Spec;
use crate::lanes::Row;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Observed {
    /// One row for each environment.
    pub observations: Vec<f32>,
    /// One column for each of `Spec::infos`.
    pub infos: Vec<Vec<f64>>,
}

impl Observed {
    /// Adds some lanes of a block.
    pub(super) fn push(&mut self, observations: &[Row], infos: &[Row], lanes: Range<usize>) {
        for lane in lanes.clone() {
            self.observations.extend(observations.iter().map(|row| row.0[lane] as f32));
        }
        self.infos.resize_with(infos.len(), Vec::new);
        for (column, row) in self.infos.iter_mut().zip(infos) {
            column.extend_from_slice(&row.0[lanes.clone()]);
        }
    }

    fn append(&mut self, other: Self) {
        self.observations.extend(other.observations);
        self.infos.resize_with(self.infos.len().max(other.infos.len()), Vec::new);
        for (column, more) in self.infos.iter_mut().zip(other.infos) {
            column.extend(more);
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stepped {
    pub observed: Observed,
    pub rewards: Vec<f64>,
    pub terminated: Vec<bool>,
    pub truncated: Vec<bool>,
    /// Under same-step autoreset, one row for each episode that ended. It has no columns when none did.
    pub last_observed: Observed,
}

impl Stepped {
    pub(super) fn with_capacity(spec: &Spec, num_envs: usize) -> Self {
        Self {
            observed: Observed {
                observations: Vec::with_capacity(num_envs * spec.observations.len()),
                infos: spec.infos.iter().map(|_| Vec::with_capacity(num_envs)).collect(),
            },
            rewards: Vec::with_capacity(num_envs),
            terminated: Vec::with_capacity(num_envs),
            truncated: Vec::with_capacity(num_envs),
            last_observed: Observed::default(),
        }
    }

    pub(super) fn append(&mut self, other: Self) {
        self.observed.append(other.observed);
        self.rewards.extend(other.rewards);
        self.terminated.extend(other.terminated);
        self.truncated.extend(other.truncated);
        self.last_observed.append(other.last_observed);
    }
}
