//! What stands between an agent and any task. docs/effects.md specifies it. A part that is off takes no rows.

mod commands;
mod sensor_table;
mod sensors;
mod timing;

pub use self::commands::Commands;
pub use self::sensors::Sensors;

/// In steps, for delays and for both histories.
const LONGEST_MEMORY: usize = 64;
