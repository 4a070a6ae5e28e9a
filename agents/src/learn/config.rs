//! The algorithms' settings and their limits. `docs/agents.md` explains each key.

use std::fmt::Display;
use std::ops::RangeInclusive;

use auv_control::nn::MAX_HIDDEN_LAYERS;
use serde::{Deserialize, Serialize};

use super::LearnError;

const WIDTH: RangeInclusive<usize> = 1..=4096;
const BATCH: RangeInclusive<usize> = 1..=16_384;
const MAX_REPLAY: usize = 100_000_000;
const N_STEP: RangeInclusive<usize> = 1..=100;
const SHARE: RangeInclusive<f64> = 0.0..=1.0;
const POSITIVE_SHARE: RangeInclusive<f64> = 1e-9..=1.0;
const SCALE: RangeInclusive<f64> = 1e-9..=1e9;
const NOISE: RangeInclusive<f64> = 0.0..=10.0;
const PERIOD: RangeInclusive<u64> = 1..=1_000_000_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Algorithm {
    Ddpg(DdpgConfig),
    Dqn(DqnConfig),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoiseKind {
    /// Ornstein-Uhlenbeck.
    Ou,
    Gaussian,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    Squared,
    Huber,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReplayKind {
    Uniform,
    Surprise,
    Proportional,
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
    /// In half ranges of the action, like the target noise.
    pub noise_sigma: f64,
    pub noise_theta: f64,
    /// What is left of the exploration noise at the run's end.
    pub final_noise_fraction: f64,
    pub twin_critics: bool,
    pub target_noise: f64,
    pub target_noise_clip: f64,
    pub actor_period_updates: u64,
    /// Of the critic.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DqnConfig {
    pub hidden: Vec<usize>,
    pub rate: f64,
    /// What is left of the rate at the run's end.
    pub final_rate_fraction: f64,
    pub gamma: f64,
    pub batch_size: usize,
    pub replay_capacity: usize,
    /// Transitions stored before the first update.
    pub learning_starts: u64,
    pub reward_scale: f64,
    pub target_period_updates: u64,
    /// The chance of a random action at first.
    pub epsilon_start: f64,
    pub epsilon_end: f64,
    pub epsilon_decay_updates: u64,
    pub double: bool,
    pub dueling: bool,
    pub n_step: usize,
    pub loss: Loss,
    pub replay: ReplayKind,
    pub surprise_strata: usize,
    pub priority_alpha: f64,
    /// The importance exponent at first. It reaches 1 at the run's end.
    pub priority_beta: f64,
}

impl Default for DqnConfig {
    fn default() -> Self {
        Self {
            hidden: vec![64; 2],
            rate: 1e-3,
            final_rate_fraction: 1.0,
            gamma: 0.95,
            batch_size: 32,
            replay_capacity: 400_000,
            learning_starts: 500,
            reward_scale: 1.0,
            target_period_updates: 200,
            epsilon_start: 1.0,
            epsilon_end: 0.1,
            epsilon_decay_updates: 9_000,
            double: true,
            dueling: false,
            n_step: 1,
            loss: Loss::Squared,
            replay: ReplayKind::Uniform,
            surprise_strata: 4,
            priority_alpha: 0.6,
            priority_beta: 0.4,
        }
    }
}

impl Algorithm {
    /// Reports every key that is out of range at once.
    pub fn validate(&self) -> Result<(), LearnError> {
        match self {
            Self::Ddpg(config) => config.validate(),
            Self::Dqn(config) => config.validate(),
        }
    }
}

impl DdpgConfig {
    pub fn validate(&self) -> Result<(), LearnError> {
        let mut check = Check { table: "ddpg", faults: Vec::new() };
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

impl DqnConfig {
    pub fn validate(&self) -> Result<(), LearnError> {
        let mut check = Check { table: "dqn", faults: Vec::new() };
        check.layers("hidden", &self.hidden);
        check.range("rate", self.rate, POSITIVE_SHARE);
        check.range("final_rate_fraction", self.final_rate_fraction, SHARE);
        check.range("gamma", self.gamma, SHARE);
        check.memory(self.batch_size, self.replay_capacity);
        check.range("reward_scale", self.reward_scale, SCALE);
        check.range("target_period_updates", self.target_period_updates, PERIOD);
        check.range("epsilon_start", self.epsilon_start, SHARE);
        check.range("epsilon_end", self.epsilon_end, SHARE);
        check.range("epsilon_decay_updates", self.epsilon_decay_updates, PERIOD);
        check.range("n_step", self.n_step, N_STEP);
        check.range("surprise_strata", self.surprise_strata, 1..=256);
        check.range("priority_alpha", self.priority_alpha, SHARE);
        check.range("priority_beta", self.priority_beta, SHARE);
        if self.replay == ReplayKind::Surprise && !self.batch_size.is_multiple_of(self.surprise_strata) {
            let (strata, batch) = (self.surprise_strata, self.batch_size);
            check.fault("batch_size", format!("must be a multiple of dqn.surprise_strata ({strata}), not {batch}"));
        }
        check.finish()
    }
}

struct Check {
    table: &'static str,
    faults: Vec<String>,
}

impl Check {
    fn fault(&mut self, key: &str, message: String) {
        self.faults.push(format!("{}.{key} {message}", self.table));
    }

    fn range<T: PartialOrd + Display>(&mut self, key: &str, value: T, range: RangeInclusive<T>) {
        if !range.contains(&value) {
            self.fault(key, format!("must be from {} to {}, not {value}", range.start(), range.end()));
        }
    }

    fn layers(&mut self, key: &str, widths: &[usize]) {
        if widths.len() > MAX_HIDDEN_LAYERS {
            return self.fault(key, format!("may have at most {MAX_HIDDEN_LAYERS} layers, not {}", widths.len()));
        }
        for (index, &width) in widths.iter().enumerate() {
            self.range(&format!("{key}[{index}]"), width, WIDTH);
        }
    }

    fn memory(&mut self, batch_size: usize, replay_capacity: usize) {
        self.range("batch_size", batch_size, BATCH);
        let least = if BATCH.contains(&batch_size) { batch_size } else { 1 };
        self.range("replay_capacity", replay_capacity, least..=MAX_REPLAY);
    }

    fn finish(self) -> Result<(), LearnError> {
        if self.faults.is_empty() { Ok(()) } else { Err(LearnError::Config(self.faults.join("; "))) }
    }
}
