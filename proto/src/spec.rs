//! Shorthands for reading specs and replies.

use crate::v1::{Component, EnvironmentSpec, InfoColumn, StepReply, environment_spec::ActionSpace};
use crate::{Config, config_from_struct};

impl EnvironmentSpec {
    pub fn observations(&self) -> &[Component] {
        self.observation_space.as_ref().map_or(&[], |space| &space.components)
    }

    /// How many numbers one environment's action takes.
    pub fn action_size(&self) -> usize {
        match &self.action_space {
            Some(ActionSpace::BoxActions(space)) => space.components.len(),
            _ => 1,
        }
    }

    /// Every config key with its value.
    pub fn resolved_config(&self) -> Config {
        self.config.as_ref().and_then(|config| config_from_struct(config).ok()).unwrap_or_default()
    }

    /// The time limit, if there is one.
    pub fn max_episode_steps(&self) -> Option<u64> {
        self.resolved_config().get("max_episode_steps")?.as_u64()
    }
}

impl StepReply {
    /// Whether this step ended an environment's episode.
    #[inline]
    pub fn ended(&self, env: usize) -> bool {
        self.terminated[env] || self.truncated[env]
    }
}

impl InfoColumn {
    /// One row as a number, where a flag is 0 or 1.
    #[inline]
    pub fn number(&self, row: usize) -> f64 {
        self.flags.get(row).map_or_else(|| self.values[row], |&flag| f64::from(flag))
    }
}
