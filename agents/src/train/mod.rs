//! Takes a run from its config, or its checkpoint, to its summary.

mod checkpoint;
mod finish;
mod progress;
mod rollout;
mod setup;
mod stagger;
mod trainer;
mod training;
mod validation;
mod wall_time;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use auv_control::stop::check_stop;

use crate::config::RunConfig;
use crate::run::{Run, Summary};
pub use checkpoint::NoCheckpoint;
use progress::Progress;
use setup::Setup;
use trainer::Trainer;
pub use training::{PATIENCE_SECONDS, Training};
use wall_time::WallTime;

const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(200);

impl Training {
    /// Makes the run's folder, once the server and the learner have both accepted all that the run will ask of them.
    pub fn create(&self, folder: &Path, config: RunConfig) -> Result<Run> {
        Run::check_free(folder)?;
        self.check(&config)?;
        Run::create(folder, config)
    }

    /// Fails if the server or the learner would refuse a run of this config.
    pub fn check(&self, config: &RunConfig) -> Result<()> {
        Setup::new(self, config)?.rehearse(self, config)
    }

    /// Trains a run to its end, from its checkpoint if it has one.
    pub fn complete(&self, run: &Run) -> Result<Summary> {
        if let Some(summary) = run.summary()? {
            return Ok(summary);
        }
        let mut progress = Progress::new(&run.config, self.show_progress);
        let mut wall_time = WallTime::start();
        let mut steps_at_last_outage = None;
        let mut deadline = Instant::now();
        loop {
            let error = match Trainer::open(self, run, &mut progress, &mut wall_time).and_then(Trainer::run) {
                Err(error) if is_server_gone(&error) => error,
                outcome => return outcome,
            };
            // The wait starts anew only after progress, so a server that fails again and again cannot hold us forever.
            let furthest = progress.furthest_steps();
            if steps_at_last_outage.replace(furthest) != Some(furthest) {
                deadline = Instant::now() + self.patience;
            }
            let left = deadline.saturating_duration_since(Instant::now());
            progress.say(&format!("{error:#}. Waiting up to {} s for it to come back.", left.as_secs_f64().ceil()));
            if !self.wait_for_server(deadline)? {
                return Err(error).context(format!("the server stayed away for {} s", self.patience.as_secs()));
            }
        }
    }

    fn wait_for_server(&self, deadline: Instant) -> Result<bool> {
        while Instant::now() < deadline {
            std::thread::sleep(PAUSE_BETWEEN_TRIES);
            check_stop(&self.stop)?;
            if self.client.check_health().is_ok() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn is_server_gone(error: &anyhow::Error) -> bool {
    use auv_client::{Code, Error};
    matches!(
        error.downcast_ref(),
        Some(Error::Lost { .. } | Error::Unreachable { .. } | Error::Refused { code: Code::Unavailable, .. })
    )
}
