//! A policy's network.

use super::actions::Actions;
use super::file::INTERFACE;
use super::inputs::Inputs;
use super::interface::Interface;
use crate::nn::{LayerShape, MlpShape, NetworkShape, NetworkTape, Sequences, transposed};
use crate::tensors::{FormatError, damaged};

/// Observations in one forward pass, which bounds the working memory.
const CHUNK_ROWS: usize = 256;

/// One dense layer, `weight x + bias`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    /// Row-major `[outputs, inputs]`.
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

/// A GRU after the dense layers, whose last gives `[p_r, p_z, p_n, p_out]`. With the state `s`:
///
/// ```text
/// [g_r, g_z, g_n] = recurrent(s)
/// r = sigmoid(p_r + g_r),  z = sigmoid(p_z + g_z),  n = tanh(p_n + r g_n)
/// s = (1 - z) n + z s
/// outputs = p_out + output(s)
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub recurrent: Layer,
    pub output: Layer,
}

/// Input scaling, dense layers with a ReLU between them, perhaps a [`Memory`], and then either the index of the first
/// largest output or `(high + low) / 2 + (high - low) / 2 * tanh(output)`.
#[derive(Clone, Debug)]
pub struct Policy {
    inputs: Inputs,
    shape: NetworkShape,
    parameters: Vec<f32>,
    actions: Actions,
    /// A learner knows no names, so its trainer adds them. Files of release 0.1.0 have none.
    interface: Option<Interface>,
}

impl Layer {
    fn of(shape: &LayerShape, parameters: &[f32]) -> Self {
        Self {
            inputs: shape.inputs,
            outputs: shape.outputs,
            weight: parameters[shape.weights.clone()].to_vec(),
            bias: parameters[shape.biases.clone()].to_vec(),
        }
    }
}

impl Policy {
    pub(super) fn new(inputs: Inputs, layers: &[Layer], memory: Option<Memory>, actions: Actions) -> Self {
        let hidden: Vec<usize> = layers[1..].iter().map(|layer| layer.inputs).collect();
        let memory_size = memory.as_ref().map_or(0, |memory| memory.recurrent.inputs);
        let shape = NetworkShape::new(inputs.size, &hidden, memory_size, actions.outputs());
        let layers = layers.iter().chain(memory.iter().flat_map(|memory| [&memory.recurrent, &memory.output]));
        let parameters = layers.flat_map(|layer| layer.weight.iter().chain(&layer.bias)).copied().collect();
        Self { inputs, shape, parameters, actions, interface: None }
    }

    /// The policy of a network that has exactly the outputs that the actions need.
    pub fn of_network(shape: &NetworkShape, parameters: &[f32], inputs: &Inputs, actions: &Actions) -> Self {
        assert_eq!(shape.outputs(), actions.outputs(), "the network does not fit the actions");
        Self {
            inputs: inputs.clone(),
            shape: shape.clone(),
            parameters: parameters.to_vec(),
            actions: actions.clone(),
            interface: None,
        }
    }

    /// The policy of a network in training.
    /// A dueling head's last output, the state's value, changes no choice and is left out.
    pub fn of(shape: &MlpShape, parameters: &[f32], inputs: &Inputs, actions: &Actions) -> Self {
        let mut layers: Vec<_> = shape.layers().iter().map(|layer| Layer::of(layer, parameters)).collect();
        let last = layers.last_mut().expect("a network has a layer");
        last.outputs = actions.outputs();
        last.weight.truncate(last.outputs * last.inputs);
        last.bias.truncate(last.outputs);
        Self::new(inputs.clone(), &layers, None, actions.clone())
    }

    pub fn with_interface(self, interface: Interface) -> Result<Self, FormatError> {
        if !interface.describes(self.inputs.size, &self.actions) {
            return Err(damaged(INTERFACE, "does not fit the network"));
        }
        Ok(Self { interface: Some(interface), ..self })
    }

    pub fn interface(&self) -> Option<&Interface> {
        self.interface.as_ref()
    }

    /// The policy with other inputs and layers, and the same memory and actions.
    pub fn rebuilt(self, inputs: Inputs, layers: &[Layer]) -> Self {
        Self::new(inputs, layers, self.memory(), self.actions)
    }

    /// Writes an action for each row of raw observations. A row's action does not depend on the other rows.
    /// `memory` has a row of [`Self::memory_size`] numbers for each, which starts an episode as zeros and is updated.
    pub fn act(&self, observations: &[f32], memory: &mut [f32], actions: &mut [f64]) {
        let inputs = self.inputs.size;
        let size = self.actions.size();
        let units = self.memory_size();
        let rows = observations.len() / inputs;
        assert_eq!(actions.len(), rows * size, "each observation needs one action");
        assert_eq!(memory.len(), rows * units, "each observation needs one row of memory");
        let mut tape = NetworkTape::default();
        for first in (0..rows).step_by(CHUNK_ROWS) {
            let count = CHUNK_ROWS.min(rows - first);
            let input = self.inputs.feature_major(&observations[first * inputs..][..count * inputs]);
            let memory = &mut memory[first * units..][..count * units];
            let mut sequences = Sequences { state: transposed(memory, units), continues: Vec::new() };
            let outputs = tape.forward(&self.shape, &self.parameters, &input, &mut sequences);
            memory.copy_from_slice(&transposed(&sequences.state, count));
            self.actions.decode(&outputs, &mut actions[first * size..][..count * size], |_| 0.0);
        }
    }

    /// How many numbers the GRU remembers, or 0 if there is none.
    pub fn memory_size(&self) -> usize {
        self.shape.memory_size()
    }

    pub fn memory(&self) -> Option<Memory> {
        let gru = self.shape.gru.as_ref()?;
        let [recurrent, output] = [&gru.recurrent, &gru.output].map(|layer| Layer::of(layer, &self.parameters));
        Some(Memory { recurrent, output })
    }

    pub fn observation_size(&self) -> usize {
        self.inputs.size
    }

    /// With scales `s`, the first layer sees `asinh(x / s)`.
    pub fn input_scales(&self) -> Option<&[f32]> {
        self.inputs.scales.as_deref()
    }

    pub fn actions(&self) -> &Actions {
        &self.actions
    }

    /// The dense layers.
    pub fn layers(&self) -> Vec<Layer> {
        self.shape.dense.layers().iter().map(|layer| Layer::of(layer, &self.parameters)).collect()
    }
}
