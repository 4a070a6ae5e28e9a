//! The actor and the critic before they have learnt anything.

use auv_control::nn::{GATES, NetworkShape};
use burn::tensor::Device;
use rand::{Rng, RngExt};

use crate::nn::OnPolicyNetwork;

/// Small output weights start the actions and the values near zero.
const OUTPUT_BOUND: f32 = 3e-3;
/// The update gates' biases are spread up to this, so that the units begin with memories of 2 to 20 steps.
const LARGEST_UPDATE_BIAS: f32 = 3.0;

pub fn untrained(shape: NetworkShape, rng: &mut impl Rng, device: &Device) -> OnPolicyNetwork {
    let mut parameters = vec![0.0; shape.parameter_count()];
    let hidden_layers = shape.dense.layers().len() - 1;
    let gate_rows = GATES * shape.memory_size();
    for (index, layer) in shape.layers().enumerate() {
        let gives_gates =
            layer.outputs > shape.outputs() || shape.gru.as_ref().is_some_and(|gru| *layer == gru.recurrent);
        for (row, weights) in parameters[layer.weights.clone()].chunks_exact_mut(layer.inputs).enumerate() {
            let bound = if index < hidden_layers {
                // He et al. (2015): this keeps the activations' size from one ReLU layer to the next.
                (6.0 / layer.inputs as f32).sqrt()
            } else if gives_gates && row < gate_rows {
                (1.0 / layer.inputs as f32).sqrt()
            } else {
                OUTPUT_BOUND
            };
            weights.fill_with(|| rng.random_range(-bound..bound));
        }
    }
    if let Some(gru) = &shape.gru {
        let of_update_gates = &mut parameters[gru.recurrent.biases.clone()][gru.size()..2 * gru.size()];
        of_update_gates.fill_with(|| rng.random_range(0.0..LARGEST_UPDATE_BIAS));
    }
    OnPolicyNetwork::new(shape, parameters, device)
}
