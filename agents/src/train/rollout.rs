//! The learner's round trips with its pool.

use anyhow::Result;
use auv_client::Pool;
use auv_control::nn::second_core::SecondCore;
use serde::{Deserialize, Serialize};

use crate::config::RunConfig;
use crate::learn::{Learner, Transition};
use crate::run::EpisodeRow;

/// How far a run has come.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    pub env_steps: u64,
    pub episodes: u64,
    /// Each environment's return and steps so far in its episode.
    pub open_episodes: Vec<(f64, u64)>,
}

impl Counts {
    pub fn new(num_envs: usize) -> Self {
        Self { env_steps: 0, episodes: 0, open_episodes: vec![(0.0, 0); num_envs] }
    }

    pub fn is_done(&self, config: &RunConfig) -> bool {
        self.env_steps >= config.steps || config.episodes.is_some_and(|episodes| self.episodes >= episodes)
    }
}

/// The pool resets in the same step, so that every step is a transition.
pub struct Rollout {
    pub pool: Pool,
    pub learner: Box<dyn Learner>,
    pub second_core: SecondCore,
    pub observations: Vec<f32>,
    pub counts: Counts,
}

impl Rollout {
    /// Steps every environment once, and returns the episodes that ended.
    ///
    /// The updates run while the step travels, on the transitions before it. That hides the round trip, and the result
    /// cannot depend on how long it takes.
    pub fn round(&mut self, config: &RunConfig) -> Result<Vec<EpisodeRow>> {
        let Self { pool, learner, second_core, observations, counts } = self;
        let (observation_size, action_size) = (pool.spec().observations().len(), pool.spec().action_size());
        // The last round may have more environments than steps left.
        let counted = (pool.num_envs() as u64).min(config.steps - counts.env_steps);
        let updates_by = |env_steps: u64| env_steps / config.steps_per_update;

        let mut actions = vec![0.0; pool.num_envs() * action_size];
        learner.explore(observations, &mut actions);
        pool.start_step(actions.clone())?;
        let updates = (updates_by(counts.env_steps + counted) - updates_by(counts.env_steps)) as usize;
        let shareable = updates.saturating_mul(learner.shareable_work());
        second_core.help(shareable, || (0..updates).try_for_each(|_| learner.update()))?;
        let step = pool.finish_step()?;

        let mut ended = Vec::new();
        for env in 0..counted as usize {
            let (source, row) =
                if step.ended(env) { (&step.final_observations, ended.len()) } else { (&step.observations, env) };
            let transition = Transition {
                observation: &observations[env * observation_size..][..observation_size],
                action: &actions[env * action_size..][..action_size],
                reward: step.rewards[env],
                next_observation: &source[row * observation_size..][..observation_size],
                terminated: step.terminated[env],
                truncated: step.truncated[env],
            };
            learner.remember(env, transition);
            counts.env_steps += 1;

            let open = &mut counts.open_episodes[env];
            *open = (open.0 + transition.reward, open.1 + 1);
            if step.ended(env) {
                let (total_reward, steps) = std::mem::take(open);
                let success = step.final_infos.iter().any(|info| info.name == "is_success" && info.number(row) == 1.0);
                counts.episodes += 1;
                ended.push(EpisodeRow {
                    episode: counts.episodes,
                    env_steps: counts.env_steps,
                    steps,
                    total_reward,
                    success: success.into(),
                    terminated: transition.terminated.into(),
                });
            }
        }
        *observations = step.observations;
        Ok(ended)
    }
}
