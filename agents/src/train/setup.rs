//! Everything that a config needs from the server and the learner, and so every way in which they can refuse it.

use anyhow::{Context, Result, ensure};
use auv_client::v1::{AutoresetMode, Role};
use auv_control::policy::{Actions, Interface};
use auv_control::seeds::{Purpose, env_seeds};

use super::finish::FinalTest;
use super::rollout::Rollout;
use super::training::Training;
use super::validation::Validator;
use crate::config::RunConfig;
use crate::learn::{Learner, Options, Problem};

const PRIVILEGED_INFOS: [&str; 2] = ["info_true_state", "info_parameters"];
const ABOUT_THE_WIDE_TEST: &str = "cannot fly the recipe's wide_test, which --set wide_test=null would leave out";

pub struct Setup {
    /// It describes the environment that results are reported on.
    pub interface: Interface,
    pub learner: Box<dyn Learner>,
    pub rollout: Rollout,
    pub validator: Validator,
    pub test: FinalTest,
    pub wide_test: Option<FinalTest>,
}

impl Setup {
    pub fn new(training: &Training, config: &RunConfig) -> Result<Self> {
        let test = FinalTest::new(training, &config.test_env(), config.test_episodes)?;
        let interface = Interface::of(&training.client, &config.test_env())?;

        let settings = config.learner_settings()?;
        let needs = settings.needs();
        let mut environment = config.training_env();
        let mut privileged_size = 0;
        if needs.privileged {
            environment.config.extend(PRIVILEGED_INFOS.map(|key| (key.into(), true.into())));
            let spec = environment.spec(&training.client).map_err(|error| about_training_env(error, config))?;
            privileged_size = spec.info_keys.iter().filter(|key| key.role() == Role::Privileged).count();
        }

        let spec = test.evaluator.spec();
        let scales = spec.observations().iter().map(|component| component.scale as f32);
        let problem = Problem {
            observation_size: spec.observations().len(),
            privileged_size,
            input_scales: config.scale_inputs.then(|| scales.collect()),
            actions: Actions::of(spec)?,
            num_envs: config.num_envs,
            total_steps: config.steps,
        };
        problem.validate()?;
        let options =
            Options { backend: config.backend, steps_per_update: config.steps_per_update, ..Options::new(config.seed) };
        let learner = (training.build_learner)(&*settings, &problem, options)?;

        // The evaluators come after this pool, which proves that the server has room for their episodes beside it.
        let pool = environment.make(&training.client, config.num_envs, AutoresetMode::SameStep);
        let pool = pool.map_err(|error| about_training_env(error, config))?;
        interface.check_fits(pool.spec()).context("training_env changes the spaces")?;
        let seeds = env_seeds(config.seed, Purpose::Training, config.num_envs);
        let rollout = Rollout::start(pool, &seeds, config.steps, needs)?;

        let validator = Validator::new(training, config).context("cannot validate")?;
        interface.check_fits(validator.evaluator().spec()).context("validation.env changes the spaces")?;

        let wide_test = config.wide_test.as_ref().map(|wide| -> Result<FinalTest> {
            let test = FinalTest::new(training, &config.test_env_with(&wide.env), wide.episodes)?;
            interface.check_fits(test.evaluator.spec())?;
            Ok(test)
        });
        let wide_test = wide_test.transpose().context(ABOUT_THE_WIDE_TEST)?;
        Ok(Self { interface, learner, rollout, validator, test, wide_test })
    }

    /// Refuses a new run that could only fail at its end, or learn nothing.
    pub fn rehearse(&self, training: &Training, config: &RunConfig) -> Result<()> {
        self.validator.check_starts().context("cannot validate")?;
        self.test.check_starts()?;
        self.wide_test.iter().try_for_each(FinalTest::check_starts).context(ABOUT_THE_WIDE_TEST)?;

        // With a reward expression, even a task that has no terms of its own has one for its actions' changes.
        let mut with_terms = config.training_env();
        with_terms.config.insert("info_reward_terms".into(), true.into());
        let has_reward = with_terms.spec(&training.client)?.info_keys.iter().any(|key| key.role() == Role::RewardTerm);
        let advice = "write one with --set env.reward=EXPRESSION";
        ensure!(
            has_reward,
            "{} sets no task and gives no reward, so there is nothing to learn: {advice}",
            config.env_id
        );
        Ok(())
    }
}

/// The key at fault may be one that the user never set.
fn about_training_env(error: anyhow::Error, config: &RunConfig) -> anyhow::Error {
    let message = format!("{error:#}");
    let key = config.training_env.keys().find(|key| message.contains(&format!("\"{key}\"")));
    let advice = key.map_or(String::new(), |key| {
        format!(", whose {key} comes from the recipe's training_env (change it with --set training_env.{key}=VALUE)")
    });
    error.context(format!("cannot make the training environments{advice}"))
}
