use anyhow::Result;

use super::{ServerChoice, print};
use crate::baselines::linearize;
use crate::config::Setting;
use crate::link::Environment;
use crate::subject::Choices;

#[derive(clap::Args)]
pub struct Linearize {
    /// Change a key of AuvDepth-v0's config, as in env.step_seconds=0.05
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<Setting>,
    #[command(flatten)]
    server: ServerChoice,
}

impl Linearize {
    pub fn run(self) -> Result<()> {
        let environment =
            Choices { settings: self.settings, ..Choices::default() }.applied_to(Environment::default())?;
        print(&(serde_json::to_string_pretty(&linearize(&self.server.connect()?, &environment.config)?)? + "\n"))
    }
}
