//! The learners. They know no environment or connection: the caller owns the loop.

mod config;
pub(crate) mod ddpg;
pub(crate) mod dqn;
mod experience;
mod metrics;
mod noise;
mod problem;
mod replay;
mod state;
#[cfg(test)]
mod tests;
mod whitening;

use auv_control::policy::{Actions, Layer, Policy};
use auv_control::tensors::{FormatError, Tensors};
use burn::tensor::Device;

pub use crate::nn::Backend;
pub use config::{Algorithm, DdpgConfig, DqnConfig, Loss, NoiseKind, ReplayKind};
pub use problem::Problem;

#[derive(Debug, thiserror::Error)]
pub enum LearnError {
    /// Names each key that is out of range.
    #[error("{0}")]
    Config(String),
    /// The observations or actions are not ones that the algorithm can serve.
    #[error("{0}")]
    Problem(String),
    #[error("the {0} backend is not built in: build with `--features {0}`")]
    BackendMissing(&'static str),
    #[error(
        "learning diverged at update {updates}: the loss or a weight is not finite; lower the rates or `reward_scale`"
    )]
    Diverged { updates: u64 },
    #[error(transparent)]
    Stored(#[from] FormatError),
}

/// One step of one environment.
#[derive(Clone, Copy, Debug)]
pub struct Transition<'a> {
    pub observation: &'a [f32],
    pub action: &'a [f64],
    pub reward: f64,
    /// At an episode's end, its true final observation.
    pub next_observation: &'a [f32],
    pub terminated: bool,
    pub truncated: bool,
}

/// A learning agent. Observations are raw, and actions are as the environment takes them.
pub trait Learner: Send {
    /// Chooses exploring actions for all environments, a row each. A discrete action is its index.
    fn explore(&mut self, observations: &[f32], actions: &mut [f64]);
    /// Takes in a step. Each environment's steps must come in order.
    fn remember(&mut self, env: usize, transition: Transition<'_>);
    /// Learns from one batch, or does nothing before learning starts.
    fn update(&mut self) -> Result<(), LearnError>;
    fn updates(&self) -> u64;
    /// About how many multiply-adds of the next update a second core can take.
    fn shareable_work(&self) -> usize {
        0
    }
    /// Means since the last call. A metric with no sample is left out.
    fn take_metrics(&mut self) -> Vec<(&'static str, f64)>;
    /// The greedy policy as it is now.
    fn policy(&self) -> Policy;
    /// Everything that the learner remembers, under names that start with `learner.`.
    fn save(&self) -> Tensors;
    /// Continues from what a learner of the same config and problem saved. After an error, discard the learner.
    fn load(&mut self, state: &Tensors) -> Result<(), LearnError>;
}

/// A learner on the fused operations.
pub fn build(
    algorithm: &Algorithm,
    problem: &Problem,
    seed: u64,
    backend: Backend,
) -> Result<Box<dyn Learner>, LearnError> {
    build_on::<crate::nn::Fused>(algorithm, problem, seed, backend)
}

pub(crate) fn build_on<N: ddpg::DdpgSteps + dqn::DqnStep>(
    algorithm: &Algorithm,
    problem: &Problem,
    seed: u64,
    backend: Backend,
) -> Result<Box<dyn Learner>, LearnError> {
    algorithm.validate()?;
    problem.validate()?;
    let device = device(backend)?;
    Ok(match algorithm {
        Algorithm::Ddpg(config) if config.whiten_after_steps > 0 => {
            let stage = Algorithm::Ddpg(DdpgConfig { whiten_after_steps: 0, ..config.clone() });
            let build = move |problem: &Problem, seed: u64| build_on::<N>(&stage, problem, seed, backend);
            Box::new(whitening::Whitening::new(problem, config.whiten_after_steps, seed, Box::new(build))?)
        }
        Algorithm::Ddpg(config) => Box::new(ddpg::Ddpg::<N>::new(config, problem, seed, device)?),
        Algorithm::Dqn(config) => Box::new(dqn::Dqn::<N>::new(config, problem, seed, device)?),
    })
}

fn device(backend: Backend) -> Result<Device, LearnError> {
    backend.device().ok_or(LearnError::BackendMissing(backend.name()))
}

/// Goes from `start` to `end` as `progress` goes from 0 to 1, and stays there.
fn ramp(start: f64, end: f64, progress: f64) -> f64 {
    start + (end - start) * progress.min(1.0)
}
