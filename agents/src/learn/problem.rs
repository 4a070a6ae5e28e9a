//! The task as a learner sees it.

use auv_control::policy::{Actions, Inputs};

use super::error::LearnError;

const MAX_ENVS: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub observation_size: usize,
    /// How many privileged infos the environments give.
    pub privileged_size: usize,
    /// With scales `s`, the networks see `asinh(x / s)` of each component.
    pub input_scales: Option<Vec<f32>>,
    pub actions: Actions,
    pub num_envs: usize,
    /// The run's length in environment steps, over which schedules decay.
    pub total_steps: u64,
}

impl Problem {
    pub(super) fn inputs(&self) -> Inputs {
        Inputs { size: self.observation_size, scales: self.input_scales.clone() }
    }

    pub fn validate(&self) -> Result<(), LearnError> {
        self.inputs().check().and(self.actions.check()).map_err(LearnError::Problem)?;
        if !(1..=MAX_ENVS).contains(&self.num_envs) {
            return Err(LearnError::Problem(format!("num_envs must be from 1 to {MAX_ENVS}, not {}", self.num_envs)));
        }
        Ok(())
    }
}
