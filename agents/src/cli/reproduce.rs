use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use auv_control::report::claims_text;
use auv_control::seeds::MAX_EPISODES;
use auv_control::settings::Setting;
use auv_control::stop::Stopped;

use super::common::{ServerChoice, command_line, print, runs_at_once, say};
use super::signals::stop_on_signals;
use crate::reproduce::{Paper, REPORT, Reproduction};
use crate::train::Training;

#[derive(clap::Args)]
pub struct Reproduce {
    paper: Paper,
    /// Train with each seed from 1 to N
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// Where the runs and the report go. Runs that are already there are continued [default: runs/reproduce-PAPER]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    server: ServerChoice,
    /// Change a key of the paper's recipes, as in episodes=40. The report then warns that it is no reproduction
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<Setting>,
    /// How many unseen maps the sonar policies are measured on
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_EPISODES as u64))]
    maps: u64,
    /// How many runs train at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Reproduce {
    pub fn run(self) -> Result<()> {
        let reproduction = Reproduction {
            paper: self.paper,
            seeds: self.seeds,
            settings: self.settings,
            unseen_maps: self.maps as usize,
            folder: self.out.unwrap_or_else(|| format!("runs/reproduce-{}", self.paper.name()).into()),
            training: Training::new(self.server.connect()?),
            jobs: runs_at_once(self.jobs),
        };
        stop_on_signals(&reproduction.training.stop)?;
        let claims = reproduction.complete(&command_line()?).inspect_err(|error| {
            if error.is::<Stopped>() {
                say("To continue, run the same command again.");
            }
        })?;
        let warning = reproduction.departure().map_or(String::new(), |warning| warning + "\n");
        print(&format!(
            "{}\n{warning}The report is {}\n",
            claims_text(&claims),
            reproduction.folder.join(REPORT).display()
        ))
    }
}
