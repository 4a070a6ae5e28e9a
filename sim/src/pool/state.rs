//! A pool's whole state as plain columns, independent of how blocks are laid out.

use super::{Episode, Observed, Pool};
use crate::Error;
use crate::lanes::LANES;
use crate::random::Rng;

/// No state that a simulation reaches comes near this, and no task's arithmetic overflows below it.
const LARGEST_VALUE: f64 = 1e15;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct PoolState {
    /// `Spec::state_size` numbers for each environment.
    pub values: Vec<f64>,
    pub random_states: Vec<u128>,
    pub steps: Vec<u64>,
    pub ended: Vec<bool>,
}

impl Pool {
    pub fn snapshot(&self) -> Result<PoolState, Error> {
        self.check_started("take a snapshot")?;
        let values_of = |env| self.block_of(env).iter().map(move |row| row.0[env % LANES]);
        Ok(PoolState {
            values: (0..self.num_envs()).flat_map(values_of).collect(),
            random_states: self.episodes.iter().map(|episode| episode.rng.state()).collect(),
            steps: self.episodes.iter().map(|episode| episode.steps).collect(),
            ended: self.episodes.iter().map(|episode| episode.ended).collect(),
        })
    }

    /// The state must come from a pool of the same id and config.
    pub fn restore(&mut self, state: &PoolState) -> Result<Observed, Error> {
        let (num_envs, size) = (self.num_envs(), self.environment.spec().state_size);
        if state.steps.len() != num_envs {
            return Err(Error::Invalid(format!("snapshot: holds {} environments, not {num_envs}", state.steps.len())));
        }
        let complete =
            [state.values.len(), state.random_states.len(), state.ended.len()] == [num_envs * size, num_envs, num_envs];
        let sound = state.values.iter().all(|value| value.abs() <= LARGEST_VALUE)
            && state.steps.iter().all(|&steps| steps as f64 <= LARGEST_VALUE);
        if !(complete && sound) {
            return Err(Error::Invalid("snapshot: is damaged".into()));
        }
        for (env, values) in state.values.chunks(size).enumerate() {
            for (row, &value) in self.blocks[env / LANES * size..].iter_mut().zip(values) {
                row.0[env % LANES] = value;
            }
            let rng = Rng::new(state.random_states[env]);
            self.episodes[env] = Episode { rng, steps: state.steps[env], ended: state.ended[env] };
        }
        Ok(self.in_runs(0, || None, |run| run.refresh())?.observed)
    }
}
