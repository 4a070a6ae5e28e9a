//! Reads the folder that `auv-agent train` leaves, with no need of the learner that made it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auv_client::Config;
use serde::Deserialize;

use crate::environment::Environment;
use crate::files::run_files::{BEST_POLICY, CONFIG, SUMMARY, VALIDATION};
use crate::files::{self, read_text};
use crate::policy::Policy;
use crate::settings::{check_format, from_toml, merge};

/// The version that recipes and run folders share.
pub const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredPolicy {
    /// The one that scored highest on the validation episodes.
    Best,
    Last,
    AfterEpisodes(u64),
}

impl StoredPolicy {
    pub fn last_if(last: bool) -> Self {
        if last { Self::Last } else { Self::Best }
    }

    pub fn file_name(self) -> String {
        match self {
            Self::Best => BEST_POLICY.into(),
            Self::Last => "last-policy.safetensors".into(),
            Self::AfterEpisodes(count) => format!("policy-after-{count}-episodes.safetensors"),
        }
    }
}

/// The keys of a run's config that say where its policies come from and how they are tested.
#[derive(Clone, Deserialize)]
pub struct RunHeader {
    pub env_id: String,
    #[serde(default)]
    pub env: Config,
    #[serde(default)]
    pub training_env: Config,
    pub seed: u64,
    pub test_episodes: usize,
}

impl RunHeader {
    pub fn test_env(&self) -> Environment {
        Environment { id: self.env_id.clone(), config: self.env.clone() }
    }

    pub fn training_env(&self) -> Environment {
        let mut environment = self.test_env();
        merge(&mut environment.config, &self.training_env);
        environment
    }
}

#[derive(Deserialize)]
struct ValidationReturn {
    env_steps: f64,
    #[serde(rename = "return")]
    mean_return: f64,
}

/// Where a trained policy comes from.
#[derive(Clone, Debug)]
pub struct TrainingRecord {
    pub folder: RunFolder,
    pub seed: u64,
    /// Equal, within this process, for the runs whose configs differ only in their seeds.
    pub setting: u64,
}

#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn new(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn config_text(&self) -> Result<String> {
        read_text(&self.file(CONFIG))
            .with_context(|| format!("{} is not a run's folder: cannot read its {CONFIG}", self.0.display()))
    }

    pub fn header(&self) -> Result<RunHeader> {
        let parse = |text: String| -> Result<RunHeader> {
            let keys = from_toml(&text)?;
            check_format(&keys, FORMAT_VERSION)?;
            Ok(auv_config::parse(&keys)?)
        };
        parse(self.config_text()?).with_context(|| self.file(CONFIG).display().to_string())
    }

    pub fn training_record(&self) -> Result<TrainingRecord> {
        let mut keys = from_toml(&self.config_text()?)?;
        let seed = keys.remove("seed").and_then(|seed| seed.as_u64()).context("the run's config has no seed")?;
        // It changes no result.
        keys.remove("checkpoint_seconds");
        let setting = BuildHasherDefault::<DefaultHasher>::new().hash_one(&keys);
        Ok(TrainingRecord { folder: self.clone(), seed, setting })
    }

    /// The run's steps at each validation, and its mean return. A run that is training may end inside a row.
    pub fn validation_returns(&self) -> Result<Vec<(f64, f64)>> {
        let parse = |bytes: Vec<u8>| {
            let whole_rows = &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0)];
            let mut reader = csv::Reader::from_reader(whole_rows);
            let point = |row: ValidationReturn| (row.env_steps, row.mean_return);
            Ok(reader.deserialize().map(|row| row.map(point)).collect::<Result<_, _>>()?)
        };
        Ok(self.read(VALIDATION, parse)?.unwrap_or_default())
    }

    /// Parses a file of the run, if it is there.
    pub fn read<T>(&self, name: &str, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<Option<T>> {
        let path = self.file(name);
        let parsed = match files::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(Into::into).and_then(parse),
        };
        parsed.map(Some).with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn policy(&self, which: StoredPolicy) -> Result<Policy> {
        let name = which.file_name();
        let policy = self.read(&name, |bytes| Ok(Policy::from_bytes(&bytes)?))?;
        policy.with_context(|| format!("{} has no {name}: the run has not got that far", self.0.display()))
    }

    /// The sentence that must go with the results of a run that has no summary, which is written last.
    pub fn unfinished_caveat(&self) -> Option<String> {
        let caveat =
            format!("{} is an unfinished run, so this policy is only the one stored so far.", self.0.display());
        (!self.file(SUMMARY).exists()).then_some(caveat)
    }
}
