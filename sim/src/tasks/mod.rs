//! One module for each task. docs/environments.md leads to their specifications.

pub mod avoidance;
pub mod depth;
pub mod terrain;

use std::ops::RangeInclusive;

/// Wide enough for any reward, and narrow enough that none overflows.
const REWARD_WEIGHTS: RangeInclusive<f64> = -1e6..=1e6;
const MAX_BEAMS: usize = 1024;
