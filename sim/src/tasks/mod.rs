//! One module for each task. docs/environments.md leads to their specifications.

pub mod avoidance;
pub mod depth;
pub mod passage;
pub mod terrain;

use std::ops::RangeInclusive;

/// Wide enough for any reward, and narrow enough that none overflows.
const REWARD_WEIGHTS: RangeInclusive<f64> = -1e6..=1e6;
const MAX_BEAMS: usize = 1024;

/// The index of the discrete action that does least.
fn nearest_to_zero(choices: &[f64]) -> f64 {
    choices.iter().enumerate().min_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).map_or(0.0, |(index, _)| index as f64)
}
