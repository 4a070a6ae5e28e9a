//! A run's folder, its lock and its summary.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use auv_client::Config;
use auv_control::evaluate::Metrics;
use auv_control::files::replace_through;
use auv_control::files::run_files::{CONFIG, LOCK, SUMMARY};
use auv_control::run_folder::{FORMAT_VERSION, RunFolder};
use auv_control::settings::{check_format, to_toml};
use serde::{Deserialize, Serialize};

use crate::config::RunConfig;

const PARTIAL: &str = "partial";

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
    /// The wall time without the final tests and pictures.
    pub train_s: f64,
    /// When the best policy was taken.
    pub best_env_steps: u64,
    /// Release 0.1.0 did not record it.
    pub test_episodes: Option<usize>,
    /// The best policy on the test episodes.
    pub eval: Metrics,
    pub eval_last: Metrics,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wide_test_episodes: Option<usize>,
    /// The best policy on the episodes of the recipe's `wide_test`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eval_wide: Option<Metrics>,
    /// Every key of the environment that was tested on.
    pub env_config: Config,
    pub build: String,
}

#[derive(Debug)]
pub struct Run {
    pub folder: RunFolder,
    pub config: RunConfig,
    /// Held by the process that trains the run, which keeps a second one out.
    _lock: Option<File>,
}

impl Run {
    /// Starts a run in a folder that is new or empty.
    pub fn create(folder: &Path, config: RunConfig) -> Result<Self> {
        let toml = to_toml(&config.keys())?;
        Self::check_free(folder)?;
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        let run = Self { folder: RunFolder::new(folder), config, _lock: Some(lock(folder)?) };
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
        let leftovers = [LOCK.to_owned(), format!("{CONFIG}.{PARTIAL}")];
        ensure!(
            entries.flatten().all(|entry| leftovers.iter().any(|name| entry.file_name() == name.as_str())),
            "{} is not empty, and a run is never overwritten: choose another --out, or continue it with --resume",
            folder.display()
        );
        Ok(())
    }

    /// Opens a run to read it.
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = RunFolder::new(folder);
        let config = RunConfig::resolve(&folder.config_text()?, &[]);
        let config = config.with_context(|| folder.file(CONFIG).display().to_string())?;
        Ok(Self { folder, config, _lock: None })
    }

    /// Opens a run to go on training it.
    pub fn reopen(folder: &Path) -> Result<Self> {
        let run = Self::open(folder)?;
        Ok(Self { _lock: Some(lock(folder)?), ..run })
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.fill(name, |file| file.write_all(bytes))
    }

    pub fn fill(&self, name: &str, fill: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
        let path = self.folder.file(name);
        let context = || format!("cannot write {}", path.display());
        // The lock keeps other writers out, so one temporary name serves, and kills leave no pile of them.
        let partial = path.with_added_extension(PARTIAL);
        let file = File::create(&partial).with_context(context)?;
        replace_through(&partial, file, &path, |file| fill(file).with_context(context))
    }

    pub fn has_a_policy(&self) -> Result<bool> {
        let is_policy = |name: &str| name.contains("policy") && name.ends_with(".safetensors");
        Ok(fs::read_dir(self.folder.path())?.flatten().any(|entry| is_policy(&entry.file_name().to_string_lossy())))
    }

    /// Only a finished run has one.
    pub fn summary(&self) -> Result<Option<Summary>> {
        self.folder.read(SUMMARY, |bytes| {
            let keys: Config = serde_json::from_slice(&bytes)?;
            check_format(&keys, FORMAT_VERSION)?;
            Ok(serde_json::from_value(keys.into())?)
        })
    }
}

fn lock(folder: &Path) -> Result<File> {
    let file = File::options().append(true).create(true).open(folder.join(LOCK));
    let file = file.with_context(|| format!("cannot write in {}", folder.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another process is training in {}", folder.display()),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", folder.display())),
    }
}
