//! The threads that large pools share.
//!
//! A rayon thread that waits for part of one job takes on any other, so a job can be held up for as long as the longest
//! beside it. Long jobs therefore have threads of their own, for one at a time. A second long job runs on its
//! caller's thread meanwhile, and the kernel shares the cores out.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Nanoseconds of work from which a job is too long for others to wait behind.
pub const LONG_JOB_NS: usize = 2_000_000;

static FOR_SHORT_JOBS: Threads = Threads(Mutex::new(None));
static FOR_LONG_JOBS: Threads = Threads(Mutex::new(None));
/// The id of the process while a long job has the threads, or else 0. A flag would stay set for ever in a forked child.
static LONG_JOB_PROCESS: AtomicU32 = AtomicU32::new(0);

/// One job's use of the threads.
pub struct ThreadClaim {
    is_long: bool,
    has_claimed: bool,
}

impl ThreadClaim {
    pub fn new(work_ns: usize) -> Self {
        Self { is_long: work_ns > LONG_JOB_NS, has_claimed: false }
    }

    /// None if the job should run on its caller's thread.
    pub fn threads(&mut self) -> Option<&'static ThreadPool> {
        let process = std::process::id();
        if !self.is_long {
            return FOR_SHORT_JOBS.get(process);
        }
        self.has_claimed = LONG_JOB_PROCESS.swap(process, Ordering::Relaxed) != process;
        if self.has_claimed { FOR_LONG_JOBS.get(process) } else { None }
    }
}

impl Drop for ThreadClaim {
    fn drop(&mut self) {
        if self.has_claimed {
            LONG_JOB_PROCESS.store(0, Ordering::Relaxed);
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
