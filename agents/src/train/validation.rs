//! Scores policies on the validation episodes, on other threads, so that training waits for no extra round trips.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::Result;
use auv_control::evaluate::{Evaluator, Metrics, Score};
use auv_control::policy::Policy;
use auv_control::seeds::{Purpose, env_seeds};
use auv_control::stop::Stopped;

use super::training::Training;
use crate::config::RunConfig;

/// With this many validations pending, training waits for the oldest. Over a slow link, one can outlast a short run.
const MOST_RUNNING: usize = 32;

/// The policy of one moment of training.
pub struct Candidate {
    pub env_steps: u64,
    pub wall_s: f64,
    pub policy: Policy,
}

pub struct Validated {
    pub candidate: Candidate,
    pub metrics: Metrics,
    pub score: f64,
}

pub struct Validator {
    evaluator: Arc<Evaluator>,
    seeds: Arc<[u64]>,
    score: Score,
    /// The oldest first.
    pending: VecDeque<Pending>,
}

struct Pending {
    candidate: Candidate,
    /// This is None once a stop has cut the validation short.
    thread: Option<JoinHandle<Result<Metrics>>>,
}

impl Validator {
    pub fn new(training: &Training, config: &RunConfig) -> Result<Self> {
        let evaluator = training.evaluator(&config.validation_env())?;
        Ok(Self {
            score: Score::new(&evaluator, config.validation.score.clone(), "validation.score")?,
            evaluator: Arc::new(evaluator),
            seeds: env_seeds(config.seed, Purpose::Validation, config.validation.episodes).into(),
            pending: VecDeque::new(),
        })
    }

    pub fn evaluator(&self) -> &Evaluator {
        &self.evaluator
    }

    pub fn check_starts(&self) -> Result<()> {
        self.evaluator.check_starts(&self.seeds)
    }

    pub fn start(&mut self, candidate: Candidate) -> Result<()> {
        let evaluator = self.evaluator.clone();
        let seeds = self.seeds.clone();
        let mut policy = candidate.policy.clone().controller();
        let thread = std::thread::Builder::new().name("auv-validation".into());
        let thread = thread.spawn(move || evaluator.means(&mut policy, &seeds))?;
        self.pending.push_back(Pending { candidate, thread: Some(thread) });
        Ok(())
    }

    /// The oldest result, if it is ready or must be waited for. Results come in the order of their starts.
    /// A validation that a stop cuts short stays pending, and so do all after it.
    pub fn next(&mut self, wait: bool) -> Result<Option<Validated>> {
        let wait = wait || self.pending.len() >= MOST_RUNNING;
        let oldest = self.pending.front_mut();
        let Some(thread) = oldest.and_then(|oldest| oldest.thread.take_if(|thread| wait || thread.is_finished()))
        else {
            return Ok(None);
        };
        let metrics = match thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Err(error) if error.is::<Stopped>() => return Ok(None),
            metrics => metrics?,
        };
        let score = self.score.of(&metrics);
        Ok(self.pending.pop_front().map(|Pending { candidate, .. }| Validated { candidate, metrics, score }))
    }

    /// The policies that still lack a result, the oldest first.
    pub fn pending(&self) -> impl Iterator<Item = &Candidate> {
        self.pending.iter().map(|pending| &pending.candidate)
    }
}
