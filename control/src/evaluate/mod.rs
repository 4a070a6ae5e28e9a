//! Runs a controller on whole episodes, and measures them.

mod metrics;
mod score;
mod trace;
mod tracking;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use auv_client::v1::{AutoresetMode, EnvironmentSpec, ResetRequest, Scene};
use auv_client::{Client, Pool};
use auv_draw::TrailPoint;

use crate::environment::Environment;
use crate::policy::Policy;
use metrics::{EpisodeTotals, MetricColumns};
pub use metrics::{Metrics, means};
pub use score::Score;
pub use trace::trace_columns;

const MOST_ENVS: usize = 1024;
/// Bounds the memory that a batch's step-by-step records take.
const MOST_STEPS_HELD: u64 = 1 << 22;

/// The error of work that was asked to stop.
#[derive(Debug, thiserror::Error)]
#[error("stopped on request")]
pub struct Stopped;

/// Anything that flies a vehicle: a policy or a classical baseline.
pub trait Controller {
    /// Called on a pool that was just reset, whose first environments hold these episodes.
    fn begin(&mut self, _pool: &mut Pool, _episodes: Range<usize>) -> Result<()> {
        Ok(())
    }

    /// Writes an action for each of `envs`, the environments that are still running. Both slices have a row for each.
    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]);
}

impl Controller for Policy {
    fn act(&mut self, _envs: &[usize], observations: &[f32], actions: &mut [f64]) {
        Policy::act(self, observations, actions);
    }
}

/// What to keep of an episode besides its metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Metrics,
    Trace,
    /// Costs a further round trip for each step of each episode.
    Flight,
}

#[derive(Clone, Debug, Default)]
pub struct Episode {
    pub env_seed: u64,
    pub metrics: Metrics,
    /// A row of [`trace_columns`] for the reset and for each step. The reset's row has NaN for its action and reward.
    pub trace: Vec<f64>,
    pub flight: Flight,
}

/// The true path of an episode, and its last scene.
#[derive(Clone, Debug, Default)]
pub struct Flight {
    pub scene: Scene,
    pub trail: Vec<TrailPoint>,
}

pub struct Evaluator {
    client: Client,
    environment: Environment,
    spec: EnvironmentSpec,
    gauges: MetricColumns,
    most_envs: usize,
    stop: Arc<AtomicBool>,
}

impl Evaluator {
    pub fn new(client: &Client, environment: &Environment) -> Result<Self> {
        let spec = environment.spec(client)?;
        let time_limit = spec.max_episode_steps().context(
            "an evaluation might never end with max_episode_steps = null; to train with no time limit, set it in \
             training_env alone",
        )?;
        let most_envs = ((MOST_STEPS_HELD / time_limit.max(1)) as usize).clamp(1, MOST_ENVS);
        let gauges = MetricColumns::of(&spec);
        Ok(Self {
            client: client.clone(),
            environment: environment.clone(),
            spec,
            gauges,
            most_envs,
            stop: Arc::default(),
        })
    }

    /// Once the flag is set, an evaluation fails with [`Stopped`].
    pub fn stopping_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    pub fn spec(&self) -> &EnvironmentSpec {
        &self.spec
    }

    /// Every metric that an episode of this environment can have.
    pub fn metric_names(&self) -> Vec<&'static str> {
        self.gauges.names()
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
        let most_envs = if detail == Detail::Metrics { self.most_envs } else { self.most_envs.div_ceil(16) };
        for (batch, seeds) in seeds.chunks(most_envs).enumerate() {
            self.run_batch(controller, batch * most_envs, seeds, detail)?.into_iter().try_for_each(&mut take)?;
        }
        Ok(())
    }

    fn run_batch(
        &self,
        controller: &mut dyn Controller,
        first_episode: usize,
        seeds: &[u64],
        detail: Detail,
    ) -> Result<Vec<Episode>> {
        let (observation_size, action_size) = (self.spec.observations().len(), self.spec.action_size());
        let mut pool = self.environment.make(&self.client, seeds.len(), AutoresetMode::NextStep)?;
        let reset = pool.reset_with(ResetRequest { seeds: seeds.to_vec(), ..ResetRequest::default() })?;
        controller.begin(&mut pool, first_episode..first_episode + seeds.len())?;

        let mut episodes: Vec<_> = seeds.iter().map(|&env_seed| Episode { env_seed, ..Episode::default() }).collect();
        let mut tallies: Vec<_> =
            (0..seeds.len()).map(|env| EpisodeTotals::new(&self.gauges, &reset.infos, env)).collect();
        let mut running: Vec<usize> = (0..seeds.len()).collect();
        for (env, episode) in episodes.iter_mut().enumerate() {
            match detail {
                Detail::Metrics => {}
                Detail::Trace => trace::push_reset(&mut episode.trace, &self.spec, &reset, env),
                Detail::Flight => episode.flight.extend(&mut pool, env)?,
            }
        }

        let (mut observations, mut chosen) = (reset.observations, Vec::new());
        while !running.is_empty() {
            anyhow::ensure!(!self.stop.load(Ordering::Relaxed), Stopped);
            chosen.resize(running.len() * action_size, 0.0);
            controller.act(&running, &observations, &mut chosen);
            let mut actions = vec![0.0; seeds.len() * action_size];
            for (&env, action) in running.iter().zip(chosen.chunks_exact_mut(action_size)) {
                self.gauges.clip(action);
                actions[env * action_size..][..action_size].copy_from_slice(action);
            }
            let step = pool.step(actions)?;

            observations.clear();
            for (&env, action) in running.iter().zip(chosen.chunks_exact(action_size)) {
                let episode = &mut episodes[env];
                tallies[env].record(&self.gauges, action, &step, env);
                match detail {
                    Detail::Metrics => {}
                    Detail::Trace => trace::push_step(&mut episode.trace, &self.spec, action, &step, env),
                    Detail::Flight => episode.flight.extend(&mut pool, env)?,
                }
                if step.ended(env) {
                    episode.metrics = tallies[env].finish(&self.gauges, &step.infos, env);
                } else {
                    observations.extend(&step.observations[env * observation_size..][..observation_size]);
                }
            }
            running.retain(|&env| !step.ended(env));
        }
        Ok(episodes)
    }
}

impl Flight {
    fn extend(&mut self, pool: &mut Pool, env: usize) -> Result<()> {
        self.scene = pool.render_state(env as u32)?;
        self.trail.push(TrailPoint::of(&self.scene));
        Ok(())
    }
}
