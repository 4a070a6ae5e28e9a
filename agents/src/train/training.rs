//! How to train, as opposed to what.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use auv_client::Client;
use auv_control::environment::Environment;
use auv_control::evaluate::Evaluator;

use crate::learn::{LearnError, Learner, Options, Problem, Settings};

pub const PATIENCE_SECONDS: u32 = 120;

pub type BuildLearner = fn(&dyn Settings, &Problem, Options) -> Result<Box<dyn Learner>, LearnError>;

#[derive(Clone)]
pub struct Training {
    pub client: Client,
    /// Once it is set, the run takes a checkpoint and fails with `Stopped`.
    pub stop: Arc<AtomicBool>,
    /// How long to wait for a server that was lost.
    pub patience: Duration,
    pub show_progress: bool,
    /// A test or a benchmark can put its own learner in the place of the recipe's.
    pub build_learner: BuildLearner,
}

impl Training {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            stop: Arc::default(),
            patience: Duration::from_secs(PATIENCE_SECONDS.into()),
            show_progress: false,
            build_learner: |settings, problem, options| settings.build(problem, options),
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// An evaluator that stops when the training does.
    pub fn evaluator(&self, environment: &Environment) -> Result<Evaluator> {
        Ok(Evaluator::new(&self.client, environment)?.stopping_on(self.stop.clone()))
    }
}
