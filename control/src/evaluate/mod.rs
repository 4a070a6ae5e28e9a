//! Flies a controller through whole episodes, and measures them.

mod deviation;
mod episode;
mod evaluator;
mod metrics;
mod score;
mod trace;
mod tracking;

pub use episode::{Detail, Episode, Flight, Moment};
pub use evaluator::Evaluator;
pub use metrics::{Metrics, means};
pub use score::Score;
pub use trace::trace_columns;
