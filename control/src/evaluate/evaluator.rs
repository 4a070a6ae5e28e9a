//! The loop that flies episodes, in batches.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail, ensure};
use auv_client::v1::{EnvironmentSpec, ResetRequest, Role};
use auv_client::{Client, Pool};

use super::episode::{Detail, Episode};
use super::metrics::{EpisodeTotals, MetricColumns, Metrics, means};
use super::trace;
use crate::controller::Controller;
use crate::environment::Environment;
use crate::policy::continuous_actions;
use crate::rows::{gather_rows, scatter_rows};
use crate::stop::check_stop;

const MOST_ENVS: usize = 1024;
/// Bounds the memory that a batch's step-by-step records take.
const MOST_STEPS_HELD: u64 = 1 << 22;
/// A trace or a flight takes about this many times the memory of those records.
const COST_OF_DETAIL: usize = 16;
const STARTS_CHECKED: usize = 32;

/// Measures controllers in one environment. How the episodes are cut into batches changes no result.
pub struct Evaluator {
    client: Client,
    environment: Environment,
    spec: EnvironmentSpec,
    columns: MetricColumns,
    most_envs: usize,
    stop: Arc<AtomicBool>,
}

impl Evaluator {
    pub fn new(client: &Client, environment: &Environment) -> Result<Self> {
        let spec = environment.spec(client)?;
        // Every task has a beam or an actuator, and without their roles its metrics would be left out in silence.
        ensure!(
            spec.observations().iter().chain(continuous_actions(&spec)).any(|part| part.role() != Role::NoRole),
            "the server gives no roles in its specs, so it is of an older release: upgrade it"
        );
        let time_limit = spec.max_episode_steps().context(
            "an evaluation might never end with max_episode_steps = null: give it a number. Only a recipe's \
             training_env may have no time limit",
        )?;
        let most_envs = ((MOST_STEPS_HELD / time_limit.max(1)) as usize).clamp(1, MOST_ENVS);
        let columns = MetricColumns::of(&spec);
        Ok(Self {
            client: client.clone(),
            environment: environment.clone(),
            spec,
            columns,
            most_envs,
            stop: Arc::default(),
        })
    }

    /// Once the flag is set, an evaluation fails with [`crate::stop::Stopped`].
    pub fn stopping_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    pub fn spec(&self) -> &EnvironmentSpec {
        &self.spec
    }

    /// Every metric that an episode of this environment can have.
    pub fn metric_names(&self) -> Vec<&'static str> {
        self.columns.names()
    }

    /// One episode for each seed, in order.
    pub fn episodes(&self, controller: &mut dyn Controller, seeds: &[u64], detail: Detail) -> Result<Vec<Episode>> {
        let mut episodes = Vec::with_capacity(seeds.len());
        self.for_each(controller, seeds, detail, |episode| {
            episodes.push(episode);
            Ok(())
        })?;
        Ok(episodes)
    }

    pub fn means(&self, controller: &mut dyn Controller, seeds: &[u64]) -> Result<Metrics> {
        Ok(means(self.episodes(controller, seeds, Detail::Metrics)?.iter().map(|episode| &episode.metrics)))
    }

    /// Like [`Self::episodes`], but holds only one batch at a time.
    pub fn for_each(
        &self,
        controller: &mut dyn Controller,
        seeds: &[u64],
        detail: Detail,
        mut take: impl FnMut(Episode) -> Result<()>,
    ) -> Result<()> {
        let largest = if detail == Detail::Metrics { self.most_envs } else { self.most_envs.div_ceil(COST_OF_DETAIL) };
        let mut wanted = largest;
        let mut flown = 0;
        while flown < seeds.len() {
            let mut batch = self.environment.make_batch(&self.client, wanted.min(seeds.len() - flown), &self.stop)?;
            let size = batch.pool.num_envs();
            let episodes = self.fly_batch(&mut batch.pool, controller, flown, &seeds[flown..][..size], detail)?;
            drop(batch);
            episodes.into_iter().try_for_each(&mut take)?;
            flown += size;
            // A server that had little room may have more by now.
            wanted = largest.min(2 * size);
        }
        Ok(())
    }

    /// Fails if the server cannot start the first of these episodes, as when their obstacles do not fit the arena.
    pub fn check_starts(&self, seeds: &[u64]) -> Result<()> {
        let mut batch = self.environment.make_batch(&self.client, seeds.len().min(STARTS_CHECKED), &self.stop)?;
        let seeds = seeds[..batch.pool.num_envs()].to_vec();
        batch.pool.reset_with(ResetRequest { seeds, ..ResetRequest::default() })?;
        Ok(())
    }

    fn fly_batch(
        &self,
        pool: &mut Pool,
        controller: &mut dyn Controller,
        first_episode: usize,
        seeds: &[u64],
        detail: Detail,
    ) -> Result<Vec<Episode>> {
        let observation_size = self.spec.observations().len();
        let action_size = self.spec.action_size();
        let action_bounds = continuous_actions(&self.spec);
        let reset = pool.reset_with(ResetRequest { seeds: seeds.to_vec(), ..ResetRequest::default() })?;
        controller.begin(pool, first_episode..first_episode + seeds.len())?;

        let mut episodes: Vec<_> = seeds.iter().map(|&env_seed| Episode { env_seed, ..Episode::default() }).collect();
        let mut totals: Vec<_> =
            (0..seeds.len()).map(|env| EpisodeTotals::new(&self.columns, &reset.infos, env)).collect();
        let mut running: Vec<usize> = (0..seeds.len()).collect();
        for (env, episode) in episodes.iter_mut().enumerate() {
            if detail != Detail::Metrics {
                trace::push_reset(&mut episode.trace, &self.spec, &reset, env);
            }
            if detail == Detail::Flight {
                episode.flight.extend(pool, env)?;
            }
        }

        let mut observations = reset.observations;
        let mut chosen = Vec::new();
        while !running.is_empty() {
            check_stop(&self.stop)?;
            chosen.clear();
            chosen.resize(running.len() * action_size, 0.0);
            controller.act(&running, &observations, &mut chosen)?;
            if let Some(index) = chosen.iter().position(|value| !value.is_finite()) {
                let seed = seeds[running[index / action_size]];
                bail!("the controller's action is {} in the episode with the seed {seed}", chosen[index]);
            }
            // The metrics and the trace take the action as the server will execute it.
            for (value, bounds) in chosen.iter_mut().zip(action_bounds.iter().cycle()) {
                *value = value.clamp(bounds.low, bounds.high);
            }
            // An environment whose episode has ended is stepped with zeros, and ignored.
            let mut actions = vec![0.0; seeds.len() * action_size];
            scatter_rows(&chosen, &running, &mut actions);
            let step = pool.step(actions)?;

            for (&env, action) in running.iter().zip(chosen.chunks_exact(action_size)) {
                let episode = &mut episodes[env];
                totals[env].record(&self.columns, action, &step, env);
                if detail != Detail::Metrics {
                    trace::push_step(&mut episode.trace, &self.spec, action, &step, env);
                }
                if detail == Detail::Flight {
                    episode.flight.extend(pool, env)?;
                }
                if step.ended(env) {
                    episode.metrics = totals[env].finish(&self.columns, &step.infos, env);
                }
            }
            running.retain(|&env| !step.ended(env));
            observations.resize(running.len() * observation_size, 0.0);
            gather_rows(&step.observations, &running, &mut observations);
        }
        Ok(episodes)
    }
}
