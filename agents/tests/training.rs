//! What the trainer hands to a learner, and how configs are put together.

use std::sync::Mutex;

use auv_agent::config::{RECIPES, Recipe, RunConfig};
use auv_agent::learn::{Environments, LearnError, Learner};
use auv_agent::server::connect;
use auv_agent::train::Training;
use auv_control::policy::Policy;
use auv_control::settings::{Setting, to_toml};
use auv_control::tensors::Tensors;
use serde_json::json;

fn recipe(name: &str, settings: &[&str]) -> RunConfig {
    let settings: Vec<Setting> = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    Recipe::load(name, &settings).unwrap().config
}

struct Seen {
    env: usize,
    observation: Vec<f32>,
    next_observation: Vec<f32>,
    ending: (bool, bool),
}

static SEEN: Mutex<Vec<Seen>> = Mutex::new(Vec::new());

fn record(environments: &mut dyn Environments) -> anyhow::Result<()> {
    environments.start_step(vec![0.0; 3])?;
    environments.finish_step(&mut |env, step| {
        SEEN.lock().unwrap().push(Seen {
            env,
            observation: step.observation.to_vec(),
            next_observation: step.next_observation.to_vec(),
            ending: (step.terminated, step.truncated),
        });
    })
}

/// A learner whose rounds are the given function.
struct Spy(Box<dyn Learner>, fn(&mut dyn Environments) -> anyhow::Result<()>);

impl Learner for Spy {
    fn round(&mut self, environments: &mut dyn Environments) -> anyhow::Result<()> {
        self.1(environments)
    }

    fn updates(&self) -> u64 {
        self.0.updates()
    }

    fn take_metrics(&mut self) -> Vec<(&'static str, f64)> {
        self.0.take_metrics()
    }

    fn policy(&self) -> Policy {
        self.0.policy()
    }

    fn save(&self) -> Tensors {
        self.0.save()
    }

    fn load(&mut self, state: &Tensors) -> Result<(), LearnError> {
        self.0.load(state)
    }
}

#[test]
fn a_learner_gets_each_episodes_true_last_observation_and_no_reset_step() {
    let settings = ["steps=45", "num_envs=3", "env.max_episode_steps=5", "env.observation=paper", "env.start_noise=1"];
    let mut training = Training::new(connect(None).unwrap());
    training.build_learner = |settings, problem, options| Ok(Box::new(Spy(settings.build(problem, options)?, record)));
    let folder = tempfile::tempdir().unwrap();
    training.complete(&training.create(folder.path(), recipe("depth", &settings)).unwrap()).unwrap();

    let seen = SEEN.lock().unwrap();
    assert_eq!(seen.len(), 45);
    for env in 0..3 {
        let steps: Vec<_> = seen.iter().filter(|step| step.env == env).collect();
        for episode in steps.chunks(5) {
            // The first component is the distance flown, and the second the depth, which differs between environments.
            assert_eq!(episode[0].observation[0], 0.0);
            assert!(episode.windows(2).all(|pair| pair[0].next_observation == pair[1].observation));
            assert!(episode.iter().all(|step| step.next_observation[0] > step.observation[0]));
            assert!(episode.iter().all(|step| (step.next_observation[1] - step.observation[1]).abs() < 0.05));
            assert!(episode.iter().map(|step| step.ending).eq([0, 0, 0, 0, 1].map(|last| (false, last == 1))));
        }
    }
}

#[test]
fn staggered_episodes_end_at_different_steps_with_their_true_last_state() {
    static ENDINGS: Mutex<Vec<(usize, u64)>> = Mutex::new(Vec::new());
    fn watch(environments: &mut dyn Environments) -> anyhow::Result<()> {
        // The first observation is the distance flown, and so is the first privileged info.
        let round = environments.steps().end / 3;
        let flown: Vec<f32> =
            environments.observations().iter().step_by(environments.observations().len() / 3).copied().collect();
        assert_eq!(environments.privileged()[..3], flown);
        environments.start_step(vec![0.0; 3])?;
        environments.finish_step(&mut |env, step| {
            assert!(step.next_observation[0] > step.observation[0], "a reset was taken for a step");
            assert_eq!(step.final_privileged.first(), step.truncated.then_some(&step.next_observation[0]));
            ENDINGS.lock().unwrap().extend(step.truncated.then_some((env, round)));
        })
    }

    let settings = ["algorithm=ppo", "ppo.privileged_critic=true", "steps=36", "num_envs=3", "env.max_episode_steps=6"];
    let mut training = Training::new(connect(None).unwrap());
    training.build_learner = |settings, problem, options| Ok(Box::new(Spy(settings.build(problem, options)?, watch)));
    let folder = tempfile::tempdir().unwrap();
    let config = recipe("depth", &[&settings[..], &["env.observation=paper"]].concat());
    let summary = training.complete(&training.create(folder.path(), config).unwrap()).unwrap();
    assert_eq!(*ENDINGS.lock().unwrap(), [(1, 2), (2, 4), (0, 6), (1, 8), (2, 10), (0, 12)]);
    assert_eq!(summary.episodes, 4, "only whole episodes are logged");
}

#[test]
fn another_algorithm_brings_its_own_pace() {
    let ppo = recipe("depth", &["algorithm=ppo"]);
    assert_eq!((ppo.num_envs, ppo.steps, ppo.steps_per_update), (512, 20_000_000, 1));
    assert_eq!(recipe("depth", &["num_envs=8", "algorithm=ppo"]).num_envs, 8);
}

#[test]
fn storing_a_config_does_not_change_it() {
    for (name, _) in RECIPES {
        let config =
            recipe(name, &["training_env.max_episode_steps=null", "env.a.b=[1, 2.5]", "seed=9007199254740993"]);
        assert_eq!(RunConfig::resolve(&to_toml(&config.keys()).unwrap(), &[]).unwrap(), config);
    }
}

#[test]
fn an_environment_key_that_the_user_sets_holds_in_training_and_validation_too() {
    let config = recipe("depth", &["validation.env.band=0.3", "env.target_depth=50", "env.band=0.2", "steps=2e4"]);
    for environment in [config.test_env(), config.training_env(), config.validation_env()] {
        assert_eq!(environment.config["target_depth"], json!(50));
    }
    assert_eq!(config.validation_env().config["band"], json!(0.3));
    assert_eq!(config.steps, 20_000);
    assert!(config.overridden_env_keys().eq(["band"]));
}

#[test]
fn a_table_that_is_set_replaces_the_recipes() {
    let config = recipe("depth", &["validation.score={return=2}", "training_env={}"]);
    assert_eq!(config.validation.score, [("return".into(), 2.0)].into());
    assert!(config.training_env.is_empty());
}

#[test]
fn naming_the_recipes_own_algorithm_in_any_case_keeps_its_table() {
    for (name, algorithm) in [("depth", "algorithm=DDPG"), ("depth", "algorithm=ddpg"), ("sonar", "algorithm=Dqn")] {
        assert_eq!(recipe(name, &[algorithm]), recipe(name, &[]));
    }
    assert_eq!(recipe("depth", &["algorithm=dqn", "algorithm=ddpg"]), recipe("depth", &[]));
}

#[test]
fn the_wide_test_is_absent_by_default_and_gives_way_to_the_users_keys() {
    assert_eq!(recipe("depth-paper", &[]).wide_test, None);
    let toml = "env_id = 'AuvDepth-v0'\nalgorithm = 'ddpg'\nwide_test.env = { band = 0.2, target_depth = [2, 30] }";
    let resolve = |setting: &str| RunConfig::resolve(toml, &[setting.parse().unwrap()]).unwrap().wide_test;
    let wide = resolve("env.target_depth=8").unwrap();
    assert_eq!((wide.episodes, json!(wide.env)), (1000, json!({"band": 0.2})));
    assert_eq!(resolve("wide_test=null"), None);
}
