//! The one interface through which a policy, a baseline or a user's own controller is flown.

use std::ops::Range;

use anyhow::Result;
use auv_client::Pool;

use crate::policy::Policy;

/// Flies a batch of episodes at once. It may keep a state for each of them.
pub trait Controller {
    /// Starts a batch, and clears the state of the last one. Environment `i` of the pool, which was just reset, flies
    /// the episode numbered `episodes.start + i`.
    fn begin(&mut self, _pool: &mut Pool, _episodes: Range<usize>) -> Result<()> {
        Ok(())
    }

    /// Writes an action for each of `envs`, the environments that are still running. Both slices have a row for each,
    /// and the actions start as zeros.
    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()>;
}

/// The simulator keeps the history, integral and past actions in the observation, so no state is needed here.
impl Controller for Policy {
    fn act(&mut self, _envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()> {
        Policy::act(self, observations, actions);
        Ok(())
    }
}
