//! Generalised advantage estimation (Schulman et al., 2016).

use super::batch::Batch;
use super::config::PpoConfig;
use crate::learn::running_means::mean;

/// Fills in the targets and the advantages, given the values of the observations that follow the last step.
pub fn estimate(batch: &mut Batch, mut next_values: Vec<f32>, config: &PpoConfig) {
    let rows = batch.rows.clone();
    let gamma = config.gamma as f32;
    let lambda = config.lambda as f32;
    let mut advantages = vec![0.0; batch.num_envs];
    for step in (0..batch.steps()).rev() {
        let [reward, value, continues, counts] =
            [rows.reward, rows.value, rows.continues, rows.counts].map(|row| batch.row(step, row));
        for env in 0..batch.num_envs {
            let future = continues[env] * (next_values[env] + lambda * advantages[env]);
            // No action caused a new set point, so its cost reaches neither this step nor those before it.
            advantages[env] = counts[env] * (reward[env] + gamma * future - value[env]);
        }
        next_values.copy_from_slice(value);
        let targets = next_values.iter().zip(&advantages).map(|(value, advantage)| value + advantage);
        batch.row_mut(step, rows.target).iter_mut().zip(targets).for_each(|(place, target)| *place = target);
        batch.row_mut(step, rows.advantage).copy_from_slice(&advantages);
    }
}

/// Gives the advantages a mean of 0 and a deviation of 1, and cuts them to the limit.
pub fn standardise(batch: &mut Batch, limit: f32) {
    let row = batch.rows.advantage;
    let (mean, variance) = mean_and_variance(&batch.all(row));
    let factor = (variance.sqrt() + 1e-8).recip();
    for step in 0..batch.steps() {
        for advantage in batch.row_mut(step, row) {
            *advantage = ((*advantage - mean) * factor).clamp(-limit, limit);
        }
    }
}

/// The share of the targets' variance that the critic foresaw. Call it before [`standardise`].
pub fn explained_variance(batch: &Batch) -> Option<f32> {
    let (_, of_errors) = mean_and_variance(&batch.all(batch.rows.advantage));
    let (_, of_targets) = mean_and_variance(&batch.all(batch.rows.target));
    (of_targets > 0.0).then(|| 1.0 - of_errors / of_targets)
}

fn mean_and_variance(values: &[f32]) -> (f32, f32) {
    let middle = mean(values.iter().copied()) as f32;
    (middle, mean(values.iter().map(|value| (value - middle).powi(2))) as f32)
}
