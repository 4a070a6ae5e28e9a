//! The learners. They know no environment or connection: the trainer lends them both, a round at a time.

mod algorithm;
mod check;
mod covariance;
pub mod ddpg;
pub mod dqn;
mod error;
mod experience;
mod learner;
mod loss;
mod off_policy;
pub mod ppo;
mod problem;
mod replay;
mod running_means;
mod state;
#[cfg(test)]
mod tests;

use anyhow::{Result, bail};

pub use algorithm::{Algorithm, Needs, Networks, Options, Settings};
pub use error::LearnError;
pub use learner::{Environments, Learner, Transition};
pub use off_policy::OffPolicy;
pub use problem::Problem;

/// Every value of a recipe's `algorithm`. The name is also that of the table of its settings.
pub const ALGORITHMS: &[Algorithm] = &[
    Algorithm::with_settings::<ddpg::DdpgConfig>("ddpg"),
    Algorithm::with_settings::<dqn::DqnConfig>("dqn"),
    Algorithm::with_settings::<ppo::PpoConfig>("ppo"),
];

impl Algorithm {
    /// Takes the name in any case.
    pub fn named(name: &str) -> Result<&'static Self> {
        match ALGORITHMS.iter().find(|algorithm| algorithm.name.eq_ignore_ascii_case(name)) {
            Some(algorithm) => Ok(algorithm),
            None if name.eq_ignore_ascii_case("td3") => bail!(
                "TD3 is the algorithm \"ddpg\" with three keys: ddpg.twin_critics=true, ddpg.target_noise=0.2 and \
                 ddpg.actor_period_updates=2"
            ),
            None => bail!(auv_config::unknown("algorithm", name, ALGORITHMS.iter().map(|algorithm| algorithm.name))),
        }
    }
}
