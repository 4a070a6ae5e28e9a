use std::path::PathBuf;

use anyhow::Result;
use auv_control::files::write_output;
use auv_control::run_folder::StoredPolicy;

use super::common::print;
use crate::run::Run;

#[derive(clap::Args)]
pub struct Export {
    /// A run's folder
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The model to write. Its input is "obs", as the environment returns it, and its output is "action"
    #[arg(long, value_name = "FILE")]
    onnx: PathBuf,
    /// Use the run's last policy instead of its best
    #[arg(long)]
    last: bool,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let run = Run::open(&self.run)?;
        let policy = run.folder.policy(if self.last { StoredPolicy::Last } else { StoredPolicy::Best })?;
        let description = format!("A policy for {}, trained with seed {}", run.config.env_id, run.config.seed);
        write_output(&self.onnx, &auv_control::onnx::export(&policy, &description))?;
        print(&format!("Wrote {}\n", self.onnx.display()))
    }
}
