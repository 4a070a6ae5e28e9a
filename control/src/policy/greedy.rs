//! A policy's network, and its file.

use super::actions::Actions;
use super::inputs::Inputs;
use super::interface::Interface;
use crate::nn::{MAX_HIDDEN_LAYERS, MlpShape, Tape};
use crate::tensors::{FormatError, Tensors, damaged};

/// Observations in one forward pass, which bounds the working memory.
const CHUNK_ROWS: usize = 256;
/// The array of a policy's file that holds its [`Interface`], as JSON.
const INTERFACE: &str = "interface";

/// One dense layer, `weight x + bias`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    /// Row-major `[outputs, inputs]`.
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

/// Input scaling, dense layers with a ReLU between them, and then either the index of the first largest output or
/// `(high + low) / 2 + (high - low) / 2 * tanh(output)`.
#[derive(Clone, Debug)]
pub struct Policy {
    inputs: Inputs,
    shape: MlpShape,
    parameters: Vec<f32>,
    actions: Actions,
    /// A learner knows no names, so its trainer adds them. Files of release 0.1.0 have none.
    interface: Option<Interface>,
}

fn layers(shape: &MlpShape, parameters: &[f32]) -> Vec<Layer> {
    let layers = shape.layers().iter().map(|layer| Layer {
        inputs: layer.inputs,
        outputs: layer.outputs,
        weight: parameters[layer.weights.clone()].to_vec(),
        bias: parameters[layer.biases.clone()].to_vec(),
    });
    layers.collect()
}

impl Policy {
    fn new(inputs: Inputs, layers: &[Layer], actions: Actions) -> Self {
        let hidden: Vec<usize> = layers[1..].iter().map(|layer| layer.inputs).collect();
        let shape = MlpShape::new(inputs.size, &hidden, actions.outputs());
        let parameters = layers.iter().flat_map(|layer| layer.weight.iter().chain(&layer.bias)).copied().collect();
        Self { inputs, shape, parameters, actions, interface: None }
    }

    /// The policy of a network in training.
    /// A dueling head's last output, the state's value, changes no choice and is left out.
    pub fn of(shape: &MlpShape, parameters: &[f32], inputs: &Inputs, actions: &Actions) -> Self {
        let mut layers = layers(shape, parameters);
        let last = layers.last_mut().expect("a network has a layer");
        last.outputs = actions.outputs();
        last.weight.truncate(last.outputs * last.inputs);
        last.bias.truncate(last.outputs);
        Self::new(inputs.clone(), &layers, actions.clone())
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

    /// The policy with other inputs and layers, and the same actions.
    pub fn rebuilt(self, inputs: Inputs, layers: &[Layer]) -> Self {
        Self::new(inputs, layers, self.actions)
    }

    /// Writes an action for each row of raw observations. A row's action does not depend on the other rows.
    pub fn act(&self, observations: &[f32], actions: &mut [f64]) {
        let inputs = self.inputs.size;
        let size = self.actions.size();
        assert_eq!(observations.len() * size, actions.len() * inputs, "each observation needs one action");
        let mut tape = Tape::default();
        for (observations, actions) in
            observations.chunks(CHUNK_ROWS * inputs).zip(actions.chunks_mut(CHUNK_ROWS * size))
        {
            let outputs = tape.forward(&self.shape, &self.parameters, &self.inputs.feature_major(observations));
            self.actions.decode(&outputs, actions, |_| 0.0);
        }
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

    pub fn layers(&self) -> Vec<Layer> {
        layers(&self.shape, &self.parameters)
    }

    /// A safetensors file. Equal policies give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = Tensors::default();
        if let Some(scales) = &self.inputs.scales {
            file.insert("input_scales", scales.clone());
        }
        for (index, layer) in self.layers().into_iter().enumerate() {
            file.insert_shaped(&format!("layers.{index}.weight"), vec![layer.outputs, layer.inputs], layer.weight);
            file.insert(&format!("layers.{index}.bias"), layer.bias);
        }
        match &self.actions {
            Actions::Box { low, high } => {
                file.insert("action_low", low.clone());
                file.insert("action_high", high.clone());
            }
            Actions::Discrete(count) => file.insert("action_count", vec![*count as u64]),
        }
        if let Some(interface) = &self.interface {
            file.insert(INTERFACE, serde_json::to_vec(interface).expect("an interface is plain data"));
        }
        file.to_bytes()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let file = Tensors::from_bytes(bytes)?;
        let layer_count = file.names().filter(|name| name.ends_with(".bias")).count().clamp(1, MAX_HIDDEN_LAYERS + 1);
        let mut layers: Vec<Layer> = Vec::new();
        for index in 0..layer_count {
            let name = format!("layers.{index}.weight");
            let Some(&[outputs @ (1..), inputs @ (1..)]) = file.shape(&name) else {
                return Err(damaged(&name, "is missing or is not a matrix"));
            };
            if layers.last().is_some_and(|last| last.outputs != inputs) {
                return Err(damaged(&name, "does not fit the layer before it"));
            }
            let weight = file.get_finite(&name, outputs * inputs)?.to_vec();
            let bias = file.get_finite(&format!("layers.{index}.bias"), outputs)?.to_vec();
            layers.push(Layer { inputs, outputs, weight, bias });
        }

        let scales = file.shape("input_scales").map(|_| file.get("input_scales")).transpose()?;
        let inputs = Inputs { size: layers[0].inputs, scales: scales.map(<[f32]>::to_vec) };
        let actions = match file.shape("action_count") {
            Some(_) => Actions::Discrete(file.scalar::<u64>("action_count")? as usize),
            None => Actions::Box { low: file.get("action_low")?.to_vec(), high: file.get("action_high")?.to_vec() },
        };
        inputs.check().and(actions.check()).map_err(FormatError::Damaged)?;
        if layers[layer_count - 1].outputs != actions.outputs() {
            return Err(FormatError::Damaged("the last layer does not fit the actions".into()));
        }
        let policy = Self::new(inputs, &layers, actions);
        if file.shape(INTERFACE).is_none() {
            return Ok(policy);
        }
        let interface = serde_json::from_slice(file.get(INTERFACE)?);
        policy.with_interface(interface.map_err(|error| damaged(INTERFACE, &format!("cannot be read ({error})")))?)
    }
}
