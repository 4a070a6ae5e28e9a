//! What the user asked to reproduce.

use std::path::PathBuf;

use anyhow::Result;
use auv_control::compare::open_baseline;
use auv_control::environment::Environment;
use auv_control::load::ControllerUnderTest;
use auv_control::settings::{Setting, abridged};

use crate::train::Training;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Paper {
    /// Depth control by DDPG
    Depth,
    /// Obstacle avoidance by DQN
    Sonar,
}

pub struct Reproduction {
    pub paper: Paper,
    /// Runs have the seeds from 1 to this.
    pub seeds: u64,
    /// Laid over each of the paper's recipes.
    pub settings: Vec<Setting>,
    pub folder: PathBuf,
    pub training: Training,
    /// How many runs train at once.
    pub jobs: usize,
    /// How many random maps the avoidance policies are measured on.
    pub unseen_maps: usize,
}

impl Paper {
    pub fn name(self) -> &'static str {
        match self {
            Self::Depth => "depth",
            Self::Sonar => "sonar",
        }
    }
}

impl Reproduction {
    /// The warning that a reader needs if the recipes were changed.
    pub fn departure(&self) -> Option<String> {
        // The paper's own observation is no departure from it.
        let departs = |set: &&Setting| {
            !["backend", "checkpoint_seconds"].contains(&set.key.as_str())
                && **set != Setting::new("env.observation", "paper")
        };
        let changes: Vec<_> =
            self.settings.iter().filter(departs).map(|set| format!("{}={}", set.key, abridged(&set.value))).collect();
        let resized = self.settings.iter().any(|set| ["steps", "episodes"].contains(&set.key.as_str()));
        let what = if resized { "length" } else { "settings" };
        let warning = format!(
            "These runs are not at the paper's {what} ({}), so the verdicts say nothing about the paper.",
            changes.join(", ")
        );
        (!changes.is_empty()).then_some(warning)
    }

    pub(super) fn run_folder(&self, experiment: &str, seed: u64) -> PathBuf {
        self.folder.join(format!("{experiment}-seed{seed}"))
    }

    /// A baseline whose evaluation stops when the training does.
    pub(super) fn baseline(&self, name: &str, environment: &Environment) -> Result<ControllerUnderTest> {
        let baseline = open_baseline(&self.training.client, name, environment)?;
        Ok(ControllerUnderTest { evaluator: baseline.evaluator.stopping_on(self.training.stop.clone()), ..baseline })
    }
}
