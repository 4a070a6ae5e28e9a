//! The training pool, and the count of its steps and episodes.

use std::ops::Range;

use anyhow::Result;
use auv_client::Pool;
use auv_client::v1::ResetRequest;
use serde::{Deserialize, Serialize};

use crate::config::RunConfig;
use crate::learn::{Environments, Transition};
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
    pub fn is_done(&self, config: &RunConfig) -> bool {
        self.env_steps >= config.steps || config.episodes.is_some_and(|episodes| self.episodes >= episodes)
    }
}

/// The pool resets in the same step, so that every step is a transition.
pub struct Rollout {
    pub pool: Pool,
    pub observations: Vec<f32>,
    pub counts: Counts,
    /// The episodes that have ended since the trainer last took them.
    pub ended: Vec<EpisodeRow>,
    /// Those of the step in flight.
    actions: Vec<f64>,
    total_steps: u64,
}

impl Rollout {
    pub fn start(mut pool: Pool, seeds: &[u64], total_steps: u64) -> Result<Self> {
        let observations =
            pool.reset_with(ResetRequest { seeds: seeds.into(), ..ResetRequest::default() })?.observations;
        let counts = Counts { env_steps: 0, episodes: 0, open_episodes: vec![(0.0, 0); pool.num_envs()] };
        Ok(Self { pool, observations, counts, ended: Vec::new(), actions: Vec::new(), total_steps })
    }
}

impl Environments for Rollout {
    fn observations(&self) -> &[f32] {
        &self.observations
    }

    fn steps(&self) -> Range<u64> {
        let before = self.counts.env_steps;
        before..self.total_steps.min(before + self.pool.num_envs() as u64)
    }

    fn start_step(&mut self, actions: Vec<f64>) -> Result<()> {
        self.actions.clone_from(&actions);
        Ok(self.pool.start_step(actions)?)
    }

    fn finish_step(&mut self, take: &mut dyn FnMut(usize, Transition<'_>)) -> Result<()> {
        let step = self.pool.finish_step()?;
        let observation_size = self.pool.spec().observations().len();
        let action_size = self.pool.spec().action_size();
        // The final observations and infos have a row only for each episode that ended.
        let mut final_row = 0;
        for env in 0..self.steps().count() {
            let next_observation = match step.ended(env) {
                true => &step.final_observations[final_row * observation_size..],
                false => &step.observations[env * observation_size..],
            };
            let transition = Transition {
                observation: &self.observations[env * observation_size..][..observation_size],
                action: &self.actions[env * action_size..][..action_size],
                reward: step.rewards[env],
                next_observation: &next_observation[..observation_size],
                terminated: step.terminated[env],
                truncated: step.truncated[env],
            };
            take(env, transition);

            let counts = &mut self.counts;
            let (total_reward, steps) = &mut counts.open_episodes[env];
            counts.env_steps += 1;
            *total_reward += transition.reward;
            *steps += 1;
            if step.ended(env) {
                let success = step.final_infos.iter().find(|info| info.name == "is_success");
                counts.episodes += 1;
                self.ended.push(EpisodeRow {
                    episode: counts.episodes,
                    env_steps: counts.env_steps,
                    steps: std::mem::take(steps),
                    total_reward: std::mem::take(total_reward),
                    success: success.is_some_and(|info| info.number(final_row) == 1.0).into(),
                    terminated: transition.terminated.into(),
                });
                final_row += 1;
            }
        }
        self.observations = step.observations;
        Ok(())
    }
}
