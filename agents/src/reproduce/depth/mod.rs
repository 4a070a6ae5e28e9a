//! The depth paper: one experiment, and a comparison with PID.

mod claims;
mod figures;

use anyhow::Result;
use auv_control::evaluate::{Episode, Evaluator};
use auv_control::report::{Claim, Page};

use super::{POLICIES, Reproduction, Study, fly};
use crate::config::Recipe;
use crate::run::EpisodeRow;

pub const RECIPE: &str = "depth-paper";
const BASELINES: [&str; 3] = ["pid-single", "pid", "lqr"];

pub struct Depth {
    seeds: Vec<Seed>,
    /// In the order of [`BASELINES`].
    baselines: Vec<Episode>,
    step_seconds: f64,
}

struct Seed {
    training: Vec<EpisodeRow>,
    /// Steps of training, and the return without exploration.
    validation: Vec<(f64, f64)>,
    /// In the order of [`POLICIES`].
    dives: Vec<Episode>,
}

impl Depth {
    pub fn run(reproduction: &Reproduction) -> Result<Self> {
        let config = Recipe::load(RECIPE, &reproduction.settings)?.config;
        let environment = config.test_env();
        let evaluator = Evaluator::new(reproduction.client(), &environment)?;
        // First, so that an environment which a baseline refuses costs no training.
        let baselines =
            BASELINES.iter().map(|name| reproduction.fly_baseline(name, &environment)).collect::<Result<_>>()?;
        let seeds = reproduction.train(&[(RECIPE.into(), config)])?.remove(0).into_iter().map(|finished| {
            let dives = POLICIES.iter().map(|&(which, _)| fly(&evaluator, &mut finished.run.folder.policy(which)?));
            Ok(Seed {
                validation: finished
                    .run
                    .validation_log()?
                    .iter()
                    .map(|row| (row["env_steps"], row["return"]))
                    .collect(),
                dives: dives.collect::<Result<_>>()?,
                training: finished.episodes,
            })
        });
        Ok(Self { seeds: seeds.collect::<Result<_>>()?, baselines, step_seconds: evaluator.spec().step_seconds })
    }
}

impl Study for Depth {
    fn introduction(&self) -> &'static str {
        "The paper trains DDPG for 2,000 episodes to dive from the surface to 5 m. Its results are plots, and it \
         gives neither its vehicle's coefficients nor its PID. The REMUS 100, the reward's formula, the observation \
         (by default depth error and fin angle, in place of position), the baselines and the keys that the recipe \
         marks as ours are our choice, so a claim that fails here may hold on the paper's own simulator."
    }

    fn claims(&self) -> Vec<Claim> {
        claims::test(self)
    }

    fn describe(&self, page: &mut Page) {
        figures::add(self, page);
    }
}
