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

    /// Takes the place of `begin` in another simulator, which has no pool: each of `envs` starts an episode.
    fn restart(&mut self, _envs: &[usize]) -> Result<()> {
        Ok(())
    }

    /// Writes an action for each of `envs`, the environments that are still running. Both slices have a row for each,
    /// and the actions start as zeros.
    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()>;
}

/// A policy in flight. The simulator keeps the history, integral and past actions in the observation, so the only
/// state here is that of a GRU.
pub struct PolicyController {
    policy: Policy,
    /// A row for each environment that has been flown since the batch began.
    memory: Vec<f32>,
}

impl Policy {
    pub fn controller(self) -> PolicyController {
        PolicyController { policy: self, memory: Vec::new() }
    }
}

impl Controller for PolicyController {
    fn begin(&mut self, _pool: &mut Pool, _episodes: Range<usize>) -> Result<()> {
        self.memory.clear();
        Ok(())
    }

    fn restart(&mut self, envs: &[usize]) -> Result<()> {
        let size = self.policy.memory_size();
        // A row that is not there yet starts as zeros.
        for env in envs {
            self.memory.iter_mut().skip(env * size).take(size).for_each(|value| *value = 0.0);
        }
        Ok(())
    }

    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()> {
        let size = self.policy.memory_size();
        let rows = envs.iter().max().map_or(0, |last| last + 1);
        self.memory.resize(self.memory.len().max(rows * size), 0.0);
        let mut running: Vec<f32> = envs.iter().flat_map(|env| &self.memory[env * size..][..size]).copied().collect();
        self.policy.act(observations, &mut running, actions);
        for (row, env) in envs.iter().enumerate() {
            self.memory[env * size..][..size].copy_from_slice(&running[row * size..][..size]);
        }
        Ok(())
    }
}
