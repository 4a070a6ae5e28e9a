//! One file that holds all that a run remembers.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use auv_control::files::run_files::{CHECKPOINT, CONFIG};
use auv_control::policy::Policy;
use auv_control::settings::to_toml;
use auv_control::tensors::Tensors;
use serde::{Deserialize, Serialize};

use super::rollout::{Counts, Rollout};
use super::validation::Candidate;
use crate::config::RunConfig;
use crate::learn::Learner;
use crate::run::{EpisodeRow, Run};

/// What the trainer remembers besides its learner and its rollout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TrainerState {
    pub best: Option<Best>,
    /// Episodes that TensorBoard has not yet been told of.
    pub recent_episodes: Vec<EpisodeRow>,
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

pub struct Loaded {
    pub state: TrainerState,
    /// The policies whose validation a stop cut short.
    pub unvalidated: Vec<Candidate>,
    /// The build that took the checkpoint.
    pub build: String,
}

/// The error of a folder that cannot be continued without losing a policy.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0} has a policy but no {CHECKPOINT}, and starting again would overwrite that policy. To repeat the run in a new \
     folder, train its {CONFIG} as a recipe"
)]
pub struct NoCheckpoint(pub PathBuf);

#[derive(Serialize, Deserialize)]
struct Header {
    build: String,
    config: String,
    counts: Counts,
    #[serde(rename = "ledger")]
    state: TrainerState,
    /// The steps and the wall time of each unvalidated policy. The policies are arrays of their own.
    #[serde(default)]
    unvalidated: Vec<(u64, f64)>,
}

/// What decides the last bits of a result, besides the config.
pub fn build_name() -> String {
    let level = format!("{:?}", fearless_simd::Level::new());
    let instructions = level.split('(').next().unwrap_or_default();
    format!("auv-agent {} on {} with {instructions}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH)
}

fn unvalidated_name(env_steps: u64) -> String {
    format!("run.unvalidated.{env_steps}")
}

pub fn save(
    run: &Run,
    learner: &dyn Learner,
    rollout: &mut Rollout,
    state: &TrainerState,
    unvalidated: &[&Candidate],
) -> Result<()> {
    let header = Header {
        build: build_name(),
        config: to_toml(&run.config.keys())?,
        counts: rollout.counts.clone(),
        state: state.clone(),
        unvalidated: unvalidated.iter().map(|candidate| (candidate.env_steps, candidate.wall_s)).collect(),
    };
    let mut file = learner.save();
    file.insert("run.header", serde_json::to_vec(&header)?);
    file.insert("run.best_policy", state.best.as_ref().map(|best| best.policy.clone()).unwrap_or_default());
    for candidate in unvalidated {
        file.insert(&unvalidated_name(candidate.env_steps), candidate.policy.to_bytes());
    }
    file.insert("run.pool", rollout.pool.snapshot()?);
    run.fill(CHECKPOINT, |out| file.write(out))
}

/// Puts the learner and the rollout into the state of the run's checkpoint, if it has one.
pub fn load(run: &Run, learner: &mut dyn Learner, rollout: &mut Rollout) -> Result<Option<Loaded>> {
    run.folder.read(CHECKPOINT, |bytes| {
        let file = Tensors::from_bytes(&bytes)?;
        drop(bytes);
        let mut header: Header = serde_json::from_slice(file.get("run.header")?)?;
        check_unchanged(&RunConfig::resolve(&header.config, &[])?, &run.config)?;
        if let Some(best) = &mut header.state.best {
            best.policy = file.get("run.best_policy")?.to_vec();
        }
        let unvalidated = header.unvalidated.into_iter().map(|(env_steps, wall_s)| {
            Ok(Candidate { env_steps, wall_s, policy: Policy::from_bytes(file.get(&unvalidated_name(env_steps))?)? })
        });
        let unvalidated = unvalidated.collect::<Result<_>>()?;

        learner.load(&file)?;
        let restored = rollout.pool.restore(file.get::<u8>("run.pool")?).context("cannot restore its environments")?;
        rollout.show(restored.observations, &restored.infos);
        rollout.counts = header.counts;
        Ok(Loaded { state: header.state, unvalidated, build: header.build })
    })
}

fn check_unchanged(then: &RunConfig, now: &RunConfig) -> Result<()> {
    let [then, now] = [then, now].map(RunConfig::keys);
    let has_changed = |key: &&String| *key != "checkpoint_seconds" && then.get(*key) != now.get(*key);
    if let Some(key) = now.keys().chain(then.keys()).find(has_changed) {
        let was = auv_control::settings::abridged(then.get(key).unwrap_or_default());
        bail!("\"{key}\" in {CONFIG} has changed since it was taken, from {was}");
    }
    Ok(())
}
