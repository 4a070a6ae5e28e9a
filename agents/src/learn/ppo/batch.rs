//! The steps of one rollout, stored as the networks take them.

use std::ops::Range;

/// A step is a matrix with a column for each environment. These are its rows.
#[derive(Clone, Debug)]
pub struct Rows {
    /// The actor's input, scaled.
    pub observation: Range<usize>,
    /// The GRU's state before the step.
    pub state: Range<usize>,
    /// The observation, the privileged infos and that state, which come first.
    pub critic_input: Range<usize>,
    /// The action as it was drawn, before any clipping.
    pub draw: Range<usize>,
    /// The draw's, under the policy that made it.
    pub log_probability: usize,
    pub value: usize,
    /// Scaled. At a time limit, it includes the discounted value of the last observation.
    pub reward: usize,
    /// 0 if the episode ended with the step, and otherwise 1.
    pub continues: usize,
    /// 0 if the set point jumped in the step, and otherwise 1.
    pub counts: usize,
    pub advantage: usize,
    /// What the critic should have said.
    pub target: usize,
    pub total: usize,
}

impl Rows {
    pub fn new(observations: usize, privileged: usize, state: usize, draws: usize) -> Self {
        let inputs = observations + privileged + state;
        let [log_probability, value, reward, continues, counts, advantage, target, total] =
            std::array::from_fn(|index| inputs + draws + index);
        Self {
            observation: 0..observations,
            state: inputs - state..inputs,
            critic_input: 0..inputs,
            draw: inputs..inputs + draws,
            log_probability,
            value,
            reward,
            continues,
            counts,
            advantage,
            target,
            total,
        }
    }
}

pub struct Batch {
    pub rows: Rows,
    pub num_envs: usize,
    /// `[steps, rows, environments]`.
    pub values: Vec<f32>,
    /// The share of the run that was done when the rollout began. It fixes the noise of all its steps.
    pub progress: f64,
}

impl Batch {
    pub fn new(rows: Rows, num_envs: usize) -> Self {
        Self { rows, num_envs, values: Vec::new(), progress: 0.0 }
    }

    pub fn step_size(&self) -> usize {
        self.rows.total * self.num_envs
    }

    pub fn steps(&self) -> usize {
        self.values.len() / self.step_size()
    }

    /// Adds a step whose first rows are these, and whose other rows are 0.
    pub fn push(&mut self, first_rows: &[&[f32]]) {
        let end = self.values.len() + self.step_size();
        first_rows.iter().for_each(|rows| self.values.extend_from_slice(rows));
        self.values.resize(end, 0.0);
    }

    fn place(&self, step: usize, row: usize) -> Range<usize> {
        let start = step * self.step_size() + row * self.num_envs;
        start..start + self.num_envs
    }

    pub fn row(&self, step: usize, row: usize) -> &[f32] {
        &self.values[self.place(step, row)]
    }

    pub fn row_mut(&mut self, step: usize, row: usize) -> &mut [f32] {
        let place = self.place(step, row);
        &mut self.values[place]
    }

    /// One row of every step.
    pub fn all(&self, row: usize) -> Vec<f32> {
        (0..self.steps()).map(|step| self.row(step, row)).collect::<Vec<_>>().concat()
    }
}
