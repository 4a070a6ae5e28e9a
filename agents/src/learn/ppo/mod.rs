//! PPO (Schulman et al., 2017), with a GRU and a privileged critic as switches.

mod advantages;
mod batch;
mod config;
mod distribution;
mod gradients;
mod learner;
mod minibatches;
mod networks;
#[cfg(feature = "plain")]
mod plain;
mod saving;
#[cfg(test)]
mod tests;

use auv_config::Config;
use serde_json::json;

use super::algorithm::{Needs, Networks, Options, Settings};
use super::error::LearnError;
use super::learner::Learner;
use super::problem::Problem;
pub use config::PpoConfig;
use gradients::Fused;
use learner::Ppo;

impl Settings for PpoConfig {
    fn validate(&self) -> Result<(), LearnError> {
        self.check_ranges()
    }

    fn needs(&self) -> Needs {
        Needs { privileged: self.privileged_critic, staggered: self.stagger_episodes }
    }

    fn run_defaults(&self) -> Config {
        auv_config::table(json!({"num_envs": 512, "steps": 20_000_000, "validation": {"period_steps": 1_000_000}}))
    }

    fn build(&self, problem: &Problem, options: Options) -> Result<Box<dyn Learner>, LearnError> {
        Ok(match options.networks {
            Networks::Fused => Box::new(Ppo::<Fused>::new(self, problem, options)?),
            #[cfg(feature = "plain")]
            Networks::Plain => Box::new(Ppo::<plain::Plain>::new(self, problem, options)?),
        })
    }
}
