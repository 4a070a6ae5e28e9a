use std::path::PathBuf;

use anyhow::Result;
use auv_control::files::write_output;
use auv_control::run_folder::{RunFolder, StoredPolicy};

use super::common::{print, say};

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
        let run = RunFolder::new(&self.run);
        let header = run.header()?;
        let caveat = run.unfinished_caveat();
        let policy = run.policy(StoredPolicy::last_if(self.last))?;
        caveat.iter().for_each(|caveat| say(caveat));
        let origin = if caveat.is_some() { "from an unfinished run" } else { "trained" };
        let description = format!("A policy for {}, {origin} with seed {}", header.env_id, header.seed);
        write_output(&self.onnx, &auv_control::onnx::export(&policy, &description))?;
        print(&format!("Wrote {}\n", self.onnx.display()))
    }
}
