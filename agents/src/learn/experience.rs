//! Turns each environment's steps into the rows of the replay memory.

use auv_control::policy::{Actions, Inputs, Policy};
use auv_control::tensors::{FormatError, Tensors, damaged};
use burn::tensor::{Device, Tensor};

use super::learner::Transition;
use super::problem::Problem;
use super::replay::{Replay, RowLayout};
use super::state::load_count;
use crate::nn::{Network, matrix};

/// Scales steps, sums their rewards over `n_step` of them, and counts them.
pub struct Experience {
    pub inputs: Inputs,
    pub actions: Actions,
    layout: RowLayout,
    gamma: f32,
    reward_scale: f64,
    n_step: usize,
    /// For each environment, its rows that still lack rewards, oldest first and without a next observation.
    open_rows: Vec<Vec<f32>>,
    next_observation: Vec<f32>,
    steps: u64,
    total_steps: u64,
}

impl Experience {
    pub fn new(problem: &Problem, gamma: f64, reward_scale: f64, n_step: usize) -> Self {
        Self {
            inputs: problem.inputs(),
            actions: problem.actions.clone(),
            layout: RowLayout::of(problem),
            gamma: gamma as f32,
            reward_scale,
            n_step,
            open_rows: vec![Vec::new(); problem.num_envs],
            next_observation: Vec::new(),
            steps: 0,
            total_steps: problem.total_steps,
        }
    }

    /// The share of the run's steps that are done.
    pub fn progress(&self) -> f64 {
        self.steps as f64 / self.total_steps.max(1) as f64
    }

    /// Turns rows of raw observations into a network's input, `[size, rows]`.
    pub fn input_tensor(&self, observations: &[f32], device: &Device) -> Tensor<2> {
        matrix(self.inputs.feature_major(observations), self.inputs.size, device)
    }

    /// The greedy policy of a network that was trained on these rows.
    pub fn policy(&self, network: &impl Network) -> Policy {
        Policy::of(network.shape(), &network.state().online, &self.inputs, &self.actions)
    }

    pub fn record(&mut self, env: usize, step: Transition<'_>, replay: &mut Replay) {
        assert_eq!(step.action.len(), self.actions.size(), "an action has the wrong size");
        self.steps += 1;
        let rows = &mut self.open_rows[env];
        let width = self.layout.next_observation();
        self.inputs.encode(step.observation, rows);
        self.actions.encode(step.action, rows);
        // A new row has earned no reward yet, and discounts the next one by 1.
        rows.extend([0.0, 1.0]);

        // Only termination stops the bootstrap: a time limit is no part of the task.
        let gamma = if step.terminated { 0.0 } else { self.gamma };
        for row in rows.chunks_exact_mut(width) {
            row[self.layout.reward()] += row[self.layout.discount()] * (step.reward * self.reward_scale) as f32;
            row[self.layout.discount()] *= gamma;
        }

        let ended = step.terminated || step.truncated;
        let complete = if ended { rows.len() } else { rows.len().saturating_sub((self.n_step - 1) * width) };
        self.next_observation.clear();
        self.inputs.encode(step.next_observation, &mut self.next_observation);
        for row in rows[..complete].chunks_exact(width) {
            replay.push(row, &self.next_observation);
        }
        rows.drain(..complete);
    }

    pub fn save(&self, state: &mut Tensors) {
        let width = self.layout.next_observation();
        state.insert("learner.steps", vec![self.steps]);
        state.insert("learner.open_counts", self.open_rows.iter().map(|rows| (rows.len() / width) as u32).collect());
        state.insert("learner.open_rows", self.open_rows.concat());
    }

    pub fn load(&mut self, state: &Tensors) -> Result<(), FormatError> {
        let width = self.layout.next_observation();
        self.steps = load_count(state, "learner.steps")?;
        let counts = state.get_exact::<u32>("learner.open_counts", self.open_rows.len())?;
        if counts.iter().any(|&count| count as usize >= self.n_step) {
            return Err(damaged("learner.open_counts", "exceeds n_step"));
        }
        let total: usize = counts.iter().map(|&count| count as usize).sum();
        let mut rest = state.get_finite("learner.open_rows", total * width)?;
        for (rows, &count) in self.open_rows.iter_mut().zip(counts) {
            let own;
            (own, rest) = rest.split_at(count as usize * width);
            *rows = own.to_vec();
        }
        Ok(())
    }
}

/// Goes from `start` to `end` as `progress` goes from 0 to 1, and stays there.
pub fn ramp(start: f64, end: f64, progress: f64) -> f64 {
    start + (end - start) * progress.min(1.0)
}
