//! The random action that the actor's outputs describe. Every matrix here has a column for each sample.

use auv_control::nn::kernel;
use auv_control::policy::{Actions, from_unit};
use fearless_simd::Level;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

#[derive(Clone, Copy, Debug)]
pub enum Distribution {
    /// About the tanh of each output, in half ranges of the action.
    Gaussian { sigma: f32 },
    /// The softmax of the outputs.
    Categorical { entropy_weight: f32 },
}

pub struct Likelihood {
    /// Of each draw, less a constant that no ratio feels.
    pub log_probabilities: Vec<f32>,
    /// The slope of each log-probability at each output.
    pub slopes: Vec<f32>,
    /// The slope of the weighted entropy at each output. A Gaussian's entropy follows its schedule alone.
    pub entropy_slopes: Vec<f32>,
}

fn tanh(outputs: &[f32]) -> Vec<f32> {
    let mut means = outputs.to_vec();
    kernel::tanh(Level::new(), &mut means);
    means
}

/// The logarithm of the softmax of one column.
fn log_softmax(outputs: &[f32], column: usize, columns: usize, logarithms: &mut Vec<f32>) {
    logarithms.clear();
    logarithms.extend(outputs[column..].iter().step_by(columns));
    let largest = logarithms.iter().copied().fold(f32::MIN, f32::max);
    let total = largest + logarithms.iter().map(|logit| (logit - largest).exp()).sum::<f32>().ln();
    logarithms.iter_mut().for_each(|logit| *logit -= total);
}

impl Distribution {
    pub fn draw(self, outputs: &[f32], columns: usize, rng: &mut impl Rng) -> Vec<f32> {
        match self {
            Self::Gaussian { sigma } => {
                tanh(outputs).into_iter().map(|mean| mean + sigma * rng.sample::<f32, _>(StandardNormal)).collect()
            }
            Self::Categorical { .. } => {
                let mut logarithms = Vec::new();
                let choose = |column| {
                    log_softmax(outputs, column, columns, &mut logarithms);
                    let mut left: f32 = rng.random();
                    let choice = logarithms.iter().position(|logarithm| {
                        left -= logarithm.exp();
                        left < 0.0
                    });
                    choice.unwrap_or(logarithms.len() - 1) as f32
                };
                (0..columns).map(choose).collect()
            }
        }
    }

    pub fn likelihood(self, outputs: &[f32], draws: &[f32], columns: usize) -> Likelihood {
        let mut log_probabilities = vec![0.0; columns];
        let mut slopes = vec![0.0; outputs.len()];
        let mut entropy_slopes = vec![0.0; outputs.len()];
        match self {
            Self::Gaussian { sigma } => {
                let means = tanh(outputs);
                let rows = means.chunks_exact(columns).zip(draws.chunks_exact(columns));
                for ((means, draws), slopes) in rows.zip(slopes.chunks_exact_mut(columns)) {
                    for column in 0..columns {
                        let deviations = (draws[column] - means[column]) / sigma;
                        log_probabilities[column] -= 0.5 * deviations * deviations;
                        slopes[column] = deviations / sigma * (1.0 - means[column] * means[column]);
                    }
                }
            }
            Self::Categorical { entropy_weight } => {
                let mut logarithms = Vec::new();
                let mut chances = Vec::new();
                for (column, &draw) in draws.iter().enumerate() {
                    log_softmax(outputs, column, columns, &mut logarithms);
                    chances.clear();
                    chances.extend(logarithms.iter().map(|logarithm| logarithm.exp()));
                    let entropy = -chances.iter().zip(&logarithms).map(|(chance, log)| chance * log).sum::<f32>();
                    log_probabilities[column] = logarithms[draw as usize];
                    for (choice, (chance, logarithm)) in chances.iter().zip(&logarithms).enumerate() {
                        slopes[choice * columns + column] = f32::from(choice == draw as usize) - chance;
                        entropy_slopes[choice * columns + column] = -entropy_weight * chance * (logarithm + entropy);
                    }
                }
            }
        }
        Likelihood { log_probabilities, slopes, entropy_slopes }
    }
}

/// The draws as the environments take them: a row for each, clipped to the bounds.
pub fn executed(draws: &[f32], actions: &Actions) -> Vec<f64> {
    let Actions::Box { low, high } = actions else { return draws.iter().map(|&choice| choice.into()).collect() };
    let columns = draws.len() / low.len();
    let mut rows = Vec::with_capacity(draws.len());
    for column in 0..columns {
        rows.extend((0..low.len()).map(|row| from_unit(draws[row * columns + column], low[row], high[row])));
    }
    rows
}
