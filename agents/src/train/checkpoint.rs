//! One file that holds all that a run remembers.

use anyhow::{Context, Result, bail};
use auv_control::files::run_files::{CHECKPOINT, CONFIG};
use auv_control::settings::to_toml;
use auv_control::tensors::Tensors;
use serde::{Deserialize, Serialize};

use super::rollout::{Counts, Rollout};
use crate::config::RunConfig;
use crate::run::{EpisodeRow, LogLengths, Run};

/// What the trainer remembers besides its rollout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TrainerState {
    pub best: Option<Best>,
    /// Episodes that TensorBoard has not yet been told of.
    pub recent_episodes: Vec<EpisodeRow>,
    pub logs: LogLengths,
    pub wall_s: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Best {
    pub env_steps: u64,
    pub score: f64,
    /// A policy file, which is stored as an array of its own.
    #[serde(skip)]
    pub policy: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    build: String,
    config: String,
    counts: Counts,
    ledger: TrainerState,
}

/// What decides the last bits of a result, besides the config.
pub fn build_name() -> String {
    let level = format!("{:?}", fearless_simd::Level::new());
    let instructions = level.split('(').next().unwrap_or_default();
    format!("auv-agent {} on {} with {instructions}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH)
}

pub fn save(run: &Run, rollout: &mut Rollout, ledger: &TrainerState) -> Result<()> {
    let (config, counts) = (to_toml(&run.config.keys())?, rollout.counts.clone());
    let header = Header { build: build_name(), config, counts, ledger: ledger.clone() };
    let mut file = rollout.learner.save();
    file.insert("run.header", serde_json::to_vec(&header)?);
    file.insert("run.best_policy", ledger.best.as_ref().map(|best| best.policy.clone()).unwrap_or_default());
    file.insert("run.pool", rollout.pool.snapshot()?);
    run.fill(CHECKPOINT, |out| file.write(out))
}

/// Puts the rollout into the state of the run's checkpoint, if it has one. Also gives the build that wrote it.
pub fn load(run: &Run, rollout: &mut Rollout) -> Result<Option<(TrainerState, String)>> {
    run.folder.read(CHECKPOINT, |bytes| {
        let file = Tensors::from_bytes(&bytes)?;
        drop(bytes);
        let Header { build, config, counts, mut ledger } = serde_json::from_slice(file.get("run.header")?)?;
        let (then, now) = (RunConfig::resolve(&config, &[])?.keys(), run.config.keys());
        let changed = now.keys().find(|&key| key != "checkpoint_seconds" && then.get(key) != now.get(key));
        if let Some(key) = changed {
            bail!("\"{key}\" in {CONFIG} has changed since it was taken, from {}", then.get(key).unwrap_or_default());
        }
        if let Some(best) = &mut ledger.best {
            best.policy = file.get("run.best_policy")?.to_vec();
        }
        rollout.learner.load(&file)?;
        let restored = rollout.pool.restore(file.get::<u8>("run.pool")?).context("cannot restore its environments")?;
        (rollout.observations, rollout.counts) = (restored.observations, counts);
        Ok((ledger, build))
    })
}
