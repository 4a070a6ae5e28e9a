//! The training pool, and the count of its steps and episodes.

use std::ops::Range;

use anyhow::Result;
use auv_client::Pool;
use auv_client::v1::{InfoColumn, ResetRequest, Role};
use serde::{Deserialize, Serialize};

use super::stagger::Stagger;
use crate::config::RunConfig;
use crate::learn::{Environments, Needs, Transition};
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
    pub counts: Counts,
    /// The episodes that have ended since the trainer last took them.
    pub ended: Vec<EpisodeRow>,
    observations: Vec<f32>,
    /// `[infos, environments]`.
    privileged: Vec<f32>,
    /// `[infos, environments]`, during the last step.
    set_points: Vec<f64>,
    privileged_columns: Vec<usize>,
    set_point_columns: Vec<usize>,
    stagger: Option<Stagger>,
    /// Those of the step in flight.
    actions: Vec<f64>,
    total_steps: u64,
}

impl Rollout {
    pub fn start(mut pool: Pool, seeds: &[u64], total_steps: u64, needs: Needs) -> Result<Self> {
        let reset = pool.reset_with(ResetRequest { seeds: seeds.into(), ..ResetRequest::default() })?;
        let keys = &pool.spec().info_keys;
        let columns = |role: Role| Vec::from_iter((0..keys.len()).filter(|&column| keys[column].role() == role));
        let time_limit = pool.spec().max_episode_steps().filter(|_| needs.staggered);
        let mut rollout = Self {
            counts: Counts { env_steps: 0, episodes: 0, open_episodes: vec![(0.0, 0); pool.num_envs()] },
            ended: Vec::new(),
            observations: Vec::new(),
            privileged: Vec::new(),
            set_points: Vec::new(),
            privileged_columns: if needs.privileged { columns(Role::Privileged) } else { Vec::new() },
            set_point_columns: columns(Role::SetPoint),
            stagger: time_limit.map(|steps| Stagger::new(steps, pool.num_envs())),
            actions: Vec::new(),
            total_steps,
            pool,
        };
        rollout.show(reset.observations, &reset.infos);
        Ok(rollout)
    }

    /// Takes in the pool's present state, from any reply.
    pub fn show(&mut self, observations: Vec<f32>, infos: &[InfoColumn]) {
        self.observations = observations;
        self.privileged.clear();
        for info in self.privileged_columns.iter().map(|&column| &infos[column]) {
            self.privileged.extend(info.values.iter().map(|&value| value as f32));
            self.privileged.extend(info.flags.iter().map(|&flag| f32::from(flag)));
        }
        self.set_points = self.set_point_columns.iter().flat_map(|&column| &infos[column].values).copied().collect();
    }

    /// For each environment, whether the step in flight is the last of a staggered episode. Empty if none is.
    fn due_for_restart(&self) -> Vec<bool> {
        let num_envs = self.pool.num_envs();
        let rounds = self.counts.env_steps / num_envs as u64 + 1;
        let Some(stagger) = &self.stagger else { return Vec::new() };
        let due = (0..num_envs).map(|env| stagger.is_due(env, rounds));
        if due.clone().any(|is_due| is_due) { due.collect() } else { Vec::new() }
    }

    /// Counts a step, and the episode that it may end. `last_infos` are that episode's, with its row in them.
    fn count(&mut self, env: usize, reward: f64, terminated: bool, last_infos: Option<(&[InfoColumn], usize)>) {
        let counts = &mut self.counts;
        let (total_reward, steps) = &mut counts.open_episodes[env];
        counts.env_steps += 1;
        *total_reward += reward;
        *steps += 1;
        let Some((infos, row)) = last_infos else { return };
        let success = infos.iter().find(|info| info.name == "is_success");
        counts.episodes += 1;
        self.ended.push(EpisodeRow {
            episode: counts.episodes,
            env_steps: counts.env_steps,
            steps: std::mem::take(steps),
            total_reward: std::mem::take(total_reward),
            success: success.is_some_and(|info| info.number(row) == 1.0).into(),
            terminated: terminated.into(),
        });
    }
}

impl Environments for Rollout {
    fn observations(&self) -> &[f32] {
        &self.observations
    }

    fn privileged(&self) -> &[f32] {
        &self.privileged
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
        let num_envs = self.pool.num_envs();
        let restarts = self.due_for_restart();
        // The final observations and infos have a row only for each episode that ended.
        let mut final_row = 0;
        for env in 0..self.steps().count() {
            let ended = step.ended(env);
            let is_cut = !ended && restarts.get(env) == Some(&true);
            let (observations, infos, row) = match ended {
                true => (&step.final_observations, &step.final_infos, final_row),
                false => (&step.observations, &step.infos, env),
            };
            final_row += usize::from(ended);
            let final_privileged: Vec<f32> = match ended || is_cut {
                true => self.privileged_columns.iter().map(|&column| infos[column].number(row) as f32).collect(),
                false => Vec::new(),
            };
            let mut set_points = self.set_point_columns.iter().zip(self.set_points.chunks_exact(num_envs));
            let transition = Transition {
                observation: &self.observations[env * observation_size..][..observation_size],
                action: &self.actions[env * action_size..][..action_size],
                reward: step.rewards[env],
                next_observation: &observations[row * observation_size..][..observation_size],
                terminated: step.terminated[env],
                truncated: step.truncated[env] || is_cut,
                set_point_moved: set_points.any(|(&column, before)| infos[column].number(row) != before[env]),
                final_privileged: &final_privileged,
            };
            take(env, transition);

            self.count(env, step.rewards[env], step.terminated[env], ended.then_some((infos, row)));
            // A part of an episode would only distort the learning curve.
            if is_cut {
                self.counts.open_episodes[env] = (0.0, 0);
            }
        }
        if restarts.is_empty() {
            self.show(step.observations, &step.infos);
        } else {
            let reset = self.pool.reset_with(ResetRequest { mask: restarts, ..ResetRequest::default() })?;
            self.show(reset.observations, &reset.infos);
        }
        Ok(())
    }
}
