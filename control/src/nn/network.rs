//! A dense network, and the GRU that may follow it.

use fearless_simd::Level;

use super::gru::{GATES, GruShape, GruTape, Sequences};
use super::passes::{Gradient, Passes};
use super::shape::{LayerShape, MlpShape};

/// The parameters are those of the dense network, and then those of the GRU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetworkShape {
    /// Before a GRU, its last layer gives the input of each gate, and then its own share of each output.
    pub dense: MlpShape,
    pub gru: Option<GruShape>,
}

impl NetworkShape {
    /// With a `memory_size` of 0 there is no GRU.
    pub fn new(inputs: usize, hidden: &[usize], memory_size: usize, outputs: usize) -> Self {
        let dense = MlpShape::new(inputs, hidden, GATES * memory_size + outputs);
        let gru = (memory_size > 0).then(|| GruShape::new(memory_size, outputs, dense.parameter_count()));
        Self { dense, gru }
    }

    pub fn memory_size(&self) -> usize {
        self.gru.as_ref().map_or(0, GruShape::size)
    }

    pub fn outputs(&self) -> usize {
        self.dense.outputs() - GATES * self.memory_size()
    }

    /// Every layer, in the order of the parameters.
    pub fn layers(&self) -> impl Iterator<Item = &LayerShape> {
        self.dense.layers().iter().chain(self.gru.iter().flat_map(|gru| [&gru.recurrent, &gru.output]))
    }

    pub fn parameter_count(&self) -> usize {
        self.layers().last().map_or(0, |layer| layer.biases.end)
    }
}

/// What a backward pass needs from the last forward pass.
pub struct NetworkTape {
    dense: Passes,
    gru: GruTape,
}

impl Default for NetworkTape {
    fn default() -> Self {
        Self::with_level(Level::new())
    }
}

impl NetworkTape {
    /// A tape whose passes use the given instruction set.
    pub fn with_level(level: Level) -> Self {
        Self { dense: Passes::new(level), gru: GruTape::new(level) }
    }

    /// Takes `[inputs, columns]`, and returns `[outputs, columns]`. Only a GRU uses the sequences.
    pub fn forward(
        &mut self,
        shape: &NetworkShape,
        parameters: &[f32],
        input: &[f32],
        sequences: &mut Sequences,
    ) -> Vec<f32> {
        let output = self.dense.forward(&shape.dense, parameters, input);
        match &shape.gru {
            Some(gru) => self.gru.forward(gru, parameters, &output, sequences),
            None => output,
        }
    }

    /// The parameters' gradient, given that of the last forward pass's output. It uses that pass up.
    pub fn backward(&mut self, shape: &NetworkShape, parameters: &[f32], output_gradient: &[f32]) -> Vec<f32> {
        let Some(gru) = &shape.gru else {
            return self.dense.backward(&shape.dense, parameters, output_gradient, Gradient::Parameters);
        };
        let mut gradient = vec![0.0; shape.parameter_count()];
        let input_gradient = self.gru.backward(gru, parameters, output_gradient, &mut gradient);
        let of_dense = self.dense.backward(&shape.dense, parameters, &input_gradient, Gradient::Parameters);
        gradient[..of_dense.len()].copy_from_slice(&of_dense);
        gradient
    }
}
