//! A run's config: a recipe, and the user's changes to it. `docs/training.md` explains each key.

mod recipes;

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use auv_client::Config;
use auv_config::{overlay, parse};
use auv_control::environment::Environment;
use auv_control::run_folder::FORMAT_VERSION;
use auv_control::settings::{self, Setting, check_format, from_toml};
use serde::{Deserialize, Serialize};

use crate::learn::{Algorithm, Backend, DdpgConfig, DqnConfig};
pub use recipes::{RECIPES, Recipe};

pub const MAX_EPISODES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AlgorithmName {
    #[serde(alias = "DDPG")]
    Ddpg,
    #[serde(alias = "DQN")]
    Dqn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunConfig {
    pub format: u64,
    pub env_id: String,
    pub algorithm: AlgorithmName,
    pub seed: u64,
    pub backend: Backend,
    pub steps: u64,
    /// Ends the run before `steps` does.
    pub episodes: Option<u64>,
    pub num_envs: usize,
    pub steps_per_update: u64,
    pub scale_inputs: bool,
    pub test_episodes: usize,
    /// The numbers of episodes after which the policy of the moment is stored.
    pub keep_policies_after: Vec<u64>,
    pub checkpoint_seconds: f64,
    pub env: Config,
    /// Laid over `env` while the agent explores.
    pub training_env: Config,
    pub validation: ValidationConfig,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wide_test: Option<WideTestConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ddpg: Option<DdpgConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dqn: Option<DqnConfig>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValidationConfig {
    pub period_steps: u64,
    pub episodes: usize,
    /// Laid over `env`.
    pub env: Config,
    /// A weight for each metric. The best policy has the largest sum. With no weights, it has the largest return.
    pub score: BTreeMap<String, f64>,
}

/// A second final test of the best policy, on a wider range of conditions than `env`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WideTestConfig {
    pub episodes: usize,
    /// Laid over `env`.
    pub env: Config,
}

impl RunConfig {
    fn defaults() -> Self {
        Self {
            format: FORMAT_VERSION,
            env_id: String::new(),
            algorithm: AlgorithmName::Ddpg,
            seed: 1,
            backend: Backend::default(),
            steps: 200_000,
            episodes: None,
            num_envs: 1,
            steps_per_update: 1,
            scale_inputs: true,
            test_episodes: 1000,
            keep_policies_after: Vec::new(),
            checkpoint_seconds: 30.0,
            env: Config::new(),
            training_env: Config::new(),
            validation: ValidationConfig {
                period_steps: 10_000,
                episodes: 32,
                env: Config::new(),
                score: BTreeMap::new(),
            },
            wide_test: Some(WideTestConfig { episodes: 1000, env: Config::new() }),
            ddpg: Some(DdpgConfig::default()),
            dqn: Some(DqnConfig::default()),
        }
    }

    /// Reads a recipe, or a stored config, and applies `--set`s to it.
    pub fn resolve(toml: &str, settings: &[Setting]) -> Result<Self> {
        let mut given = from_toml(toml)?;
        check_format(&given, FORMAT_VERSION)?;
        // What the user sets must take effect, so the recipe's keys that would override it go first.
        for setting in settings {
            match setting.path().as_slice() {
                ["env", rest @ ..] if !rest.is_empty() => {
                    settings::remove(&mut given, &[&["training_env"], rest].concat());
                    settings::remove(&mut given, &[&["validation", "env"], rest].concat());
                    settings::remove(&mut given, &[&["wide_test", "env"], rest].concat());
                }
                ["algorithm"] if given.get("algorithm") != Some(&setting.value) => {
                    given.retain(|key, _| key != "ddpg" && key != "dqn");
                }
                _ => {}
            }
        }
        settings.iter().for_each(|setting| setting.apply(&mut given));
        Self::from_keys(given)
    }

    fn from_keys(given: Config) -> Result<Self> {
        ensure!(!given.get("env").is_some_and(|env| env.is_string()), "\"env\" is a table: the id's key is \"env_id\"");
        let mut keys = Self::defaults().keys();
        overlay(&mut keys, &given)?;
        for required in ["env_id", "algorithm"] {
            ensure!(given.contains_key(required), "the config lacks the key \"{required}\"");
        }
        let mut config: Self = parse(&keys)?;
        config.wide_test.take_if(|_| !given.contains_key("wide_test"));
        let (used, unused) = match config.algorithm {
            AlgorithmName::Ddpg => ("ddpg", config.dqn.take().map(|_| "dqn")),
            AlgorithmName::Dqn => ("dqn", config.ddpg.take().map(|_| "ddpg")),
        };
        if let Some(unused) = unused.filter(|unused| given.contains_key(*unused)) {
            bail!("the algorithm is {used}, so the keys under \"{unused}\" would have no effect");
        }
        config.validate()?;
        Ok(config)
    }

    fn validate(&self) -> Result<()> {
        const MOST_STEPS: u64 = 1_000_000_000_000;
        let counts = [
            ("format", self.format, FORMAT_VERSION),
            ("steps", self.steps, MOST_STEPS),
            ("episodes", self.episodes.unwrap_or(1), MOST_STEPS),
            ("num_envs", self.num_envs as u64, 1 << 20),
            ("steps_per_update", self.steps_per_update, MOST_STEPS),
            ("test_episodes", self.test_episodes as u64, MAX_EPISODES as u64),
            ("validation.period_steps", self.validation.period_steps, MOST_STEPS),
            ("validation.episodes", self.validation.episodes as u64, MAX_EPISODES as u64),
            ("wide_test.episodes", self.wide_test.as_ref().map_or(1, |test| test.episodes as u64), MAX_EPISODES as u64),
        ];
        let outside = counts.iter().filter(|(_, value, most)| !(1..=*most).contains(value));
        let mut faults: Vec<_> =
            outside.map(|(key, value, most)| format!("{key} must be from 1 to {most}, not {value}")).collect();
        if i64::try_from(self.seed).is_err() {
            faults.push(format!("seed must be at most {}, TOML's largest integer", i64::MAX));
        }
        if !(0.0..=1e9).contains(&self.checkpoint_seconds) {
            faults.push(format!("checkpoint_seconds must be from 0 to 1e9, not {}", self.checkpoint_seconds));
        }
        faults.extend(self.algorithm().validate().err().map(|error| error.to_string()));
        ensure!(faults.is_empty(), faults.join("; "));
        Ok(())
    }

    pub fn keys(&self) -> Config {
        match serde_json::to_value(self) {
            Ok(serde_json::Value::Object(keys)) => keys,
            _ => unreachable!("a struct with text keys is a JSON object"),
        }
    }

    pub fn algorithm(&self) -> Algorithm {
        match self.algorithm {
            AlgorithmName::Ddpg => Algorithm::Ddpg(self.ddpg.clone().unwrap_or_default()),
            AlgorithmName::Dqn => Algorithm::Dqn(self.dqn.clone().unwrap_or_default()),
        }
    }

    /// The environment that results are reported on.
    pub fn test_env(&self) -> Environment {
        Environment { id: self.env_id.clone(), config: self.env.clone() }
    }

    pub fn training_env(&self) -> Environment {
        self.test_env_with(&self.training_env)
    }

    pub fn validation_env(&self) -> Environment {
        self.test_env_with(&self.validation.env)
    }

    pub fn wide_test_env(&self) -> Option<Environment> {
        self.wide_test.as_ref().map(|test| self.test_env_with(&test.env))
    }

    /// The keys of `env` that training or validation sets to something else.
    pub fn overridden_env_keys(&self) -> impl Iterator<Item = &str> {
        let differs = |key: &String| {
            [&self.training_env, &self.validation.env]
                .iter()
                .any(|keys| keys.get(key).is_some_and(|own| *own != self.env[key]))
        };
        self.env.keys().filter(move |key| differs(key)).map(String::as_str)
    }

    fn test_env_with(&self, changes: &Config) -> Environment {
        let mut environment = self.test_env();
        settings::merge(&mut environment.config, changes);
        environment
    }
}
