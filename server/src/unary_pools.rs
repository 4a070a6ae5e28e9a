//! The pools of unary callers, found by id and freed when idle.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tonic::Status;

use crate::Session;

pub type SharedSession = Arc<tokio::sync::Mutex<Session>>;

struct Entry {
    session: SharedSession,
    last_used: Instant,
}

#[derive(Default)]
pub struct UnaryPools(Mutex<HashMap<String, Entry>>);

impl UnaryPools {
    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the new id: 128 bits from a cryptographic generator.
    pub fn insert(&self, session: Session) -> String {
        let id = format!("{:032x}", rand::random::<u128>());
        self.entries().insert(id.clone(), Entry { session: Arc::new(session.into()), last_used: Instant::now() });
        id
    }

    pub fn get(&self, id: &str) -> Result<SharedSession, Status> {
        let mut entries = self.entries();
        let entry = entries.get_mut(id).ok_or_else(not_found)?;
        entry.last_used = Instant::now();
        Ok(entry.session.clone())
    }

    pub fn remove(&self, id: &str) -> Result<SharedSession, Status> {
        Ok(self.entries().remove(id).ok_or_else(not_found)?.session)
    }

    pub fn expire(&self, idle_timeout: Duration) {
        let expired: Vec<_> = self.entries().extract_if(|_, entry| entry.last_used.elapsed() > idle_timeout).collect();
        if !expired.is_empty() {
            tracing::info!(pools = expired.len(), "freed idle pools");
        }
    }
}

fn not_found() -> Status {
    Status::not_found("pool_id: no such pool. It was closed, has expired, or was never made")
}
