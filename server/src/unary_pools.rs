//! The pools of unary callers, found by id and freed when idle.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tonic::Status;

use crate::pools::OpenPool;
use crate::session::SharedSession;

#[derive(Clone)]
pub struct UnaryPool {
    pub session: SharedSession,
    /// The session's pool, which can be reached here while the session is busy.
    pub pool: Arc<OpenPool>,
    last_used: Instant,
}

#[derive(Default)]
pub struct UnaryPools(Mutex<HashMap<String, UnaryPool>>);

/// 128 bits from a cryptographic generator.
pub fn new_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

impl UnaryPools {
    fn by_id(&self) -> MutexGuard<'_, HashMap<String, UnaryPool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn insert(&self, id: String, session: SharedSession, pool: Arc<OpenPool>) {
        self.by_id().insert(id, UnaryPool { session, pool, last_used: Instant::now() });
    }

    pub fn get(&self, id: &str) -> Result<UnaryPool, Status> {
        let mut by_id = self.by_id();
        let found = by_id.get_mut(id).ok_or_else(not_found)?;
        found.last_used = Instant::now();
        Ok(found.clone())
    }

    pub fn remove(&self, id: &str) -> Result<UnaryPool, Status> {
        self.by_id().remove(id).ok_or_else(not_found)
    }

    pub fn expire(&self, idle_timeout: Duration) {
        // Collected, so that they are freed after the lock is released.
        let expired: Vec<_> = self.by_id().extract_if(|_, pool| pool.last_used.elapsed() > idle_timeout).collect();
        if !expired.is_empty() {
            tracing::info!(pools = expired.len(), "freed idle pools");
        }
    }
}

fn not_found() -> Status {
    Status::not_found("pool_id: no such pool. It was closed, has expired, or was not made on this server")
}
