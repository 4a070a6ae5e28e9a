//! The open pools: what they add up to, and the live page's way to them.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use auv_sim::Pool;
use tonic::Status;

use crate::cost::PoolCost;
use crate::limits::{Limits, Usage};
use crate::memory::{MIB, Memory, Reservation, Workspace};
use crate::metrics::Metrics;
use crate::trail::Trails;

pub struct Pools {
    pub limits: Limits,
    pub memory: Arc<Memory>,
    pub metrics: Metrics,
    table: Mutex<PoolTable>,
}

#[derive(Default)]
struct PoolTable {
    /// Its `env_steps` leave out the open pools, which count their own.
    totals: Totals,
    by_number: BTreeMap<u64, Arc<OpenPool>>,
}

#[derive(Clone, Default)]
pub struct Totals {
    pub usage: Usage,
    pub pools_made: u64,
    /// By environment id.
    pub env_steps: BTreeMap<&'static str, u64>,
}

pub struct OpenPool {
    /// Names it in logs and on the live page. Unlike a unary pool's id, it gives no power over it.
    pub number: u64,
    pub env_id: &'static str,
    pub peer: Arc<str>,
    pub cost: PoolCost,
    pub opened: Instant,
    pub env_steps: AtomicU64,
    simulation: Mutex<Simulation>,
    /// Declared last, so that the memory is freed before its reservation ends.
    pub workspace: Workspace,
}

/// The part of a pool that its owner and the live page lock in turn.
pub struct Simulation {
    pub pool: Pool,
    pub trails: Trails,
    /// Held while there are trails.
    pub trail_memory: Option<Reservation>,
}

/// Its owner's handle on a pool. Dropping it closes the pool.
pub struct PoolHandle {
    pool: Arc<OpenPool>,
    quota: Quota,
}

/// A pool's share of the limits on pools and environments.
struct Quota {
    pools: Arc<Pools>,
    cost: PoolCost,
    pool_number: u64,
}

impl Pools {
    pub fn new(limits: Limits) -> Self {
        let memory = Memory::new((limits.max_memory as usize).saturating_mul(MIB));
        Self { limits, memory, metrics: Metrics::default(), table: Mutex::default() }
    }

    fn table(&self) -> MutexGuard<'_, PoolTable> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `allocate` only if the limits leave room.
    pub fn open(
        self: &Arc<Self>,
        cost: PoolCost,
        peer: Arc<str>,
        allocate: impl FnOnce() -> Pool,
    ) -> Result<PoolHandle, Status> {
        let reservation = self.memory.reserve(cost.bytes()).map_err(|mib| self.limits.out_of_memory(mib))?;
        let quota = self.take_quota(cost)?;
        let number = quota.pool_number;
        let pool = allocate();
        let env_id = pool.environment().id;
        tracing::info!(pool = number, env_id, num_envs = cost.envs, %peer, "made a pool");
        let pool = Arc::new(OpenPool {
            number,
            env_id,
            peer,
            cost,
            opened: Instant::now(),
            env_steps: AtomicU64::new(0),
            simulation: Mutex::new(Simulation { pool, trails: Trails::default(), trail_memory: None }),
            workspace: Workspace::new(self.memory.clone(), reservation, cost.request_bytes, cost.work_bytes),
        });
        self.table().by_number.insert(number, pool.clone());
        Ok(PoolHandle { pool, quota })
    }

    fn take_quota(self: &Arc<Self>, cost: PoolCost) -> Result<Quota, Status> {
        let Totals { usage, pools_made, .. } = &mut self.table().totals;
        let wanted = Usage { pools: usage.pools + 1, envs: usage.envs + cost.envs, bytes: usage.bytes + cost.bytes() };
        self.limits.check_usage(&wanted)?;
        *usage = wanted;
        *pools_made += 1;
        Ok(Quota { pools: self.clone(), cost, pool_number: *pools_made })
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Arc<OpenPool>> {
        self.table().by_number.values().cloned().collect()
    }

    pub fn find(&self, number: u64) -> Option<Arc<OpenPool>> {
        self.table().by_number.get(&number).cloned()
    }

    /// How many pools have been closed so far.
    pub fn closed(&self) -> u64 {
        let Totals { pools_made, usage, .. } = &self.table().totals;
        pools_made - usage.pools as u64
    }

    pub fn totals(&self) -> Totals {
        let table = self.table();
        let mut totals = table.totals.clone();
        for pool in table.by_number.values() {
            *totals.env_steps.entry(pool.env_id).or_default() += pool.env_steps.load(Ordering::Relaxed);
        }
        totals
    }
}

impl OpenPool {
    pub fn lock(&self) -> MutexGuard<'_, Simulation> {
        self.simulation.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count_step(&self) {
        self.env_steps.fetch_add(self.cost.envs as u64, Ordering::Relaxed);
    }
}

impl Simulation {
    pub fn extend_trails(&mut self) {
        self.trails.extend(&self.pool);
        if self.trails.is_empty() {
            self.trail_memory = None;
        }
    }
}

impl Deref for PoolHandle {
    type Target = Arc<OpenPool>;

    fn deref(&self) -> &Arc<OpenPool> {
        &self.pool
    }
}

impl Drop for PoolHandle {
    fn drop(&mut self) {
        let env_steps = self.env_steps.load(Ordering::Relaxed);
        tracing::info!(pool = self.number, env_steps, "freed a pool");
        let mut table = self.quota.pools.table();
        table.by_number.remove(&self.number);
        *table.totals.env_steps.entry(self.env_id).or_default() += env_steps;
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        let usage = &mut self.pools.table().totals.usage;
        usage.pools -= 1;
        usage.envs -= self.cost.envs;
        usage.bytes -= self.cost.bytes();
    }
}
