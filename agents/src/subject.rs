//! What `eval` takes: a run's folder or a baseline's name, with the environment to fly it in.

use std::path::Path;

use anyhow::{Result, bail};
use auv_client::Client;

use crate::config::Setting;
use crate::evaluate::{Controller, Evaluator};
use crate::link::{Environment, check_same_spaces};
use crate::run::{Run, StoredPolicy};

pub struct Subject {
    pub name: String,
    pub environment: Environment,
    /// How many episodes to run unless the user says.
    pub test_episodes: usize,
    pub evaluator: Evaluator,
    pub controller: Box<dyn Controller + Send>,
}

/// The user's changes to a subject's own environment and policy.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Choices {
    /// The environment's id [default: the run's own, or the baseline's usual one]
    #[arg(long = "env", value_name = "ID")]
    pub env_id: Option<String>,
    /// Change a key of the environment's config, as in env.target_depth=8
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub settings: Vec<Setting>,
    /// Use a run's last policy instead of its best
    #[arg(long)]
    pub last: bool,
}

impl Subject {
    pub fn open(client: &Client, name: &str, choices: &Choices) -> Result<Self> {
        let run = Run::open(Path::new(name))?;
        let policy = run.policy(if choices.last { StoredPolicy::Last } else { StoredPolicy::Best })?;
        let environment = choices.applied_to(run.config.test_env())?;
        let evaluator = Evaluator::new(client, &environment)?;
        check_same_spaces(&run.config.test_env().spec(client)?, evaluator.spec())?;
        let test_episodes = run.config.test_episodes;
        Ok(Self { name: name.into(), environment, test_episodes, evaluator, controller: Box::new(policy) })
    }
}

impl Choices {
    fn applied_to(&self, mut environment: Environment) -> Result<Environment> {
        environment.id = self.env_id.clone().unwrap_or(environment.id);
        for Setting { key, value } in &self.settings {
            match key.strip_prefix("env.") {
                Some(key) => Setting::new(key, value.clone()).apply(&mut environment.config),
                None => bail!("only an environment's keys can be set here: write env.{key}"),
            }
        }
        Ok(environment)
    }
}
