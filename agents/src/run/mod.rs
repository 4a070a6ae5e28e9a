//! A run's folder, and the files in it.

mod files;
mod logs;
mod pictures;
mod tensorboard;

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use auv_client::Config;
use serde::{Deserialize, Serialize};

use crate::config::{FORMAT_VERSION, RunConfig, check_format, to_toml};
use crate::evaluate::Metrics;
use crate::learn::{Backend, Policy};
pub use files::{fill_output, write_output};
pub use logs::{EpisodeRow, LogLengths, Logs};
pub use pictures::{learning_curve, moving_mean, trajectory};

pub const CONFIG: &str = "config.toml";
pub const SUMMARY: &str = "summary.json";
pub const CHECKPOINT: &str = "checkpoint.safetensors";
const LOCK: &str = ".lock";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredPolicy {
    /// On the validation episodes.
    Best,
    Last,
    AfterEpisodes(u64),
}

impl StoredPolicy {
    pub fn file_name(self) -> String {
        match self {
            Self::Best => "policy.safetensors".into(),
            Self::Last => "last-policy.safetensors".into(),
            Self::AfterEpisodes(count) => format!("policy-after-{count}-episodes.safetensors"),
        }
    }
}

/// `summary.json`, which is written last and marks a run as finished.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub format: u64,
    pub env_id: String,
    pub seed: u64,
    pub env_steps: u64,
    pub updates: u64,
    pub episodes: u64,
    pub wall_s: f64,
    /// Without the final tests and pictures.
    pub train_s: f64,
    /// When the best policy was taken.
    pub best_env_steps: u64,
    /// The best policy on the test episodes.
    pub eval: Metrics,
    pub eval_last: Metrics,
    /// Every key of the environment that was tested on.
    pub env_config: Config,
    pub build: String,
}

#[derive(Debug)]
pub struct Run {
    folder: PathBuf,
    pub config: RunConfig,
    /// Held by whoever trains.
    _lock: Option<File>,
}

impl Run {
    /// Starts a run in a folder that is new or empty.
    pub fn create(folder: &Path, config: RunConfig) -> Result<Self> {
        let toml = to_toml(&config.keys())?;
        Self::check_free(folder)?;
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        let run = Self { folder: folder.into(), config, _lock: Some(lock(folder)?) };
        Self::check_free(folder)?;
        run.write(CONFIG, toml.as_bytes())?;
        Ok(run)
    }

    pub fn check_free(folder: &Path) -> Result<()> {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries.with_context(|| format!("cannot use {} as a run's folder", folder.display()))?,
        };
        // A kill before the config was whole leaves these two, and nothing of value.
        let leftovers = [LOCK.to_owned(), format!("{CONFIG}.{}", files::PARTIAL)];
        ensure!(
            entries.flatten().all(|entry| leftovers.iter().any(|name| entry.file_name() == name.as_str())),
            "{} is not empty, and a run is never overwritten: choose another --out, or continue it with --resume",
            folder.display()
        );
        Ok(())
    }

    /// Opens a run to read it.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(CONFIG);
        let toml = fs::read_to_string(&path)
            .with_context(|| format!("{} is not a run's folder: cannot read its {CONFIG}", folder.display()))?;
        let config = RunConfig::resolve(&toml, &[]).with_context(|| path.display().to_string())?;
        Ok(Self { folder: folder.into(), config, _lock: None })
    }

    /// Opens a run to go on training it.
    pub fn reopen(folder: &Path) -> Result<Self> {
        let run = Self::open(folder)?;
        Ok(Self { _lock: Some(lock(folder)?), ..run })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.fill(name, |file| file.write_all(bytes))
    }

    pub fn fill(&self, name: &str, fill: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
        files::replace(&self.path(name), |file| Ok(fill(file)?))
    }

    /// Parses a file of the run, if it is there.
    pub fn read<T>(&self, name: &str, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<Option<T>> {
        let path = self.path(name);
        let parsed = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(Into::into).and_then(parse),
        };
        parsed.map(Some).with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn policy(&self, which: StoredPolicy) -> Result<Policy> {
        // Both backends run one kernel, so a build that lacks the run's own gives the same actions.
        let backend = if self.config.backend.device().is_some() { self.config.backend } else { Backend::default() };
        let name = which.file_name();
        let policy = self.read(&name, |bytes| Ok(Policy::from_bytes(&bytes, backend)?))?;
        policy.with_context(|| format!("{} has no {name}: the run has not got that far", self.folder.display()))
    }

    /// Only a finished run has one.
    pub fn summary(&self) -> Result<Option<Summary>> {
        self.read(SUMMARY, |bytes| {
            let keys: Config = serde_json::from_slice(&bytes)?;
            check_format(&keys, FORMAT_VERSION)?;
            Ok(serde_json::from_value(keys.into())?)
        })
    }

    /// Whether a file in a run's folder is one that only training again could bring back.
    fn owns(path: &Path) -> bool {
        let named = |name: &&str| path.ends_with(name);
        path.extension().is_some_and(|extension| extension == "safetensors")
            || [CONFIG, SUMMARY].iter().chain(&logs::FILES).any(named)
    }
}

fn lock(folder: &Path) -> Result<File> {
    let file = File::create(folder.join(LOCK)).with_context(|| format!("cannot write in {}", folder.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another process is training in {}", folder.display()),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", folder.display())),
    }
}
