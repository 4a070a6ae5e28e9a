use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use auv_control::settings::Setting;
use auv_control::table::{number, render};

use super::common::{ServerChoice, print, say};
use super::signals::stop_on_signals;
use crate::config::{RECIPES, Recipe};
use crate::experiment::Sweep;
use crate::learn::LearnError;
use crate::nn::Backend;
use crate::run::{Run, Summary};
use crate::train::{NoCheckpoint, PATIENCE_SECONDS, Training};

#[derive(clap::Args)]
pub struct Train {
    #[arg(value_name = "RECIPE|FILE.toml", required_unless_present = "resume", help = recipe_help())]
    recipe: Option<String>,
    /// Continue a run from its last checkpoint
    #[arg(long, value_name = "DIR", conflicts_with_all = ["recipe", "seed", "out", "backend", "env_id", "settings"])]
    resume: Option<PathBuf>,
    #[command(flatten)]
    server: ServerChoice,
    /// Decides every random draw of the run [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Train each seed from 1 to N into DIR/seedN, and write a report. The same command continues them
    #[arg(long, value_name = "N", conflicts_with_all = ["seed", "resume"], value_parser = clap::value_parser!(u64).range(1..))]
    seeds: Option<u64>,
    /// How many of the seeds train at once [default: one for each core]
    #[arg(long, value_name = "N", requires = "seeds")]
    jobs: Option<NonZeroUsize>,
    /// The run's folder, which must be new or empty [default: runs/RECIPE-seedN, or runs/RECIPE with --seeds]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    changes: RecipeChanges,
    /// How long to wait for a server that was lost
    #[arg(long, value_name = "SECONDS", default_value_t = PATIENCE_SECONDS)]
    wait_for_server: u32,
}

#[derive(clap::Args)]
pub struct RecipeChanges {
    /// burn's backend
    #[arg(long)]
    backend: Option<Backend>,
    /// The environment's id, in place of the recipe's
    #[arg(long = "env", value_name = "ID")]
    env_id: Option<String>,
    /// Change a key of the recipe, as in steps=20000, ddpg.gamma=0.99 or env.target_depth=8
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<Setting>,
}

impl RecipeChanges {
    pub fn settings(&self) -> Vec<Setting> {
        let mut settings = self.settings.clone();
        settings.extend(self.backend.map(|backend| Setting::new("backend", backend.name())));
        settings.extend(self.env_id.as_deref().map(|id| Setting::new("env_id", id)));
        settings
    }
}

fn recipe_help() -> String {
    format!("A TOML file, or one of: {}", RECIPES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "))
}

impl Train {
    pub fn run(self) -> Result<()> {
        let patience = Duration::from_secs(self.wait_for_server.into());
        let training = Training { patience, show_progress: true, ..Training::new(self.server.connect()?) };
        if let (Some(seeds), Some(recipe)) = (self.seeds, &self.recipe) {
            let sweep = Sweep::new(recipe, &self.changes.settings(), &[], seeds, self.out)?;
            return super::sweep::complete(&sweep, &Training { show_progress: false, ..training }, self.jobs);
        }
        let run = match (&self.resume, &self.recipe) {
            (Some(folder), _) => Run::reopen(folder)?,
            (None, recipe) => self.create(&training, recipe.as_deref().unwrap_or_default())?,
        };
        if let Some(summary) = run.summary()? {
            say("The run has already finished. These are the results that it stored then.");
            return print(&results(&run, &summary));
        }
        stop_on_signals(&training.stop)?;
        say(&format!("Training on {} in {}", run.config.env_id, run.folder.path().display()));
        for key in run.config.overridden_env_keys() {
            say(&format!("env.{key} is for the final test: training_env or validation.env overrides it."));
        }
        match training.complete(&run) {
            Ok(summary) => print(&results(&run, &summary)),
            // Resuming would only fail in the same way.
            Err(error) if error.is::<LearnError>() || error.is::<NoCheckpoint>() => Err(error),
            Err(error) => {
                say(&format!("To continue the run: {}", self.resume_command(&run)?));
                Err(error)
            }
        }
    }

    fn create(&self, training: &Training, recipe: &str) -> Result<Run> {
        let mut settings = self.changes.settings();
        settings.extend(self.seed.map(|seed| Setting::new("seed", seed)));
        let Recipe { name, config } = Recipe::load(recipe, &settings)?;
        let folder = self.out.clone().map_or_else(|| claim_folder(&format!("{name}-seed{}", config.seed)), Ok)?;
        training.create(&folder, config).inspect_err(|_| {
            if self.out.is_none() {
                _ = std::fs::remove_dir(&folder);
            }
        })
    }

    fn resume_command(&self, run: &Run) -> Result<String> {
        let folder = std::path::absolute(run.folder.path())?;
        let folder = folder.to_string_lossy();
        let server = self.server.address().into_iter().flat_map(|address| ["--server", address]);
        Ok(shlex::try_join(["auv-agent", "train", "--resume", &folder].into_iter().chain(server))?)
    }
}

/// Makes the first of runs/NAME, runs/NAME-2 and so on that is not there, even if others try at the same moment.
fn claim_folder(name: &str) -> Result<PathBuf> {
    let context = "cannot make a folder under ./runs: choose another place with --out";
    std::fs::create_dir_all("runs").context(context)?;
    let mut folder = PathBuf::from(format!("runs/{name}"));
    for attempt in 2.. {
        match std::fs::create_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
                folder = format!("runs/{name}-{attempt}").into();
            }
            made => return made.map(|()| folder).context(context),
        }
    }
    Ok(folder)
}

fn results(run: &Run, summary: &Summary) -> String {
    let Summary { env_steps, updates, wall_s, best_env_steps, eval, eval_last, .. } = summary;
    // The counts are the summary's own, because the config may have been edited since.
    let counted = |count: Option<usize>| count.map_or("the".into(), |count| count.to_string());
    let heading = format!("mean of {} test episodes", counted(summary.test_episodes));
    let mut rows = vec![vec![heading, "best policy".into(), "last policy".into()]];
    rows.extend(eval.iter().map(|(name, &best)| {
        vec![name.clone(), number(best), eval_last.get(name).map_or("-".into(), |&last| number(last))]
    }));
    let mut tables = render(&rows);
    if let Some(means) = &summary.eval_wide {
        let mut rows = vec![vec![
            format!("mean of {} episodes of the wide test", counted(summary.wide_test_episodes)),
            "best policy".into(),
        ]];
        rows.extend(means.iter().map(|(name, &mean)| vec![name.clone(), number(mean)]));
        tables += &format!("\n{}", render(&rows));
    }
    let untrained = if *updates == 0 {
        "The policy is untrained: the run ended before `learning_starts`, or in PPO's first rollout.\n"
    } else {
        ""
    };
    format!(
        "{}\n{untrained}{env_steps} steps and {updates} updates in {wall_s:.1} s. The best policy is that of step \
         {best_env_steps}.\nThe run is in {}\n",
        tables,
        run.folder.path().display()
    )
}
