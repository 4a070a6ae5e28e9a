use std::path::PathBuf;

use anyhow::Result;
use auv_control::compare::{Comparison, open_together, report};
use auv_control::files::{check_outputs, write_output};
use auv_control::load::{Choices, USUAL_EPISODES};

use super::common::{ServerChoice, TestEpisodes, command_line, print, say};

#[derive(clap::Args)]
#[command(mut_arg("episodes", |arg| arg.help(format!("How many episodes [default: {USUAL_EPISODES}]"))))]
#[command(mut_arg("settings", |arg| arg.help("Change a key of the environment's config, as in env.target_depth=8")))]
pub struct Compare {
    /// Runs' folders, baselines' names and files of gains. The first is the reference for the others
    #[arg(value_name = "DIR|BASELINE", required = true)]
    subjects: Vec<String>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    server: ServerChoice,
    #[command(flatten)]
    episodes: TestEpisodes,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
    /// Also write a self-contained HTML report, with pictures
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Compare {
    pub fn run(self) -> Result<()> {
        let mut subjects = open_together(&self.server.connect()?, &self.subjects, &self.choices)?;
        check_outputs(&self.report)?;
        subjects.iter().flat_map(|subject| &subject.caveats).for_each(|caveat| say(caveat));
        // Not the runs' own `test_episodes`, which is 1 for a fixed map and would be too few once `--env` changes that.
        let seeds = self.episodes.seeds(USUAL_EPISODES);
        let comparison = Comparison::measure(&mut subjects, &seeds)?;
        print(&if self.json { serde_json::to_string_pretty(&comparison)? + "\n" } else { comparison.text() })?;
        let Some(path) = &self.report else { return Ok(()) };
        write_output(path, report(&comparison, &mut subjects, &seeds, &command_line()?)?.html().as_bytes())
    }
}
