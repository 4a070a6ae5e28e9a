//! The training loop: rounds, with logs, validation and checkpoints between them.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use auv_control::files::run_files::{CHECKPOINT, SUMMARY};
use auv_control::policy::{Interface, Policy};
use auv_control::run_folder::{FORMAT_VERSION, StoredPolicy};
use auv_control::stop::{Stopped, check_stop};

use super::checkpoint::{self, Best, Loaded, NoCheckpoint, TrainerState, build_name};
use super::finish::{FinalTest, test_and_draw};
use super::progress::Progress;
use super::rollout::Rollout;
use super::setup::Setup;
use super::training::Training;
use super::validation::{Candidate, Validated, Validator};
use super::wall_time::WallTime;
use crate::learn::Learner;
use crate::run::{EpisodeRow, LogPosition, Logs, Run, Summary};

/// TensorBoard gets about this many points of each training metric.
const REPORTS: u64 = 500;

pub struct Trainer<'a> {
    training: &'a Training,
    run: &'a Run,
    progress: &'a mut Progress,
    wall_time: &'a WallTime,
    interface: Interface,
    learner: Box<dyn Learner>,
    rollout: Rollout,
    validator: Validator,
    test: FinalTest,
    wide_test: Option<FinalTest>,
    logs: Logs,
    state: TrainerState,
}

impl<'a> Trainer<'a> {
    pub fn open(
        training: &'a Training,
        run: &'a Run,
        progress: &'a mut Progress,
        wall_time: &'a mut WallTime,
    ) -> Result<Self> {
        let Setup { interface, mut learner, mut rollout, mut validator, test, wide_test } =
            Setup::new(training, &run.config)?;

        let Loaded { state, unvalidated, build } = match checkpoint::load(run, &mut *learner, &mut rollout)? {
            Some(loaded) => {
                progress.say(&format!("Continuing from the checkpoint at step {}.", rollout.counts.env_steps));
                loaded
            }
            None => {
                ensure!(!run.has_a_policy()?, NoCheckpoint(run.folder.path().into()));
                // With a checkpoint before its first policy, a run can always be told from a folder that lost its own.
                checkpoint::save(run, &*learner, &mut rollout, &TrainerState::default(), &[])?;
                Loaded { state: TrainerState::default(), unvalidated: Vec::new(), build: build_name() }
            }
        };
        if build != build_name() {
            progress.say(&format!("It was taken by {build}, and this is {}: its bits may differ.", build_name()));
        }
        wall_time.continue_from(state.wall_s);

        let counts = &rollout.counts;
        let position = LogPosition {
            env_steps: counts.env_steps,
            episodes: counts.episodes,
            validated_steps: unvalidated.first().map_or(counts.env_steps, |first| first.env_steps.saturating_sub(1)),
            best_steps: state.best.as_ref().map(|best| best.env_steps),
        };
        let logs = Logs::open(run, &position, &validator.evaluator().metric_names())?;
        unvalidated.into_iter().try_for_each(|candidate| validator.start(candidate))?;
        Ok(Self {
            training,
            run,
            progress,
            wall_time,
            interface,
            learner,
            rollout,
            validator,
            test,
            wide_test,
            logs,
            state,
        })
    }

    pub fn run(mut self) -> Result<Summary> {
        let config = &self.run.config;
        let mut last_checkpoint = Instant::now();
        while !self.rollout.counts.is_done(config) {
            if self.training.is_stopping() || last_checkpoint.elapsed().as_secs_f64() >= config.checkpoint_seconds {
                self.save_checkpoint()?;
                check_stop(&self.training.stop)?;
                last_checkpoint = Instant::now();
            }
            self.round()?;
        }
        let train_s = self.wall_time.seconds();
        self.save_checkpoint()?;
        ensure!(self.validator.pending().next().is_none(), Stopped);
        self.progress.finish();
        self.finish(train_s)
    }

    fn round(&mut self) -> Result<()> {
        let config = &self.run.config;
        let steps_before = self.rollout.counts.env_steps;
        self.learner.round(&mut self.rollout)?;
        for episode in std::mem::take(&mut self.rollout.ended) {
            self.logs.episode(&episode)?;
            if config.keep_policies_after.contains(&episode.episode) {
                self.store(StoredPolicy::AfterEpisodes(episode.episode), self.learner.policy())?;
            }
            self.state.recent_episodes.push(episode);
        }

        let env_steps = self.rollout.counts.env_steps;
        let is_done = self.rollout.counts.is_done(config);
        let is_due = |period: u64| is_done || steps_before / period < env_steps / period;
        if is_due(config.steps.div_ceil(REPORTS)) {
            self.report()?;
        }
        if is_due(config.validation.period_steps) {
            let policy = self.learner.policy();
            self.validator.start(Candidate { env_steps, wall_s: self.wall_time.seconds(), policy })?;
        }
        self.progress.advance(&self.rollout.counts);
        self.collect_validations(false)
    }

    /// Writes a policy's file, and returns its bytes.
    fn store(&self, which: StoredPolicy, policy: Policy) -> Result<Vec<u8>> {
        let bytes = policy.with_interface(self.interface.clone())?.to_bytes();
        self.run.write(&which.file_name(), &bytes)?;
        Ok(bytes)
    }

    fn report(&mut self) -> Result<()> {
        let mut scalars = self.learner.take_metrics();
        let episodes = std::mem::take(&mut self.state.recent_episodes);
        if !episodes.is_empty() {
            let mean = |of: fn(&EpisodeRow) -> f64| episodes.iter().map(of).sum::<f64>() / episodes.len() as f64;
            scalars.push(("return", mean(|episode| episode.total_reward)));
            scalars.push(("steps", mean(|episode| episode.steps as f64)));
            scalars.push(("success_rate", mean(|episode| episode.success.into())));
        }
        self.logs.scalars("training", self.rollout.counts.env_steps, scalars.into_iter())
    }

    fn collect_validations(&mut self, wait: bool) -> Result<()> {
        while let Some(Validated { candidate, metrics, score }) = self.validator.next(wait)? {
            self.logs.validation(candidate.env_steps, candidate.wall_s, score, &metrics)?;
            if self.state.best.as_ref().is_none_or(|best| score > best.score) {
                let policy = self.store(StoredPolicy::Best, candidate.policy)?;
                self.state.best = Some(Best { env_steps: candidate.env_steps, score, policy });
            }
            self.progress.validated(&metrics);
        }
        Ok(())
    }

    /// Between rounds no step is in flight. It waits for the running validations, unless a stop cuts them short.
    fn save_checkpoint(&mut self) -> Result<()> {
        self.collect_validations(true)?;
        self.logs.sync()?;
        self.state.wall_s = self.wall_time.seconds();
        let unvalidated: Vec<_> = self.validator.pending().collect();
        checkpoint::save(self.run, &*self.learner, &mut self.rollout, &self.state, &unvalidated)
    }

    fn finish(self, train_s: f64) -> Result<Summary> {
        let run = self.run;
        let best = self.state.best.as_ref().context("the run ended with no policy validated")?;
        self.store(StoredPolicy::Best, Policy::from_bytes(&best.policy)?)?;
        self.store(StoredPolicy::Last, self.learner.policy())?;
        // The tests can use its room on the server.
        drop(self.rollout.pool);
        let results = test_and_draw(run, &self.test, self.wide_test.as_ref())?;

        let summary = Summary {
            format: FORMAT_VERSION,
            env_id: run.config.env_id.clone(),
            seed: run.config.seed,
            env_steps: self.rollout.counts.env_steps,
            updates: self.learner.updates(),
            episodes: self.rollout.counts.episodes,
            wall_s: self.wall_time.seconds(),
            train_s,
            best_env_steps: best.env_steps,
            test_episodes: Some(self.test.seeds.len()),
            eval: results.best,
            eval_last: results.last,
            wide_test_episodes: self.wide_test.map(|test| test.seeds.len()),
            eval_wide: results.wide,
            env_config: self.test.evaluator.spec().resolved_config(),
            build: build_name(),
        };
        run.write(SUMMARY, (serde_json::to_string_pretty(&summary)? + "\n").as_bytes())?;
        // Nothing reads the checkpoint again, and it is by far the largest file.
        _ = std::fs::remove_file(run.folder.file(CHECKPOINT));
        Ok(summary)
    }
}
