//! The threads that large pools share.
//!
//! A rayon thread that waits for part of one job takes on any other, so a job can be held up for as long as the longest
//! beside it. Long jobs therefore have threads of their own, for one at a time. Any other runs on its caller's thread
//! meanwhile, and the kernel shares the cores out.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Nanoseconds of work from which a job is too long for others to wait behind.
pub const LONG_COST: usize = 2_000_000;

static FOR_SHORT_JOBS: Threads = Threads(Mutex::new(None));
static FOR_LONG_JOBS: Threads = Threads(Mutex::new(None));
/// The process in which a long job has its threads, or 0. Not a flag, which a forked child would never see cleared.
static LONG_JOB: AtomicU32 = AtomicU32::new(0);

/// One job's use of the threads.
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
        if !self.is_long {
            return FOR_SHORT_JOBS.get(process);
        }
        self.has_claimed = LONG_JOB.swap(process, Ordering::Relaxed) != process;
        if self.has_claimed { FOR_LONG_JOBS.get(process) } else { None }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if self.has_claimed {
            LONG_JOB.store(0, Ordering::Relaxed);
        }
    }
}

/// Started for each process, unlike rayon's global pool: threads do not survive a fork, and Python programs do fork.
struct Threads(Mutex<Option<(u32, &'static ThreadPool)>>);

impl Threads {
    /// One for each core, or `RAYON_NUM_THREADS`. None where there is nothing to gain.
    fn get(&self, process: u32) -> Option<&'static ThreadPool> {
        let mut started = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let threads = match *started {
            Some((owner, threads)) if owner == process => threads,
            _ => {
                let threads = ThreadPoolBuilder::new().thread_name(|index| format!("auv-sim-{index}")).build().ok()?;
                started.insert((process, Box::leak(Box::new(threads)))).1
            }
        };
        (threads.current_num_threads() > 1).then_some(threads)
    }
}
