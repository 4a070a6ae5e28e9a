//! Trains the runs, and flies all that the claims and the figures need.

use anyhow::Result;
use auv_control::evaluate::Episode;

use crate::config::Recipe;
use crate::reproduce::reproduction::Reproduction;
use crate::reproduce::study::{POLICIES, fly};
use crate::run::EpisodeRow;

pub const RECIPE: &str = "depth-paper";
pub const BASELINES: [&str; 3] = ["pid-single", "pid", "lqr"];

pub struct Depth {
    pub seeds: Vec<Seed>,
    /// The dive of each of [`BASELINES`].
    pub baselines: Vec<Episode>,
    pub step_seconds: f64,
}

pub struct Seed {
    pub training: Vec<EpisodeRow>,
    /// Steps of training, and the return without exploration.
    pub validation: Vec<(f64, f64)>,
    /// The dive of each of [`POLICIES`].
    pub dives: Vec<Episode>,
}

impl Depth {
    pub fn run(reproduction: &Reproduction) -> Result<Self> {
        let config = Recipe::load(RECIPE, &reproduction.settings)?.config;
        let environment = config.test_env();
        let evaluator = reproduction.training.evaluator(&environment)?;
        // First, so that an environment which a baseline refuses costs no training.
        let baselines = BASELINES.iter().map(|name| {
            let mut baseline = reproduction.baseline(name, &environment)?;
            fly(&baseline.evaluator, &mut *baseline.controller)
        });
        let baselines = baselines.collect::<Result<_>>()?;
        let seeds = reproduction.train(&[(RECIPE.into(), config)])?.remove(0).into_iter().map(|finished| {
            let dives = POLICIES
                .iter()
                .map(|&(which, _)| fly(&evaluator, &mut finished.run.folder.policy(which)?.controller()));
            Ok(Seed {
                validation: finished.run.folder.validation_returns()?,
                dives: dives.collect::<Result<_>>()?,
                training: finished.episodes,
            })
        });
        Ok(Self { seeds: seeds.collect::<Result<_>>()?, baselines, step_seconds: evaluator.spec().step_seconds })
    }
}
