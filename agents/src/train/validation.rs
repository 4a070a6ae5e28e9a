//! Scores policies on the validation episodes, on other threads, so that training waits for no extra round trips.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::Result;
use auv_client::Client;
use auv_control::evaluate::{Evaluator, Metrics, Score};
use auv_control::policy::Policy;
use auv_control::seeds::{Purpose, env_seeds};

use crate::config::RunConfig;

/// Past this, training waits.
const MOST_RUNNING: usize = 16;

pub struct Validated {
    pub env_steps: u64,
    /// When the policy was taken.
    pub wall_s: f64,
    pub policy: Policy,
    pub metrics: Metrics,
    pub score: f64,
}

pub struct Validator {
    exam: Arc<Exam>,
    running: VecDeque<JoinHandle<Result<Validated>>>,
}

struct Exam {
    evaluator: Evaluator,
    seeds: Vec<u64>,
    score: Score,
}

impl Validator {
    pub fn new(client: &Client, config: &RunConfig) -> Result<Self> {
        let evaluator = Evaluator::new(client, &config.validation_env())?;
        let score = Score::new(&evaluator, config.validation.score.clone(), "validation.score")?;
        let seeds = env_seeds(config.seed, Purpose::Validation, config.validation.episodes);
        Ok(Self { exam: Arc::new(Exam { evaluator, seeds, score }), running: VecDeque::new() })
    }

    pub fn evaluator(&self) -> &Evaluator {
        &self.exam.evaluator
    }

    pub fn start(&mut self, env_steps: u64, wall_s: f64, mut policy: Policy) -> Result<()> {
        let exam = self.exam.clone();
        self.running.push_back(std::thread::Builder::new().name("auv-validation".into()).spawn(move || {
            let metrics = exam.evaluator.means(&mut policy, &exam.seeds)?;
            let score = exam.score.of(&metrics);
            Ok(Validated { env_steps, wall_s, policy, metrics, score })
        })?);
        Ok(())
    }

    /// The oldest result, if it is ready or must be waited for. Results come in the order of their starts.
    pub fn next(&mut self, wait: bool) -> Result<Option<Validated>> {
        let wait = wait || self.running.len() >= MOST_RUNNING;
        let oldest = self.running.pop_front_if(|oldest| wait || oldest.is_finished());
        oldest.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).transpose()
    }
}
