//! A network as PPO trains it: with no target network, perhaps with a GRU, and with gradients summed over chunks.

use auv_control::nn::{NetworkShape, NetworkTape, Sequences};
use auv_control::policy::Layer;
use burn::backend::Dispatch;
use burn::tensor::{Device, Tensor};

use super::adam::Adam;
use super::backend::{matrix, values, vector};
use super::ops::MlpOps;

pub struct OnPolicyNetwork {
    pub shape: NetworkShape,
    pub parameters: Tensor<1>,
    pub adam: Adam,
    /// The square matrix that takes `[inputs, 1]` to `[whitened inputs, 1]`.
    pub whitening: Option<Tensor<2>>,
    pub tape: NetworkTape,
}

impl OnPolicyNetwork {
    pub fn new(shape: NetworkShape, parameters: Vec<f32>, device: &Device) -> Self {
        Self {
            adam: Adam::new(vec![0.0; 2 * parameters.len()], 0, device),
            parameters: vector(parameters, device),
            whitening: None,
            tape: NetworkTape::default(),
            shape,
        }
    }

    /// Takes `[inputs, columns]`, and returns `[outputs, columns]`.
    pub fn forward(&mut self, input: Vec<f32>, sequences: &mut Sequences) -> Vec<f32> {
        let input = matrix(input, self.shape.dense.inputs(), &self.parameters.device()).into_dispatch();
        let parameters = self.parameters.clone().into_dispatch();
        let output = Dispatch::network_forward(parameters, input, &self.shape, &mut self.tape, sequences);
        values(Tensor::<2>::from_dispatch(output))
    }

    /// The parameters' gradient, given the gradient at the output of the last forward pass.
    pub fn backward(&mut self, output_gradient: Vec<f32>) -> Tensor<1> {
        let output_gradient = matrix(output_gradient, self.shape.outputs(), &self.parameters.device()).into_dispatch();
        let parameters = self.parameters.clone().into_dispatch();
        Tensor::from_dispatch(Dispatch::network_backward(parameters, output_gradient, &self.shape, &mut self.tape))
    }

    /// From now on, the first layer learns as if it saw its inputs through this map. Its weights stay those for the
    /// inputs as they are, so the network's outputs do not jump, and a policy needs no map.
    pub fn whiten(&mut self, map: &Layer) {
        let rows = map.weight.chunks_exact(map.inputs).zip(&map.bias);
        let mut square: Vec<f32> = rows.flat_map(|(weights, bias)| weights.iter().chain([bias])).copied().collect();
        square.extend((0..map.inputs).map(|_| 0.0).chain([1.0]));
        self.whitening = Some(matrix(square, map.inputs + 1, &self.parameters.device()));
    }

    /// One Adam step, on a gradient that is first cut to the given length.
    pub fn descend(&mut self, gradient: Tensor<1>, rate: f32, max_norm: f32) {
        let gradient = match &self.whitening {
            Some(whitening) => self.first_layer_times(gradient, whitening.clone().transpose()),
            None => gradient,
        };
        // A backend's own sum may take an order that depends on where the tensor lies in memory.
        let norm = values(gradient.clone()).iter().map(|slope| slope * slope).sum::<f32>().sqrt();
        let gradient = if norm > max_norm { gradient * (max_norm / norm) } else { gradient };
        let change = self.adam.step(gradient.zeros_like(), gradient, rate);
        let change = match &self.whitening {
            Some(whitening) => self.first_layer_times(change, whitening.clone()),
            None => change,
        };
        self.parameters = self.parameters.clone() + change;
    }

    /// Multiplies the first layer's `[weights, biases]` by a matrix, in a tensor that is laid out like the parameters.
    fn first_layer_times(&self, flat: Tensor<1>, factor: Tensor<2>) -> Tensor<1> {
        let layer = &self.shape.dense.layers()[0];
        let weights = flat.clone().slice(layer.weights.clone()).reshape([layer.outputs, layer.inputs]);
        let biases = flat.clone().slice(layer.biases.clone()).reshape([layer.outputs, 1]);
        let product = Tensor::cat(vec![weights, biases], 1).matmul(factor);
        let weights = product.clone().narrow(1, 0, layer.inputs).reshape([layer.weights.len()]);
        let biases = product.narrow(1, layer.inputs, 1).reshape([layer.outputs]);
        flat.slice_assign(0..layer.biases.end, Tensor::cat(vec![weights, biases], 0))
    }
}
