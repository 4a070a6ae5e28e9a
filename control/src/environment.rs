//! An environment as a user names it, and pools of it that fit within a server's limits.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use auv_client::v1::{AutoresetMode, EnvironmentSpec};
use auv_client::{Client, Code, Config, Error, Pool, PoolOptions};

use crate::files::inline_files;
use crate::stop::check_stop;

/// How long a server may take to notice that a pool was dropped, and to free its room.
const RELEASE_TIME: Duration = Duration::from_secs(2);
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(20);

/// How many [`Batch`]es this process holds. Each will give its room back, so that room is worth waiting for.
static OPEN_BATCHES: AtomicUsize = AtomicUsize::new(0);

/// An environment id, and the keys to change in its config.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment {
    pub id: String,
    pub config: Config,
}

/// A pool that is held for one batch of episodes.
pub struct Batch {
    pub pool: Pool,
}

impl Drop for Batch {
    fn drop(&mut self) {
        OPEN_BATCHES.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Environment {
    /// On a full server, it waits for the room that this process's own finished or running batches hold.
    pub fn make(&self, client: &Client, num_envs: usize, autoreset: AutoresetMode) -> Result<Pool> {
        let options = self.options(num_envs, autoreset)?;
        when_there_is_room(&AtomicBool::new(false), || client.make(&self.id, &options))
    }

    /// A pool of `wanted` environments, or of fewer if the server's limits allow no more.
    pub fn make_batch(&self, client: &Client, wanted: usize, stop: &AtomicBool) -> Result<Batch> {
        let mut options = self.options(wanted, AutoresetMode::NextStep)?;
        let pool = when_there_is_room(stop, || {
            loop {
                match client.make(&self.id, &options) {
                    Err(error) if is_over_a_limit(&error) && options.num_envs > 1 => options.num_envs /= 2,
                    outcome => return outcome,
                }
            }
        })?;
        OPEN_BATCHES.fetch_add(1, Ordering::Relaxed);
        Ok(Batch { pool })
    }

    pub fn spec(&self, client: &Client) -> Result<EnvironmentSpec> {
        Ok(self.make(client, 1, AutoresetMode::NextStep)?.spec().clone())
    }

    fn options(&self, num_envs: usize, autoreset: AutoresetMode) -> Result<PoolOptions> {
        let mut config = self.config.clone();
        inline_files(&mut config)?;
        Ok(PoolOptions { num_envs: num_envs.try_into()?, config, autoreset })
    }
}

fn when_there_is_room(stop: &AtomicBool, mut make: impl FnMut() -> Result<Pool, Error>) -> Result<Pool> {
    let mut deadline = Instant::now() + RELEASE_TIME;
    loop {
        if OPEN_BATCHES.load(Ordering::Relaxed) > 0 {
            deadline = Instant::now() + RELEASE_TIME;
        }
        let is_last_try = Instant::now() >= deadline;
        match make() {
            Err(error) if is_over_a_limit(&error) && !is_last_try => std::thread::sleep(PAUSE_BETWEEN_TRIES),
            outcome => return Ok(outcome?),
        }
        check_stop(stop)?;
    }
}

fn is_over_a_limit(error: &Error) -> bool {
    matches!(error, Error::Refused { code: Code::ResourceExhausted, .. })
}
