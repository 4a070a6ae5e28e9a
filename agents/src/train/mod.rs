//! Takes a run from its config, or its checkpoint, to its summary.

mod checkpoint;
mod finish;
mod progress;
mod rollout;
mod setup;
mod trainer;
mod validation;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use auv_client::Client;
use auv_control::evaluate::Stopped;

use crate::config::RunConfig;
use crate::learn::{self, Algorithm, Backend, LearnError, Learner, Problem};
use crate::run::{Run, Summary};
use progress::Progress;
use setup::Setup;
use trainer::Trainer;

pub const PATIENCE_SECONDS: u32 = 120;
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(200);

pub type BuildLearner = fn(&Algorithm, &Problem, u64, Backend) -> Result<Box<dyn Learner>, LearnError>;

/// How to train. None of it changes a result.
#[derive(Clone)]
pub struct Training {
    pub client: Client,
    /// Once it is set, the run takes a checkpoint and fails with [`Stopped`].
    pub stop: Arc<AtomicBool>,
    /// How long to wait for a server that was lost.
    pub patience: Duration,
    pub show_progress: bool,
    pub build_learner: BuildLearner,
}

impl Training {
    pub fn new(client: Client) -> Self {
        let patience = Duration::from_secs(PATIENCE_SECONDS.into());
        Self { client, stop: Arc::default(), patience, show_progress: false, build_learner: learn::build }
    }

    /// Makes the run's folder, once the server and the learner have both accepted the config.
    pub fn create(&self, folder: &Path, config: RunConfig) -> Result<Run> {
        Run::check_free(folder)?;
        Setup::new(self, &config)?;
        Run::create(folder, config)
    }

    /// Trains a run to its end, from its checkpoint if it has one.
    pub fn complete(&self, run: &Run) -> Result<Summary> {
        if let Some(summary) = run.summary()? {
            return Ok(summary);
        }
        let mut progress = Progress::new(&run.config, self.show_progress);
        let mut clock = WallTime { earlier_seconds: None, started: Instant::now() };
        // The wait starts anew only after progress, so that a server that fails again and again cannot hold us forever.
        let mut outage: Option<(Instant, u64)> = None;
        loop {
            let error = match Trainer::open(self, run, &mut progress, &mut clock).and_then(Trainer::run) {
                Err(error) if is_server_gone(&error) => error,
                outcome => return outcome,
            };
            let furthest = progress.furthest_steps();
            let (since, _) =
                *outage.insert(outage.filter(|&(_, at)| at == furthest).unwrap_or((Instant::now(), furthest)));
            let left = self.patience.saturating_sub(since.elapsed());
            progress.say(&format!("{error:#}. Waiting up to {} s for it to come back.", left.as_secs_f64().ceil()));
            if !self.wait_for_server(since + self.patience)? {
                return Err(error).context(format!("the server stayed away for {} s", self.patience.as_secs()));
            }
        }
    }

    fn wait_for_server(&self, deadline: Instant) -> Result<bool> {
        while Instant::now() < deadline {
            std::thread::sleep(PAUSE_BETWEEN_TRIES);
            anyhow::ensure!(!self.is_stopping(), Stopped);
            if self.client.check_health().is_ok() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

fn is_server_gone(error: &anyhow::Error) -> bool {
    use auv_client::{Code, Error};
    matches!(
        error.downcast_ref(),
        Some(Error::Lost { .. } | Error::Unreachable { .. } | Error::Refused { code: Code::Unavailable, .. })
    )
}

/// A run's wall time, over all the processes that have worked on it.
struct WallTime {
    /// What the checkpoint held when this process began.
    earlier_seconds: Option<f64>,
    started: Instant,
}

impl WallTime {
    fn seconds(&self) -> f64 {
        self.earlier_seconds.unwrap_or(0.0) + self.started.elapsed().as_secs_f64()
    }
}
