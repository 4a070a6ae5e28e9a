//! The open pools: what they add up to, and the live page's way to them.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use auv_sim::Pool;
use tonic::Status;

use crate::limits::{Cost, Limits, Usage};
use crate::metrics::Metrics;
use crate::trail::Trails;

pub struct Pools {
    pub limits: Limits,
    pub metrics: Metrics,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// Its `env_steps` leave out the open pools, which count their own.
    totals: Totals,
    open: BTreeMap<u64, Arc<OpenPool>>,
}

#[derive(Clone, Default)]
pub struct Totals {
    pub usage: Usage,
    pub made: u64,
    /// By environment id.
    pub env_steps: BTreeMap<&'static str, u64>,
}

pub struct OpenPool {
    /// Names it in logs and on the live page. Unlike a unary pool's id, it gives no power over it.
    pub number: u64,
    pub env_id: &'static str,
    pub peer: Arc<str>,
    pub cost: Cost,
    pub opened: Instant,
    pub env_steps: AtomicU64,
    held: Mutex<Held>,
}

/// What its owner and a watcher take turns at.
pub struct Held {
    pub pool: Pool,
    pub trails: Trails,
}

/// Its owner's handle on a pool, which is freed with it.
pub struct Lease {
    pool: Arc<OpenPool>,
    room: Room,
}

/// A pool's share of the limits.
struct Room {
    pools: Arc<Pools>,
    cost: Cost,
}

impl Pools {
    pub fn new(limits: Limits) -> Self {
        Self { limits, metrics: Metrics::default(), ledger: Mutex::default() }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `allocate` only if the limits leave room.
    pub fn open(
        self: &Arc<Self>,
        cost: Cost,
        peer: Arc<str>,
        allocate: impl FnOnce() -> Pool,
    ) -> Result<Lease, Status> {
        let (room, number) = self.reserve(cost)?;
        let pool = allocate();
        let env_id = pool.environment().id;
        tracing::info!(pool = number, env_id, num_envs = cost.envs, %peer, "made a pool");
        let held = Mutex::new(Held { pool, trails: Trails::default() });
        let pool = Arc::new(OpenPool { number, env_id, peer, cost, opened: Instant::now(), env_steps: 0.into(), held });
        self.ledger().open.insert(number, pool.clone());
        Ok(Lease { pool, room })
    }

    /// Also gives the pool its number.
    fn reserve(self: &Arc<Self>, cost: Cost) -> Result<(Room, u64), Status> {
        let Totals { usage, made, .. } = &mut self.ledger().totals;
        self.limits.check_room(usage, &cost)?;
        *usage = Usage { pools: usage.pools + 1, envs: usage.envs + cost.envs, bytes: usage.bytes + cost.bytes };
        *made += 1;
        Ok((Room { pools: self.clone(), cost }, *made))
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Arc<OpenPool>> {
        self.ledger().open.values().cloned().collect()
    }

    pub fn find(&self, number: u64) -> Option<Arc<OpenPool>> {
        self.ledger().open.get(&number).cloned()
    }

    /// How many pools have ended so far.
    pub fn freed(&self) -> u64 {
        let Totals { made, usage, .. } = &self.ledger().totals;
        made - usage.pools as u64
    }

    pub fn totals(&self) -> Totals {
        let ledger = self.ledger();
        let mut totals = ledger.totals.clone();
        for pool in ledger.open.values() {
            *totals.env_steps.entry(pool.env_id).or_default() += pool.env_steps.load(Ordering::Relaxed);
        }
        totals
    }
}

impl OpenPool {
    pub fn hold(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held {
    pub fn extend_trails(&mut self) {
        self.trails.extend(&self.pool);
    }
}

impl Lease {
    pub fn count_step(&self) {
        self.env_steps.fetch_add(self.cost.envs as u64, Ordering::Relaxed);
    }
}

impl Deref for Lease {
    type Target = OpenPool;

    fn deref(&self) -> &OpenPool {
        &self.pool
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let env_steps = self.env_steps.load(Ordering::Relaxed);
        tracing::info!(pool = self.number, env_steps, "freed a pool");
        let mut ledger = self.room.pools.ledger();
        ledger.open.remove(&self.number);
        *ledger.totals.env_steps.entry(self.env_id).or_default() += env_steps;
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let (usage, cost) = (&mut self.pools.ledger().totals.usage, self.cost);
        *usage = Usage { pools: usage.pools - 1, envs: usage.envs - cost.envs, bytes: usage.bytes - cost.bytes };
    }
}
