//! Ranks controllers by one number.

use anyhow::{Result, bail, ensure};

use super::evaluator::Evaluator;
use super::metrics::{Metrics, OCCASIONAL};

/// Small enough that no sum overflows, which would make every score alike.
const LARGEST_WEIGHT: f64 = 1e30;

/// A weighted sum of means. With no weights, it is the return.
pub struct Score {
    weights: Metrics,
}

impl Score {
    /// `origin` says where the user wrote the weights.
    pub fn new(evaluator: &Evaluator, mut weights: Metrics, origin: &str) -> Result<Self> {
        if weights.is_empty() {
            weights.insert("return".into(), 1.0);
        }
        // A controller that never succeeds has no success_path_m, and so could not be ranked by it.
        let known: Vec<_> = evaluator.metric_names().into_iter().filter(|name| !OCCASIONAL.contains(name)).collect();
        if let Some(name) = weights.keys().find(|name| !known.contains(&name.as_str())) {
            bail!(auv_config::unknown(&format!("metric in {origin}"), name, known));
        }
        for (name, weight) in &weights {
            ensure!(weight.abs() <= LARGEST_WEIGHT, "the weight of {name} in {origin} is beyond {LARGEST_WEIGHT:e}");
        }
        Ok(Self { weights })
    }

    pub fn of(&self, means: &Metrics) -> f64 {
        self.weights.iter().map(|(name, weight)| weight * means[name]).sum()
    }
}
