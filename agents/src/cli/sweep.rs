use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail};
use auv_control::settings::to_toml;
use auv_control::stop::Stopped;
use auv_control::variation::Variation;
use serde_json::json;

use super::common::{ServerChoice, command_line, print, runs_at_once, say};
use super::signals::stop_on_signals;
use super::train::RecipeChanges;
use crate::experiment::{self, Job, REPORT, train_all};
use crate::train::Training;

#[derive(clap::Args)]
pub struct Sweep {
    /// A recipe's name or file, as for train
    #[arg(value_name = "RECIPE|FILE.toml")]
    recipe: String,
    /// A key of the recipe and its values, as in ddpg.gamma=0.96,0.99. With several keys, every combination is trained
    #[arg(long, value_name = "KEY=A,B,C", required = true)]
    vary: Vec<Variation>,
    /// Train each setting with each seed from 1 to N
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// Where the runs and the report go. Runs that are already there are continued
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    server: ServerChoice,
    #[command(flatten)]
    changes: RecipeChanges,
    /// How many runs train at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Train nothing, and print the folder and the whole recipe of each run that is not begun, as JSON
    #[arg(long)]
    plan: bool,
}

impl Sweep {
    pub fn run(self) -> Result<()> {
        let settings = self.changes.settings();
        let sweep = experiment::Sweep::new(&self.recipe, &settings, &self.vary, self.seeds, Some(self.out))?;
        let training = Training::new(self.server.connect()?);
        if !self.plan {
            return complete(&sweep, &training, self.jobs);
        }
        sweep.check(&training)?;
        let entry =
            |job: &Job| Ok(json!({"folder": job.folder.to_string_lossy(), "recipe": to_toml(&job.config().keys())?}));
        let runs = Job::unfinished(&sweep.jobs)?.into_iter().filter(|job| !job.is_begun()).map(entry);
        print(&format!("{:#}\n", json!({"format": 1, "runs": runs.collect::<Result<Vec<_>>>()?})))
    }
}

/// Trains what is left of a sweep, and writes and prints its results.
pub fn complete(sweep: &experiment::Sweep, training: &Training, jobs: Option<NonZeroUsize>) -> Result<()> {
    sweep.check(training)?;
    stop_on_signals(&training.stop)?;
    let train_and_report = || -> Result<_> {
        let diverged = train_all(training, &sweep.jobs, runs_at_once(jobs))?;
        let diverged: Vec<_> = diverged.iter().map(|error| format!("{error:#}.")).collect();
        say("Testing the policies");
        Ok((sweep.report(training, &diverged, &command_line()?)?, diverged))
    };
    let (tables, diverged) = train_and_report().inspect_err(|error| {
        if error.is::<Stopped>() {
            say("To continue, run the same command again.");
        }
    })?;
    print(&format!("{tables}\nThe report is {}\n", sweep.folder.join(REPORT).display()))?;
    if !diverged.is_empty() {
        bail!("{} of the {} runs diverged:\n{}", diverged.len(), sweep.jobs.len(), diverged.join("\n"));
    }
    Ok(())
}
