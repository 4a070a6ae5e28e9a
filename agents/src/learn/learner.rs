//! What a learner and its trainer ask of each other.

use std::ops::Range;

use anyhow::Result;
use auv_control::policy::Policy;
use auv_control::tensors::Tensors;

use super::error::LearnError;

/// One step of one environment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Transition<'a> {
    pub observation: &'a [f32],
    pub action: &'a [f64],
    pub reward: f64,
    /// At an episode's end, its true final observation.
    pub next_observation: &'a [f32],
    pub terminated: bool,
    pub truncated: bool,
    /// The step was flown towards another set point than the one before it.
    pub set_point_moved: bool,
    /// At an episode's end, its last privileged infos. Otherwise it is empty.
    pub final_privileged: &'a [f32],
}

/// The training environments. Observations are raw, and actions are as the environment takes them, a row for each.
pub trait Environments {
    fn observations(&self) -> &[f32];
    /// The privileged infos that go with the observations. Unlike those, they have a row for each info.
    fn privileged(&self) -> &[f32];
    /// The run's count of steps before and after this round. The last round may count only the first environments.
    fn steps(&self) -> Range<u64>;
    /// Sends the actions and returns at once, so that the learner can work while they travel.
    fn start_step(&mut self, actions: Vec<f64>) -> Result<()>;
    /// Waits for the reply, and hands over each counted environment's index and transition, in order.
    fn finish_step(&mut self, take: &mut dyn FnMut(usize, Transition<'_>)) -> Result<()>;
}

pub trait Learner: Send {
    /// Steps the environments exactly once. The learner alone decides whether it learns before, during or after that.
    fn round(&mut self, environments: &mut dyn Environments) -> Result<()>;
    /// How many gradient steps it has taken.
    fn updates(&self) -> u64;
    /// Means since the last call, for TensorBoard. A metric with no sample is left out.
    fn take_metrics(&mut self) -> Vec<(&'static str, f64)>;
    /// The greedy policy as it is now.
    fn policy(&self) -> Policy;
    /// Everything that the learner remembers between rounds, under names that start with `learner.`.
    fn save(&self) -> Tensors;
    /// Continues from what a learner of the same settings and problem saved. After an error, discard the learner.
    fn load(&mut self, state: &Tensors) -> Result<(), LearnError>;
}
