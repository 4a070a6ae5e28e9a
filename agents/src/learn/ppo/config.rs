//! PPO's settings and their limits. `docs/agents.md` explains each key.

use serde::{Deserialize, Serialize};

use crate::learn::check::{Check, POSITIVE_SHARE, SCALE, SHARE};
use crate::learn::error::LearnError;
use crate::learn::loss::Loss;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PpoConfig {
    pub actor_hidden: Vec<usize>,
    pub critic_hidden: Vec<usize>,
    /// Puts a GRU after the actor's hidden layers.
    pub memory: bool,
    pub memory_size: usize,
    /// How many steps the GRU is trained through.
    pub sequence_steps: usize,
    /// The critic also sees the true state and what was drawn for the episode.
    pub privileged_critic: bool,
    /// Each environment's steps in one batch.
    pub rollout_steps: usize,
    pub epochs: usize,
    pub minibatch_size: usize,
    pub clip: f64,
    pub rate: f64,
    /// What is left of the rate at the run's end.
    pub final_rate_fraction: f64,
    pub max_gradient_norm: f64,
    pub gamma: f64,
    pub lambda: f64,
    pub reward_scale: f64,
    /// The critic's loss.
    pub loss: Loss,
    /// In standard deviations.
    pub advantage_clip: f64,
    /// The standard deviation of a continuous action, in half ranges.
    pub noise_sigma: f64,
    /// The reward for the entropy of a discrete action.
    pub entropy_weight: f64,
    /// What is left of the noise, or of the entropy's weight, at the run's end.
    pub final_noise_fraction: f64,
    pub whiten: bool,
    pub stagger_episodes: bool,
    pub cut_at_new_set_point: bool,
}

impl Default for PpoConfig {
    fn default() -> Self {
        Self {
            actor_hidden: vec![64, 64],
            critic_hidden: vec![64, 64],
            memory: false,
            memory_size: 32,
            sequence_steps: 32,
            privileged_critic: false,
            rollout_steps: 64,
            epochs: 2,
            minibatch_size: 2048,
            clip: 0.2,
            rate: 0.002,
            final_rate_fraction: 0.0,
            max_gradient_norm: 1.0,
            gamma: 0.985,
            lambda: 0.9,
            reward_scale: 0.1,
            loss: Loss::Huber,
            advantage_clip: 5.0,
            noise_sigma: 0.2,
            entropy_weight: 0.02,
            final_noise_fraction: 0.2,
            whiten: true,
            stagger_episodes: true,
            cut_at_new_set_point: true,
        }
    }
}

impl PpoConfig {
    /// The size of the GRU's state, or 0 if there is no GRU.
    pub(super) fn state_size(&self) -> usize {
        if self.memory { self.memory_size } else { 0 }
    }

    /// How many steps in a row a minibatch takes from an environment.
    pub(super) fn steps_in_a_row(&self) -> usize {
        if self.memory { self.sequence_steps } else { 1 }
    }

    pub(super) fn check_ranges(&self) -> Result<(), LearnError> {
        let mut check = Check::of_table("ppo");
        check.layers("actor_hidden", &self.actor_hidden);
        check.layers("critic_hidden", &self.critic_hidden);
        check.range("memory_size", self.memory_size, 1..=1024);
        check.range("sequence_steps", self.sequence_steps, 1..=1024);
        check.range("rollout_steps", self.rollout_steps, 1..=100_000);
        if !self.rollout_steps.is_multiple_of(self.steps_in_a_row().max(1)) {
            let message =
                format!("must divide ppo.rollout_steps, {}, but is {}", self.rollout_steps, self.sequence_steps);
            check.fault("sequence_steps", message);
        }
        check.range("epochs", self.epochs, 1..=100);
        check.range("minibatch_size", self.minibatch_size, self.steps_in_a_row()..=1 << 24);
        check.range("clip", self.clip, POSITIVE_SHARE);
        check.range("rate", self.rate, POSITIVE_SHARE);
        check.range("final_rate_fraction", self.final_rate_fraction, SHARE);
        check.range("max_gradient_norm", self.max_gradient_norm, SCALE);
        check.range("gamma", self.gamma, SHARE);
        check.range("lambda", self.lambda, SHARE);
        check.range("reward_scale", self.reward_scale, SCALE);
        check.range("advantage_clip", self.advantage_clip, SCALE);
        check.range("noise_sigma", self.noise_sigma, 0.001..=10.0);
        check.range("entropy_weight", self.entropy_weight, 0.0..=10.0);
        check.range("final_noise_fraction", self.final_noise_fraction, 0.001..=1.0);
        check.finish()
    }
}
