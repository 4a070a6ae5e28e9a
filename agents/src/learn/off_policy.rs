//! The schedule that DDPG and DQN share: a fixed number of steps for each update from a replay memory.

use anyhow::Result;
use auv_control::nn::second_core::SecondCore;
use auv_control::policy::Policy;
use auv_control::tensors::Tensors;

use super::algorithm::Options;
use super::error::LearnError;
use super::learner::{Environments, Learner, Transition};
use super::problem::Problem;

/// A learner that can update at any time, from steps that any earlier policy took.
/// The methods that it shares with [`Learner`] are described there.
pub trait OffPolicy: Send {
    /// Chooses exploring actions for all environments, a row each. A discrete action is its index.
    fn explore(&mut self, observations: &[f32], actions: &mut [f64]);
    /// Takes in a step. Each environment's steps must come in order.
    fn remember(&mut self, env: usize, transition: Transition<'_>);
    /// Learns from one batch, or does nothing before learning starts.
    fn update(&mut self) -> Result<(), LearnError>;
    /// About how many multiply-adds of the next update a second core can take.
    fn shareable_work(&self) -> usize;

    fn updates(&self) -> u64;
    fn take_metrics(&mut self) -> Vec<(&'static str, f64)>;
    fn policy(&self) -> Policy;
    fn save(&self) -> Tensors;
    fn load(&mut self, state: &Tensors) -> Result<(), LearnError>;
}

pub struct Paced {
    learner: Box<dyn OffPolicy>,
    steps_per_update: u64,
    /// How many numbers the actions of all environments take.
    actions_len: usize,
    second_core: SecondCore,
}

impl Paced {
    pub fn new(learner: Box<dyn OffPolicy>, problem: &Problem, options: Options) -> Self {
        Self {
            learner,
            steps_per_update: options.steps_per_update,
            actions_len: problem.num_envs * problem.actions.size(),
            second_core: SecondCore::default(),
        }
    }
}

impl Learner for Paced {
    /// The updates run while the step travels, on the transitions before it. That hides the round trip, and the result
    /// cannot depend on how long it takes.
    fn round(&mut self, environments: &mut dyn Environments) -> Result<()> {
        let learner = &mut self.learner;
        let mut actions = vec![0.0; self.actions_len];
        learner.explore(environments.observations(), &mut actions);
        environments.start_step(actions)?;

        let steps = environments.steps();
        let updates = (steps.end / self.steps_per_update - steps.start / self.steps_per_update) as usize;
        let shareable = updates.saturating_mul(learner.shareable_work());
        self.second_core.help(shareable, || (0..updates).try_for_each(|_| learner.update()))?;

        environments.finish_step(&mut |env, transition| learner.remember(env, transition))
    }

    fn updates(&self) -> u64 {
        self.learner.updates()
    }

    fn take_metrics(&mut self) -> Vec<(&'static str, f64)> {
        self.learner.take_metrics()
    }

    fn policy(&self) -> Policy {
        self.learner.policy()
    }

    fn save(&self) -> Tensors {
        self.learner.save()
    }

    fn load(&mut self, state: &Tensors) -> Result<(), LearnError> {
        self.learner.load(state)
    }
}
