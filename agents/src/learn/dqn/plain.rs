//! The gradient step on plain burn: the loss is written out, and autodiff finds its gradient.

use super::config::DqnConfig;
use super::update::{DqnStep, Regression, action_values};
use crate::nn::{Network, Plain, matrix, values};

impl DqnStep for Plain {
    fn fit_values(&mut self, regression: Regression, config: &DqnConfig, rate: f32) -> Vec<f32> {
        let Regression { states, actions, targets, shares } = regression;
        let device = states.device();
        let count = self.shape().outputs() - usize::from(config.dueling);
        let one_hot = (0..count).flat_map(|action| actions.iter().map(move |&taken| f32::from(taken == action)));
        let choices = matrix(one_hot.collect(), count, &device);
        let [targets, shares] = [targets, shares].map(|row| matrix(row.to_vec(), 1, &device));
        values(self.minimise(states, rate, |outputs| {
            let errors = (action_values(outputs, config) * choices).sum_dim(0) - targets;
            ((config.loss.of_tensor(errors.clone()) * shares).sum(), errors)
        }))
    }
}
