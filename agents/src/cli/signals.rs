//! Stopping on Ctrl-C and SIGTERM.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

/// What a shell reports for a program that Ctrl-C ended.
pub const STOPPED_STATUS: u8 = 130;
/// Signals this close together are one request: `timeout` signals both its child and that child's process group.
const ONE_REQUEST: Duration = Duration::from_millis(500);
const POLL_PERIOD: Duration = Duration::from_millis(50);

/// Sets `stop` at the first Ctrl-C or SIGTERM, and exits at a later one.
pub fn stop_on_signals(stop: &Arc<AtomicBool>) -> Result<()> {
    let next_signal_exits = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, STOPPED_STATUS.into(), next_signal_exits.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    let stop = stop.clone();
    std::thread::Builder::new().name("auv-signals".into()).spawn(move || {
        while !stop.load(Ordering::Relaxed) {
            std::thread::sleep(POLL_PERIOD);
        }
        std::thread::sleep(ONE_REQUEST);
        next_signal_exits.store(true, Ordering::Relaxed);
    })?;
    Ok(())
}
