//! Networks as the algorithms use them.

use auv_control::nn::{Gradient, MlpShape, Tape, kernel::AdamStep};
use burn::backend::{Dispatch, DispatchTensor};
use burn::tensor::{Device, Tensor, TensorData};

use super::backend::values;
use super::ops::MlpOps;

pub const ADAM_BETA_1: f32 = 0.9;
pub const ADAM_BETA_2: f32 = 0.999;
pub const ADAM_EPSILON: f32 = 1e-8;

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
        let len = values.len();
        Self(Some(Tensor::<1>::from_data(TensorData::new(values, [len]), device).into_dispatch()))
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
    moments: Flat,
    adam_steps: u64,
    finite: bool,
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
        let gradient = self.parameter_gradient(output_gradient).into_dispatch();
        self.adam_steps += 1;
        // Adam's bias corrections reach 1 long before the cap on the steps, which keeps the powers from turning
        // subnormal.
        let correction =
            |beta: f32| 1.0 - f64::from(beta).powi(self.adam_steps.min((30.0 / (1.0 - beta)) as u64) as i32);
        let root = correction(ADAM_BETA_2).sqrt();
        let step = AdamStep {
            rate: rate * (root / correction(ADAM_BETA_1)) as f32,
            epsilon: ADAM_EPSILON * root as f32,
            beta_1: ADAM_BETA_1,
            beta_2: ADAM_BETA_2,
        };
        let (parameters, moments) =
            Dispatch::adam_step(self.online.lend(), self.moments.lend(), gradient, step, &mut self.finite);
        self.online = Flat(Some(parameters));
        self.moments = Flat(Some(moments));
    }
}

impl Network for Fused {
    fn new(shape: MlpShape, state: NetworkState, device: &Device) -> Self {
        Self {
            shape,
            online: Flat::new(state.online, device),
            target: Flat::new(state.target, device),
            moments: Flat::new(state.moments, device),
            adam_steps: state.adam_steps,
            finite: true,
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
            moments: self.moments.values(),
            adam_steps: self.adam_steps,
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
        self.finite
    }

    fn tanh(input: Tensor<2>) -> Tensor<2> {
        Tensor::from_dispatch(Dispatch::simd_tanh(input.into_dispatch()))
    }
}
