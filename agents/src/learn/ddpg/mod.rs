//! DDPG (Lillicrap et al., 2016), with the three changes of TD3 (Fujimoto et al., 2018) as switches.

mod config;
pub(super) mod noise;
#[cfg(feature = "plain")]
mod plain;
mod update;
mod whitening;

use super::algorithm::{Networks, Options, Settings};
use super::error::LearnError;
use super::learner::Learner;
use super::off_policy::{OffPolicy, Paced};
use super::problem::Problem;
use crate::nn::Fused;
pub use config::{DdpgConfig, NoiseKind};
use update::Ddpg;
use whitening::Whitening;

impl Settings for DdpgConfig {
    fn validate(&self) -> Result<(), LearnError> {
        self.check_ranges()
    }

    fn build(&self, problem: &Problem, options: Options) -> Result<Box<dyn Learner>, LearnError> {
        Ok(Box::new(Paced::new(self.off_policy(problem, options)?, problem, options)))
    }
}

impl DdpgConfig {
    /// The learner without its schedule, for a caller that paces the updates itself.
    pub fn off_policy(&self, problem: &Problem, options: Options) -> Result<Box<dyn OffPolicy>, LearnError> {
        if self.whiten_after_steps > 0 {
            let stage = Self { whiten_after_steps: 0, ..self.clone() };
            let build = move |problem: &Problem, seed: u64| stage.off_policy(problem, Options { seed, ..options });
            return Ok(Box::new(Whitening::new(problem, self.whiten_after_steps, options.seed, Box::new(build))?));
        }
        let device = options.device()?;
        Ok(match options.networks {
            Networks::Fused => Box::new(Ddpg::<Fused>::new(self, problem, options.seed, device)?),
            #[cfg(feature = "plain")]
            Networks::Plain => Box::new(Ddpg::<crate::nn::Plain>::new(self, problem, options.seed, device)?),
        })
    }
}
