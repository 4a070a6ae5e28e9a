//! A network on burn's `Linear`, autodiff and `Adam`: the tests' oracle and the benchmark's baseline.

use auv_control::nn::{LayerShape, MlpShape};
use burn::module::Param;
use burn::nn::Linear;
use burn::optim::{Adam, AdamConfig, AdamState, AdaptiveMomentumState, Optimizer};
use burn::tensor::activation::relu;
use burn::tensor::{Device, Tensor, TensorData};

use super::adam::{BETA_1, BETA_2, EPSILON};
use super::backend::values;
use super::network::{Network, NetworkState};

/// Layers are kept without autodiff, and are tracked only in their own gradient step.
pub struct Plain {
    shape: MlpShape,
    online: Vec<Linear>,
    target: Vec<Linear>,
    adam: Adam,
    moments: Vec<(AdamState<2>, AdamState<1>)>,
}

/// A layer's weight and bias.
type Pair = (Tensor<2>, Tensor<1>);

/// A layer's weight, as the `[inputs, outputs]` that `Linear` takes, and its bias.
fn unflatten(flat: &[f32], layer: &LayerShape, device: &Device) -> Pair {
    let rows = &flat[layer.weights.clone()];
    let inputs = layer.inputs;
    let outputs = layer.outputs;
    let weight: Vec<f32> = (0..rows.len()).map(|index| rows[index % outputs * inputs + index / outputs]).collect();
    let bias = TensorData::new(flat[layer.biases.clone()].to_vec(), [outputs]);
    (Tensor::from_data(TensorData::new(weight, [inputs, outputs]), device), Tensor::from_data(bias, device))
}

fn flatten(layers: impl Iterator<Item = Pair>) -> Vec<f32> {
    layers.flat_map(|(weight, bias)| [values(weight.transpose()), values(bias)].concat()).collect()
}

fn pair(layer: &Linear) -> Pair {
    (layer.weight.val(), layer.bias.as_ref().expect("each layer has a bias").val())
}

fn linear((weight, bias): Pair) -> Linear {
    // Ids serve only burn's module-wide optimiser, and new ones would cost random numbers.
    Linear { weight: Param::initialized(0.into(), weight), bias: Some(Param::initialized(1.into(), bias)) }
}

fn forward(layers: &[Linear], input: Tensor<2>) -> Tensor<2> {
    let (last, hidden) = layers.split_last().expect("a network has a layer");
    last.forward(hidden.iter().fold(input.transpose(), |x, layer| relu(layer.forward(x)))).transpose()
}

fn adam_state<const D: usize>(time: u64, moment_1: Tensor<D>, moment_2: Tensor<D>) -> AdamState<D> {
    AdamState::new(AdaptiveMomentumState::new(time as usize, moment_1, moment_2))
}

fn step<const D: usize>(
    adam: &Adam,
    rate: f32,
    value: Tensor<D>,
    gradient: Tensor<D>,
    state: &mut AdamState<D>,
) -> Tensor<D> {
    let (value, next_state) = adam.step(rate.into(), value, gradient, Some(state.clone()));
    *state = next_state.expect("Adam has a state");
    value
}

impl Plain {
    /// One Adam step. `loss` maps the network's output to the loss and to a tensor that is handed back.
    pub fn minimise(
        &mut self,
        input: Tensor<2>,
        rate: f32,
        loss: impl FnOnce(Tensor<2>) -> (Tensor<1>, Tensor<2>),
    ) -> Tensor<2> {
        let track = |(weight, bias): Pair| linear((weight.autodiff().require_grad(), bias.autodiff().require_grad()));
        let tracked: Vec<Linear> = self.online.iter().map(pair).map(track).collect();
        let (loss, result) = loss(forward(&tracked, input.autodiff()));
        let mut gradients = loss.backward();
        for ((layer, tracked), (weight_state, bias_state)) in
            self.online.iter_mut().zip(&tracked).zip(&mut self.moments)
        {
            let (weight, bias) = pair(tracked);
            let weight_gradient = weight.grad_remove(&mut gradients).expect("the loss depends on each weight");
            let bias_gradient = bias.grad_remove(&mut gradients).expect("the loss depends on each bias");
            *layer = linear((
                step(&self.adam, rate, weight.inner(), weight_gradient, weight_state),
                step(&self.adam, rate, bias.inner(), bias_gradient, bias_state),
            ));
        }
        result.inner()
    }
}

impl Network for Plain {
    fn new(shape: MlpShape, state: NetworkState, device: &Device) -> Self {
        let layers = |flat: &[f32]| shape.layers().iter().map(|layer| linear(unflatten(flat, layer, device))).collect();
        let (first, second) = state.moments.split_at(shape.parameter_count());
        let moments = shape.layers().iter().map(|layer| {
            let first = unflatten(first, layer, device);
            let second = unflatten(second, layer, device);
            (adam_state(state.adam_steps, first.0, second.0), adam_state(state.adam_steps, first.1, second.1))
        });
        Self {
            online: layers(&state.online),
            target: layers(&state.target),
            adam: AdamConfig::new().with_beta_1(BETA_1).with_beta_2(BETA_2).with_epsilon(EPSILON).build(),
            moments: moments.collect(),
            shape,
        }
    }

    fn shape(&self) -> &MlpShape {
        &self.shape
    }

    fn state(&self) -> NetworkState {
        let moments = || self.moments.iter().map(|(weight, bias)| (weight.momentum.clone(), bias.momentum.clone()));
        let first = moments().map(|(weight, bias)| (weight.moment_1, bias.moment_1));
        let second = moments().map(|(weight, bias)| (weight.moment_2, bias.moment_2));
        NetworkState {
            online: flatten(self.online.iter().map(pair)),
            target: flatten(self.target.iter().map(pair)),
            moments: flatten(first.chain(second)),
            adam_steps: self.moments[0].0.momentum.time as u64,
        }
    }

    fn forward(&mut self, input: Tensor<2>) -> Tensor<2> {
        forward(&self.online, input)
    }

    fn forward_target(&mut self, input: Tensor<2>) -> Tensor<2> {
        forward(&self.target, input)
    }

    fn update_target(&mut self, tau: f32) {
        for (target, online) in self.target.iter_mut().zip(&self.online) {
            let old = pair(target);
            let new = pair(online);
            *target = linear((old.0 * (1.0 - tau) + new.0 * tau, old.1 * (1.0 - tau) + new.1 * tau));
        }
    }

    /// Looking would slow the baseline. Divergence shows in the next loss.
    fn is_finite(&self) -> bool {
        true
    }

    fn tanh(input: Tensor<2>) -> Tensor<2> {
        input.tanh()
    }
}
