//! A policy's safetensors file, which `docs/agents.md` describes.

use super::actions::Actions;
use super::greedy::{Layer, Memory, Policy};
use super::inputs::Inputs;
use crate::nn::{GATES, MAX_HIDDEN_LAYERS};
use crate::tensors::{FormatError, Tensors, damaged};

/// The array that holds the policy's interface, as JSON.
pub(super) const INTERFACE: &str = "interface";
const RECURRENT: &str = "memory.recurrent";
const MEMORY_OUTPUT: &str = "memory.output";
/// A reader of version 1 knows no memory, so it must refuse a policy that has one.
const VERSION_WITH_MEMORY: u64 = 2;

fn write_layer(file: &mut Tensors, name: &str, layer: Layer) {
    file.insert_shaped(&format!("{name}.weight"), vec![layer.outputs, layer.inputs], layer.weight);
    file.insert(&format!("{name}.bias"), layer.bias);
}

fn read_layer(file: &Tensors, name: &str) -> Result<Layer, FormatError> {
    let weight_name = format!("{name}.weight");
    let Some(&[outputs @ (1..), inputs @ (1..)]) = file.shape(&weight_name) else {
        return Err(damaged(&weight_name, "is missing or is not a matrix"));
    };
    let weight = file.get_finite(&weight_name, outputs * inputs)?.to_vec();
    let bias = file.get_finite(&format!("{name}.bias"), outputs)?.to_vec();
    Ok(Layer { inputs, outputs, weight, bias })
}

fn read_dense_layers(file: &Tensors) -> Result<Vec<Layer>, FormatError> {
    let count = file.names().filter(|name| name.starts_with("layers.") && name.ends_with(".bias")).count();
    let mut layers: Vec<Layer> = Vec::new();
    for index in 0..count.clamp(1, MAX_HIDDEN_LAYERS + 1) {
        let layer = read_layer(file, &format!("layers.{index}"))?;
        if layers.last().is_some_and(|last| last.outputs != layer.inputs) {
            return Err(damaged(&format!("layers.{index}.weight"), "does not fit the layer before it"));
        }
        layers.push(layer);
    }
    Ok(layers)
}

fn read_memory(file: &Tensors, outputs: usize) -> Result<Memory, FormatError> {
    let recurrent = read_layer(file, RECURRENT)?;
    let output = read_layer(file, MEMORY_OUTPUT)?;
    let size = recurrent.inputs;
    if [recurrent.outputs, output.inputs, output.outputs] != [GATES * size, size, outputs] {
        return Err(damaged("memory", "has layers that do not fit each other or the actions"));
    }
    Ok(Memory { recurrent, output })
}

impl Policy {
    /// Equal policies give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = Tensors::default();
        if let Some(scales) = self.input_scales() {
            file.insert("input_scales", scales.to_vec());
        }
        for (index, layer) in self.layers().into_iter().enumerate() {
            write_layer(&mut file, &format!("layers.{index}"), layer);
        }
        if let Some(Memory { recurrent, output }) = self.memory() {
            file.version = VERSION_WITH_MEMORY;
            write_layer(&mut file, RECURRENT, recurrent);
            write_layer(&mut file, MEMORY_OUTPUT, output);
        }
        match self.actions() {
            Actions::Box { low, high } => {
                file.insert("action_low", low.clone());
                file.insert("action_high", high.clone());
            }
            Actions::Discrete(count) => file.insert("action_count", vec![*count as u64]),
        }
        if let Some(interface) = self.interface() {
            file.insert(INTERFACE, serde_json::to_vec(interface).expect("an interface is plain data"));
        }
        file.to_bytes()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let file = Tensors::from_bytes(bytes)?;
        let layers = read_dense_layers(&file)?;
        let scales = file.shape("input_scales").map(|_| file.get("input_scales")).transpose()?;
        let inputs = Inputs { size: layers[0].inputs, scales: scales.map(<[f32]>::to_vec) };
        let actions = match file.shape("action_count") {
            Some(_) => Actions::Discrete(file.scalar::<u64>("action_count")? as usize),
            None => Actions::Box { low: file.get("action_low")?.to_vec(), high: file.get("action_high")?.to_vec() },
        };
        inputs.check().and(actions.check()).map_err(FormatError::Damaged)?;

        let has_memory = file.names().any(|name| name.starts_with(RECURRENT));
        let memory = has_memory.then(|| read_memory(&file, actions.outputs())).transpose()?;
        let gate_inputs = memory.as_ref().map_or(0, |memory| memory.recurrent.outputs);
        if layers[layers.len() - 1].outputs != gate_inputs + actions.outputs() {
            return Err(FormatError::Damaged("the last layer does not fit the actions".into()));
        }
        let policy = Self::new(inputs, &layers, memory, actions);
        if file.shape(INTERFACE).is_none() {
            return Ok(policy);
        }
        let interface = serde_json::from_slice(file.get(INTERFACE)?);
        policy.with_interface(interface.map_err(|error| damaged(INTERFACE, &format!("cannot be read ({error})")))?)
    }
}
