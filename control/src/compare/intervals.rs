//! Means and paired differences, with 95% confidence intervals.

use serde::Serialize;
use statrs::distribution::{Beta, ContinuousCDF, Normal, StudentsT};
use statrs::statistics::Statistics;

use crate::report::Cell;
use crate::table::number;

const TAIL: f64 = 0.025;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    /// None where the values show no spread from which to find one.
    pub interval: Option<[f64; 2]>,
    pub count: usize,
}

impl Estimate {
    /// The mean, with Student's t interval.
    pub fn of_mean(values: &[f64]) -> Option<Self> {
        let first = *values.first()?;
        let count = values.len();
        if values.iter().all(|&value| value == first) {
            return Some(Self { mean: first, interval: None, count });
        }
        let student = StudentsT::new(0.0, 1.0, (count - 1) as f64).expect("there are at least two values");
        let mean = values.mean();
        let half = student.inverse_cdf(1.0 - TAIL) * values.std_dev() / (count as f64).sqrt();
        Some(Self { mean, interval: Some([mean - half, mean + half]), count })
    }

    /// The mean of values from 0 to 1. The Clopper-Pearson interval covers at least 95% at any rate and count.
    pub fn of_rate(values: &[f64]) -> Option<Self> {
        let hits = values.iter().sum::<f64>();
        let count = values.len();
        let lowest = |hits: f64| Beta::new(hits, count as f64 - hits + 1.0).map_or(0.0, |beta| beta.inverse_cdf(TAIL));
        let interval = Some([lowest(hits), 1.0 - lowest(count as f64 - hits)]);
        (count > 0).then_some(Self { mean: hits / count as f64, interval, count })
    }

    /// The mean of paired differences from -1 to 1.
    /// Bonett and Price's interval adds one pair that differs each way.
    pub fn of_rate_difference(differences: &[f64]) -> Option<Self> {
        let count = differences.len();
        let padded = count as f64 + 2.0;
        let centre = differences.iter().sum::<f64>() / padded;
        let discordant = (differences.iter().map(|difference| difference * difference).sum::<f64>() + 2.0) / padded;
        let half = Normal::standard().inverse_cdf(1.0 - TAIL) * ((discordant - centre * centre) / padded).sqrt();
        let interval = Some([(centre - half).max(-1.0), (centre + half).min(1.0)]);
        (count > 0).then_some(Self { mean: differences.iter().sum::<f64>() / count as f64, interval, count })
    }

    /// How far the interval reaches below and above the mean.
    pub fn margins(&self) -> [f64; 2] {
        self.interval.map_or([0.0; 2], |[low, high]| [self.mean - low, high - self.mean])
    }

    /// Adds the margins of an independent source of chance.
    pub fn widened(self, [below, above]: [f64; 2]) -> Self {
        if below == 0.0 && above == 0.0 {
            return self;
        }
        let [own_below, own_above] = self.margins();
        Self { interval: Some([self.mean - own_below.hypot(below), self.mean + own_above.hypot(above)]), ..self }
    }

    /// Cuts the interval to the values that are possible.
    pub fn within(self, lowest: f64, highest: f64) -> Self {
        Self { interval: self.interval.map(|ends| ends.map(|end| end.clamp(lowest, highest))), ..self }
    }

    pub fn cell(&self) -> Cell {
        self.cell_with(number)
    }

    /// A cell with signs, which is marked if the interval leaves out 0.
    pub fn difference_cell(&self) -> Cell {
        let is_marked = self.interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0);
        Cell { is_marked, ..self.cell_with(|value| format!("{}{}", if value > 0.0 { "+" } else { "" }, number(value))) }
    }

    fn cell_with(&self, write: fn(f64) -> String) -> Cell {
        let detail = self.interval.map_or(String::new(), |[low, high]| format!("[{}, {}]", write(low), write(high)));
        Cell { text: write(self.mean), detail, is_marked: false }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn assert_interval(estimate: Option<Estimate>, expected: [f64; 2]) {
        let interval = estimate.unwrap().interval.unwrap();
        assert!((0..2).all(|end| (interval[end] - expected[end]).abs() < 1e-7), "{interval:?} is not {expected:?}");
    }

    fn trials(hits: usize, count: usize) -> Vec<f64> {
        (0..count).map(|trial| f64::from(trial < hits)).collect()
    }

    /// From `scipy.stats.ttest_1samp` and `binomtest`.
    #[test]
    fn intervals_agree_with_scipy() {
        assert_interval(Estimate::of_mean(&[1.0, 3.0]), [-10.70620474, 14.70620474]);
        assert_interval(Estimate::of_mean(&[2.0, 4.0, 4.0, 5.0, 9.0]), [1.58603243, 8.01396757]);
        assert_interval(Estimate::of_mean(&trials(300_000, 1_000_000)), [0.29910183, 0.30089817]);
        assert_interval(Estimate::of_rate(&trials(0, 10)), [0.00000000, 0.30849711]);
        assert_interval(Estimate::of_rate(&trials(3, 10)), [0.06673951, 0.65245285]);
        assert_interval(Estimate::of_rate(&trials(1_000, 1_000)), [0.99631792, 1.00000000]);
        assert_interval(Estimate::of_rate(&trials(999, 1_000)), [0.99444108, 0.99997468]);
        assert_interval(Estimate::of_rate(&trials(300_000, 1_000_000)), [0.29910191, 0.30089925]);
    }

    #[test]
    fn values_with_no_spread_have_no_interval() {
        assert_eq!(Estimate::of_mean(&[0.1; 7]), Some(Estimate { mean: 0.1, interval: None, count: 7 }));
        assert_eq!(Estimate::of_mean(&[]).or(Estimate::of_rate(&[])).or(Estimate::of_rate_difference(&[])), None);
    }

    #[test]
    fn a_difference_of_rates_is_covered_with_few_pairs_and_rare_differences() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for (count, gain, loss) in [(5, 0.3, 0.1), (20, 0.02, 0.0), (20, 0.9, 0.0), (50, 0.3, 0.3), (300, 0.01, 0.002)]
        {
            let covered = (0..4000).filter(|_| {
                let draws = (0..count).map(|_| rng.random::<f64>());
                let pairs: Vec<_> = draws.map(|draw| f64::from(draw < gain) - f64::from(draw > 1.0 - loss)).collect();
                let Estimate { mean, interval, .. } = Estimate::of_rate_difference(&pairs).unwrap();
                let [low, high] = interval.unwrap();
                assert!((low..=high).contains(&mean) && high - low < 4.0 / (count as f64).sqrt());
                (low..=high).contains(&(gain - loss))
            });
            let coverage = covered.count() as f64 / 4000.0;
            assert!(coverage > 0.93, "{coverage} at {count}, {gain}, {loss}");
        }
    }
}
