//! The mapping from an environment's observations to a network's inputs.

use fearless_simd::Level;

use crate::nn::{kernel, transposed};

const MAX_SIZE: usize = 65_536;

/// Turns raw observations into the networks' inputs.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub size: usize,
    pub scales: Option<Vec<f32>>,
}

impl Inputs {
    /// Appends one observation.
    pub fn encode(&self, observation: &[f32], out: &mut Vec<f32>) {
        assert_eq!(observation.len(), self.size, "an observation has the wrong size");
        let start = out.len();
        out.extend_from_slice(observation);
        self.scale(&mut out[start..]);
    }

    /// Scales rows of observations, and lays them out as a network takes them: `[size, rows]`.
    pub fn feature_major(&self, observations: &[f32]) -> Vec<f32> {
        let mut inputs = transposed(observations, self.size);
        self.scale(&mut inputs);
        inputs
    }

    /// Takes `[size, rows]`.
    fn scale(&self, inputs: &mut [f32]) {
        let Some(scales) = self.scales.as_ref().filter(|_| !inputs.is_empty()) else { return };
        let rows = inputs.len() / self.size;
        for (component, scale) in inputs.chunks_exact_mut(rows).zip(scales) {
            component.iter_mut().for_each(|value| *value /= scale);
        }
        kernel::asinh(Level::new(), inputs);
    }

    pub fn check(&self) -> Result<(), String> {
        let size = self.size;
        if !(1..=MAX_SIZE).contains(&size) {
            return Err(format!("an observation must have from 1 to {MAX_SIZE} components, not {size}"));
        }
        match &self.scales {
            Some(scales) if scales.len() != size || !scales.iter().all(|&scale| scale.is_normal() && scale > 0.0) => {
                Err(format!("input_scales must be {size} positive numbers, one for each component, not {scales:?}"))
            }
            _ => Ok(()),
        }
    }
}
