//! Shares a learner's arithmetic with a second core. Who computes a number never changes its bits.

use std::sync::mpsc::{self, TryRecvError};

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

/// The fewest multiply-adds that repay handing them to a helper that is awake.
pub const LEAST_TASK: usize = 150_000;
/// The fewest multiply-adds that repay waking the helper.
const LEAST_STINT: usize = 16_000_000;

/// Two threads, started when they are first worth it. The inner option is empty if they could not be started.
#[derive(Default)]
pub struct SecondCore(Option<Option<ThreadPool>>);

impl SecondCore {
    /// Runs `work`, whose calls of [`join`] offer about `shareable` multiply-adds in all.
    pub fn help<T: Send>(&mut self, shareable: usize, work: impl FnOnce() -> T + Send) -> T {
        if shareable < LEAST_STINT {
            return work();
        }
        let Some(threads) = self.0.get_or_insert_with(start) else { return work() };
        // The channel closes when the work ends, by a panic too.
        let (working, watch) = mpsc::channel::<()>();
        let work = move || {
            let _working = working;
            work()
        };
        // Waking takes longer than most tasks, so the helper stays awake. It gives way to any other thread.
        let stand_by = move || {
            while watch.try_recv() == Err(TryRecvError::Empty) {
                if rayon::yield_now() != Some(Yield::Executed) {
                    std::thread::yield_now();
                }
            }
        };
        threads.join(work, stand_by).0
    }

    /// Runs `own` on this thread, and `other`, a task of about `size` multiply-adds, beside it if that repays.
    pub fn beside<A, B: Send>(
        &mut self,
        size: usize,
        own: impl FnOnce() -> A,
        other: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        let threads = if size < LEAST_STINT { None } else { self.0.get_or_insert_with(start).as_ref() };
        let Some(threads) = threads else { return (own(), other()) };
        let mut others = None;
        let own = threads.in_place_scope(|scope| {
            scope.spawn(|_| others = Some(other()));
            own()
        });
        (own, others.expect("a scope waits for its tasks"))
    }
}

/// Starts no threads on one core, or with `RAYON_NUM_THREADS=1`.
fn start() -> Option<ThreadPool> {
    let threads = ThreadPoolBuilder::new().num_threads(2).thread_name(|index| format!("auv-learner-{index}"));
    (rayon::current_num_threads() > 1).then(|| threads.build().ok()).flatten()
}

/// Runs two tasks of `size` multiply-adds each: at once, if they are large and inside [`SecondCore::help`].
pub fn join<T: Send>(size: usize, first: impl FnOnce() -> T + Send, second: impl FnOnce() -> T + Send) -> [T; 2] {
    if size >= LEAST_TASK && rayon::current_thread_index().is_some() {
        rayon::join(first, second).into()
    } else {
        [first(), second()]
    }
}
