//! The task as a learner sees it, and the mappings between its numbers and the networks'.

use burn::tensor::{Device, Tensor};

use super::LearnError;
use crate::nn::matrix;

const MAX_SIZE: usize = 65_536;
const MAX_ENVS: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Actions {
    Box { low: Vec<f32>, high: Vec<f32> },
    Discrete(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub observation_size: usize,
    /// With scales `s`, the networks see `asinh(x / s)` of each component.
    pub input_scales: Option<Vec<f32>>,
    pub actions: Actions,
    pub num_envs: usize,
    /// The run's length in environment steps, over which schedules decay.
    pub total_steps: u64,
}

impl Actions {
    /// The numbers in one environment's action.
    pub fn size(&self) -> usize {
        match self {
            Self::Box { low, .. } => low.len(),
            Self::Discrete(_) => 1,
        }
    }

    /// The outputs that a policy's network needs.
    pub(super) fn outputs(&self) -> usize {
        match self {
            Self::Box { low, .. } => low.len(),
            Self::Discrete(count) => *count,
        }
    }

    /// Writes each row's action, from network outputs `[outputs, rows]`. `noise` is asked for each continuous
    /// component, by its place in `actions`, and is added before the action is clipped.
    pub(super) fn decode(&self, outputs: &[f32], actions: &mut [f64], mut noise: impl FnMut(usize) -> f32) {
        let (size, rows) = (self.size(), actions.len() / self.size());
        for (row, action) in actions.chunks_exact_mut(size).enumerate() {
            let output = |index: usize| outputs[index * rows + row];
            match self {
                Self::Box { low, high } => {
                    for (index, action) in action.iter_mut().enumerate() {
                        *action = from_unit(output(index).tanh() + noise(row * size + index), low[index], high[index]);
                    }
                }
                Self::Discrete(count) => {
                    let best =
                        (1..*count).fold(0, |best, index| if output(index) > output(best) { index } else { best });
                    action[0] = best as f64;
                }
            }
        }
    }

    /// Appends an action as it is stored: an index, or each component as executed, within -1 and 1.
    pub(super) fn encode(&self, action: &[f64], out: &mut Vec<f32>) {
        match self {
            Self::Box { low, high } => out.extend(action.iter().zip(low).zip(high).map(|((action, &low), &high)| {
                let (middle, half) = middle_and_half(low, high);
                if half > 0.0 { ((action - middle) / half).clamp(-1.0, 1.0) as f32 } else { 0.0 }
            })),
            Self::Discrete(_) => out.push(action[0] as f32),
        }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if !(1..=MAX_SIZE).contains(&self.outputs()) {
            return Err(format!("the action space must have a size from 1 to {MAX_SIZE}, not {}", self.outputs()));
        }
        let ordered = |(low, high): (&f32, &f32)| low.is_finite() && high.is_finite() && low <= high;
        match self {
            Self::Box { low, high } if low.len() != high.len() || !low.iter().zip(high).all(ordered) => {
                Err(format!("action bounds must be finite pairs with low <= high, not {low:?} to {high:?}"))
            }
            _ => Ok(()),
        }
    }
}

fn middle_and_half(low: f32, high: f32) -> (f64, f64) {
    let (low, high) = (f64::from(low), f64::from(high));
    ((high + low) / 2.0, (high - low) / 2.0)
}

/// Maps -1 and 1 to the bounds, and clips.
pub(super) fn from_unit(unit: f32, low: f32, high: f32) -> f64 {
    let (middle, half) = middle_and_half(low, high);
    (middle + half * f64::from(unit)).clamp(low.into(), high.into())
}

/// Turns raw observations into the networks' inputs.
#[derive(Clone, Debug)]
pub(super) struct Inputs {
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

    /// From rows of observations to `[size, rows]`.
    pub fn tensor(&self, observations: &[f32], device: &Device) -> Tensor<2> {
        let mut inputs = Vec::with_capacity(observations.len());
        for component in 0..self.size {
            inputs.extend(observations.chunks_exact(self.size).map(|row| self.scaled(component, row[component])));
        }
        matrix(inputs, self.size, device)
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

impl Problem {
    pub(super) fn inputs(&self) -> Inputs {
        Inputs { size: self.observation_size, scales: self.input_scales.clone() }
    }

    pub(super) fn validate(&self) -> Result<(), LearnError> {
        self.inputs().check().and(self.actions.check()).map_err(LearnError::Problem)?;
        if !(1..=MAX_ENVS).contains(&self.num_envs) {
            return Err(LearnError::Problem(format!("num_envs must be from 1 to {MAX_ENVS}, not {}", self.num_envs)));
        }
        Ok(())
    }
}
