use anyhow::Result;
use auv_control::baselines::linearize;
use auv_control::environment::Environment;
use auv_control::load::Choices;
use auv_control::settings::Setting;

use super::common::{ServerChoice, print};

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
