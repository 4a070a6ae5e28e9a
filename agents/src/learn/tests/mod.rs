//! Tests of the learners, and what they share.

mod learning;
#[cfg(feature = "plain")]
mod oracle;
mod refusals;
mod replay;
mod saving;
mod traps;

use std::ops::Range;

use auv_control::policy::{Actions, Policy};
use auv_control::tensors::Tensors;
use clap::ValueEnum;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::ddpg::{DdpgConfig, NoiseKind};
use super::dqn::{DqnConfig, ReplayKind};
use super::loss::Loss;
use super::{LearnError, Networks, OffPolicy, Options, Problem, Settings, Transition};
use crate::nn::Backend;

#[derive(Clone, Debug)]
enum Algorithm {
    Ddpg(DdpgConfig),
    Dqn(DqnConfig),
}

fn build_with(algorithm: &Algorithm, problem: &Problem, options: Options) -> Result<Box<dyn OffPolicy>, LearnError> {
    problem.validate()?;
    match algorithm {
        Algorithm::Ddpg(config) => config.validate().and_then(|()| config.off_policy(problem, options)),
        Algorithm::Dqn(config) => config.validate().and_then(|()| config.off_policy(problem, options)),
    }
}

fn build(
    algorithm: &Algorithm,
    problem: &Problem,
    seed: u64,
    backend: Backend,
) -> Result<Box<dyn OffPolicy>, LearnError> {
    build_with(algorithm, problem, Options { backend, networks: Networks::Fused, ..Options::new(seed) })
}

pub(super) fn backends() -> impl Iterator<Item = Backend> {
    Backend::value_variants().iter().copied().filter(|backend| backend.device().is_some())
}

fn ddpg() -> DdpgConfig {
    DdpgConfig {
        actor_hidden: vec![13, 7],
        critic_hidden: vec![33, 17],
        actor_rate: 3e-3,
        critic_rate: 3e-3,
        tau: 0.05,
        batch_size: 21,
        replay_capacity: 101,
        learning_starts: 30,
        ..DdpgConfig::default()
    }
}

fn td3() -> DdpgConfig {
    DdpgConfig { twin_critics: true, target_noise: 0.2, actor_period_updates: 2, ..ddpg() }
}

fn dqn() -> DqnConfig {
    DqnConfig {
        hidden: vec![19, 16],
        rate: 3e-3,
        batch_size: 21,
        surprise_strata: 3,
        replay_capacity: 101,
        learning_starts: 30,
        target_period_updates: 7,
        epsilon_decay_updates: 300,
        double: false,
        ..DqnConfig::default()
    }
}

/// Between them, these use every switch.
fn variants() -> Vec<Algorithm> {
    let falling = DdpgConfig { final_rate_fraction: 0.1, final_noise_fraction: 0.2, ..td3() };
    vec![
        Algorithm::Ddpg(DdpgConfig { pre_tanh_penalty: 0.3, ..ddpg() }),
        Algorithm::Ddpg(DdpgConfig { noise: NoiseKind::Gaussian, random_warmup: true, ..falling }),
        Algorithm::Ddpg(DdpgConfig { loss: Loss::Huber, whiten_after_steps: 100, ..ddpg() }),
        Algorithm::Dqn(dqn()),
        Algorithm::Dqn(DqnConfig { double: true, n_step: 3, replay: ReplayKind::Surprise, loss: Loss::Huber, ..dqn() }),
        Algorithm::Dqn(DqnConfig {
            dueling: true,
            replay: ReplayKind::Proportional,
            final_rate_fraction: 0.1,
            ..dqn()
        }),
    ]
}

fn problem_for(algorithm: &Algorithm) -> Problem {
    let actions = match algorithm {
        Algorithm::Ddpg(_) => Actions::Box { low: vec![1.0, -3.0], high: vec![5.0, -2.0] },
        Algorithm::Dqn(_) => Actions::Discrete(5),
    };
    Problem {
        observation_size: 3,
        privileged_size: 0,
        input_scales: Some(vec![0.5, 1.0, 2.0]),
        actions,
        num_envs: 3,
        total_steps: 600,
    }
}

fn learner(algorithm: &Algorithm, seed: u64) -> Box<dyn OffPolicy> {
    build(algorithm, &problem_for(algorithm), seed, Backend::default()).unwrap()
}

pub(super) fn random_values(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(-2.0..2.0)).collect()
}

/// Steps a made-up task of `problem_for`, which depends only on the round, with one update for each step.
fn drive(learner: &mut dyn OffPolicy, algorithm: &Algorithm, rounds: Range<u64>) {
    let size = problem_for(algorithm).actions.size();
    let mut actions = vec![0.0; 3 * size];
    for round in rounds {
        let now = random_values(9, round);
        let next = random_values(9, round + 1);
        learner.explore(&now, &mut actions);
        for (env, action) in actions.chunks(size).enumerate() {
            let observation = &now[3 * env..][..3];
            let next_observation = &next[3 * env..][..3];
            let terminated = (round + env as u64) % 11 == 10;
            let truncated = (round + env as u64) % 7 == 6;
            let reward = f64::from(observation[0]) * action[0];
            learner.remember(
                env,
                Transition {
                    observation,
                    action,
                    reward,
                    next_observation,
                    terminated,
                    truncated,
                    ..Transition::default()
                },
            );
            learner.update().unwrap();
        }
    }
}

#[track_caller]
pub(super) fn assert_close(name: &str, actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len(), "{name}");
    let scale = expected.iter().fold(1e-12, |largest: f32, value| largest.max(value.abs()));
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance * scale, "{name}[{index}]: {actual} is not {expected}");
    }
}

fn metric(learner: &mut dyn OffPolicy, name: &str) -> f64 {
    learner.take_metrics().into_iter().find(|metric| metric.0 == name).unwrap().1
}
