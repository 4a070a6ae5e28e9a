//! Keeps the server within `--max-memory`. Whatever is large is reserved here before it is allocated.
//!
//! A pool reserves all that it can ever need when it is made: its state, and a [`Workspace`] for one request at a time.
//! Everything else is charged to its connection's [`Account`]. Nothing waits for memory, because the one that holds it
//! may be a paused client: what does not fit is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tokio::sync::{Mutex, OwnedMutexGuard};
use tonic::Status;

use crate::heap;

pub const MIB: usize = 1 << 20;
/// What each connection may hold in calls, requests and replies before it draws on `--max-memory`.
const CONNECTION_BYTES: usize = 4 * MIB;
/// The most that building an environment takes beyond what the size of its config explains, as for a wide sonar's spec.
const BUILD_BYTES: usize = 32 * MIB;
/// More than any one pool reserves. While this much is free, reserving for a build cannot crowd out the pool that it is for.
const PLENTY_BYTES: usize = 2048 * MIB;

/// A number of bytes to reserve from.
struct Budget {
    limit: usize,
    used: AtomicUsize,
    /// Bytes that were given back, and that the heap may still hold.
    freed: AtomicUsize,
    /// Where this budget is a part of a larger one.
    _parent: Option<Reservation>,
}

/// Bytes of a budget, which return to it when this is dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    fn new(limit: usize, parent: Option<Reservation>) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0), freed: AtomicUsize::new(0), _parent: parent })
    }

    /// Fails with the bytes that would have been in use.
    fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation, usize> {
        let add = |used: usize| used.checked_add(bytes).filter(|&total| total <= self.limit);
        match self.used.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => Ok(Reservation { budget: self.clone(), bytes }),
            Err(used) => Err(used.saturating_add(bytes)),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.freed.fetch_add(self.bytes, Relaxed);
        self.budget.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// All of `--max-memory`.
pub struct Memory {
    budget: Arc<Budget>,
    /// Set aside twice for freed memory that the heap still holds: once for what trimming returns, once for the rest.
    heap_slack: usize,
    manages_heap: AtomicBool,
    /// Held by the one build that may run outside the budget.
    unbudgeted_build: Mutex<()>,
}

impl Memory {
    pub fn new(limit: usize) -> Arc<Self> {
        let heap_slack = limit / 16;
        let budget = Budget::new(limit, None);
        budget.used.store(2 * heap_slack, Relaxed);
        Arc::new(Self { budget, heap_slack, manages_heap: AtomicBool::new(false), unbudgeted_build: Mutex::new(()) })
    }

    /// From now on, keeps the heap's free memory within the limit too. It tunes the whole process's allocator.
    pub fn manage_heap(&self) {
        heap::limit_untrimmable(self.heap_slack);
        self.manages_heap.store(true, Relaxed);
    }

    /// Fails with the MiB that the server would have needed.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation, usize> {
        let reservation = self.budget.reserve(bytes).map_err(|total| total.div_ceil(MIB))?;
        self.trim_if_needed();
        Ok(reservation)
    }

    /// A refusal of `subject`, which needs `bytes`.
    pub fn refusal(&self, subject: &str, bytes: usize) -> Status {
        Status::resource_exhausted(format!(
            "{subject} needs {} MiB, which the limit of {} MiB (--max-memory) does not leave free for this connection",
            bytes.div_ceil(MIB),
            self.budget.limit / MIB
        ))
    }

    /// Runs `build`, which makes an environment. Where memory is short, builds take turns, so this may block.
    pub fn build<T>(&self, build: impl FnOnce() -> T) -> T {
        let is_plentiful = self.budget.limit - self.budget.used.load(Relaxed) >= PLENTY_BYTES;
        if is_plentiful && let Ok(_reservation) = self.reserve(BUILD_BYTES) {
            return build();
        }
        let _turn = self.unbudgeted_build.blocking_lock();
        let built = build();
        self.note_freed(BUILD_BYTES);
        built
    }

    /// Counts memory that was freed while its reservation stays, or that had none.
    fn note_freed(&self, bytes: usize) {
        self.budget.freed.fetch_add(bytes, Relaxed);
        self.trim_if_needed();
    }

    fn trim_if_needed(&self) {
        let Budget { limit, used, freed, .. } = &*self.budget;
        if freed.load(Relaxed) > limit - used.load(Relaxed) + self.heap_slack {
            freed.store(0, Relaxed);
            if self.manages_heap.load(Relaxed) {
                heap::trim();
            }
        }
    }
}

/// The memory that a pool has reserved. It stays reserved until the pool has gone and its last reply has been sent.
#[derive(Clone)]
pub struct Workspace {
    memory: Arc<Memory>,
    /// The part for incoming requests.
    requests: Arc<Budget>,
    /// The part for carrying one request out, and for its reply.
    work_bytes: usize,
    in_use: Arc<Mutex<()>>,
}

/// The sole use of a pool's workspace, from the start of a request until its reply has been sent.
pub struct Turn {
    workspace: Workspace,
    _in_use: OwnedMutexGuard<()>,
}

impl Workspace {
    /// `reservation` covers the whole pool, with `request_bytes` and `work_bytes`.
    pub fn new(memory: Arc<Memory>, reservation: Reservation, request_bytes: usize, work_bytes: usize) -> Self {
        Self { memory, requests: Budget::new(request_bytes, Some(reservation)), work_bytes, in_use: Arc::default() }
    }

    /// Waits until the pool's last reply has been sent, so that a client that reads none cannot pile them up.
    pub async fn turn(&self) -> Turn {
        Turn { _in_use: self.in_use.clone().lock_owned().await, workspace: self.clone() }
    }
}

impl Turn {
    pub fn covers(&self, reply_bytes: usize) -> bool {
        reply_bytes <= self.workspace.work_bytes
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.workspace.memory.note_freed(self.workspace.work_bytes);
    }
}

/// What one connection holds outside the pools.
pub struct Account {
    memory: Arc<Memory>,
    allowance: Arc<Budget>,
    /// Caps what it takes from `--max-memory`, so that one paused client always leaves room for others.
    borrowed: Arc<Budget>,
}

/// Memory that an [`Account`] has found, and holds until this is dropped.
pub struct Charge {
    _reservation: Reservation,
    _borrowed: Option<Reservation>,
}

impl Account {
    pub fn new(memory: Arc<Memory>) -> Self {
        let borrowed = Budget::new(memory.budget.limit / 2, None);
        Self { memory, allowance: Budget::new(CONNECTION_BYTES, None), borrowed }
    }

    /// Finds `bytes` in the workspace of the pool that they are for, or else in the connection's allowance, or else in
    /// what the pools leave free. A refusal names `subject`.
    pub fn charge(&self, subject: &str, bytes: usize, pool: Option<&Workspace>) -> Result<Charge, Status> {
        let prepaid = pool.and_then(|workspace| workspace.requests.reserve(bytes).ok());
        if let Some(reservation) = prepaid.or_else(|| self.allowance.reserve(bytes).ok()) {
            return Ok(Charge { _reservation: reservation, _borrowed: None });
        }
        let refusal = |_| self.memory.refusal(subject, bytes);
        let borrowed = self.borrowed.reserve(bytes).map_err(refusal)?;
        Ok(Charge { _reservation: self.memory.reserve(bytes).map_err(refusal)?, _borrowed: Some(borrowed) })
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.memory.note_freed(CONNECTION_BYTES);
    }
}
