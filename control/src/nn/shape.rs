//! Where each layer lies in a network's flat parameter vector.

use std::ops::Range;

use rand::{Rng, RngExt};

use super::kernel::{PAD, Product, Rows};

pub const MAX_HIDDEN_LAYERS: usize = 16;
/// A pass of this many multiply-adds is cut in two, which repays moving the weights to another core's cache.
const LARGE_PASS: usize = 2_000_000;

/// One dense layer: its weights, row-major `[outputs, inputs]`, and then its biases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayerShape {
    pub inputs: usize,
    pub outputs: usize,
    pub weights: Range<usize>,
    pub biases: Range<usize>,
}

impl LayerShape {
    /// A layer whose parameters begin at `start`.
    pub(super) fn new(inputs: usize, outputs: usize, start: usize) -> Self {
        let middle = start + inputs * outputs;
        Self { inputs, outputs, weights: start..middle, biases: middle..middle + outputs }
    }

    /// The weights times the input.
    pub(super) fn forward_product<'a>(&self, parameters: &'a [f32], input: Rows<'a>, columns: usize) -> Product<'a> {
        let left = Rows { values: &parameters[self.weights.clone()], stride: self.inputs };
        Product { left, right: input, rows: self.outputs, depth: self.inputs, columns }
    }

    /// Multiplied with the weights transposed, it gives the gradient of the inputs from `first` on.
    pub(super) fn backward_product<'a>(
        &self,
        parameters: &'a [f32],
        deltas: Rows<'a>,
        columns: usize,
        first: usize,
    ) -> Product<'a> {
        let left = Rows { values: &parameters[self.weights.clone()][first..], stride: self.inputs };
        Product { left, right: deltas, rows: self.inputs - first, depth: self.outputs, columns }
    }
}

/// The layers of a network with a ReLU after each but the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MlpShape {
    layers: Vec<LayerShape>,
}

impl MlpShape {
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize) -> Self {
        let mut inputs = inputs;
        let mut start = 0;
        let layers = hidden.iter().chain([&outputs]).map(|&outputs| {
            let layer = LayerShape::new(inputs, outputs, start);
            inputs = outputs;
            start = layer.biases.end;
            layer
        });
        Self { layers: layers.collect() }
    }

    pub fn layers(&self) -> &[LayerShape] {
        &self.layers
    }

    pub fn inputs(&self) -> usize {
        self.layers[0].inputs
    }

    pub fn outputs(&self) -> usize {
        self.last().outputs
    }

    pub fn parameter_count(&self) -> usize {
        self.last().biases.end
    }

    /// The columns in the second half of a pass, or 0 if it is not cut. The first half has whole vectors.
    pub(super) fn second_half(&self, batch: usize) -> usize {
        let is_large = self.parameter_count() * batch >= LARGE_PASS && batch >= 2 * PAD;
        if is_large { batch - (batch / 2).next_multiple_of(PAD) } else { 0 }
    }

    /// The multiply-adds of one pass that a second core can take.
    pub fn shareable_work(&self, batch: usize) -> usize {
        self.parameter_count() * self.second_half(batch)
    }

    fn last(&self) -> &LayerShape {
        &self.layers[self.layers.len() - 1]
    }

    /// Parameters uniform within 1/sqrt(inputs), or in the last layer within `last_bound` if that is given.
    pub fn initial_parameters(&self, last_bound: Option<f32>, rng: &mut impl Rng) -> Vec<f32> {
        let mut parameters = Vec::with_capacity(self.parameter_count());
        for layer in &self.layers {
            let bound = last_bound.filter(|_| layer == self.last()).unwrap_or((layer.inputs as f32).sqrt().recip());
            parameters.resize_with(layer.biases.end, || rng.random_range(-bound..bound));
        }
        parameters
    }
}
