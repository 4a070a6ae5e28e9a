//! How DQN explores and updates.

use auv_control::nn::MlpShape;
use auv_control::policy::{Actions, Policy};
use auv_control::tensors::Tensors;
use burn::tensor::{Device, Tensor};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::config::{DqnConfig, ReplayKind};
use crate::learn::error::LearnError;
use crate::learn::experience::{Experience, ramp};
use crate::learn::learner::Transition;
use crate::learn::off_policy::OffPolicy;
use crate::learn::problem::Problem;
use crate::learn::replay::{Replay, RowLayout, Sampler, Strata, SumTree};
use crate::learn::running_means::{RunningMeans, mean};
use crate::learn::state::{load_count, load_network, load_rng, save_network, save_rng};
use crate::nn::{Fused, Network, NetworkState, matrix, values};

/// What one gradient step fits.
pub struct Regression<'a> {
    pub states: Tensor<2>,
    pub actions: &'a [usize],
    pub targets: &'a [f32],
    /// The weight of each row's loss in the sum.
    pub shares: &'a [f32],
}

/// The gradient step of DQN.
pub trait DqnStep: Network {
    /// Descends the loss, and returns the unweighted TD errors before the step.
    fn fit_values(&mut self, regression: Regression, config: &DqnConfig, rate: f32) -> Vec<f32>;
}

/// Q for each action. A dueling network's outputs are the advantages and then the state's value.
pub fn action_values(outputs: Tensor<2>, config: &DqnConfig) -> Tensor<2> {
    if !config.dueling {
        return outputs;
    }
    let count = outputs.dims()[0] - 1;
    let advantages = outputs.clone().narrow(0, 0, count);
    let offset = outputs.narrow(0, count, 1) - advantages.clone().mean_dim(0);
    advantages + offset
}

/// For each of the `batch` columns of `values`, the one in the row that is best by `judge`.
/// NaN in `judge` is passed on.
fn at_best(values: &[f32], judge: &[f32], batch: usize) -> Vec<f32> {
    let mut chosen = values[..batch].to_vec();
    let mut best = judge[..batch].to_vec();
    for (values, judge) in values.chunks_exact(batch).zip(judge.chunks_exact(batch)).skip(1) {
        for (((chosen, best), &value), &score) in chosen.iter_mut().zip(&mut best).zip(values).zip(judge) {
            (*chosen, *best) = if score > *best || score.is_nan() { (value, score) } else { (*chosen, *best) };
        }
    }
    for (chosen, best) in chosen.iter_mut().zip(best) {
        *chosen = if best.is_nan() { best } else { *chosen };
    }
    chosen
}

impl DqnStep for Fused {
    fn fit_values(&mut self, regression: Regression, config: &DqnConfig, rate: f32) -> Vec<f32> {
        let Regression { states, actions, targets, shares } = regression;
        let device = states.device();
        let batch = actions.len();
        let outputs = self.shape().outputs();
        let q = values(action_values(self.forward(states), config));
        let taken = |row: usize| actions[row] * batch + row;
        let errors: Vec<f32> = (0..batch).map(|row| q[taken(row)] - targets[row]).collect();
        let slopes = errors.iter().zip(shares).map(|(&error, share)| config.loss.slope(error) * share);

        let mut gradient = vec![0.0; outputs * batch];
        // In a dueling head each advantage also counts against Q, through their mean.
        let share_of_mean = if config.dueling { 1.0 / (outputs - 1) as f32 } else { 0.0 };
        for (row, slope) in slopes.enumerate() {
            if config.dueling {
                gradient[row..].iter_mut().step_by(batch).for_each(|gradient| *gradient = -share_of_mean * slope);
                gradient[q.len() + row] = slope;
            }
            gradient[taken(row)] = (1.0 - share_of_mean) * slope;
        }
        self.descend(matrix(gradient, outputs, &device), rate);
        errors
    }
}

fn sampler(config: &DqnConfig) -> Sampler {
    match config.replay {
        ReplayKind::Uniform => Sampler::Uniform,
        ReplayKind::Surprise => Sampler::Surprise(Strata::new(config.surprise_strata)),
        ReplayKind::Proportional => {
            Sampler::Proportional { tree: SumTree::new(config.replay_capacity), alpha: config.priority_alpha as f32 }
        }
    }
}

pub struct Dqn<N> {
    config: DqnConfig,
    device: Device,
    network: N,
    action_count: usize,
    experience: Experience,
    replay: Replay,
    explore_rng: Pcg64Mcg,
    update_rng: Pcg64Mcg,
    updates: u64,
    metrics: RunningMeans,
}

impl<N: DqnStep> Dqn<N> {
    pub fn new(config: &DqnConfig, problem: &Problem, seed: u64, device: Device) -> Result<Self, LearnError> {
        let Actions::Discrete(action_count) = problem.actions else {
            let message = "DQN needs discrete actions, and this environment's are continuous: use DDPG or PPO";
            return Err(LearnError::Problem(message.into()));
        };
        let replay = Replay::new(RowLayout::of(problem), config.replay_capacity, || sampler(config))?;
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let explore_rng = Pcg64Mcg::from_rng(&mut rng);
        let update_rng = Pcg64Mcg::from_rng(&mut rng);
        let shape = MlpShape::new(problem.observation_size, &config.hidden, action_count + usize::from(config.dueling));
        let state = NetworkState::untrained(shape.initial_parameters(None, &mut rng));
        Ok(Self {
            network: N::new(shape, state, &device),
            action_count,
            experience: Experience::new(problem, config.gamma, config.reward_scale, config.n_step),
            replay,
            explore_rng,
            update_rng,
            updates: 0,
            metrics: RunningMeans::new(&["loss", "mean_q", "epsilon"]),
            config: config.clone(),
            device,
        })
    }

    fn is_learning(&self) -> bool {
        self.replay.pushed() >= self.config.learning_starts.max(self.config.batch_size as u64)
    }
}

impl<N: DqnStep> OffPolicy for Dqn<N> {
    fn explore(&mut self, observations: &[f32], actions: &mut [f64]) {
        assert_eq!(
            observations.len(),
            actions.len() * self.experience.inputs.size,
            "each observation needs one action"
        );
        let progress = self.updates as f64 / self.config.epsilon_decay_updates as f64;
        let epsilon = ramp(self.config.epsilon_start, self.config.epsilon_end, progress);
        self.metrics.record("epsilon", epsilon);
        let outputs = self.network.forward(self.experience.input_tensor(observations, &self.device));
        self.experience.actions.decode(&values(outputs), actions, |_| 0.0);
        for action in actions {
            if self.explore_rng.random::<f64>() < epsilon {
                *action = self.explore_rng.random_range(0..self.action_count) as f64;
            }
        }
    }

    fn remember(&mut self, env: usize, transition: Transition<'_>) {
        self.experience.record(env, transition, &mut self.replay);
    }

    fn update(&mut self) -> Result<(), LearnError> {
        if !self.is_learning() {
            return Ok(());
        }
        self.updates += 1;
        let config = &self.config;
        let progress = self.experience.progress();
        let batch = self.replay.draw(config.batch_size, &mut self.update_rng, &self.device);

        // y = r + gamma^n Q'(s', a'), where a' is the best action by Q', or with Double DQN by Q.
        let next_states = batch.next_observations();
        let next_q = values(action_values(self.network.forward_target(next_states.clone()), config));
        let online_q = config.double.then(|| values(action_values(self.network.forward(next_states), config)));
        let targets = batch.targets(at_best(&next_q, online_q.as_ref().unwrap_or(&next_q), config.batch_size));

        let regression = Regression {
            states: batch.observations(),
            actions: &batch.discrete_actions(self.action_count),
            targets: &targets,
            shares: &batch.shares(ramp(config.priority_beta, 1.0, progress) as f32),
        };
        let rate = config.rate * ramp(1.0, config.final_rate_fraction, progress);
        let errors = self.network.fit_values(regression, config, rate as f32);
        let loss = mean(errors.iter().map(|&error| config.loss.of(error)));
        if !(loss.is_finite() && self.network.is_finite()) {
            return Err(LearnError::Diverged { updates: self.updates });
        }
        self.replay.set_errors(&errors);
        if self.updates.is_multiple_of(config.target_period_updates) {
            self.network.update_target(1.0);
        }

        self.metrics.record("loss", loss);
        self.metrics.record("mean_q", mean(targets.iter().zip(&errors).map(|(target, error)| target + error)));
        Ok(())
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn shareable_work(&self) -> usize {
        // A target pass, and a gradient step, which costs three.
        usize::from(self.is_learning()) * 4 * self.network.shape().shareable_work(self.config.batch_size)
    }

    fn take_metrics(&mut self) -> Vec<(&'static str, f64)> {
        self.metrics.take()
    }

    fn policy(&self) -> Policy {
        self.experience.policy(&self.network)
    }

    fn save(&self) -> Tensors {
        let mut state = Tensors::default();
        save_network(&mut state, "learner.q", &self.network);
        save_rng(&mut state, "learner.explore_rng", &self.explore_rng);
        save_rng(&mut state, "learner.update_rng", &self.update_rng);
        state.insert("learner.updates", vec![self.updates]);
        self.experience.save(&mut state);
        self.replay.save(&mut state);
        self.metrics.save(&mut state);
        state
    }

    fn load(&mut self, state: &Tensors) -> Result<(), LearnError> {
        load_network(state, "learner.q", &mut self.network, &self.device)?;
        self.explore_rng = load_rng(state, "learner.explore_rng")?;
        self.update_rng = load_rng(state, "learner.update_rng")?;
        self.updates = load_count(state, "learner.updates")?;
        self.experience.load(state)?;
        self.replay.load(state)?;
        Ok(self.metrics.load(state)?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_broken_value_of_any_action_reaches_the_target() {
        for broken in 0..3 {
            let mut judge = [1.0, 3.0, 2.0];
            assert_eq!(super::at_best(&[4.0, 5.0, 6.0], &judge, 1), [5.0]);
            judge[broken] = f32::NAN;
            assert!(super::at_best(&[4.0, 5.0, 6.0], &judge, 1)[0].is_nan());
        }
    }
}
