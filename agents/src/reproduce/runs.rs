//! The runs of a paper's experiments.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::reproduction::Reproduction;
use crate::config::RunConfig;
use crate::experiment::{Job, train_all};
use crate::run::{EpisodeRow, Run, Summary};

/// An experiment's name and its config, but for the seed.
pub type Experiment = (String, RunConfig);

pub struct Finished {
    pub run: Run,
    pub summary: Summary,
    pub episodes: Vec<EpisodeRow>,
}

impl Reproduction {
    /// Returns a list for each experiment, which holds a finished run for each seed.
    pub(super) fn train(&self, experiments: &[Experiment]) -> Result<Vec<Vec<Finished>>> {
        let mut jobs = Vec::new();
        for (name, config) in experiments {
            let setting = Arc::new(config.clone());
            jobs.extend((1..=self.seeds).map(|seed| Job {
                name: format!("{name}, seed {seed}"),
                folder: self.run_folder(name, seed),
                setting: setting.clone(),
                seed,
            }));
        }
        // A claim is tested on every seed, so none may be missing.
        train_all(&self.training, &jobs, self.jobs)?.into_iter().try_for_each(Err)?;
        jobs.chunks(self.seeds as usize).map(|seeds| seeds.iter().map(|job| read(&job.folder)).collect()).collect()
    }
}

fn read(folder: &Path) -> Result<Finished> {
    let run = Run::open(folder)?;
    let summary = run.summary()?.context("a run lost its summary")?;
    let episodes = run.episode_log()?;
    ensure!(summary.episodes > 0, "{} is too short to hold one episode", folder.display());
    ensure!(episodes.len() as u64 == summary.episodes, "{} lacks rows of episodes.csv", folder.display());
    Ok(Finished { run, summary, episodes })
}
