//! Trains many runs side by side, and continues those that an earlier command began.

use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use auv_control::compare::first_difference;
use auv_control::files::run_files::CONFIG;
use auv_control::stop::Stopped;

use super::reproduction::Reproduction;
use crate::config::RunConfig;
use crate::run::{EpisodeRow, Run, Summary};

const PROGRESS_PERIOD: Duration = Duration::from_secs(20);

/// An experiment's name and its config, but for the seed.
pub type Experiment = (String, RunConfig);

pub struct Finished {
    pub run: Run,
    pub summary: Summary,
    pub episodes: Vec<EpisodeRow>,
}

struct Job {
    folder: PathBuf,
    config: RunConfig,
}

impl Reproduction {
    /// Returns a list for each experiment, which holds a finished run for each seed.
    pub(super) fn train(&self, experiments: &[Experiment]) -> Result<Vec<Vec<Finished>>> {
        let seeded = |(name, config): &Experiment, seed| Job {
            folder: self.run_folder(name, seed),
            config: RunConfig { seed, ..config.clone() },
        };
        let jobs = experiments.iter().flat_map(|experiment| (1..=self.seeds).map(move |seed| seeded(experiment, seed)));
        let jobs: Vec<_> = jobs.collect();
        let mut unfinished = Vec::new();
        for job in &jobs {
            unfinished.extend((!job.is_finished()?).then_some(job));
        }
        say(&format!("{} of {} runs are left to train in {}", unfinished.len(), jobs.len(), self.folder.display()));
        self.train_side_by_side(&unfinished)?;
        say("Testing the policies and the baselines");
        jobs.chunks(self.seeds as usize).map(|seeds| seeds.iter().map(Job::read).collect()).collect()
    }

    fn train_side_by_side(&self, jobs: &[&Job]) -> Result<()> {
        let next = &AtomicUsize::new(0);
        let stop = &self.training.stop;
        let (sender, results) = mpsc::channel();
        let mut errors = Vec::new();
        std::thread::scope(|scope| {
            for sender in vec![sender; self.jobs.min(jobs.len())] {
                scope.spawn(move || {
                    let take = || jobs.get(next.fetch_add(1, Ordering::Relaxed));
                    while let Some(job) = (!stop.load(Ordering::Relaxed)).then(take).flatten() {
                        _ = sender.send((job, self.train_one(job)));
                    }
                });
            }
            let mut done = Vec::new();
            loop {
                match results.recv_timeout(PROGRESS_PERIOD) {
                    Ok((job, Ok(Summary { episodes, wall_s, .. }))) => {
                        done.push(&job.folder);
                        let name = job.name();
                        let place = format!("{}/{}", done.len(), jobs.len());
                        say(&format!("{name}: finished {episodes} episodes in {wall_s:.1} s ({place})"));
                    }
                    Ok((job, Err(error))) => {
                        // The others take checkpoints, and the user hears of the fault at once.
                        stop.store(true, Ordering::Relaxed);
                        errors.extend((!error.is::<Stopped>()).then(|| error.context(job.name())));
                    }
                    Err(RecvTimeoutError::Timeout) => {
                        let begun = jobs.iter().take(next.load(Ordering::Relaxed));
                        begun.filter(|job| !done.contains(&&job.folder)).for_each(|job| job.show_progress());
                    }
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
        });
        errors.into_iter().try_for_each(Err)?;
        ensure!(!stop.load(Ordering::Relaxed), Stopped);
        Ok(())
    }

    fn train_one(&self, job: &Job) -> Result<Summary> {
        let run = match job.is_begun() {
            true => Run::reopen(&job.folder)?,
            false => self.training.create(&job.folder, job.config.clone())?,
        };
        self.training.complete(&run)
    }
}

impl Job {
    fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into()
    }

    fn is_begun(&self) -> bool {
        self.folder.join(CONFIG).exists()
    }

    /// Refuses a run with other settings, which the report would pass off as these.
    fn is_finished(&self) -> Result<bool> {
        if !self.is_begun() {
            return Ok(false);
        }
        let run = Run::open(&self.folder)?;
        if let Some((key, [found, wanted])) = first_difference(&run.config.keys(), &self.config.keys()) {
            let folder = self.folder.display();
            bail!("{folder} holds a run whose {key} is {found}, not {wanted}: choose another --out");
        }
        Ok(run.summary()?.is_some())
    }

    /// Says nothing if the log happens to end inside a row.
    fn show_progress(&self) {
        if let Some(row) = Run::open(&self.folder).and_then(|run| run.episode_log()).unwrap_or_default().last() {
            say(&format!("{}: {} episodes, {} steps", self.name(), row.episode, row.env_steps));
        }
    }

    fn read(&self) -> Result<Finished> {
        let run = Run::open(&self.folder)?;
        let summary = run.summary()?.context("a run lost its summary")?;
        let episodes = run.episode_log()?;
        ensure!(summary.episodes > 0, "{} is too short to hold one episode", self.folder.display());
        ensure!(episodes.len() as u64 == summary.episodes, "{} lacks rows of episodes.csv", self.folder.display());
        Ok(Finished { run, summary, episodes })
    }
}

fn say(line: &str) {
    _ = writeln!(std::io::stderr(), "{line}");
}
