//! How PPO acts, and when it learns.
//!
//! It learns from one rollout while it collects the next, a few minibatches during each step's round trip. So the
//! simulator and the link cost almost no time, and the result cannot depend on how long they take. Each action is
//! stored with its probability under the policy that drew it, which is all that the clipped ratio needs.

use std::marker::PhantomData;

use anyhow::Result;
use auv_control::nn::second_core::SecondCore;
use auv_control::nn::{NetworkShape, Sequences, kernel, transposed};
use auv_control::policy::{Actions, Inputs, Policy};
use auv_control::tensors::Tensors;
use fearless_simd::Level;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::advantages;
use super::batch::{Batch, Rows};
use super::config::PpoConfig;
use super::distribution::{Distribution, executed};
use super::gradients::{Gradients, descend};
use super::minibatches::{Minibatches, Samples};
use super::networks::untrained;
use crate::learn::algorithm::Options;
use crate::learn::check::MAX_STORED_GIB;
use crate::learn::covariance::Covariance;
use crate::learn::error::LearnError;
use crate::learn::experience::ramp;
use crate::learn::learner::{Environments, Learner};
use crate::learn::problem::Problem;
use crate::learn::running_means::{RunningMeans, mean};
use crate::nn::{OnPolicyNetwork, values};

/// The inputs are whitened after the rollouts that reach these shares of the run, as their spread settles.
const WHITENINGS: [f64; 4] = [0.0, 0.04, 0.1, 0.2];
/// About how many of a rollout's steps the covariance is taken from.
const WHITENING_SAMPLES: usize = 8192;
const METRICS: &[&str] = &["critic_loss", "explained_variance", "kl", "clip_fraction", "noise_sigma", "entropy"];

pub struct Ppo<G> {
    pub(super) config: PpoConfig,
    inputs: Inputs,
    pub(super) actions: Actions,
    total_steps: u64,
    pub(super) actor: OnPolicyNetwork,
    pub(super) critic: OnPolicyNetwork,
    /// The GRU's, `[size, environments]`.
    pub(super) state: Vec<f32>,
    /// For each environment, 1 if its set point moved in its last step. One that keeps moving does not jump.
    pub(super) set_point_was_moving: Vec<u8>,
    pub(super) collecting: Batch,
    /// The last whole rollout, which is empty at first.
    pub(super) learning: Batch,
    pub(super) minibatches: Minibatches,
    pub(super) rng: Pcg64Mcg,
    pub(super) metrics: RunningMeans,
    second_core: SecondCore,
    gradients: PhantomData<G>,
}

impl<G: Gradients> Ppo<G> {
    pub fn new(config: &PpoConfig, problem: &Problem, options: Options) -> Result<Self, LearnError> {
        if options.steps_per_update != 1 {
            let message = "steps_per_update would have no effect on PPO: set ppo.epochs and ppo.minibatch_size";
            return Err(LearnError::Config(message.into()));
        }
        let num_envs = problem.num_envs;
        let state_size = config.state_size();
        let rows = Rows::new(problem.observation_size, problem.privileged_size, state_size, problem.actions.size());
        let gib = (2 * size_of::<f32>() * rows.total * num_envs * config.rollout_steps).div_ceil(1 << 30);
        if gib > MAX_STORED_GIB {
            return Err(LearnError::Problem(format!(
                "two rollouts would take {gib} GiB, and the limit is {MAX_STORED_GIB}: lower num_envs or \
                 ppo.rollout_steps"
            )));
        }
        if config.whiten {
            Covariance::check_size(rows.critic_input.len(), "ppo.whiten")?;
        }

        let device = options.device()?;
        let mut rng = Pcg64Mcg::seed_from_u64(options.seed);
        let actor =
            NetworkShape::new(rows.observation.len(), &config.actor_hidden, state_size, problem.actions.outputs());
        let critic = NetworkShape::new(rows.critic_input.len(), &config.critic_hidden, 0, 1);
        Ok(Self {
            config: config.clone(),
            inputs: problem.inputs(),
            actions: problem.actions.clone(),
            total_steps: problem.total_steps,
            actor: untrained(actor, &mut rng, &device),
            critic: untrained(critic, &mut rng, &device),
            state: vec![0.0; state_size * num_envs],
            set_point_was_moving: vec![0; num_envs],
            collecting: Batch::new(rows.clone(), num_envs),
            learning: Batch::new(rows, num_envs),
            minibatches: Minibatches::new(config, num_envs),
            rng,
            metrics: RunningMeans::new(METRICS),
            second_core: SecondCore::default(),
            gradients: PhantomData,
        })
    }

    pub(super) fn distribution(&self, batch: &Batch) -> Distribution {
        let fraction = ramp(1.0, self.config.final_noise_fraction, batch.progress);
        match self.actions {
            Actions::Box { .. } => Distribution::Gaussian { sigma: (fraction * self.config.noise_sigma) as f32 },
            Actions::Discrete(_) => {
                Distribution::Categorical { entropy_weight: (fraction * self.config.entropy_weight) as f32 }
            }
        }
    }

    /// Takes rows of observations, and the other two with a column for each.
    fn critic_input(&self, observations: &[f32], privileged: &[f32], state: &[f32]) -> Vec<f32> {
        let mut input = self.inputs.feature_major(observations);
        let start = input.len();
        input.extend_from_slice(privileged);
        // Infos have no scales. This keeps distances of hundreds of metres from drowning the rest.
        kernel::asinh(Level::new(), &mut input[start..]);
        input.extend_from_slice(state);
        input
    }

    /// Draws the actions, and stores them as the next step of the rollout.
    fn act(&mut self, critic_input: &[f32]) -> Result<Vec<f64>, LearnError> {
        let num_envs = self.collecting.num_envs;
        let mut sequences = Sequences { state: std::mem::take(&mut self.state), continues: Vec::new() };
        let outputs = self.actor.forward(critic_input[..self.inputs.size * num_envs].to_vec(), &mut sequences);
        self.state = sequences.state;

        let policy = self.distribution(&self.collecting);
        let draws = policy.draw(&outputs, num_envs, &mut self.rng);
        let log_probabilities = policy.likelihood(&outputs, &draws, num_envs).log_probabilities;
        let surprise = -mean(log_probabilities.iter().copied());
        match policy {
            Distribution::Gaussian { sigma } => self.metrics.record("noise_sigma", sigma.into()),
            Distribution::Categorical { .. } => self.metrics.record("entropy", surprise),
        }
        self.check(surprise.is_finite())?;
        self.collecting.push(&[critic_input, &draws, &log_probabilities]);
        Ok(executed(&draws, &self.actions))
    }

    /// Takes this step's share of the updates, the actor's on one core and the critic's on another. The critic also
    /// values the step.
    fn learn(&mut self, critic_input: Vec<f32>, progress: f64) -> Result<(), LearnError> {
        let config = &self.config;
        let step = self.collecting.steps() - 1;
        let count = if self.learning.values.is_empty() { 0 } else { self.minibatches.count() };
        let due = (step * count).div_ceil(config.rollout_steps)..((step + 1) * count).div_ceil(config.rollout_steps);
        let minibatches: Vec<_> = due.map(|index| self.minibatches.get(&self.learning, index)).collect();

        let rate = ramp(1.0, config.final_rate_fraction, progress) * config.rate;
        let limits = [rate as f32, config.max_gradient_norm as f32];
        let policy = self.distribution(&self.learning);
        let clip = config.clip as f32;
        let actor = &mut self.actor;
        let critic = &mut self.critic;
        let columns: usize = minibatches.iter().map(|minibatch| minibatch.columns()).sum();
        let (log_ratios, (values, errors)) = self.second_core.beside(
            3 * columns * critic.shape.parameter_count(),
            || {
                let gradient = |actor: &mut _, chunk: Samples| G::of_actor(actor, chunk, policy, clip);
                minibatches.iter().flat_map(|&samples| descend(actor, samples, limits, gradient)).collect::<Vec<_>>()
            },
            || {
                let values = critic.forward(critic_input, &mut Sequences::default());
                let gradient = |critic: &mut _, chunk: Samples| G::of_critic(critic, chunk, config.loss);
                let errors = minibatches.iter().flat_map(|&samples| descend(critic, samples, limits, gradient));
                (values, errors.collect::<Vec<_>>())
            },
        );
        self.collecting.row_mut(step, self.learning.rows.value).copy_from_slice(&values);

        if columns > 0 {
            let unclipped = (1.0 - clip).ln()..=(1.0 + clip).ln();
            self.metrics.record("critic_loss", mean(errors.iter().map(|&error| config.loss.of(error))));
            self.metrics.record("kl", mean(log_ratios.iter().map(|log| 0.5 * log * log)));
            self.metrics
                .record("clip_fraction", mean(log_ratios.iter().map(|log| f32::from(!unclipped.contains(log)))));
        }
        self.check(self.actor.adam.is_finite() && self.critic.adam.is_finite())
    }

    fn check(&self, is_finite: bool) -> Result<(), LearnError> {
        if is_finite { Ok(()) } else { Err(LearnError::Diverged { updates: self.updates() }) }
    }

    /// Waits for the step, and stores what came of it.
    fn take_outcomes(&mut self, environments: &mut dyn Environments) -> Result<()> {
        let num_envs = self.collecting.num_envs;
        let mut rewards = vec![0.0; num_envs];
        let mut continues = vec![1.0; num_envs];
        let mut counts = vec![1.0; num_envs];
        let mut cut_short = CutShort::default();
        environments.finish_step(&mut |env, transition| {
            let ended = transition.terminated || transition.truncated;
            let moved = transition.set_point_moved;
            let was_moving = std::mem::replace(&mut self.set_point_was_moving[env], u8::from(moved && !ended)) == 1;
            rewards[env] = (transition.reward * self.config.reward_scale) as f32;
            continues[env] = f32::from(!ended);
            counts[env] = f32::from(!(self.config.cut_at_new_set_point && moved && !was_moving));
            if transition.truncated && !transition.terminated {
                cut_short.envs.push(env);
                cut_short.observations.extend(transition.next_observation);
                cut_short.privileged.extend(transition.final_privileged);
                cut_short.states.extend(self.state.iter().skip(env).step_by(num_envs));
            }
        })?;

        // A time limit is no part of the task, so the step is also worth what would have followed it.
        for (&env, value) in cut_short.envs.iter().zip(self.final_values(&cut_short)) {
            rewards[env] += self.config.gamma as f32 * value;
        }
        for unit in self.state.chunks_exact_mut(num_envs) {
            unit.iter_mut().zip(&continues).for_each(|(state, continues)| *state *= continues);
        }
        let batch = &mut self.collecting;
        for (row, values) in
            [(batch.rows.reward, rewards), (batch.rows.continues, continues), (batch.rows.counts, counts)]
        {
            batch.row_mut(batch.steps() - 1, row).copy_from_slice(&values);
        }
        Ok(())
    }

    fn final_values(&mut self, episodes: &CutShort) -> Vec<f32> {
        let count = episodes.envs.len();
        if count == 0 {
            return Vec::new();
        }
        let [privileged, state] =
            [&episodes.privileged, &episodes.states].map(|rows| transposed(rows, rows.len() / count));
        let input = self.critic_input(&episodes.observations, &privileged, &state);
        self.critic.forward(input, &mut Sequences::default())
    }

    /// Makes the rollout that was just completed the one to learn from.
    fn finish_rollout(&mut self, environments: &dyn Environments, progress: f64) {
        let input = self.critic_input(environments.observations(), environments.privileged(), &self.state);
        let next_values = self.critic.forward(input, &mut Sequences::default());
        let batch = &mut self.collecting;
        advantages::estimate(batch, next_values, &self.config);
        if let Some(share) = advantages::explained_variance(batch) {
            self.metrics.record("explained_variance", share.into());
        }
        advantages::standardise(batch, self.config.advantage_clip as f32);

        if self.config.whiten && WHITENINGS.iter().any(|share| (batch.progress..progress).contains(share)) {
            for network in [&mut self.actor, &mut self.critic] {
                network.whiten(&covariance(batch, network.shape.dense.inputs()).whitening_map());
            }
        }
        std::mem::swap(&mut self.collecting, &mut self.learning);
        self.minibatches.shuffle(self.rng.random());
        self.collecting.values.clear();
        self.collecting.progress = progress;
    }
}

/// The episodes that a time limit ended in one step, with a row for each.
#[derive(Default)]
struct CutShort {
    envs: Vec<usize>,
    observations: Vec<f32>,
    privileged: Vec<f32>,
    states: Vec<f32>,
}

/// Of a batch's first `size` rows.
fn covariance(batch: &Batch, size: usize) -> Covariance {
    let samples = batch.steps() * batch.num_envs;
    let mut covariance = Covariance::new(size);
    // An odd stride visits every environment of the usual pools, whose sizes are powers of two.
    for sample in (0..samples).step_by((samples / WHITENING_SAMPLES) | 1) {
        let inputs = (0..size).map(|row| batch.row(sample / batch.num_envs, row)[sample % batch.num_envs]);
        covariance.add(&inputs.collect::<Vec<_>>());
    }
    covariance
}

impl<G: Gradients> Learner for Ppo<G> {
    fn round(&mut self, environments: &mut dyn Environments) -> Result<()> {
        let progress = environments.steps().end as f64 / self.total_steps as f64;
        let critic_input = self.critic_input(environments.observations(), environments.privileged(), &self.state);
        environments.start_step(self.act(&critic_input)?)?;
        self.learn(critic_input, progress)?;
        self.take_outcomes(environments)?;
        if self.collecting.steps() == self.config.rollout_steps {
            self.finish_rollout(environments, progress);
        }
        Ok(())
    }

    fn updates(&self) -> u64 {
        self.actor.adam.steps()
    }

    fn take_metrics(&mut self) -> Vec<(&'static str, f64)> {
        self.metrics.take()
    }

    fn policy(&self) -> Policy {
        Policy::of_network(&self.actor.shape, &values(self.actor.parameters.clone()), &self.inputs, &self.actions)
    }

    fn save(&self) -> Tensors {
        self.to_tensors()
    }

    fn load(&mut self, state: &Tensors) -> Result<(), LearnError> {
        Ok(self.restore(state)?)
    }
}
