//! Keeps a forked child from harming its parent's connections.
//!
//! A child that holds an inherited socket keeps the parent's pool alive after the parent has died, so the child closes
//! them at once. A child that runs tokio's destructors takes the socket out of the epoll set that it shares with the
//! parent, so it never drops what it inherited.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::Error;

static FORKS: AtomicU32 = AtomicU32::new(0);

/// A value that only the process that made it may use or drop.
pub struct ProcessBound<T> {
    value: Option<T>,
    forks: u32,
}

impl<T> ProcessBound<T> {
    pub fn new(value: T) -> Self {
        #[cfg(unix)]
        unix::watch_for_forks();
        Self { value: Some(value), forks: FORKS.load(Ordering::Relaxed) }
    }

    pub fn get(&mut self) -> Result<&mut T, Error> {
        self.value.as_mut().filter(|_| self.forks == FORKS.load(Ordering::Relaxed)).ok_or(Error::Forked)
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if self.get().is_err() {
            std::mem::forget(self.value.take());
        }
    }
}

#[cfg(unix)]
pub use unix::ClosedInChildren;

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::cell::Cell;
    use std::os::fd::{AsRawFd, RawFd};
    use std::sync::{Mutex, MutexGuard, Once, PoisonError};

    use super::{FORKS, Ordering};

    static SOCKETS: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());

    thread_local! {
        /// Held across a fork, so that the child never inherits the list locked by a thread that it lacks.
        static HELD: Cell<Option<MutexGuard<'static, Vec<RawFd>>>> = const { Cell::new(None) };
    }

    fn sockets() -> MutexGuard<'static, Vec<RawFd>> {
        SOCKETS.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn watch_for_forks() {
        extern "C" fn before() {
            HELD.set(Some(sockets()));
        }
        extern "C" fn in_parent() {
            HELD.take();
        }
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Ordering::Relaxed);
            for socket in HELD.take().iter_mut().flat_map(|sockets| sockets.drain(..)) {
                // SAFETY: it is open while listed, and `ProcessBound` keeps its owner from using or closing it again.
                unsafe { libc::close(socket) };
            }
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handlers live as long as the process, and the child's neither allocates nor blocks.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
    }

    /// Must be dropped before its socket is closed.
    pub struct ClosedInChildren(RawFd);

    impl ClosedInChildren {
        pub fn new(socket: &impl AsRawFd) -> Self {
            sockets().push(socket.as_raw_fd());
            Self(socket.as_raw_fd())
        }
    }

    impl Drop for ClosedInChildren {
        fn drop(&mut self) {
            sockets().retain(|&socket| socket != self.0);
        }
    }
}
