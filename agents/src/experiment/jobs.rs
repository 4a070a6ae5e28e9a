//! Trains many runs side by side, and continues those that an earlier command began.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Error, Result, bail, ensure};
use auv_control::compare::first_difference;
use auv_control::files::run_files::CONFIG;
use auv_control::run_folder::RunFolder;
use auv_control::stop::Stopped;
use auv_control::table::number;

use crate::config::RunConfig;
use crate::learn::LearnError;
use crate::run::{Run, Summary};
use crate::train::Training;

const PROGRESS_PERIOD: Duration = Duration::from_secs(20);

/// One run that is to be trained, or has been.
pub struct Job {
    /// What messages call it.
    pub name: String,
    pub folder: PathBuf,
    /// The config but for its seed. The seeds share it, since it can hold large maps.
    pub setting: Arc<RunConfig>,
    pub seed: u64,
}

/// Trains the jobs that are not finished, `at_once` at a time, and returns an error for each whose learning diverged.
/// That is a result of its setting, so the others go on. Any other fault stops them all.
pub fn train_all(training: &Training, jobs: &[Job], at_once: usize) -> Result<Vec<Error>> {
    let unfinished = Job::unfinished(jobs)?;
    say(&format!("{} of {} runs are left to train", unfinished.len(), jobs.len()));
    let jobs = &unfinished;
    let next = &AtomicUsize::new(0);
    let stop = &training.stop;
    let (sender, results) = mpsc::channel();
    let mut diverged = Vec::new();
    let mut faults = Vec::new();
    std::thread::scope(|scope| {
        for sender in vec![sender; at_once.min(jobs.len())] {
            scope.spawn(move || {
                while !training.is_stopping() {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(job) = jobs.get(index) else { break };
                    _ = sender.send((index, job.train(training)));
                }
            });
        }
        let mut has_ended = vec![false; jobs.len()];
        for count in 1.. {
            let (index, outcome) = loop {
                match results.recv_timeout(PROGRESS_PERIOD) {
                    Ok(result) => break result,
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => {
                        let begun = jobs.iter().zip(&has_ended).take(next.load(Ordering::Relaxed));
                        begun.filter(|(_, has_ended)| !**has_ended).for_each(|(job, _)| job.show_progress());
                    }
                }
            };
            has_ended[index] = true;
            let name = &jobs[index].name;
            let place = format!("{count}/{}", jobs.len());
            match outcome {
                Ok(Summary { episodes, wall_s, updates, .. }) => {
                    let untrained = if updates == 0 { ", but is untrained: it needs more steps" } else { "" };
                    say(&format!("{name}: finished {episodes} episodes in {wall_s:.1} s{untrained} ({place})"));
                }
                Err(error) if matches!(error.downcast_ref(), Some(LearnError::Diverged { .. })) => {
                    say(&format!("{name}: diverged ({place})"));
                    diverged.push((index, error.context(name.clone())));
                }
                Err(error) => {
                    // The others take checkpoints, and the user hears of the fault at once.
                    stop.store(true, Ordering::Relaxed);
                    faults.extend((!error.is::<Stopped>()).then(|| error.context(name.clone())));
                }
            }
        }
    });
    faults.into_iter().try_for_each(Err)?;
    ensure!(!training.is_stopping(), Stopped);
    diverged.sort_by_key(|(index, _)| *index);
    Ok(diverged.into_iter().map(|(_, error)| error).collect())
}

impl Job {
    pub fn config(&self) -> RunConfig {
        RunConfig { seed: self.seed, ..RunConfig::clone(&self.setting) }
    }

    pub fn is_begun(&self) -> bool {
        self.folder.join(CONFIG).exists()
    }

    /// Refuses a folder that holds anything but its job's run, which a report would pass off as that.
    pub fn unfinished(jobs: &[Self]) -> Result<Vec<&Self>> {
        let mut unfinished = Vec::new();
        for job in jobs {
            unfinished.extend((!job.is_finished()?).then_some(job));
        }
        Ok(unfinished)
    }

    fn is_finished(&self) -> Result<bool> {
        if !self.is_begun() {
            return Run::check_free(&self.folder).map(|()| false);
        }
        let run = Run::open(&self.folder)?;
        let wanted = RunConfig { checkpoint_seconds: run.config.checkpoint_seconds, ..self.config() };
        if let Some((key, [found, wanted])) = first_difference(&run.config.keys(), &wanted.keys()) {
            let folder = self.folder.display();
            bail!("{folder} holds a run whose {key} is {found}, not {wanted}: choose another --out");
        }
        Ok(run.summary()?.is_some())
    }

    fn train(&self, training: &Training) -> Result<Summary> {
        let run = match self.is_begun() {
            true => Run::reopen(&self.folder)?,
            false => training.create(&self.folder, self.config())?,
        };
        training.complete(&run)
    }

    fn show_progress(&self) {
        let validations = RunFolder::new(&self.folder).validation_returns().unwrap_or_default();
        if let Some(&(steps, mean_return)) = validations.last() {
            say(&format!("{}: {steps} steps, validation return {}", self.name, number(mean_return)));
        }
    }
}

fn say(line: &str) {
    _ = writeln!(std::io::stderr(), "{line}");
}
