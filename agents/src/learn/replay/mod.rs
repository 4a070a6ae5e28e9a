//! The replay memory: a ring of rows, and three ways to draw from it.

mod strata;
mod sum_tree;

use std::ops::Range;
use std::sync::Arc;

use auv_control::tensors::{FormatError, Tensors, damaged};
use burn::tensor::{Device, Tensor};
use rand::{Rng, RngExt};

use super::check::MAX_STORED_GIB;
use super::error::LearnError;
use super::problem::Problem;
use super::state::load_count;
use crate::nn::matrix;
pub(super) use strata::Strata;
pub(super) use sum_tree::SumTree;

/// Keeps a row with no error drawable.
const PRIORITY_FLOOR: f32 = 1e-6;

/// A row is an observation, an action, a reward, the discount of the next value, and the next observation.
#[derive(Clone, Copy)]
pub struct RowLayout {
    observation_size: usize,
    action_size: usize,
}

impl RowLayout {
    pub fn of(problem: &Problem) -> Self {
        Self { observation_size: problem.observation_size, action_size: problem.actions.size() }
    }

    pub fn reward(self) -> usize {
        self.observation_size + self.action_size
    }

    pub fn discount(self) -> usize {
        self.reward() + 1
    }

    pub fn next_observation(self) -> usize {
        self.reward() + 2
    }

    fn width(self) -> usize {
        self.next_observation() + self.observation_size
    }
}

pub enum Sampler {
    Uniform,
    Surprise(Strata),
    Proportional { tree: SumTree, alpha: f32 },
}

impl Sampler {
    fn set_error(&mut self, slot: usize, error: f32) {
        match self {
            Self::Uniform => {}
            Self::Surprise(strata) => strata.set(slot, error),
            Self::Proportional { tree, alpha } => tree.set(slot, (error + PRIORITY_FLOOR).powf(*alpha).into()),
        }
    }
}

pub struct Replay {
    layout: RowLayout,
    capacity: usize,
    /// The `Arc` lets a checkpoint write the rows without copying them.
    rows: Arc<Vec<f32>>,
    /// How many rows were ever stored.
    pushed: u64,
    sampler: Sampler,
    /// A new row counts as this surprising until it is first drawn.
    largest_error: f32,
    /// The slots of the current batch.
    drawn: Vec<usize>,
}

impl Replay {
    pub fn new(layout: RowLayout, capacity: usize, sampler: impl FnOnce() -> Sampler) -> Result<Self, LearnError> {
        let gib = (capacity * layout.width() * size_of::<f32>()).div_ceil(1 << 30);
        // Reserved pages cost nothing until they are written, and the ring never has to move.
        let mut rows = Vec::new();
        if gib > MAX_STORED_GIB || rows.try_reserve_exact(capacity * layout.width()).is_err() {
            return Err(LearnError::Config(format!(
                "replay_capacity {capacity} needs {gib} GiB, more than this machine has or the limit of {MAX_STORED_GIB} GiB"
            )));
        }
        Ok(Self {
            layout,
            capacity,
            rows: Arc::new(rows),
            pushed: 0,
            sampler: sampler(),
            largest_error: 1.0,
            drawn: Vec::new(),
        })
    }

    pub fn pushed(&self) -> u64 {
        self.pushed
    }

    fn len(&self) -> usize {
        self.pushed.min(self.capacity as u64) as usize
    }

    /// Stores a row, given in two parts, over the oldest once the ring is full.
    pub fn push(&mut self, head: &[f32], next_observation: &[f32]) {
        let slot = (self.pushed % self.capacity as u64) as usize;
        let width = self.layout.width();
        self.pushed += 1;
        let len = self.len();
        let rows = Arc::make_mut(&mut self.rows);
        rows.resize(len * width, 0.0);
        let (row_head, row_tail) = rows[slot * width..][..width].split_at_mut(head.len());
        row_head.copy_from_slice(head);
        row_tail.copy_from_slice(next_observation);
        self.sampler.set_error(slot, self.largest_error);
    }

    /// Draws a batch, with replacement.
    pub fn draw<'a>(&'a mut self, size: usize, rng: &mut impl Rng, device: &'a Device) -> Batch<'a> {
        let len = self.len();
        self.drawn.clear();
        match &self.sampler {
            Sampler::Uniform => self.drawn.extend((0..size).map(|_| rng.random_range(0..len))),
            Sampler::Surprise(strata) => self.drawn.extend((0..size).map(|index| strata.draw(index, rng))),
            Sampler::Proportional { tree, .. } => {
                let segment = tree.total() / size as f64;
                self.drawn.extend(tree.find((0..size).map(|index| (index as f64 + rng.random::<f64>()) * segment)));
            }
        }
        Batch { replay: self, device }
    }

    /// Takes the finite, unweighted TD errors of the batch last drawn.
    pub fn set_errors(&mut self, errors: &[f32]) {
        if let Sampler::Uniform = self.sampler {
            return;
        }
        for (&slot, error) in self.drawn.iter().zip(errors) {
            self.largest_error = self.largest_error.max(error.abs());
            self.sampler.set_error(slot, error.abs());
        }
    }

    pub fn save(&self, state: &mut Tensors) {
        state.insert_shaped("learner.replay.rows", vec![self.len(), self.layout.width()], self.rows.clone());
        state.insert("learner.replay.pushed", vec![self.pushed]);
        state.insert("learner.replay.largest_error", vec![self.largest_error]);
        match &self.sampler {
            Sampler::Uniform => {}
            Sampler::Surprise(strata) => strata.save(state),
            Sampler::Proportional { tree, .. } => {
                state.insert("learner.replay.priorities", tree.leaves(self.len()).to_vec())
            }
        }
    }

    pub fn load(&mut self, state: &Tensors) -> Result<(), FormatError> {
        self.pushed = load_count(state, "learner.replay.pushed")?;
        let len = self.len();
        let rows = Arc::make_mut(&mut self.rows);
        rows.clear();
        rows.extend_from_slice(state.get_finite("learner.replay.rows", len * self.layout.width())?);
        self.largest_error = state.get_finite("learner.replay.largest_error", 1)?[0].abs();
        match &mut self.sampler {
            Sampler::Uniform => {}
            Sampler::Surprise(strata) => strata.load(state, len)?,
            Sampler::Proportional { tree, .. } => {
                let priorities = state.get_exact::<f64>("learner.replay.priorities", len)?;
                if !priorities.iter().all(|&priority| priority > 0.0 && priority <= f32::MAX.into()) {
                    return Err(damaged("learner.replay.priorities", "is not positive and finite"));
                }
                tree.fill(priorities);
            }
        }
        Ok(())
    }
}

/// The rows last drawn, as tensors `[features, batch]`.
pub struct Batch<'a> {
    replay: &'a Replay,
    device: &'a Device,
}

impl Batch<'_> {
    fn column(&self, column: usize) -> impl Iterator<Item = f32> {
        let rows = &self.replay.rows[column..];
        let width = self.replay.layout.width();
        self.replay.drawn.iter().map(move |slot| rows[slot * width])
    }

    fn columns(&self, columns: Range<usize>) -> Tensor<2> {
        let mut values = Vec::with_capacity(columns.len() * self.replay.drawn.len());
        columns.clone().for_each(|column| values.extend(self.column(column)));
        matrix(values, columns.len(), self.device)
    }

    pub fn observations(&self) -> Tensor<2> {
        self.columns(0..self.replay.layout.observation_size)
    }

    pub fn observations_and_actions(&self) -> Tensor<2> {
        self.columns(0..self.replay.layout.reward())
    }

    pub fn discrete_actions(&self, count: usize) -> Vec<usize> {
        self.column(self.replay.layout.observation_size).map(|action| (action as usize).min(count - 1)).collect()
    }

    /// Each row's reward, plus its discount of the next value: gamma to the row's steps, or 0 after termination.
    pub fn targets(&self, mut next_values: Vec<f32>) -> Vec<f32> {
        let layout = self.replay.layout;
        let rows = self.column(layout.reward()).zip(self.column(layout.discount()));
        next_values.iter_mut().zip(rows).for_each(|(value, (reward, discount))| *value = reward + discount * *value);
        next_values
    }

    pub fn next_observations(&self) -> Tensor<2> {
        self.columns(self.replay.layout.next_observation()..self.replay.layout.width())
    }

    /// Each row's share of the loss: its importance weight, which is at most 1, over the batch size.
    pub fn shares(&self, beta: f32) -> Vec<f32> {
        let drawn = &self.replay.drawn;
        let even = (drawn.len() as f32).recip();
        let Sampler::Proportional { tree, .. } = &self.replay.sampler else { return vec![even; drawn.len()] };
        let priorities = tree.leaves(self.replay.len());
        let least = drawn.iter().map(|&slot| priorities[slot]).fold(f64::INFINITY, f64::min);
        drawn.iter().map(|&slot| even * ((least / priorities[slot]) as f32).powf(beta)).collect()
    }
}
