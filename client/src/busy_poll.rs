//! Waits for a message that is about to come without going to sleep.
//!
//! Waking an idle core can take several times as long as a step and its round trip, above all in a virtual machine.

use std::pin::pin;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::task::Poll;
use std::time::{Duration, Instant};

/// After this many waits in a row that outlast the polling, it backs off.
const MISSES_TO_BACK_OFF: u32 = 3;
/// A back-off lasts this many polling times. So while messages are always late, polling takes a fiftieth of one core.
const BACK_OFF_FACTOR: u64 = 50;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Lets one thread at a time poll its sockets for a moment, as long as that pays.
pub struct BusyPoll {
    polling_us: u64,
    /// No other wait polls before this time. A flag would stay set for ever after a dropped wait or a fork.
    taken_until_us: AtomicU64,
    misses: AtomicU32,
}

impl BusyPoll {
    pub const fn new(polling_time: Duration) -> Self {
        Self {
            polling_us: polling_time.as_micros() as u64,
            taken_until_us: AtomicU64::new(0),
            misses: AtomicU32::new(0),
        }
    }

    /// The same as awaiting `future`, on a current-thread runtime.
    pub async fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        let now_us = || EPOCH.elapsed().as_micros() as u64;
        let mut future = pin!(future);
        let began = now_us();
        let taken_until = self.taken_until_us.load(Relaxed);
        let back_off_end = began + BACK_OFF_FACTOR * self.polling_us;
        if taken_until > began
            || self.taken_until_us.compare_exchange(taken_until, back_off_end, Relaxed, Relaxed).is_err()
        {
            return future.await;
        }
        while now_us() < began + self.polling_us {
            if let Poll::Ready(output) = std::future::poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await {
                self.misses.store(0, Relaxed);
                self.taken_until_us.store(0, Relaxed);
                return output;
            }
            // The runtime looks at its sockets, with no timeout, before it comes back.
            tokio::task::yield_now().await;
        }
        let misses = (self.misses.load(Relaxed) + 1).min(MISSES_TO_BACK_OFF);
        self.misses.store(misses, Relaxed);
        if misses < MISSES_TO_BACK_OFF {
            self.taken_until_us.store(0, Relaxed);
        }
        future.await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn late_messages_still_arrive_and_make_it_back_off_until_one_is_prompt() {
        let polling = BusyPoll::new(Duration::from_millis(1));
        for miss in 1..=MISSES_TO_BACK_OFF {
            // It cannot come before the polling has given up, however slow the machine is.
            let late = async {
                while polling.misses.load(Relaxed) < miss {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                miss
            };
            assert_eq!(polling.wait(late).await, miss);
            assert_eq!(polling.taken_until_us.load(Relaxed) > 0, miss == MISSES_TO_BACK_OFF);
        }
        let patient = BusyPoll { polling_us: 60_000_000, taken_until_us: AtomicU64::new(0), ..polling };
        patient.wait(tokio::task::yield_now()).await;
        assert_eq!(patient.misses.load(Relaxed), 0);
        assert_eq!(patient.taken_until_us.load(Relaxed), 0);
    }
}
