//! Everything that a config needs from the server and the learner, and so every way in which they can refuse it.

use anyhow::{Context, Result};
use auv_client::Pool;
use auv_client::v1::AutoresetMode;
use auv_control::environment::{actions, check_same_spaces};
use auv_control::evaluate::Evaluator;

use super::Training;
use super::validation::Validator;
use crate::config::RunConfig;
use crate::learn::{Learner, Problem};

pub struct Setup {
    pub learner: Box<dyn Learner>,
    pub pool: Pool,
    pub validator: Validator,
    pub tester: Evaluator,
    pub wide_tester: Option<Evaluator>,
}

impl Setup {
    pub fn new(training: &Training, config: &RunConfig) -> Result<Self> {
        let client = &training.client;
        let tester = Evaluator::new(client, &config.test_env())?.stopping_on(training.stop.clone());
        let spec = tester.spec();
        let scales = spec.observations().iter().map(|component| component.scale as f32);
        let problem = Problem {
            observation_size: spec.observations().len(),
            input_scales: config.scale_inputs.then(|| scales.collect()),
            actions: actions(spec)?,
            num_envs: config.num_envs,
            total_steps: config.steps,
        };
        let learner = (training.build_learner)(&config.algorithm(), &problem, config.seed, config.backend)?;

        let pool = config.training_env().make(client, config.num_envs, AutoresetMode::SameStep);
        let pool = pool.context("cannot make the training environments")?;
        check_same_spaces(pool.spec(), spec).context("training_env changes the spaces")?;
        let validator = Validator::new(client, config).context("cannot validate")?;
        check_same_spaces(spec, validator.evaluator().spec()).context("validation.env changes the spaces")?;
        let wide_tester = config.wide_test_env().map(|environment| -> Result<Evaluator> {
            let evaluator = Evaluator::new(client, &environment)?.stopping_on(training.stop.clone());
            check_same_spaces(spec, evaluator.spec())?;
            Ok(evaluator)
        });
        let wide_tester =
            wide_tester.transpose().context("cannot fly wide_test.env, which --set wide_test=null would leave out")?;
        Ok(Self { learner, pool, validator, tester, wide_tester })
    }
}
