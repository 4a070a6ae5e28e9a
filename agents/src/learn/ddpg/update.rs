//! How DDPG explores and updates.

use auv_control::nn::{MlpShape, second_core};
use auv_control::policy::{Actions, Policy, from_unit};
use auv_control::tensors::Tensors;
use burn::tensor::{Device, Tensor};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::config::DdpgConfig;
use super::noise::{Noise, target_noise};
use crate::learn::error::LearnError;
use crate::learn::experience::{Experience, ramp};
use crate::learn::learner::Transition;
use crate::learn::loss::Loss;
use crate::learn::off_policy::OffPolicy;
use crate::learn::problem::Problem;
use crate::learn::replay::{Replay, RowLayout, Sampler};
use crate::learn::running_means::{RunningMeans, mean};
use crate::learn::state::{load_count, load_network, load_rng, save_network, save_rng};
use crate::nn::{Fused, Network, NetworkState, matrix, values};

/// Small last layers start the actions and the values near zero.
const LAST_LAYER_BOUND: f32 = 3e-3;

/// The two gradient steps of DDPG.
pub trait DdpgSteps: Network {
    /// Descends the mean loss of this critic, and returns its errors before the step.
    fn fit_critic(&mut self, inputs: Tensor<2>, targets: &[f32], loss: Loss, rate: f32) -> Vec<f32>;
    /// Descends the mean of `penalty |z|^2 - Q(s, tanh z)`, where z is this actor's output, and returns Q.
    fn improve_actor(&mut self, critic: &mut Self, states: Tensor<2>, penalty: f32, rate: f32) -> Tensor<2>;
}

impl DdpgSteps for Fused {
    fn fit_critic(&mut self, inputs: Tensor<2>, targets: &[f32], loss: Loss, rate: f32) -> Vec<f32> {
        let device = inputs.device();
        let share = 1.0 / targets.len() as f32;
        let errors: Vec<f32> = values(self.forward(inputs)).iter().zip(targets).map(|(q, target)| q - target).collect();
        self.descend(matrix(errors.iter().map(|&error| loss.slope(error) * share).collect(), 1, &device), rate);
        errors
    }

    fn improve_actor(&mut self, critic: &mut Self, states: Tensor<2>, penalty: f32, rate: f32) -> Tensor<2> {
        let [state_size, batch] = states.dims();
        let z = self.forward(states.clone());
        let actions = Self::tanh(z.clone());
        let q = critic.forward(Tensor::cat(vec![states, actions.clone()], 0));
        let action_gradient = critic.input_gradient(q.full_like(-1.0 / batch as f32), state_size);
        let [action_size, _] = z.dims();
        let device = z.device();
        let penalty_slope = 2.0 * penalty / batch as f32;
        let mut gradient = values(action_gradient);
        for ((gradient, action), z) in gradient.iter_mut().zip(values(actions)).zip(values(z)) {
            *gradient = *gradient * (1.0 - action * action) + penalty_slope * z;
        }
        self.descend(matrix(gradient, action_size, &device), rate);
        q
    }
}

pub struct Ddpg<N> {
    config: DdpgConfig,
    device: Device,
    actor: N,
    critics: Vec<N>,
    experience: Experience,
    replay: Replay,
    noise: Noise,
    explore_rng: Pcg64Mcg,
    update_rng: Pcg64Mcg,
    updates: u64,
    metrics: RunningMeans,
}

impl<N: DdpgSteps> Ddpg<N> {
    pub fn new(config: &DdpgConfig, problem: &Problem, seed: u64, device: Device) -> Result<Self, LearnError> {
        if let Actions::Discrete(count) = problem.actions {
            let message = format!(
                "DDPG needs continuous actions, and this environment has {count} discrete ones: use DQN or PPO"
            );
            return Err(LearnError::Problem(message));
        }
        let replay = Replay::new(RowLayout::of(problem), config.replay_capacity, || Sampler::Uniform)?;
        let state_size = problem.observation_size;
        let action_size = problem.actions.size();
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let explore_rng = Pcg64Mcg::from_rng(&mut rng);
        let update_rng = Pcg64Mcg::from_rng(&mut rng);
        let mut network = |inputs, hidden, outputs| {
            let shape = MlpShape::new(inputs, hidden, outputs);
            let state = NetworkState::untrained(shape.initial_parameters(Some(LAST_LAYER_BOUND), &mut rng));
            N::new(shape, state, &device)
        };
        let critic_count = if config.twin_critics { 2 } else { 1 };
        Ok(Self {
            actor: network(state_size, &config.actor_hidden, action_size),
            critics: (0..critic_count).map(|_| network(state_size + action_size, &config.critic_hidden, 1)).collect(),
            experience: Experience::new(problem, config.gamma, config.reward_scale, config.n_step),
            replay,
            noise: Noise::new(config, problem.num_envs, action_size),
            explore_rng,
            update_rng,
            updates: 0,
            metrics: RunningMeans::new(&["critic_loss", "mean_q", "noise_sigma"]),
            config: config.clone(),
            device,
        })
    }

    fn is_learning(&self) -> bool {
        self.replay.pushed() >= self.config.learning_starts.max(self.config.batch_size as u64)
    }
}

/// Unlike `min`, this passes NaN on, so that a broken twin shows in the loss.
fn smaller_of_each(mut values: Vec<f32>, others: Vec<f32>) -> Vec<f32> {
    for (value, other) in values.iter_mut().zip(others) {
        *value = if other < *value || other.is_nan() { other } else { *value };
    }
    values
}

/// Runs a task of about `size` multiply-adds on each critic. Twins may take a core each.
fn on_each<N: Send, T: Send>(critics: &mut [N], size: usize, task: impl Fn(&mut N) -> T + Sync) -> Vec<T> {
    match critics {
        [first, second] => second_core::join(size, || task(first), || task(second)).into(),
        _ => critics.iter_mut().map(task).collect(),
    }
}

impl<N: DdpgSteps> OffPolicy for Ddpg<N> {
    fn explore(&mut self, observations: &[f32], actions: &mut [f64]) {
        if self.config.random_warmup
            && !self.is_learning()
            && let Actions::Box { low, high } = &self.experience.actions
        {
            for (action, (&low, &high)) in actions.iter_mut().zip(low.iter().zip(high).cycle()) {
                *action = from_unit(self.explore_rng.random_range(-1.0..=1.0), low, high);
            }
            return;
        }
        let fraction = ramp(1.0, self.config.final_noise_fraction, self.experience.progress());
        self.metrics.record("noise_sigma", fraction * self.config.noise_sigma);
        let noise = self.noise.step(&mut self.explore_rng);
        assert_eq!(actions.len(), noise.len(), "each environment needs one action");
        let outputs = self.actor.forward(self.experience.input_tensor(observations, &self.device));
        self.experience.actions.decode(&values(outputs), actions, |index| fraction as f32 * noise[index]);
    }

    fn remember(&mut self, env: usize, transition: Transition<'_>) {
        self.experience.record(env, transition, &mut self.replay);
        if transition.terminated || transition.truncated {
            self.noise.clear(env);
        }
    }

    fn update(&mut self) -> Result<(), LearnError> {
        if !self.is_learning() {
            return Ok(());
        }
        self.updates += 1;
        let config = &self.config;
        let decay = ramp(1.0, config.final_rate_fraction, self.experience.progress());
        let batch = self.replay.draw(config.batch_size, &mut self.update_rng, &self.device);

        // y = r + gamma Q'(s', mu'(s'))
        let next_states = batch.next_observations();
        let mut next_actions = N::tanh(self.actor.forward_target(next_states.clone()));
        if config.target_noise > 0.0 {
            let [rows, columns] = next_actions.dims();
            let noise = target_noise(config, rows * columns, &mut self.update_rng);
            next_actions = (next_actions + matrix(noise, rows, &self.device)).clamp(-1.0, 1.0);
        }
        let next_inputs = Tensor::cat(vec![next_states, next_actions], 0);
        let pass_size = self.critics[0].shape().parameter_count() * config.batch_size;
        let next_values =
            on_each(&mut self.critics, pass_size, |critic| values(critic.forward_target(next_inputs.clone())));
        let targets = batch.targets(next_values.into_iter().reduce(smaller_of_each).expect("there is a critic"));

        let inputs = batch.observations_and_actions();
        let is_actors_turn = self.updates.is_multiple_of(config.actor_period_updates);
        let losses = on_each(&mut self.critics, 3 * pass_size, |critic| {
            let errors = critic.fit_critic(inputs.clone(), &targets, config.loss, (decay * config.critic_rate) as f32);
            if is_actors_turn {
                critic.update_target(config.tau as f32);
            }
            mean(errors.iter().map(|&error| config.loss.of(error)))
        });
        let mut finite = true;
        for (critic, loss) in self.critics.iter().zip(losses) {
            finite &= loss.is_finite() && critic.is_finite();
            self.metrics.record("critic_loss", loss);
        }

        if is_actors_turn {
            let penalty = config.pre_tanh_penalty as f32;
            let rate = (decay * config.actor_rate) as f32;
            let q = self.actor.improve_actor(&mut self.critics[0], batch.observations(), penalty, rate);
            self.metrics.record("mean_q", mean(values(q).into_iter()));
            self.actor.update_target(config.tau as f32);
        }
        if finite && self.actor.is_finite() { Ok(()) } else { Err(LearnError::Diverged { updates: self.updates }) }
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn shareable_work(&self) -> usize {
        let batch = self.config.batch_size;
        let actor = self.actor.shape();
        let critic = self.critics[0].shape();
        let twin = Some(critic.parameter_count() * batch).filter(|&pass| pass >= second_core::LEAST_TASK);
        let of_critics = twin.filter(|_| self.config.twin_critics).unwrap_or(critic.shareable_work(batch));
        // Each network makes a target pass, and a gradient step, which costs three.
        usize::from(self.is_learning()) * 4 * (of_critics + actor.shareable_work(batch))
    }

    fn take_metrics(&mut self) -> Vec<(&'static str, f64)> {
        self.metrics.take()
    }

    fn policy(&self) -> Policy {
        self.experience.policy(&self.actor)
    }

    fn save(&self) -> Tensors {
        let mut state = Tensors::default();
        save_network(&mut state, "learner.actor", &self.actor);
        for (index, critic) in self.critics.iter().enumerate() {
            save_network(&mut state, &format!("learner.critic{index}"), critic);
        }
        save_rng(&mut state, "learner.explore_rng", &self.explore_rng);
        save_rng(&mut state, "learner.update_rng", &self.update_rng);
        state.insert("learner.updates", vec![self.updates]);
        self.experience.save(&mut state);
        self.replay.save(&mut state);
        self.noise.save(&mut state);
        self.metrics.save(&mut state);
        state
    }

    fn load(&mut self, state: &Tensors) -> Result<(), LearnError> {
        load_network(state, "learner.actor", &mut self.actor, &self.device)?;
        for (index, critic) in self.critics.iter_mut().enumerate() {
            load_network(state, &format!("learner.critic{index}"), critic, &self.device)?;
        }
        self.explore_rng = load_rng(state, "learner.explore_rng")?;
        self.update_rng = load_rng(state, "learner.update_rng")?;
        self.updates = load_count(state, "learner.updates")?;
        self.experience.load(state)?;
        self.replay.load(state)?;
        self.noise.load(state)?;
        Ok(self.metrics.load(state)?)
    }
}
