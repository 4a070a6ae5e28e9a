//! Flies several runs and baselines on the same episodes, and sets each against the first.

mod comparison;
mod entrants;
mod intervals;
mod tables;

pub use comparison::Comparison;
pub use entrants::{first_difference, open_baseline, open_together};
pub use intervals::Estimate;
pub use tables::report;
