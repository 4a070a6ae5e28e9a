//! What a pool returns, as flat columns.

use std::ops::Range;

use crate::Spec;
use crate::lanes::{LANES, Row};

/// Adds some lanes to a column. Copying a whole block, whose size is known, needs no call.
#[inline(always)]
pub(super) fn push_lanes<T: Copy>(column: &mut Vec<T>, values: &[T; LANES], lanes: Range<usize>) {
    if lanes.len() == LANES {
        column.extend_from_slice(values);
    } else {
        column.extend_from_slice(&values[lanes]);
    }
}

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
        let first = self.observations.len();
        self.observations.resize(first + lanes.len() * observations.len(), 0.0);
        for (values, lane) in self.observations[first..].chunks_exact_mut(observations.len()).zip(lanes.clone()) {
            for (value, row) in values.iter_mut().zip(observations) {
                *value = row.0[lane % LANES] as f32;
            }
        }
        self.infos.resize_with(infos.len(), Vec::new);
        for (column, row) in self.infos.iter_mut().zip(infos) {
            push_lanes(column, &row.0, lanes.clone());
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
