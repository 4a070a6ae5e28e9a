//! A pool of AuvFree-v0.

use auv_client::v1::{EnvironmentSpec, ResetRequest, StepReply};
use auv_client::{Client, Config, Error, Pool, PoolOptions};
use serde_json::Value;

use super::state::{STATE_SIZE, is_angle, wrapped};

/// Enough to hide a round trip's cost, and few enough to stay in a core's cache.
pub const MAX_ENVS: usize = 512;

pub struct FreePool(Pool);

impl FreePool {
    pub fn new<const N: usize>(client: &Client, num_envs: usize, keys: [(&str, Value); N]) -> Result<Self, Error> {
        let mut config: Config = keys.into_iter().map(|(key, value)| (key.into(), value)).collect();
        config.insert("max_episode_steps".into(), Value::Null);
        let options = PoolOptions { num_envs: num_envs as u32, config, ..PoolOptions::default() };
        client.make("AuvFree-v0", &options).map(Self)
    }

    pub fn spec(&self) -> &EnvironmentSpec {
        self.0.spec()
    }

    pub fn num_envs(&self) -> usize {
        self.0.num_envs()
    }

    /// The state, and then each actuator's output.
    pub fn observation_size(&self) -> usize {
        self.spec().observations().len()
    }

    pub fn reset_to_default(&mut self) -> Result<Vec<f32>, Error> {
        Ok(self.0.reset(Some(0))?.observations)
    }

    /// Takes a start state for each of the first environments, and repeats them in the others. Noise can carry a
    /// measured start past the simulator's bounds, so it is brought back within them.
    pub fn reset(&mut self, starts: &[f64]) -> Result<Vec<f32>, Error> {
        let layout = self.spec().start_space.as_ref().map_or(&[][..], |space| &space.components);
        let within_bounds = |(index, &value): (usize, &f64)| {
            let column = index % layout.len();
            let value = if column < STATE_SIZE && is_angle(column) { wrapped(value) } else { value };
            value.clamp(layout[column].low, layout[column].high)
        };
        let start_states = starts.iter().cycle().take(self.num_envs() * layout.len()).enumerate().map(within_bounds);
        let request = ResetRequest { start_states: start_states.collect(), ..ResetRequest::default() };
        Ok(self.0.reset_with(request)?.observations)
    }

    pub fn step(&mut self, commands: Vec<f64>) -> Result<StepReply, Error> {
        self.0.step(commands)
    }
}
