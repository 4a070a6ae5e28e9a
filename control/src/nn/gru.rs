//! A GRU's forward and backward passes through time, on slices.

use fearless_simd::Level;

use super::gates::{self, Step};
use super::kernel::{self, Finish, PAD, Rows};
use super::padded::{Aligned, stride_for};
use super::passes::LayerGradient;
use super::shape::LayerShape;

/// The reset gate, the update gate and the candidate.
pub const GATES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GruShape {
    /// From the previous state to its share of the gates.
    pub recurrent: LayerShape,
    /// From the new state to its share of the outputs.
    pub output: LayerShape,
}

impl GruShape {
    pub(super) fn new(size: usize, outputs: usize, start: usize) -> Self {
        let recurrent = LayerShape::new(size, GATES * size, start);
        Self { output: LayerShape::new(size, outputs, recurrent.biases.end), recurrent }
    }

    pub fn size(&self) -> usize {
        self.recurrent.inputs
    }
}

/// Sequences that run side by side. A batch's columns hold the first step of each, then the second, and so on.
#[derive(Clone, Debug, Default)]
pub struct Sequences {
    /// `[size, sequences]`: the state before the first step, which a forward pass replaces by that after the last.
    pub state: Vec<f32>,
    /// For each column, 1 if the next step carries its state on, and 0 if an episode ends. A single step needs none.
    pub continues: Vec<f32>,
}

/// Where the steps lie in a row of working memory. Each is padded to whole vectors.
#[derive(Clone, Copy, Default)]
struct Columns {
    steps: usize,
    sequences: usize,
    per_step: usize,
    stride: usize,
}

impl Columns {
    fn new(steps: usize, sequences: usize) -> Self {
        let per_step = sequences.next_multiple_of(PAD);
        Self { steps, sequences, per_step, stride: stride_for(steps * per_step) }
    }

    fn all(self) -> usize {
        self.steps * self.per_step
    }

    /// A spare row lets a product start at any step and still find whole rows.
    fn buffer(self, memory: &mut Aligned, rows: usize) -> &mut [f32] {
        memory.get((rows + 1) * self.stride)
    }

    fn rows(self, values: &[f32]) -> Rows<'_> {
        Rows { values, stride: self.stride }
    }

    /// How many columns lie together in both a dense row and a padded one.
    fn unbroken(self) -> [usize; 2] {
        if self.sequences == self.per_step { [self.all(); 2] } else { [self.sequences, self.per_step] }
    }

    fn pad(self, dense: &[f32], padded: &mut [f32]) {
        let [used, room] = self.unbroken();
        for (dense, padded) in dense.chunks_exact(self.steps * self.sequences).zip(padded.chunks_mut(self.stride)) {
            for (dense, padded) in dense.chunks_exact(used).zip(padded.chunks_mut(room)) {
                padded[..used].copy_from_slice(dense);
                padded[used..].fill(0.0);
            }
        }
    }

    fn unpadded(self, padded: &[f32], rows: usize) -> Vec<f32> {
        let [used, room] = self.unbroken();
        let mut dense = Vec::with_capacity(rows * self.steps * self.sequences);
        for row in padded.chunks(self.stride).take(rows) {
            row[..self.all()].chunks_exact(room).for_each(|step| dense.extend_from_slice(&step[..used]));
        }
        dense
    }
}

/// The last forward pass, and working memory that is reused from pass to pass.
pub(super) struct GruTape {
    level: Level,
    columns: Columns,
    continues: Aligned,
    previous: Aligned,
    /// The input, with the gates and then the outputs in place of its shares of them.
    gates: Aligned,
    recurrent: Aligned,
    states: Aligned,
    through_weights: Aligned,
    layer_gradient: LayerGradient,
}

impl GruTape {
    pub(super) fn new(level: Level) -> Self {
        Self {
            level,
            columns: Columns::default(),
            continues: Aligned::default(),
            previous: Aligned::default(),
            gates: Aligned::default(),
            recurrent: Aligned::default(),
            states: Aligned::default(),
            through_weights: Aligned::default(),
            layer_gradient: LayerGradient::default(),
        }
    }

    /// Takes the input's share of the gates and of the outputs, and returns the outputs.
    pub(super) fn forward(
        &mut self,
        shape: &GruShape,
        parameters: &[f32],
        input: &[f32],
        sequences: &mut Sequences,
    ) -> Vec<f32> {
        let units = shape.size();
        let input_rows = GATES * units + shape.output.outputs;
        let count = sequences.state.len() / units;
        let columns = Columns::new(input.len() / input_rows / count, count);
        let Columns { steps, per_step, stride, .. } = columns;
        assert!(steps == 1 || sequences.continues.len() == steps * count, "each column needs its `continues`");
        self.columns = columns;
        let continues = columns.buffer(&mut self.continues, 1);
        let previous = columns.buffer(&mut self.previous, units);
        let gates = columns.buffer(&mut self.gates, input_rows);
        let recurrent = columns.buffer(&mut self.recurrent, GATES * units);
        let states = columns.buffer(&mut self.states, units);
        columns.pad(&sequences.continues, continues);
        columns.pad(input, gates);
        Columns { steps: 1, ..columns }.pad(&sequences.state, previous);

        let biases = Finish::Bias(&parameters[shape.recurrent.biases.clone()]);
        for start in (0..columns.all()).step_by(per_step) {
            if let Some(before) = start.checked_sub(per_step) {
                for row in (0..units).map(|unit| unit * stride) {
                    let carried = states[row + before..][..per_step].iter().zip(&continues[before..]);
                    for (previous, (state, continues)) in previous[row + start..].iter_mut().zip(carried) {
                        *previous = state * continues;
                    }
                }
            }
            let previous = &previous[start..];
            let recurrent = &mut recurrent[start..];
            let product = shape.recurrent.forward_product(parameters, columns.rows(previous), per_step);
            kernel::multiply::<false>(self.level, product, biases, recurrent, stride);
            let step = Step { units, columns: per_step, stride, previous, gates: &mut gates[start..], recurrent };
            gates::forward(self.level, step, &mut states[start..]);
        }
        sequences.state = Columns { steps: 1, ..columns }.unpadded(&states[columns.all() - per_step..], units);

        let outputs = &mut gates[GATES * units * stride..];
        let product = shape.output.forward_product(parameters, columns.rows(states), columns.all());
        let biases = Finish::Bias(&parameters[shape.output.biases.clone()]);
        kernel::multiply::<false>(self.level, product, biases, outputs, stride);
        let mut outputs = columns.unpadded(outputs, shape.output.outputs);
        let inputs_share = &input[input.len() - outputs.len()..];
        outputs.iter_mut().zip(inputs_share).for_each(|(output, share)| *output += share);
        outputs
    }

    /// Fills the GRU's part of `gradient`, and returns the gradient of the input.
    pub(super) fn backward(
        &mut self,
        shape: &GruShape,
        parameters: &[f32],
        output_gradient: &[f32],
        gradient: &mut [f32],
    ) -> Vec<f32> {
        let level = self.level;
        let units = shape.size();
        let input_rows = GATES * units + shape.output.outputs;
        let columns = self.columns;
        let Columns { per_step, stride, .. } = columns;
        let continues = columns.buffer(&mut self.continues, 1);
        let previous = columns.buffer(&mut self.previous, units);
        let gates = columns.buffer(&mut self.gates, input_rows);
        let recurrent = columns.buffer(&mut self.recurrent, GATES * units);
        let states = columns.buffer(&mut self.states, units);
        let through_weights = self.through_weights.get(units * per_step);

        let of_outputs = &mut gates[GATES * units * stride..];
        columns.pad(output_gradient, of_outputs);
        let of_outputs = columns.rows(of_outputs);
        self.layer_gradient.write(level, &shape.output, columns.rows(states), of_outputs, columns.all(), gradient);
        // The states have served, and their gradient takes their place.
        let of_states = states;
        let product = shape.output.backward_product(parameters, of_outputs, columns.all(), 0);
        kernel::multiply::<true>(level, product, Finish::Nothing, of_states, stride);

        for start in (0..columns.all()).step_by(per_step).rev() {
            let recurrent = &mut recurrent[start..];
            let previous = &previous[start..];
            let step = Step { units, columns: per_step, stride, previous, gates: &mut gates[start..], recurrent };
            gates::backward(level, step, &mut of_states[start..]);

            let Some(before) = start.checked_sub(per_step) else { break };
            let product = shape.recurrent.backward_product(parameters, columns.rows(recurrent), per_step, 0);
            kernel::multiply::<true>(level, product, Finish::Nothing, through_weights, per_step);
            for (row, through_weights) in of_states.chunks_mut(stride).zip(through_weights.chunks_exact(per_step)) {
                let (earlier, direct) = row[before..].split_at_mut(per_step);
                let parts = direct.iter().zip(through_weights).zip(&continues[before..]);
                for (earlier, ((direct, through_weights), continues)) in earlier.iter_mut().zip(parts) {
                    *earlier += (direct + through_weights) * continues;
                }
            }
        }
        let of_gates = columns.rows(recurrent);
        self.layer_gradient.write(level, &shape.recurrent, columns.rows(previous), of_gates, columns.all(), gradient);
        columns.unpadded(gates, input_rows)
    }
}
