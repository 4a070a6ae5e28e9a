//! Networks as DDPG and DQN use them.

use auv_control::nn::{Gradient, MlpShape, Tape};
use burn::backend::{Dispatch, DispatchTensor};
use burn::tensor::{Device, Tensor};

use super::adam::Adam;
use super::backend::{values, vector};
use super::ops::MlpOps;

/// All that a network in training remembers, in the flat layout of its [`MlpShape`].
#[derive(Clone, Debug, PartialEq)]
pub struct NetworkState {
    pub online: Vec<f32>,
    pub target: Vec<f32>,
    /// Adam's first moments, then its second.
    pub moments: Vec<f32>,
    pub adam_steps: u64,
}

impl NetworkState {
    pub fn untrained(parameters: Vec<f32>) -> Self {
        Self { moments: vec![0.0; 2 * parameters.len()], target: parameters.clone(), online: parameters, adam_steps: 0 }
    }
}

/// A network in training, with its target network and its optimiser.
pub trait Network: Send + 'static {
    fn new(shape: MlpShape, state: NetworkState, device: &Device) -> Self;
    fn shape(&self) -> &MlpShape;
    fn state(&self) -> NetworkState;
    fn forward(&mut self, input: Tensor<2>) -> Tensor<2>;
    fn forward_target(&mut self, input: Tensor<2>) -> Tensor<2>;
    /// Moves the target network the share `tau` of the way to the online one.
    fn update_target(&mut self, tau: f32);
    /// False once a step is known to have left a number that is not finite.
    fn is_finite(&self) -> bool;
    fn tanh(input: Tensor<2>) -> Tensor<2>;
}

/// A flat tensor that is lent to operations by value, so that they can change it in place.
#[derive(Clone, Debug)]
struct Flat(Option<DispatchTensor>);

impl Flat {
    fn new(values: Vec<f32>, device: &Device) -> Self {
        Self(Some(vector(values, device).into_dispatch()))
    }

    fn share(&self) -> DispatchTensor {
        self.0.clone().expect("a lent tensor is put back")
    }

    fn lend(&mut self) -> DispatchTensor {
        self.0.take().expect("a lent tensor is put back")
    }

    fn values(&self) -> Vec<f32> {
        values(Tensor::<1>::from_dispatch(self.share()))
    }

    fn forward(&self, input: Tensor<2>, shape: &MlpShape, tape: &mut Tape) -> Tensor<2> {
        Tensor::from_dispatch(Dispatch::mlp_forward(self.share(), input.into_dispatch(), shape, tape))
    }
}

/// A [`Network`] on the fused operations. Its gradients are those of the last call of `forward`.
pub struct Fused {
    shape: MlpShape,
    online: Flat,
    target: Flat,
    adam: Adam,
    tape: Tape,
    /// The target network has its own, so that its passes leave the activations that a gradient needs.
    target_tape: Tape,
}

impl Fused {
    /// Runs the passes on the given instruction set, in place of the CPU's best.
    pub fn with_level(self, level: fearless_simd::Level) -> Self {
        Self { tape: Tape::with_level(level), target_tape: Tape::with_level(level), ..self }
    }

    fn backward<const D: usize>(&mut self, output_gradient: Tensor<2>, wanted: Gradient) -> Tensor<D> {
        let output_gradient = output_gradient.into_dispatch();
        Tensor::from_dispatch(Dispatch::mlp_backward(
            self.online.share(),
            output_gradient,
            &self.shape,
            &mut self.tape,
            wanted,
        ))
    }

    pub fn parameter_gradient(&mut self, output_gradient: Tensor<2>) -> Tensor<1> {
        self.backward(output_gradient, Gradient::Parameters)
    }

    /// The gradient of the inputs from `first` on, at no cost for the parameters' gradient.
    pub fn input_gradient(&mut self, output_gradient: Tensor<2>, first: usize) -> Tensor<2> {
        self.backward(output_gradient, Gradient::InputsFrom(first))
    }

    /// One Adam step down a loss, given the loss's gradient at the network's output.
    pub fn descend(&mut self, output_gradient: Tensor<2>, rate: f32) {
        let gradient = self.parameter_gradient(output_gradient);
        let parameters = self.adam.step(Tensor::from_dispatch(self.online.lend()), gradient, rate);
        self.online = Flat(Some(parameters.into_dispatch()));
    }
}

impl Network for Fused {
    fn new(shape: MlpShape, state: NetworkState, device: &Device) -> Self {
        Self {
            shape,
            online: Flat::new(state.online, device),
            target: Flat::new(state.target, device),
            adam: Adam::new(state.moments, state.adam_steps, device),
            tape: Tape::default(),
            target_tape: Tape::default(),
        }
    }

    fn shape(&self) -> &MlpShape {
        &self.shape
    }

    fn state(&self) -> NetworkState {
        NetworkState {
            online: self.online.values(),
            target: self.target.values(),
            moments: self.adam.moments(),
            adam_steps: self.adam.steps(),
        }
    }

    fn forward(&mut self, input: Tensor<2>) -> Tensor<2> {
        self.online.forward(input, &self.shape, &mut self.tape)
    }

    fn forward_target(&mut self, input: Tensor<2>) -> Tensor<2> {
        self.target.forward(input, &self.shape, &mut self.target_tape)
    }

    fn update_target(&mut self, tau: f32) {
        self.target = Flat(Some(Dispatch::target_update(self.target.lend(), self.online.share(), tau)));
    }

    fn is_finite(&self) -> bool {
        self.adam.is_finite()
    }

    fn tanh(input: Tensor<2>) -> Tensor<2> {
        Tensor::from_dispatch(Dispatch::simd_tanh(input.into_dispatch()))
    }
}
