//! Every key of a run, with its default and its limits.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use auv_client::Config;
use auv_config::{KeyError, overlay, parse, table};
use auv_control::environment::Environment;
use auv_control::run_folder::FORMAT_VERSION;
use auv_control::seeds::MAX_EPISODES;
use auv_control::settings::{self, Setting, check_format, from_toml};
use serde::{Deserialize, Serialize};

use crate::learn::{ALGORITHMS, Algorithm, Settings};
use crate::nn::Backend;

/// The paths of the tables that are laid over `env`.
const ENV_OVERLAYS: [&[&str]; 3] = [&["training_env"], &["validation", "env"], &["wide_test", "env"]];

/// The paths of the keys whose good values differ by orders of magnitude between algorithms.
const PACE: [&[&str]; 4] = [&["num_envs"], &["steps"], &["steps_per_update"], &["validation", "period_steps"]];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunConfig {
    pub format: u64,
    pub env_id: String,
    pub algorithm: String,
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
    /// Every key of the table that has the algorithm's name.
    #[serde(skip)]
    pub learner: Config,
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
            algorithm: String::new(),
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
            learner: Config::new(),
        }
    }

    /// Reads a recipe, or a stored config, and applies `--set`s to it.
    pub fn resolve(toml: &str, settings: &[Setting]) -> Result<Self> {
        let mut given = from_toml(toml)?;
        check_format(&given, FORMAT_VERSION)?;
        // What the user sets must take effect, so the recipe's keys that would override it go first.
        for setting in settings {
            if let ["env", key @ ..] = &setting.path()[..]
                && !key.is_empty()
            {
                ENV_OVERLAYS.iter().for_each(|table| settings::remove(&mut given, &[table, key].concat()));
            }
        }
        // The recipe's table and pace for the algorithm that the user has replaced are no mistake of theirs.
        if let Some(chosen) =
            settings.iter().rfind(|setting| setting.key == "algorithm").and_then(|set| set.value.as_str())
        {
            let chosen = Algorithm::named(chosen)?.name;
            given.retain(|key, _| key == chosen || ALGORITHMS.iter().all(|algorithm| algorithm.name != key));
            if given.get("algorithm").and_then(|own| own.as_str()).is_some_and(|own| !own.eq_ignore_ascii_case(chosen))
            {
                PACE.iter().for_each(|path| settings::remove(&mut given, path));
            }
        }
        settings.iter().try_for_each(|setting| setting.apply(&mut given))?;
        Self::from_keys(given)
    }

    fn from_keys(given: Config) -> Result<Self> {
        ensure!(!given.get("env").is_some_and(|env| env.is_string()), "\"env\" is a table: the id's key is \"env_id\"");
        let mut keys = table(Self::defaults());
        // An empty table takes any keys. The algorithm checks its own below.
        keys.extend(ALGORITHMS.iter().map(|algorithm| (algorithm.name.into(), Config::new().into())));
        if let Some(name) = given.get("algorithm").and_then(|name| name.as_str()) {
            overlay(&mut keys, &Algorithm::named(name)?.resolve(&Config::new())?.settings.run_defaults())?;
        }
        overlay(&mut keys, &given)?;
        for required in ["env_id", "algorithm"] {
            ensure!(given.contains_key(required), "the config lacks the key \"{required}\"");
        }
        let mut config: Self = parse(&keys)?;
        config.wide_test.take_if(|_| !given.contains_key("wide_test"));

        let algorithm = Algorithm::named(&config.algorithm)?;
        let name = algorithm.name;
        if let Some(unused) = ALGORITHMS.iter().find(|other| other.name != name && given.contains_key(other.name)) {
            bail!("the algorithm is {name}, so the keys under \"{}\" would have no effect", unused.name);
        }
        let own_keys: Option<Config> =
            serde_json::from_value(keys[name].take()).map_err(|error| KeyError::new(name, error))?;
        config.learner = algorithm.resolve(&own_keys.unwrap_or_default())?.keys;
        config.algorithm = name.into();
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
        faults.extend(self.learner_settings()?.validate().err().map(|error| error.to_string()));
        ensure!(faults.is_empty(), faults.join("; "));
        Ok(())
    }

    pub fn keys(&self) -> Config {
        let mut keys = table(self);
        keys.insert(self.algorithm.clone(), self.learner.clone().into());
        keys
    }

    pub fn learner_settings(&self) -> Result<Box<dyn Settings>> {
        Ok(Algorithm::named(&self.algorithm)?.resolve(&self.learner)?.settings)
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

    /// The keys of `env` that training or validation sets to something else.
    pub fn overridden_env_keys(&self) -> impl Iterator<Item = &str> {
        let differs = |key: &String| {
            [&self.training_env, &self.validation.env]
                .iter()
                .any(|keys| keys.get(key).is_some_and(|own| *own != self.env[key]))
        };
        self.env.keys().filter(move |key| differs(key)).map(String::as_str)
    }

    pub fn test_env_with(&self, changes: &Config) -> Environment {
        let mut environment = self.test_env();
        settings::merge(&mut environment.config, changes);
        environment
    }
}
