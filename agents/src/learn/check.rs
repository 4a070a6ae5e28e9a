//! Checks a learner's settings against their limits, and names every key at fault at once.

use std::fmt::Display;
use std::ops::RangeInclusive;

use auv_control::nn::MAX_HIDDEN_LAYERS;

use super::error::LearnError;

const WIDTH: RangeInclusive<usize> = 1..=4096;
const BATCH: RangeInclusive<usize> = 1..=16_384;
const MAX_REPLAY: usize = 100_000_000;
/// The most that a learner may store of past steps.
pub const MAX_STORED_GIB: usize = 32;
pub const N_STEP: RangeInclusive<usize> = 1..=100;
pub const SHARE: RangeInclusive<f64> = 0.0..=1.0;
pub const POSITIVE_SHARE: RangeInclusive<f64> = 1e-9..=1.0;
pub const SCALE: RangeInclusive<f64> = 1e-9..=1e9;
pub const NOISE: RangeInclusive<f64> = 0.0..=10.0;
pub const PERIOD: RangeInclusive<u64> = 1..=1_000_000_000;

pub struct Check {
    table: &'static str,
    faults: Vec<String>,
}

impl Check {
    pub fn of_table(table: &'static str) -> Self {
        Self { table, faults: Vec::new() }
    }

    pub fn fault(&mut self, key: &str, message: String) {
        self.faults.push(format!("{}.{key} {message}", self.table));
    }

    pub fn range<T: PartialOrd + Display>(&mut self, key: &str, value: T, range: RangeInclusive<T>) {
        if !range.contains(&value) {
            self.fault(key, format!("must be from {} to {}, not {value}", range.start(), range.end()));
        }
    }

    pub fn layers(&mut self, key: &str, widths: &[usize]) {
        if widths.len() > MAX_HIDDEN_LAYERS {
            return self.fault(key, format!("may have at most {MAX_HIDDEN_LAYERS} layers, not {}", widths.len()));
        }
        for (index, &width) in widths.iter().enumerate() {
            self.range(&format!("{key}[{index}]"), width, WIDTH);
        }
    }

    pub fn memory(&mut self, batch_size: usize, replay_capacity: usize) {
        self.range("batch_size", batch_size, BATCH);
        let least = if BATCH.contains(&batch_size) { batch_size } else { 1 };
        self.range("replay_capacity", replay_capacity, least..=MAX_REPLAY);
    }

    pub fn finish(self) -> Result<(), LearnError> {
        if self.faults.is_empty() { Ok(()) } else { Err(LearnError::Config(self.faults.join("; "))) }
    }
}
