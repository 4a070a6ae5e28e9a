//! Counts of what happens outside the pools.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tonic::{Code, Status};

#[derive(Default)]
pub struct Metrics {
    pub connections: AtomicU64,
    pub vanished_clients: AtomicU64,
    refusals: Mutex<BTreeMap<String, u64>>,
}

impl Metrics {
    /// By the name of their gRPC code.
    pub fn refusals(&self) -> MutexGuard<'_, BTreeMap<String, u64>> {
        self.refusals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count_refusal(&self, peer: &str, status: &Status) {
        let code = status.code();
        let reason = status.message();
        *self.refusals().entry(format!("{code:?}")).or_default() += 1;
        // Other refusals concern only their callers, and a caller with no token must not be able to fill the log.
        match code {
            Code::ResourceExhausted | Code::Internal => tracing::warn!(peer, ?code, reason, "refused"),
            _ => tracing::debug!(peer, ?code, reason, "refused"),
        }
    }
}
