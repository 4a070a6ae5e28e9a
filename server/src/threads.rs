//! The threads that large pools share.

use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// One thread for each core, or `RAYON_NUM_THREADS`. None where there is nothing to gain.
pub fn shared() -> Option<&'static ThreadPool> {
    // Not rayon's global pool: its threads do not survive a fork, and Python programs that step in process do fork.
    static STARTED: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    let threads = match *started {
        Some((owner, threads)) if owner == process => threads,
        _ => {
            let threads = ThreadPoolBuilder::new().thread_name(|index| format!("auv-sim-{index}")).build().ok()?;
            started.insert((process, Box::leak(Box::new(threads)))).1
        }
    };
    (threads.current_num_threads() > 1).then_some(threads)
}
