//! The mapping between a network's outputs and an environment's actions.

use anyhow::{Context, Result};
use auv_client::v1::{EnvironmentSpec, environment_spec::ActionSpace};

const MAX_SIZE: usize = 65_536;

#[derive(Clone, Debug, PartialEq)]
pub enum Actions {
    Box { low: Vec<f32>, high: Vec<f32> },
    Discrete(usize),
}

impl Actions {
    pub fn of(spec: &EnvironmentSpec) -> Result<Self> {
        let space = spec.action_space.as_ref();
        Ok(match space.context("the server's action space is of a kind that this release lacks")? {
            ActionSpace::DiscreteActions(space) => Self::Discrete(space.choices.len()),
            ActionSpace::BoxActions(space) => Self::Box {
                low: space.components.iter().map(|action| action.low as f32).collect(),
                high: space.components.iter().map(|action| action.high as f32).collect(),
            },
        })
    }

    /// The numbers in one environment's action.
    pub fn size(&self) -> usize {
        match self {
            Self::Box { low, .. } => low.len(),
            Self::Discrete(_) => 1,
        }
    }

    /// The outputs that a policy's network needs.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Box { low, .. } => low.len(),
            Self::Discrete(count) => *count,
        }
    }

    /// Writes each row's action, from network outputs `[outputs, rows]`. `noise` is asked for each continuous
    /// component, by its place in `actions`, and is added before the action is clipped.
    pub fn decode(&self, outputs: &[f32], actions: &mut [f64], mut noise: impl FnMut(usize) -> f32) {
        let size = self.size();
        let rows = actions.len() / self.size();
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
                    // A comparison with NaN is false, which would pass a broken network off as choosing the first.
                    let is_broken = (0..*count).any(|index| output(index).is_nan());
                    action.fill(if is_broken { f64::NAN } else { best as f64 });
                }
            }
        }
    }

    /// Appends an action as it is stored: an index, or each component as executed, within -1 and 1.
    pub fn encode(&self, action: &[f64], out: &mut Vec<f32>) {
        match self {
            Self::Box { low, high } => out.extend(action.iter().zip(low).zip(high).map(|((action, &low), &high)| {
                let (middle, half) = middle_and_half(low, high);
                if half > 0.0 { ((action - middle) / half).clamp(-1.0, 1.0) as f32 } else { 0.0 }
            })),
            Self::Discrete(_) => out.push(action[0] as f32),
        }
    }

    pub fn check(&self) -> Result<(), String> {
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
    let low = f64::from(low);
    let high = f64::from(high);
    ((high + low) / 2.0, (high - low) / 2.0)
}

/// Maps -1 and 1 to the bounds, and clips.
pub fn from_unit(unit: f32, low: f32, high: f32) -> f64 {
    let (middle, half) = middle_and_half(low, high);
    (middle + half * f64::from(unit)).clamp(low.into(), high.into())
}
