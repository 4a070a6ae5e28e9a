//! Runs a pass whole, or a large one as two halves of the batch, which can take a core each.
//!
//! Only sizes decide the cut, so the number of cores changes no bit.

use fearless_simd::Level;

use super::passes::{Gradient, Passes};
use super::second_core;
use super::shape::MlpShape;

/// What a backward pass needs from the last forward pass.
pub struct Tape {
    batch: usize,
    halves: [Passes; 2],
}

impl Default for Tape {
    fn default() -> Self {
        Self::with_level(Level::new())
    }
}

impl Tape {
    /// A tape whose passes use the given instruction set.
    pub fn with_level(level: Level) -> Self {
        Self { batch: 0, halves: [level; 2].map(Passes::new) }
    }

    pub fn batch(&self) -> usize {
        self.batch
    }

    pub fn forward(&mut self, shape: &MlpShape, parameters: &[f32], input: &[f32]) -> Vec<f32> {
        self.batch = input.len() / shape.inputs();
        self.run(shape, input, |passes, input| passes.forward(shape, parameters, input), side_by_side)
    }

    pub fn backward(
        &mut self,
        shape: &MlpShape,
        parameters: &[f32],
        output_gradient: &[f32],
        wanted: Gradient,
    ) -> Vec<f32> {
        let merge = match wanted {
            Gradient::Parameters => summed,
            Gradient::InputsFrom(_) => side_by_side,
        };
        self.run(
            shape,
            output_gradient,
            |passes, output_gradient| passes.backward(shape, parameters, output_gradient, wanted),
            merge,
        )
    }

    fn run(
        &mut self,
        shape: &MlpShape,
        matrix: &[f32],
        pass: impl Fn(&mut Passes, &[f32]) -> Vec<f32> + Sync,
        merge: fn([Vec<f32>; 2], [usize; 2]) -> Vec<f32>,
    ) -> Vec<f32> {
        let batch = self.batch;
        let [left, right] = &mut self.halves;
        let cut = batch - shape.second_half(batch);
        if cut == batch {
            return pass(left, matrix);
        }
        let columns = |from, to| matrix.chunks_exact(batch).map(|row| &row[from..to]).collect::<Vec<_>>().concat();
        let size = shape.shareable_work(batch);
        let halves = second_core::join(size, || pass(left, &columns(0, cut)), || pass(right, &columns(cut, batch)));
        merge(halves, [cut, batch - cut])
    }
}

fn side_by_side([left, right]: [Vec<f32>; 2], widths: [usize; 2]) -> Vec<f32> {
    let rows = left.chunks_exact(widths[0]).zip(right.chunks_exact(widths[1]));
    rows.flat_map(<[_; 2]>::from).collect::<Vec<_>>().concat()
}

fn summed([mut left, right]: [Vec<f32>; 2], _: [usize; 2]) -> Vec<f32> {
    left.iter_mut().zip(right).for_each(|(sum, more)| *sum += more);
    left
}
