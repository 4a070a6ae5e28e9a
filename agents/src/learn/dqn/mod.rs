//! DQN (Mnih et al., 2015), with Double DQN, a dueling head and n-step returns as switches.

mod config;
#[cfg(feature = "plain")]
mod plain;
mod update;

use super::algorithm::{Networks, Options, Settings};
use super::error::LearnError;
use super::learner::Learner;
use super::off_policy::{OffPolicy, Paced};
use super::problem::Problem;
use crate::nn::Fused;
pub use config::{DqnConfig, ReplayKind};
use update::Dqn;

impl Settings for DqnConfig {
    fn validate(&self) -> Result<(), LearnError> {
        self.check_ranges()
    }

    fn build(&self, problem: &Problem, options: Options) -> Result<Box<dyn Learner>, LearnError> {
        Ok(Box::new(Paced::new(self.off_policy(problem, options)?, problem, options)))
    }
}

impl DqnConfig {
    /// The learner without its schedule, for a caller that paces the updates itself.
    pub fn off_policy(&self, problem: &Problem, options: Options) -> Result<Box<dyn OffPolicy>, LearnError> {
        let device = options.device()?;
        Ok(match options.networks {
            Networks::Fused => Box::new(Dqn::<Fused>::new(self, problem, options.seed, device)?),
            #[cfg(feature = "plain")]
            Networks::Plain => Box::new(Dqn::<crate::nn::Plain>::new(self, problem, options.seed, device)?),
        })
    }
}
