//! DDPG's settings and their limits. `docs/agents.md` explains each key.

use serde::{Deserialize, Serialize};

use crate::learn::check::{Check, N_STEP, NOISE, PERIOD, POSITIVE_SHARE, SCALE, SHARE};
use crate::learn::error::LearnError;
use crate::learn::loss::Loss;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoiseKind {
    /// Ornstein-Uhlenbeck.
    Ou,
    Gaussian,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DdpgConfig {
    pub actor_hidden: Vec<usize>,
    pub critic_hidden: Vec<usize>,
    pub actor_rate: f64,
    pub critic_rate: f64,
    /// What is left of both rates at the run's end.
    pub final_rate_fraction: f64,
    pub gamma: f64,
    pub n_step: usize,
    pub tau: f64,
    pub batch_size: usize,
    pub replay_capacity: usize,
    /// Transitions stored before the first update.
    pub learning_starts: u64,
    /// Uniformly random actions until learning starts.
    pub random_warmup: bool,
    pub reward_scale: f64,
    /// The weight of the squared value before the actor's tanh in its loss.
    pub pre_tanh_penalty: f64,
    pub noise: NoiseKind,
    /// The exploration noise's standard deviation. Like the target noise, it is in half ranges of the action.
    pub noise_sigma: f64,
    pub noise_theta: f64,
    /// What is left of the exploration noise at the run's end.
    pub final_noise_fraction: f64,
    pub twin_critics: bool,
    pub target_noise: f64,
    pub target_noise_clip: f64,
    pub actor_period_updates: u64,
    /// The critic's loss on a TD error.
    pub loss: Loss,
    /// After this many steps, learning starts anew on whitened inputs. 0 is never.
    pub whiten_after_steps: u64,
}

impl Default for DdpgConfig {
    fn default() -> Self {
        Self {
            actor_hidden: vec![16; 3],
            critic_hidden: vec![32; 4],
            actor_rate: 3e-4,
            critic_rate: 1e-3,
            final_rate_fraction: 1.0,
            gamma: 0.98,
            n_step: 1,
            tau: 0.005,
            batch_size: 64,
            replay_capacity: 100_000,
            learning_starts: 10_000,
            random_warmup: false,
            reward_scale: 1.0,
            pre_tanh_penalty: 0.005,
            noise: NoiseKind::Ou,
            noise_sigma: 0.2,
            noise_theta: 0.15,
            final_noise_fraction: 1.0,
            twin_critics: false,
            target_noise: 0.0,
            target_noise_clip: 0.5,
            actor_period_updates: 1,
            loss: Loss::Squared,
            whiten_after_steps: 0,
        }
    }
}

impl DdpgConfig {
    pub(super) fn check_ranges(&self) -> Result<(), LearnError> {
        let mut check = Check::of_table("ddpg");
        check.layers("actor_hidden", &self.actor_hidden);
        check.layers("critic_hidden", &self.critic_hidden);
        check.range("actor_rate", self.actor_rate, POSITIVE_SHARE);
        check.range("critic_rate", self.critic_rate, POSITIVE_SHARE);
        check.range("final_rate_fraction", self.final_rate_fraction, SHARE);
        check.range("gamma", self.gamma, SHARE);
        check.range("n_step", self.n_step, N_STEP);
        check.range("tau", self.tau, POSITIVE_SHARE);
        check.memory(self.batch_size, self.replay_capacity);
        check.range("reward_scale", self.reward_scale, SCALE);
        check.range("pre_tanh_penalty", self.pre_tanh_penalty, 0.0..=1000.0);
        check.range("noise_sigma", self.noise_sigma, NOISE);
        check.range("noise_theta", self.noise_theta, POSITIVE_SHARE);
        check.range("final_noise_fraction", self.final_noise_fraction, SHARE);
        check.range("target_noise", self.target_noise, NOISE);
        check.range("target_noise_clip", self.target_noise_clip, NOISE);
        check.range("actor_period_updates", self.actor_period_updates, PERIOD);
        check.finish()
    }
}
