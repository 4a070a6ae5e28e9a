//! The training loop: rounds, with logs, validation and checkpoints between them.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use auv_client::v1::ResetRequest;
use auv_control::evaluate::{Evaluator, Stopped};
use auv_control::nn::second_core::SecondCore;
use auv_control::run_folder::StoredPolicy;
use auv_control::seeds::{Purpose, env_seeds};

use super::checkpoint::{self, Best, TrainerState, build_name};
use super::progress::Progress;
use super::rollout::{Counts, Rollout};
use super::setup::Setup;
use super::validation::Validator;
use super::{Training, WallTime, finish};
use crate::run::{EpisodeRow, Logs, Run, Summary};

/// TensorBoard gets about this many points of each training metric.
const REPORTS: u64 = 500;

pub struct Trainer<'a> {
    training: &'a Training,
    run: &'a Run,
    progress: &'a mut Progress,
    clock: &'a WallTime,
    rollout: Rollout,
    validator: Validator,
    tester: Evaluator,
    wide_tester: Option<Evaluator>,
    logs: Logs,
    ledger: TrainerState,
}

impl<'a> Trainer<'a> {
    pub fn open(
        training: &'a Training,
        run: &'a Run,
        progress: &'a mut Progress,
        clock: &'a mut WallTime,
    ) -> Result<Self> {
        let config = &run.config;
        let Setup { learner, mut pool, validator, tester, wide_tester } = Setup::new(training, config)?;
        let seeds = env_seeds(config.seed, Purpose::Training, config.num_envs);
        let observations = pool.reset_with(ResetRequest { seeds, ..ResetRequest::default() })?.observations;
        let counts = Counts::new(config.num_envs);
        let mut rollout = Rollout { pool, learner, second_core: SecondCore::default(), observations, counts };

        let mut ledger = TrainerState::default();
        if let Some((stored, build)) = checkpoint::load(run, &mut rollout)? {
            ledger = stored;
            progress.say(&format!("Continuing from the checkpoint at step {}.", rollout.counts.env_steps));
            if build != build_name() {
                progress.say(&format!("It was taken by {build}, and this is {}: its bits may differ.", build_name()));
            }
        } else if run.has_logs() {
            progress.say("The run has no checkpoint, so it starts again from step 0.");
        }
        clock.earlier_seconds.get_or_insert(ledger.wall_s);
        let logs = Logs::open(run, ledger.logs, &validator.evaluator().metric_names())?;
        Ok(Self { training, run, progress, clock, rollout, validator, tester, wide_tester, logs, ledger })
    }

    pub fn run(mut self) -> Result<Summary> {
        let config = &self.run.config;
        let mut last_checkpoint = Instant::now();
        while !self.rollout.counts.is_done(config) {
            let stopping = self.training.is_stopping();
            if stopping || last_checkpoint.elapsed().as_secs_f64() >= config.checkpoint_seconds {
                self.save_checkpoint()?;
                ensure!(!stopping, Stopped);
                last_checkpoint = Instant::now();
            }
            self.round()?;
        }
        let train_s = self.clock.seconds();
        self.save_checkpoint()?;
        self.progress.finish();
        let best = self.ledger.best.as_ref().context("the run ended with no policy validated")?;
        finish::finish(self.run, &self.tester, self.wide_tester.as_ref(), &self.rollout, best, train_s, self.clock)
    }

    fn round(&mut self) -> Result<()> {
        let config = &self.run.config;
        let steps_before = self.rollout.counts.env_steps;
        for episode in self.rollout.round(config)? {
            self.logs.episode(&episode)?;
            if config.keep_policies_after.contains(&episode.episode) {
                let name = StoredPolicy::AfterEpisodes(episode.episode).file_name();
                self.run.write(&name, &self.rollout.learner.policy().to_bytes())?;
            }
            self.ledger.recent_episodes.push(episode);
        }

        let (env_steps, done) = (self.rollout.counts.env_steps, self.rollout.counts.is_done(config));
        let is_due = |period: u64| done || steps_before / period < env_steps / period;
        if is_due(config.steps.div_ceil(REPORTS)) {
            self.report()?;
        }
        if is_due(config.validation.period_steps) {
            self.validator.start(env_steps, self.clock.seconds(), self.rollout.learner.policy())?;
        }
        self.progress.advance(&self.rollout.counts);
        self.collect_validations(false)
    }

    fn report(&mut self) -> Result<()> {
        let mut scalars = self.rollout.learner.take_metrics();
        let episodes = std::mem::take(&mut self.ledger.recent_episodes);
        if !episodes.is_empty() {
            let mean = |of: fn(&EpisodeRow) -> f64| episodes.iter().map(of).sum::<f64>() / episodes.len() as f64;
            scalars.push(("return", mean(|episode| episode.total_reward)));
            scalars.push(("steps", mean(|episode| episode.steps as f64)));
            scalars.push(("success_rate", mean(|episode| episode.success.into())));
        }
        self.logs.scalars("training", self.rollout.counts.env_steps, scalars.into_iter())
    }

    fn collect_validations(&mut self, wait: bool) -> Result<()> {
        while let Some(result) = self.validator.next(wait)? {
            self.logs.validation(result.env_steps, result.wall_s, result.score, &result.metrics)?;
            if self.ledger.best.as_ref().is_none_or(|best| result.score > best.score) {
                let best = Best { env_steps: result.env_steps, score: result.score, policy: result.policy.to_bytes() };
                self.run.write(&StoredPolicy::Best.file_name(), &best.policy)?;
                self.ledger.best = Some(best);
            }
            self.progress.validated(&result.metrics);
        }
        Ok(())
    }

    /// Between rounds no step is in flight.
    fn save_checkpoint(&mut self) -> Result<()> {
        self.collect_validations(true)?;
        self.ledger.logs = self.logs.sync()?;
        self.ledger.wall_s = self.clock.seconds();
        checkpoint::save(self.run, &mut self.rollout, &self.ledger)
    }
}
