//! A whole network's forward and backward passes, on slices.

use fearless_simd::Level;

use super::kernel::{self, Finish, PAD, Product, Rows};
use super::padded::{Aligned, pad_rows, stride_for, unpad_rows, unpadded};
use super::shape::{LayerShape, MlpShape};

/// The activations of the last forward pass, and working memory that is reused from pass to pass.
pub(super) struct Passes {
    level: Level,
    batch: usize,
    activations: Aligned,
    deltas: [Aligned; 2],
    layer_gradient: LayerGradient,
}

/// Which gradient a backward pass computes.
#[derive(Clone, Copy)]
pub enum Gradient {
    Parameters,
    /// The gradient of the inputs from this index on.
    InputsFrom(usize),
}

/// The working memory for the gradient of a dense layer's weights and biases.
#[derive(Default)]
pub(super) struct LayerGradient {
    transposed: Aligned,
    padded: Aligned,
}

impl LayerGradient {
    /// Fills the layer's part of `gradient`. The deltas are the gradient at its output, and their padding is zero.
    pub(super) fn write(
        &mut self,
        level: Level,
        layer: &LayerShape,
        input: Rows,
        deltas: Rows,
        batch: usize,
        gradient: &mut [f32],
    ) {
        // Weight gradients sum over the batch, so for them the layer's inputs go along the lanes.
        let width = stride_for(layer.inputs);
        let transposed = self.transposed.get(input.stride * width);
        kernel::transpose(level, input, layer.inputs, batch, transposed, width);
        let right = Rows { values: transposed, stride: width };
        let product = Product { left: deltas, right, rows: layer.outputs, depth: batch, columns: layer.inputs };
        let weights = &mut gradient[layer.weights.clone()];
        if layer.inputs.is_multiple_of(PAD) {
            kernel::multiply::<false>(level, product, Finish::Nothing, weights, layer.inputs);
        } else {
            let padded = self.padded.get(layer.outputs * width);
            kernel::multiply::<false>(level, product, Finish::Nothing, padded, width);
            unpad_rows(padded, width, weights, layer.inputs);
        }
        kernel::row_sums(level, deltas, batch, &mut gradient[layer.biases.clone()]);
    }
}

fn activation_rows(shape: &MlpShape) -> usize {
    shape.inputs() + shape.layers().iter().map(|layer| layer.outputs).sum::<usize>()
}

impl Passes {
    pub(super) fn new(level: Level) -> Self {
        Self {
            level,
            batch: 0,
            activations: Aligned::default(),
            deltas: Default::default(),
            layer_gradient: LayerGradient::default(),
        }
    }

    /// Takes `[inputs, batch]`, and returns `[outputs, batch]`.
    pub(super) fn forward(&mut self, shape: &MlpShape, parameters: &[f32], input: &[f32]) -> Vec<f32> {
        let batch = input.len() / shape.inputs();
        let stride = stride_for(batch);
        self.batch = batch;
        let mut rest = self.activations.get(activation_rows(shape) * stride);
        pad_rows(input, batch, rest, stride);
        for (index, layer) in shape.layers().iter().enumerate() {
            let input;
            (input, rest) = rest.split_at_mut(layer.inputs * stride);
            let product = layer.forward_product(parameters, Rows { values: input, stride }, batch);
            let biases = &parameters[layer.biases.clone()];
            let hidden = index + 1 < shape.layers().len();
            let finish = if hidden { Finish::BiasRelu(biases) } else { Finish::Bias(biases) };
            kernel::multiply::<false>(self.level, product, finish, rest, stride);
        }
        unpadded(rest, stride, shape.outputs(), batch)
    }

    /// Carries the gradient of the last forward pass's output back, and computes only what is wanted.
    pub(super) fn backward(
        &mut self,
        shape: &MlpShape,
        parameters: &[f32],
        output_gradient: &[f32],
        wanted: Gradient,
    ) -> Vec<f32> {
        let level = self.level;
        let batch = self.batch;
        let stride = stride_for(self.batch);
        assert_eq!(output_gradient.len(), shape.outputs() * batch, "a backward pass must match the last forward pass");
        let mut earlier = &*self.activations.get(activation_rows(shape) * stride);
        earlier = &earlier[..earlier.len() - shape.outputs() * stride];
        let widest = shape.layers().iter().map(|layer| layer.inputs).fold(shape.outputs(), usize::max);
        let [mut delta, mut next_delta] = self.deltas.each_mut().map(|buffer| buffer.get(widest * stride));
        pad_rows(output_gradient, batch, delta, stride);

        let mut gradient = match wanted {
            Gradient::Parameters => vec![0.0; shape.parameter_count()],
            Gradient::InputsFrom(_) => Vec::new(),
        };
        for (index, layer) in shape.layers().iter().enumerate().rev() {
            let input;
            (earlier, input) = earlier.split_at(earlier.len() - layer.inputs * stride);
            let deltas = Rows { values: delta, stride };

            if let Gradient::Parameters = wanted {
                self.layer_gradient.write(level, layer, Rows { values: input, stride }, deltas, batch, &mut gradient);
            }

            let (first, finish) = match (index, wanted) {
                (0, Gradient::Parameters) => break,
                (0, Gradient::InputsFrom(first)) => (first, Finish::Nothing),
                _ => (0, Finish::ReluGradient(input)),
            };
            let product = layer.backward_product(parameters, deltas, batch, first);
            kernel::multiply::<true>(level, product, finish, next_delta, stride);
            std::mem::swap(&mut delta, &mut next_delta);
        }
        match wanted {
            Gradient::Parameters => gradient,
            Gradient::InputsFrom(first) => unpadded(delta, stride, shape.inputs() - first, batch),
        }
    }
}
