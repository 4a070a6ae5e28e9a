//! Ending long work on request.

use std::sync::atomic::{AtomicBool, Ordering};

/// The error of work that was asked to stop.
#[derive(Debug, thiserror::Error)]
#[error("stopped on request")]
pub struct Stopped;

pub fn check_stop(stop: &AtomicBool) -> Result<(), Stopped> {
    if stop.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
}
