//! Waits for a message that is about to come without going to sleep.
//!
//! Waking an idle core can take several times as long as a step and its round trip, above all in a virtual machine.

use std::pin::pin;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::task::Poll;
use std::time::Instant;

/// After this many waits in a row that polling did not see out, it rests.
const MISSES: u32 = 3;
/// The rest, in lengths of a vigil. So while messages are always late, polling takes a fiftieth of one core.
const REST: u64 = 50;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Lets one thread at a time poll its sockets for a moment, as long as that pays.
pub struct Vigil {
    length_us: u64,
    /// A time, not a flag, so that neither a dropped wait nor a fork can keep the turn.
    taken_until_us: AtomicU64,
    misses: AtomicU32,
}

impl Vigil {
    pub const fn new(length_us: u64) -> Self {
        Self { length_us, taken_until_us: AtomicU64::new(0), misses: AtomicU32::new(0) }
    }

    /// The same as awaiting `future`, on a current-thread runtime.
    pub async fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        let now_us = || EPOCH.elapsed().as_micros() as u64;
        let (mut future, began) = (pin!(future), now_us());
        let until = self.taken_until_us.load(Relaxed);
        let rested = began + REST * self.length_us;
        if until > began || self.taken_until_us.compare_exchange(until, rested, Relaxed, Relaxed).is_err() {
            return future.await;
        }
        while now_us() < began + self.length_us {
            if let Poll::Ready(output) = std::future::poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await {
                self.misses.store(0, Relaxed);
                self.taken_until_us.store(0, Relaxed);
                return output;
            }
            // The runtime looks at its sockets, with no timeout, before it comes back.
            tokio::task::yield_now().await;
        }
        let misses = (self.misses.load(Relaxed) + 1).min(MISSES);
        self.misses.store(misses, Relaxed);
        if misses < MISSES {
            self.taken_until_us.store(0, Relaxed);
        }
        future.await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn late_messages_still_arrive_and_make_it_rest_until_one_is_prompt() {
        let vigil = Vigil::new(1000);
        for miss in 1..=MISSES {
            // It cannot come before the vigil has given up, however slow the machine is.
            let late = async {
                while vigil.misses.load(Relaxed) < miss {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                miss
            };
            assert_eq!(vigil.wait(late).await, miss);
            assert_eq!(vigil.taken_until_us.load(Relaxed) > 0, miss == MISSES);
        }
        let patient = Vigil { length_us: 60_000_000, taken_until_us: AtomicU64::new(0), ..vigil };
        patient.wait(tokio::task::yield_now()).await;
        assert_eq!((patient.misses.load(Relaxed), patient.taken_until_us.load(Relaxed)), (0, 0));
    }
}
