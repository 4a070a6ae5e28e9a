//! Trains the runs, and flies all that the claims and the figures need.

use anyhow::Result;
use auv_control::environment::Environment;
use auv_control::evaluate::{Detail, Episode, Evaluator, Metrics};
use auv_control::load::ControllerUnderTest;
use auv_control::run_folder::StoredPolicy;
use auv_control::settings::Setting;
use serde_json::{Value, json};

use crate::config::{Recipe, RunConfig};
use crate::reproduce::reproduction::Reproduction;
use crate::reproduce::runs::{Experiment, Finished};
use crate::reproduce::study::{POLICIES, estimate, fly, test_seeds};

pub const RECIPES: [&str; 2] = ["sonar-single-paper", "sonar-ten-paper"];
/// The thesis's own comes first, and then the one that it claims to improve on.
pub const REPLAYS: [&str; 3] = ["surprise", "uniform", "proportional"];
pub const BASELINES: [&str; 2] = ["potential-field", "shortest-path"];
/// The thesis draws paths after each quarter of training.
const STAGES: u64 = 4;
/// Both coordinates of the moved obstacle.
pub const MOVED_TO_M: [f64; 4] = [40.0, 50.0, 80.0, 90.0];
const RADIUS_M: f64 = 5.0;
const UNSEEN_ID: &str = "AuvSonar-v0";
/// The thesis shows two and gives no coordinates. Ours are the first of the test episodes.
pub const UNSEEN_DRAWN: usize = 2;

pub struct Sonar {
    pub single: Course,
    pub ten: Course,
    /// The means of each of [`BASELINES`] on the unseen maps.
    pub baselines: Vec<Metrics>,
    pub unseen_maps: usize,
}

/// All that was trained on one map.
pub struct Course {
    pub name: &'static str,
    /// How many episodes of training each stage ends after.
    pub stages: Vec<u64>,
    /// The results of every seed, for each of [`REPLAYS`].
    pub replays: Vec<Vec<Seed>>,
}

pub struct Seed {
    /// For each training episode, 1 if it reached the goal.
    pub successes: Vec<f64>,
    /// The path after each stage.
    pub stages: Vec<Episode>,
    /// The tests of each of [`POLICIES`].
    pub policies: Vec<Tested>,
}

pub struct Tested {
    pub own_map: Episode,
    /// The maps on which the thesis goes on to show this policy.
    pub other_maps: Vec<Episode>,
    /// Means over many unseen maps of ten obstacles.
    pub unseen: Metrics,
}

impl Sonar {
    pub fn run(reproduction: &Reproduction) -> Result<Self> {
        let [single, ten] = RECIPES.map(|recipe| experiments(recipe, &reproduction.settings));
        let single = single?;
        let ten = ten?;
        let evaluator = |environment: &Environment| reproduction.training.evaluator(environment);
        // The random maps go by their own id, because a baseline has other gains for each id.
        let random_maps = Environment { id: UNSEEN_ID.into(), ..with_obstacles(&ten[0].1, Value::Null) };
        let unseen = evaluator(&random_maps)?;
        let moved = MOVED_TO_M.iter().map(|at| evaluator(&with_obstacles(&single[0].1, json!([[at, at, RADIUS_M]]))));
        let moved = moved.collect::<Result<Vec<_>>>()?;
        // Before training, so that an environment which a baseline refuses costs none.
        let baselines = BASELINES.iter().map(|name| reproduction.baseline(name, &random_maps));
        let baselines = baselines.collect::<Result<Vec<_>>>()?;

        let runs = reproduction.train(&[single, ten].concat())?;
        let unseen_seeds = &test_seeds(reproduction.unseen_maps);
        let measure =
            |mut baseline: ControllerUnderTest| baseline.evaluator.means(&mut *baseline.controller, unseen_seeds);
        let (single, ten) = runs.split_at(REPLAYS.len());
        let course = |name, runs: &[Vec<Finished>], other_maps: &[Evaluator], episodes_on_each| -> Result<Course> {
            let config = &runs[0][0].run.config;
            let maps = TestMaps {
                own_map: evaluator(&config.test_env())?,
                other_maps,
                episodes_on_each,
                unseen: &unseen,
                unseen_seeds,
            };
            let replays = runs.iter().map(|seeds| seeds.iter().map(|finished| maps.test(finished)).collect());
            Ok(Course { name, stages: config.keep_policies_after.clone(), replays: replays.collect::<Result<_>>()? })
        };
        Ok(Self {
            single: course("one obstacle", single, &moved, 1)?,
            ten: course("ten obstacles", ten, std::slice::from_ref(&unseen), UNSEEN_DRAWN)?,
            baselines: baselines.into_iter().map(measure).collect::<Result<_>>()?,
            unseen_maps: unseen_seeds.len(),
        })
    }
}

/// The recipe's experiment with each of [`REPLAYS`].
fn experiments(recipe: &str, settings: &[Setting]) -> Result<Vec<Experiment>> {
    let experiment = |&replay| {
        let mut config = Recipe::load(recipe, &[settings, &[Setting::new("dqn.replay", replay)]].concat())?.config;
        if let Some(episodes) = config.episodes {
            config.keep_policies_after = (1..=STAGES).map(|stage| (episodes * stage).div_ceil(STAGES)).collect();
        }
        Ok((format!("{recipe}-{replay}"), config))
    };
    REPLAYS.iter().map(experiment).collect()
}

fn with_obstacles(config: &RunConfig, obstacles: Value) -> Environment {
    let mut environment = config.test_env();
    environment.config.insert("obstacles".into(), obstacles);
    environment
}

/// The maps that a course's policies are flown on.
struct TestMaps<'a> {
    own_map: Evaluator,
    other_maps: &'a [Evaluator],
    episodes_on_each: usize,
    unseen: &'a Evaluator,
    unseen_seeds: &'a [u64],
}

impl TestMaps<'_> {
    fn test(&self, Finished { run, summary, episodes }: &Finished) -> Result<Seed> {
        // Only a run whose steps were cut ends before a stage, and the report's warning covers that.
        let stored =
            |stage| if stage <= summary.episodes { StoredPolicy::AfterEpisodes(stage) } else { StoredPolicy::Last };
        let stages = run.config.keep_policies_after.iter();
        let stages = stages.map(|&stage| fly(&self.own_map, &mut run.folder.policy(stored(stage))?.controller()));
        let policies = POLICIES.iter().map(|&(which, _)| {
            let policy = &mut run.folder.policy(which)?.controller();
            let mut other_maps = Vec::new();
            for map in self.other_maps {
                other_maps.extend(map.episodes(policy, &test_seeds(self.episodes_on_each), Detail::Flight)?);
            }
            let unseen = self.unseen.means(policy, self.unseen_seeds)?;
            Ok(Tested { own_map: fly(&self.own_map, policy)?, other_maps, unseen })
        });
        Ok(Seed {
            successes: episodes.iter().map(|row| row.success.into()).collect(),
            stages: stages.collect::<Result<_>>()?,
            policies: policies.collect::<Result<_>>()?,
        })
    }
}

impl Course {
    /// The seeds that were trained as the thesis states.
    pub fn seeds(&self) -> &[Seed] {
        &self.replays[0]
    }
}

impl Seed {
    /// The area under the learning curve. Unlike a time to learn, it exists for a seed that never does.
    pub fn training_percent(&self) -> f64 {
        100.0 * estimate(self.successes.iter().copied()).mean
    }

    pub fn unseen_percent(&self, policy: usize) -> f64 {
        100.0 * self.policies[policy].unseen["success_rate"]
    }
}
