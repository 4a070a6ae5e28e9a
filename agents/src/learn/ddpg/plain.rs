//! The gradient steps on plain burn: the loss is written out, and autodiff finds its gradient.

use burn::tensor::Tensor;

use super::update::DdpgSteps;
use crate::learn::loss::Loss;
use crate::nn::{Network, Plain, matrix, values};

impl DdpgSteps for Plain {
    fn fit_critic(&mut self, inputs: Tensor<2>, targets: &[f32], loss: Loss, rate: f32) -> Vec<f32> {
        let targets = matrix(targets.to_vec(), 1, &inputs.device());
        values(self.minimise(inputs, rate, |q| {
            let errors = q - targets;
            (loss.of_tensor(errors.clone()).mean(), errors)
        }))
    }

    fn improve_actor(&mut self, critic: &mut Self, states: Tensor<2>, penalty: f32, rate: f32) -> Tensor<2> {
        self.minimise(states.clone(), rate, |z| {
            let q = critic.forward(Tensor::cat(vec![states.autodiff(), z.clone().tanh()], 0));
            ((z.square().sum_dim(0) * penalty - q.clone()).mean(), q)
        })
    }
}
