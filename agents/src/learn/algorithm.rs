//! How a recipe's table of settings becomes a learner.

use std::collections::BTreeMap;

use auv_config::{Config, KeyError, overlay, parse, table};
use burn::tensor::Device;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::LearnError;
use super::learner::Learner;
use super::problem::Problem;
use crate::nn::Backend;

/// The typed form of an algorithm's table in a recipe.
pub trait Settings {
    /// Reports every key that is out of range at once.
    fn validate(&self) -> Result<(), LearnError>;
    fn needs(&self) -> Needs {
        Needs::default()
    }
    /// The keys of a recipe, outside the algorithm's table, whose usual defaults would not suit it.
    fn run_defaults(&self) -> Config {
        Config::new()
    }
    /// Call it only on valid settings.
    fn build(&self, problem: &Problem, options: Options) -> Result<Box<dyn Learner>, LearnError>;
}

/// What a learner asks of its training environments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// The infos that no sensor gives.
    pub privileged: bool,
    /// First episodes of different lengths, so that a batch holds every phase of an episode.
    pub staggered: bool,
}

/// What a learner takes from a recipe besides its own table.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub seed: u64,
    pub backend: Backend,
    pub networks: Networks,
    /// The pace of a learner that spreads its updates evenly over the steps.
    pub steps_per_update: u64,
}

/// What computes the gradients. One seed gives both the same start and the same random draws.
#[derive(Clone, Copy, Debug, Default)]
pub enum Networks {
    #[default]
    Fused,
    /// burn's `Linear`, autodiff and `Adam`: the tests' oracle and the benchmark's baseline.
    #[cfg(feature = "plain")]
    Plain,
}

impl Options {
    pub fn new(seed: u64) -> Self {
        Self { seed, backend: Backend::default(), networks: Networks::default(), steps_per_update: 1 }
    }

    pub fn device(&self) -> Result<Device, LearnError> {
        self.backend.device().ok_or(LearnError::BackendMissing(self.backend.name()))
    }
}

pub struct Algorithm {
    pub name: &'static str,
    read: fn(&str, &Config) -> Result<Resolved, KeyError>,
}

pub struct Resolved {
    pub settings: Box<dyn Settings>,
    /// Every key of the table, with its value.
    pub keys: Config,
}

impl Algorithm {
    pub const fn with_settings<S: Settings + Default + Serialize + DeserializeOwned + 'static>(
        name: &'static str,
    ) -> Self {
        Self { name, read: read::<S> }
    }

    /// Lays the keys that a recipe gives in this algorithm's table over their defaults.
    pub fn resolve(&self, given: &Config) -> Result<Resolved, KeyError> {
        (self.read)(self.name, given)
    }
}

fn read<S: Settings + Default + Serialize + DeserializeOwned + 'static>(
    name: &str,
    given: &Config,
) -> Result<Resolved, KeyError> {
    // The table is read under its name, so that an error gives the whole key, as in "ddpg.gamma".
    let under_name = |keys: Config| Config::from_iter([(name.to_owned(), keys.into())]);
    let mut keys = under_name(table(S::default()));
    overlay(&mut keys, &under_name(given.clone()))?;
    let settings = parse::<BTreeMap<String, S>>(&keys)?.remove(name).expect("the table is under its name");
    Ok(Resolved { keys: table(&settings), settings: Box::new(settings) })
}
