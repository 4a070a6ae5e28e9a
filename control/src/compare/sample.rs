//! The flights of one or more training seeds on the same episodes, and what they say of other seeds and episodes.
//!
//! Seeds and episodes are two crossed sources of chance. Each gets an interval of its own: one from the seeds' means,
//! and one from the episodes' means. Their margins are then added in squares, as in Banerjee's interval for two means
//! of unequal variance. A pooled variance with estimated degrees of freedom would be too narrow for two or three seeds.

use std::collections::BTreeMap;

use super::comparison::Estimates;
use super::flights::Columns;
use super::intervals::Estimate;

pub(super) struct Sample {
    metrics: BTreeMap<&'static str, MetricSample>,
    identical_episodes: bool,
    has_seeds: bool,
}

struct MetricSample {
    /// Each episode's mean over the seeds, or NaN if none of them has the metric there.
    episode_means: Vec<f64>,
    /// How far the choice of seeds leaves the mean uncertain, below and above.
    seed_margins: [f64; 2],
}

impl Sample {
    /// Takes the columns of each seed.
    pub fn of(seeds: &[&Columns], identical_episodes: bool) -> Self {
        let sample = |(&name, first): (&&'static str, &Vec<f64>)| {
            let columns: Vec<_> = seeds.iter().filter_map(|columns| columns.get(name)).collect();
            let episode_mean = |episode: usize| mean(columns.iter().map(|column| column[episode]));
            let seed_means = present(columns.iter().map(|column| mean(column.iter().copied())));
            let over_seeds = match seed_means.len() {
                1 => None,
                // With one episode repeated, each seed is one trial that succeeds or fails.
                _ if is_rate(name) && identical_episodes => Estimate::of_rate(&seed_means),
                _ => Estimate::of_mean(&seed_means),
            };
            let seed_margins = over_seeds.map_or([0.0; 2], |estimate| estimate.margins());
            (name, MetricSample { episode_means: (0..first.len()).map(episode_mean).collect(), seed_margins })
        };
        Self { metrics: seeds[0].iter().map(sample).collect(), identical_episodes, has_seeds: seeds.len() > 1 }
    }

    pub fn means(&self) -> Estimates {
        let estimate = |(&name, metric): (&&'static str, &MetricSample)| {
            let method = if self.has_trials(name) { Estimate::of_rate } else { Estimate::of_mean };
            let estimate = method(&present(metric.episode_means.iter().copied()))?.widened(metric.seed_margins);
            let lowest = if self.has_seeds && is_a_size(name) { 0.0 } else { f64::NEG_INFINITY };
            Some((name, if is_rate(name) { estimate.within(0.0, 1.0) } else { estimate.within(lowest, f64::INFINITY) }))
        };
        self.metrics.iter().filter_map(estimate).collect()
    }

    /// Episodes are paired. Seeds are not, since one seed gives unrelated policies under two settings.
    pub fn differences_from(&self, reference: &Self) -> Estimates {
        let estimate = |(&name, metric): (&&'static str, &MetricSample)| {
            let from = reference.metrics.get(name)?;
            let pairs = metric.episode_means.iter().zip(&from.episode_means).map(|(value, from)| value - from);
            let method = if self.has_trials(name) { Estimate::of_rate_difference } else { Estimate::of_mean };
            let [below, above] = from.seed_margins;
            let estimate = method(&present(pairs))?.widened(metric.seed_margins).widened([above, below]);
            Some((name, if is_rate(name) { estimate.within(-1.0, 1.0) } else { estimate }))
        };
        self.metrics.iter().filter_map(estimate).collect()
    }

    /// A rate of episodes that all went alike is one trial repeated.
    fn has_trials(&self, metric: &str) -> bool {
        is_rate(metric) && !self.identical_episodes
    }
}

fn is_rate(metric: &str) -> bool {
    metric.ends_with("_rate")
}

/// Such as an error, a time or an energy, which cannot be below 0.
fn is_a_size(metric: &str) -> bool {
    metric != "return"
}

fn present(values: impl Iterator<Item = f64>) -> Vec<f64> {
    values.filter(|value| !value.is_nan()).collect()
}

/// The mean of the values that are present, or NaN if none is.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.filter(|value| !value.is_nan()).fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64Mcg;
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    const EXPERIMENTS: usize = 1000;
    /// A return above this is a success.
    const PASS: f64 = -1.0;

    /// A return is the sum of three normal draws with these deviations: one for each seed, one for each episode, and
    /// one for each flight.
    #[derive(Clone, Copy, Debug)]
    struct Spread {
        seed: f64,
        episode: f64,
        flight: f64,
    }

    impl Spread {
        fn success_rate(self, mean: f64) -> f64 {
            Normal::new(mean, self.seed.hypot(self.episode).hypot(self.flight)).unwrap().sf(PASS)
        }

        /// Two settings on the same episodes, whose mean returns are 0 and 1.
        fn fly(self, rng: &mut Pcg64Mcg, seeds: usize, episodes: usize) -> [Sample; 2] {
            let mut draw = |deviation: f64| deviation * rng.sample::<f64, _>(StandardNormal);
            let episodes: Vec<_> = (0..episodes).map(|_| draw(self.episode)).collect();
            [0.0, 1.0].map(|mean| {
                let run = |_| {
                    let skill = mean + draw(self.seed);
                    let returns: Vec<_> = episodes.iter().map(|ease| skill + ease + draw(self.flight)).collect();
                    let successes = returns.iter().map(|&value| f64::from(value > PASS)).collect();
                    Columns::from([("return", returns), ("success_rate", successes)])
                };
                let runs: Vec<_> = (0..seeds).map(run).collect();
                Sample::of(&runs.iter().collect::<Vec<_>>(), false)
            })
        }
    }

    #[test]
    fn intervals_cover_the_mean_of_all_seeds_and_episodes() {
        let mut rng = Pcg64Mcg::seed_from_u64(1);
        let spreads = [
            Spread { seed: 0.5, episode: 0.1, flight: 1.0 },
            Spread { seed: 0.02, episode: 1.0, flight: 0.1 },
            Spread { seed: 0.15, episode: 1.0, flight: 0.5 },
            Spread { seed: 0.0, episode: 0.0, flight: 1.0 },
        ];
        for (spread, seeds) in spreads.into_iter().flat_map(|spread| [2, 3, 10].map(|seeds| (spread, seeds))) {
            let truths = [0.0, spread.success_rate(0.0), 1.0, spread.success_rate(1.0) - spread.success_rate(0.0)];
            let mut coverage = [0.0; 4];
            for _ in 0..EXPERIMENTS {
                let [first, second] = spread.fly(&mut rng, seeds, 100);
                let estimates = first.means().into_values().chain(second.differences_from(&first).into_values());
                for ((estimate, truth), coverage) in estimates.zip(truths).zip(&mut coverage) {
                    let [low, high] = estimate.interval.unwrap();
                    *coverage += f64::from((low..=high).contains(&truth)) / EXPERIMENTS as f64;
                }
            }
            println!("{seeds} seeds, {spread:?}: {coverage:.3?}");
            assert!(coverage.iter().all(|&share| share > 0.925), "{coverage:?} with {seeds} seeds and {spread:?}");
            // Where one source of chance dominates, the interval is no wider than it must be.
            assert!(seeds < 10 || spread.seed.max(spread.episode) < 0.5 || coverage[0] < 0.98, "{coverage:?}");
        }
    }

    /// The docs warn of this: no interval can allow for a failure that none of the seeds has shown.
    #[test]
    fn where_one_seed_in_five_fails_to_learn_it_takes_many_seeds_to_cover_the_mean() {
        let mut rng = Pcg64Mcg::seed_from_u64(1);
        let [few, some, many] = [3, 10, 30].map(|seeds| {
            let is_covered = |_: &usize| {
                let run = |_| {
                    let skill = if rng.random_bool(0.2) { -10.0 } else { 0.0 };
                    let returns = (0..20).map(|_| skill + rng.sample::<f64, _>(StandardNormal));
                    Columns::from([("return", returns.collect())])
                };
                let runs: Vec<_> = (0..seeds).map(run).collect();
                let [low, high] =
                    Sample::of(&runs.iter().collect::<Vec<_>>(), false).means()["return"].interval.unwrap();
                (low..=high).contains(&-2.0)
            };
            (0..EXPERIMENTS).filter(is_covered).count() as f64 / EXPERIMENTS as f64
        });
        println!("one seed in five fails: {few} {some} {many}");
        assert!(few < 0.6 && some > 0.85 && many > 0.925, "{few} {some} {many}");
    }

    /// From `scipy.stats.ttest_1samp` and `binomtest`.
    #[test]
    fn with_one_episode_repeated_the_seeds_alone_give_the_interval() {
        let runs = [1.0, 3.0].map(|value| Columns::from([("return", vec![value; 5]), ("success_rate", vec![1.0; 5])]));
        let means = Sample::of(&[&runs[0], &runs[1]], true).means();
        assert!((means["return"].interval.unwrap()[1] - 14.70620474).abs() < 1e-7);
        assert!((means["success_rate"].interval.unwrap()[0] - 0.15811388).abs() < 1e-7);
    }

    #[test]
    fn an_episode_counts_where_any_seed_has_the_metric() {
        let runs = [[2.0, f64::NAN, f64::NAN], [4.0, 7.0, f64::NAN]].map(|paths| Columns::from([("m", paths.into())]));
        let Estimate { mean, interval, count } = Sample::of(&[&runs[0], &runs[1]], false).means()["m"];
        assert_eq!((mean, interval.unwrap()[0], count), (5.0, 0.0, 2));
    }
}
