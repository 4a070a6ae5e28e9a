//! The threads that large pools share.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Nanoseconds of work from which a job is too long for others to wait behind.
pub const LONG_COST: usize = 2_000_000;

/// The process in which a long job has the threads, or 0. Not a flag, which a forked child would never see cleared.
static LONG_JOB: AtomicU32 = AtomicU32::new(0);

/// One job's use of the threads. rayon starts no job until it has finished the last, so while a long one has the
/// threads, every other job runs on its caller's thread, and the kernel shares the cores out.
pub struct Turn {
    is_long: bool,
    has_claimed: bool,
}

impl Turn {
    pub fn new(cost: usize) -> Self {
        Self { is_long: cost > LONG_COST, has_claimed: false }
    }

    pub fn threads(&mut self) -> Option<&'static ThreadPool> {
        let process = std::process::id();
        let owner =
            if self.is_long { LONG_JOB.swap(process, Ordering::Relaxed) } else { LONG_JOB.load(Ordering::Relaxed) };
        if owner == process {
            return None;
        }
        self.has_claimed = self.is_long;
        shared(process)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if self.has_claimed {
            LONG_JOB.store(0, Ordering::Relaxed);
        }
    }
}

/// One thread for each core, or `RAYON_NUM_THREADS`. None where there is nothing to gain.
fn shared(process: u32) -> Option<&'static ThreadPool> {
    // Not rayon's global pool: its threads do not survive a fork, and Python programs that step in process do fork.
    static STARTED: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
    let threads = match *started {
        Some((owner, threads)) if owner == process => threads,
        _ => {
            let threads = ThreadPoolBuilder::new().thread_name(|index| format!("auv-sim-{index}")).build().ok()?;
            started.insert((process, Box::leak(Box::new(threads)))).1
        }
    };
    (threads.current_num_threads() > 1).then_some(threads)
}
