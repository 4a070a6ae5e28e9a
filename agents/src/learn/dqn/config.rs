//! DQN's settings and their limits. `docs/agents.md` explains each key.

use serde::{Deserialize, Serialize};

use crate::learn::check::{Check, N_STEP, PERIOD, POSITIVE_SHARE, SCALE, SHARE};
use crate::learn::error::LearnError;
use crate::learn::loss::Loss;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReplayKind {
    Uniform,
    Surprise,
    Proportional,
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

impl DqnConfig {
    pub(super) fn check_ranges(&self) -> Result<(), LearnError> {
        let mut check = Check::of_table("dqn");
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
            let strata = self.surprise_strata;
            let batch = self.batch_size;
            check.fault("batch_size", format!("must be a multiple of dqn.surprise_strata ({strata}), not {batch}"));
        }
        check.finish()
    }
}
