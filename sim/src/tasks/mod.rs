//! One module for each task. docs/environments.md leads to their specifications.

pub mod avoidance;
pub mod depth;
pub mod dock;
pub mod free;
mod goal;
mod instruments;
pub mod navigation;
pub mod path;
pub mod pose_keeping;
pub mod terrain;
mod transit;
mod usual_draws;

use std::ops::RangeInclusive;

use crate::lanes::Row;

/// Wide enough for any reward, and narrow enough that none overflows.
const REWARD_WEIGHTS: RangeInclusive<f64> = -1e6..=1e6;
const MAX_BEAMS: usize = 1024;

/// The discrete action that does least.
fn idle_choice(choices: &[f64]) -> Vec<f64> {
    let least = choices.iter().enumerate().min_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    vec![least.map_or(0.0, |(index, _)| index as f64)]
}

/// What each lane's discrete action stands for.
#[inline(always)]
fn chosen(choices: &[f64], action: Row) -> Row {
    Row(action.0.map(|index| choices[(index as usize).min(choices.len() - 1)]))
}
