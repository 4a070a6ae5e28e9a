//! A file of gains, as `tune` writes it, and those that are built in.

use anyhow::{Result, ensure};
use auv_client::Config;
use auv_config::{overlay, parse, table};
use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::settings::{from_toml, to_toml};

const FORMAT_VERSION: u64 = 1;

macro_rules! shipped {
    ($($name:literal),* $(,)?) => {
        &[$(include_str!(concat!("../../gains/", $name, ".toml"))),*]
    };
}

pub const SHIPPED: &[&str] = shipped![
    "dp-AuvDock-v0",
    "dp-AuvPath-v0",
    "dp-AuvStation-v0",
    "dp-AuvTrack-v0",
    "los-AuvDock-v0",
    "los-AuvPath-v0",
    "lqr-AuvDepth-v0",
    "pid-AuvDepth-v0",
    "pid-AuvDepthSea-v0",
    "pid-AuvTerrain-v0",
    "pid-single-AuvDepth-v0",
    "potential-field-AuvSonar-v0",
    "potential-field-AuvSonarSingle-v0",
    "potential-field-AuvSonarTen-v0",
    "vfh-AuvNavigate3d-v0",
    "vfh-AuvSonarSea-v0",
    "vfh-AuvTraffic-v0",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GainsFile {
    pub format: u64,
    pub baseline: String,
    pub env_id: String,
    /// The command that made the file.
    pub command: String,
    pub env: Config,
    pub gains: Config,
}

impl GainsFile {
    pub fn new(baseline: &str, environment: Environment, command: String, gains: Config) -> Self {
        let Environment { id: env_id, config: env } = environment;
        Self { format: FORMAT_VERSION, baseline: baseline.into(), env_id, command, env, gains }
    }

    pub fn shipped(baseline: &str, env_id: &str) -> Option<Self> {
        let mut all = SHIPPED.iter().filter_map(|toml| Self::from_toml(toml).ok());
        all.find(|file| file.baseline == baseline && file.env_id == env_id)
    }

    pub fn from_toml(toml: &str) -> Result<Self> {
        let given = from_toml(toml)?;
        ensure!(given.contains_key("baseline"), "it has no key \"baseline\", so it is not a file of gains");
        crate::settings::check_format(&given, FORMAT_VERSION)?;
        ensure!(given.contains_key("env_id"), "it lacks the key \"env_id\"");
        let mut keys = table(Self::default());
        overlay(&mut keys, &given)?;
        Ok(parse(&keys)?)
    }

    pub fn to_toml(&self) -> Result<String> {
        let mut keys = table(self);
        keys.retain(|key, _| key != "env" || !self.env.is_empty());
        to_toml(&keys)
    }
}
