//! Environment ids, and how an id and a config become a task.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::config::{self, Config};
use crate::task::{Kernel, Task, kernel};
use crate::tasks::avoidance::{Avoidance, AvoidanceConfig};
use crate::tasks::depth::{Depth, DepthConfig};
use crate::{Error, Spec};

struct Entry {
    id: &'static str,
    description: &'static str,
    build: fn(&Config) -> Result<Built, Error>,
}

const REGISTRY: &[Entry] = &[
    Entry {
        id: "AuvDepth-v0",
        description: "Dive from the surface to a target depth and hold it, with the stern plane of a REMUS 100.",
        build: |overrides| build(Depth::new, DepthConfig::default(), 1000, overrides),
    },
    Entry {
        id: "AuvSonarSingle-v0",
        description: "Steer past one obstacle to a goal, by sonar.",
        build: |overrides| build(Avoidance::new, AvoidanceConfig::single_obstacle(), 400, overrides),
    },
    Entry {
        id: "AuvSonarTen-v0",
        description: "Steer through a fixed map of ten obstacles to a goal, by sonar.",
        build: |overrides| build(Avoidance::new, AvoidanceConfig::ten_obstacles(), 400, overrides),
    },
    Entry {
        id: "AuvSonar-v0",
        description: "Steer to a goal by sonar, through ten obstacles that are placed anew for each episode.",
        build: |overrides| build(Avoidance::new, AvoidanceConfig::default(), 400, overrides),
    },
];

pub fn environment_ids() -> impl Iterator<Item = &'static str> {
    REGISTRY.iter().map(|entry| entry.id)
}

/// One id under one config, checked and ready to fill a [`Pool`](crate::Pool).
pub struct Environment {
    pub id: &'static str,
    pub description: &'static str,
    /// Every key with its value.
    pub config: Config,
    pub(crate) max_episode_steps: Option<u64>,
    pub(crate) kernel: Box<dyn Kernel>,
}

impl Environment {
    pub fn new(id: &str, overrides: &Config) -> Result<Self, Error> {
        let entry = REGISTRY.iter().find(|entry| entry.id == id);
        let entry = entry.ok_or_else(|| Error::Invalid(config::unknown("environment id", id, environment_ids())))?;
        let Built { config, max_episode_steps, kernel } = (entry.build)(overrides)?;
        Ok(Self { id: entry.id, description: entry.description, config, max_episode_steps, kernel })
    }

    pub fn spec(&self) -> &Spec {
        self.kernel.spec()
    }
}

struct Built {
    config: Config,
    max_episode_steps: Option<u64>,
    kernel: Box<dyn Kernel>,
}

/// The keys that every task has, and none has to handle.
#[derive(Serialize, Deserialize)]
struct Common {
    max_episode_steps: Option<u64>,
}

fn build<C: Serialize + DeserializeOwned, T: Task>(
    new: fn(C) -> Result<T, Error>,
    defaults: C,
    max_episode_steps: u64,
    overrides: &Config,
) -> Result<Built, Error> {
    let mut config = all_keys(&defaults, &Common { max_episode_steps: Some(max_episode_steps) });
    config::overlay(&mut config, overrides)?;
    let (own, common): (C, Common) = (config::parse(&config)?, config::parse(&config)?);
    if common.max_episode_steps == Some(0) {
        return Err(config::invalid("max_episode_steps", "must be at least 1, or null for no limit"));
    }
    // Written out again, so that two ways to spell one config compare equal.
    let config = all_keys(&own, &common);
    Ok(Built { config, max_episode_steps: common.max_episode_steps, kernel: kernel(new(own)?) })
}

fn all_keys(own: &impl Serialize, common: &Common) -> Config {
    let tables = [serde_json::to_value(own), serde_json::to_value(common)].map(|table| match table {
        Ok(Value::Object(keys)) => keys,
        _ => unreachable!("a config is a struct of plain data"),
    });
    tables.into_iter().flatten().collect()
}
