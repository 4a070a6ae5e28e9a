//! The same learners on burn's `Linear`, autodiff and `Adam`: the tests' oracle and the benchmark's baseline.
//!
//! Only the networks differ. Here each loss is written out and burn finds its gradient.

mod network;

use burn::tensor::Tensor;

use crate::learn::ddpg::DdpgSteps;
use crate::learn::dqn::{DqnStep, Regression, action_values};
use crate::learn::{Algorithm, Backend, DqnConfig, LearnError, Learner, Loss, Problem, build_on};
use crate::nn::{Network, matrix, values};
pub use network::Plain;

/// Like [`crate::learn::build`]. One seed gives both the same start and the same random draws.
pub fn build(
    algorithm: &Algorithm,
    problem: &Problem,
    seed: u64,
    backend: Backend,
) -> Result<Box<dyn Learner>, LearnError> {
    build_on::<Plain>(algorithm, problem, seed, backend)
}

impl DdpgSteps for Plain {
    fn fit_critic(&mut self, inputs: Tensor<2>, targets: &[f32], loss: Loss, rate: f32) -> Vec<f32> {
        let targets = matrix(targets.to_vec(), 1, &inputs.device());
        values(self.minimise(inputs, rate, |q| {
            let errors = q - targets;
            (losses(loss, errors.clone()).mean(), errors)
        }))
    }

    fn improve_actor(&mut self, critic: &mut Self, states: Tensor<2>, penalty: f32, rate: f32) -> Tensor<2> {
        self.minimise(states.clone(), rate, |z| {
            let q = critic.forward(Tensor::cat(vec![states.autodiff(), z.clone().tanh()], 0));
            ((z.square().sum_dim(0) * penalty - q.clone()).mean(), q)
        })
    }
}

impl DqnStep for Plain {
    fn fit_values(&mut self, regression: Regression, config: &DqnConfig, rate: f32) -> Vec<f32> {
        let Regression { states, actions, targets, shares } = regression;
        let (device, count) = (states.device(), self.shape().outputs() - usize::from(config.dueling));
        let one_hot = (0..count).flat_map(|action| actions.iter().map(move |&taken| f32::from(taken == action)));
        let choices = matrix(one_hot.collect(), count, &device);
        let [targets, shares] = [targets, shares].map(|row| matrix(row.to_vec(), 1, &device));
        values(self.minimise(states, rate, |outputs| {
            let errors = (action_values(outputs, config) * choices).sum_dim(0) - targets;
            ((losses(config.loss, errors.clone()) * shares).sum(), errors)
        }))
    }
}

fn losses(loss: Loss, errors: Tensor<2>) -> Tensor<2> {
    match loss {
        Loss::Squared => errors.square(),
        Loss::Huber => {
            let size = errors.clone().abs();
            (errors.square() * 0.5).mask_where(size.clone().greater_elem(1.0), size - 0.5)
        }
    }
}
