//! Blocks the caller on a future, and gives up if the server falls silent or the caller is interrupted.

use std::io;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::busy_poll::BusyPoll;
use crate::endpoint::Endpoint;
use crate::error::Error;
use crate::socket::Activity;

/// Long enough for a light pool on loopback. A heavier one needs this core for the server's threads.
static BUSY_POLL: BusyPoll = BusyPoll::new(Duration::from_micros(300));

const TICK: Duration = Duration::from_millis(100);

pub struct Waiter {
    pub activity: Activity,
    ticks: Interval,
    runtime: Runtime,
}

impl Waiter {
    pub fn new() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut ticks = runtime.block_on(async { tokio::time::interval_at(Instant::now() + TICK, TICK) });
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self { activity: Activity::default(), ticks, runtime })
    }

    /// Runs the tasks that are ready, and waits for nothing.
    pub fn run_ready_tasks(&self) {
        self.runtime.block_on(tokio::task::yield_now());
    }

    /// Fails once no byte has moved for `silence_timeout`.
    pub fn wait<T>(
        &mut self,
        endpoint: &Endpoint,
        future: impl Future<Output = T>,
        silence_timeout: Duration,
    ) -> Result<T, Error> {
        let Self { activity, ticks, runtime } = self;
        let watchdog = async {
            // Counted in ticks, so that time for which this process was itself stopped does not blame the server.
            let mut silence = Duration::ZERO;
            while silence < silence_timeout {
                ticks.tick().await;
                if endpoint.options.interrupt.as_ref().is_some_and(|interrupted| interrupted()) {
                    return Error::Interrupted;
                }
                silence = if activity.swap(false, Ordering::Relaxed) { Duration::ZERO } else { silence + TICK };
            }
            endpoint.lost(format!("no reply for {silence_timeout:?}, so it is frozen or the link is down"))
        };
        // Polling would take a core from a server inside this process.
        let future = async { if endpoint.is_on_network() { BUSY_POLL.wait(future).await } else { future.await } };
        runtime.block_on(async {
            tokio::select! {
                biased;
                output = future => Ok(output),
                error = watchdog => Err(error),
            }
        })
    }
}
