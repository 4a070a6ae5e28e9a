//! The report, tables and figures in a sweep's folder.

use anyhow::{Context, Result, bail, ensure};
use auv_control::compare::{Comparison, figures, runs_in};
use auv_control::files::run_files::BEST_POLICY;
use auv_control::files::{check_outputs, write_output};
use auv_control::load::{Choices, ControllerUnderTest};
use auv_control::seeds::{Purpose, env_seeds};

use super::jobs::Job;
use super::outputs::Outputs;
use super::sweep::Sweep;
use crate::train::Training;

pub const REPORT: &str = "report.html";
const JSON: &str = "results.json";

impl Sweep {
    fn outputs(&self) -> Outputs {
        let file = |name: &str| Some(self.folder.join(name));
        Outputs {
            report: file(REPORT),
            csv: file("results.csv"),
            latex: file("results.tex"),
            episodes_csv: file("test-episodes.csv"),
            figures: file("figures"),
        }
    }

    /// Results replace an earlier sweep's, but never a user's own files of the same names.
    pub(super) fn check_outputs(&self) -> Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        let outputs = self.outputs();
        let json = self.folder.join(JSON);
        let files = || outputs.files().chain([&json]);
        let is_a_seed = |name: &std::ffi::OsStr| name.to_string_lossy().starts_with("seed");
        if let Some(taken) = files().chain(&outputs.figures).find(|path| path.exists())
            && !runs_in(&self.folder).iter().any(|run| run.file_name().is_some_and(is_a_seed))
        {
            bail!("the results would replace {}, which no sweep wrote: choose another --out", taken.display());
        }
        check_outputs(files())
    }

    /// Tests each run's best policy in its own environment, writes the results, and returns their tables as text.
    /// A run that diverged counts with the best policy that it had by then, and is left out if it had none.
    pub fn report(&self, training: &Training, warnings: &[String], command: &str) -> Result<String> {
        let open = |job: &Job| -> Result<ControllerUnderTest> {
            let folder = job.folder.to_str().context("the folder's name is not valid Unicode")?;
            let run = ControllerUnderTest::open(&training.client, folder, &Choices::default())?;
            let evaluator = run.evaluator.stopping_on(training.stop.clone());
            Ok(ControllerUnderTest { name: job.name.clone(), evaluator, ..run })
        };
        let has_a_policy = |job: &&Job| job.folder.join(BEST_POLICY).exists();
        let mut runs = self.jobs.iter().filter(has_a_policy).map(open).collect::<Result<Vec<_>>>()?;
        ensure!(!runs.is_empty(), "no run got as far as a policy:\n{}", warnings.join("\n"));
        let seeds = env_seeds(0, Purpose::Test, runs.iter().map(|run| run.test_episodes).max().unwrap_or(1));
        let comparisons = [Comparison::measure(&mut runs, &seeds)?];
        let [comparison] = &comparisons;

        let outputs = self.outputs();
        outputs.prepare()?;
        write_output(&self.folder.join(JSON), (serde_json::to_string_pretty(comparison)? + "\n").as_bytes())?;
        outputs.write(&comparisons, &figures(comparison, &mut runs, &seeds)?, warnings, command)?;
        Ok(comparison.text())
    }
}
