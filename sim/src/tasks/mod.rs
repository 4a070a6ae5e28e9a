//! One module for each task. docs/environments.md specifies them.

pub mod avoidance;
pub mod depth;

use std::ops::RangeInclusive;

/// Wide enough for any reward, and narrow enough that none overflows.
const REWARD_WEIGHTS: RangeInclusive<f64> = -1e6..=1e6;
