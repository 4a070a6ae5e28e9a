//! The mapping from an environment's observations to a network's inputs.

const MAX_SIZE: usize = 65_536;

/// Turns raw observations into the networks' inputs.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub size: usize,
    pub scales: Option<Vec<f32>>,
}

impl Inputs {
    fn scaled(&self, component: usize, value: f32) -> f32 {
        self.scales.as_ref().map_or(value, |scales| (value / scales[component]).asinh())
    }

    /// Appends one observation.
    pub fn encode(&self, observation: &[f32], out: &mut Vec<f32>) {
        assert_eq!(observation.len(), self.size, "an observation has the wrong size");
        out.extend(observation.iter().enumerate().map(|(component, &value)| self.scaled(component, value)));
    }

    /// Scales rows of observations, and lays them out as a network takes them: `[size, rows]`.
    pub fn feature_major(&self, observations: &[f32]) -> Vec<f32> {
        let mut inputs = Vec::with_capacity(observations.len());
        for component in 0..self.size {
            inputs.extend(observations.chunks_exact(self.size).map(|row| self.scaled(component, row[component])));
        }
        inputs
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
