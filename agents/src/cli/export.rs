use std::path::PathBuf;

use anyhow::Result;
use auv_control::files::{check_outputs, write_output};
use auv_control::load::RunPolicy;
use auv_control::run_folder::StoredPolicy;

use super::common::{print, say};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("output").args(["onnx", "c"]).required(true).multiple(true)))]
pub struct Export {
    /// A run's folder
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// Write an ONNX model. Its input is "obs", as the environment returns it, and its output is "action"
    #[arg(long, value_name = "FILE")]
    onnx: Option<PathBuf>,
    /// Put the whole controller in the model: it takes "sensors" and "state", and gives "action" and "next_state"
    #[arg(long)]
    onboard: bool,
    /// Write the whole controller as a C99 header, which needs no library
    #[arg(long, value_name = "FILE.h")]
    c: Option<PathBuf>,
    /// Use the run's last policy instead of its best
    #[arg(long)]
    last: bool,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let run = RunPolicy::read(&self.run, StoredPolicy::last_if(self.last))?;
        check_outputs(self.onnx.iter().chain(&self.c))?;
        // An export needs no server of the user's, so AUV_SERVER has no say.
        let export = auv_control::export::Export::of_run(&crate::server::connect(None)?, &run);
        export.caveats.iter().for_each(|caveat| say(caveat));
        if let Some(path) = &self.onnx {
            write_output(path, &if self.onboard { export.onboard_onnx()? } else { export.onnx() })?;
            print(&format!("Wrote {}\n", path.display()))?;
        }
        if let Some(path) = &self.c {
            write_output(path, export.c_header()?.as_bytes())?;
            print(&format!("Wrote {}\n", path.display()))?;
        }
        Ok(())
    }
}
