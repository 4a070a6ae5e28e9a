//! An environment as a user names it: an id and a config.

use anyhow::{Context, Result};
use auv_client::v1::{AutoresetMode, EnvironmentSpec, environment_spec::ActionSpace};
use auv_client::{Client, Config, Pool, PoolOptions};

use crate::files::inline_files;
use crate::policy::Actions;

/// An environment id, and the keys to change in its config.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment {
    pub id: String,
    pub config: Config,
}

impl Environment {
    pub fn make(&self, client: &Client, num_envs: usize, autoreset: AutoresetMode) -> Result<Pool> {
        let mut config = self.config.clone();
        inline_files(&mut config)?;
        let options = PoolOptions { num_envs: num_envs.try_into()?, config, autoreset };
        Ok(client.make(&self.id, &options)?)
    }

    pub fn spec(&self, client: &Client) -> Result<EnvironmentSpec> {
        Ok(self.make(client, 1, AutoresetMode::NextStep)?.spec().clone())
    }
}

pub fn actions(spec: &EnvironmentSpec) -> Result<Actions> {
    Ok(match spec.action_space.as_ref().context("the server's action space is of a kind that this release lacks")? {
        ActionSpace::DiscreteActions(space) => Actions::Discrete(space.choices.len()),
        ActionSpace::BoxActions(space) => {
            let (low, high) = space.components.iter().map(|bounds| (bounds.low as f32, bounds.high as f32)).unzip();
            Actions::Box { low, high }
        }
    })
}

/// Refuses an environment in which a policy made for `trained_on` would misread its inputs or outputs.
pub fn check_same_spaces(trained_on: &EnvironmentSpec, other: &EnvironmentSpec) -> Result<()> {
    let names = |spec: &EnvironmentSpec| spec.observations().iter().map(|part| part.name.clone()).collect::<Vec<_>>();
    let (takes, gives) = (names(trained_on).join(", "), names(other).join(", "));
    anyhow::ensure!(takes == gives, "the policy observes [{takes}], but {} gives [{gives}]", other.id);
    let (gives, takes) = (actions(trained_on)?, actions(other)?);
    anyhow::ensure!(takes == gives, "the policy's actions are {gives:?}, but {} takes {takes:?}", other.id);
    Ok(())
}
