use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use auv_control::evaluate::{Detail, Metrics, means, trace_columns};
use auv_control::files::{check_outputs, fill_output, has_reader_left};
use auv_control::load::{Choices, ControllerUnderTest};
use auv_control::table::{number, render};

use super::common::{ServerChoice, TestEpisodes, print, say};

#[derive(clap::Args)]
pub struct Eval {
    /// A run's folder, a policy's file, a baseline's name, or a file of gains from tune
    #[arg(value_name = "DIR|BASELINE")]
    name: String,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    server: ServerChoice,
    #[command(flatten)]
    episodes: TestEpisodes,
    /// Print one JSON object of means
    #[arg(long)]
    json: bool,
    /// Also write each step of each episode to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

impl Eval {
    pub fn run(self) -> Result<()> {
        let mut tested = ControllerUnderTest::open(&self.server.connect()?, &self.name, &self.choices)?;
        check_outputs(&self.csv)?;
        tested.caveats.iter().for_each(|caveat| say(caveat));
        let seeds = self.episodes.seeds(tested.test_episodes);
        let metrics = match &self.csv {
            Some(path) => match fill_output(path, |file| write_steps(&mut tested, &seeds, file)) {
                Err(error) if has_reader_left(&error) => return Ok(()),
                written => written.with_context(|| format!("{} was not written", path.display()))?,
            },
            None => tested.evaluator.means(&mut *tested.controller, &seeds)?,
        };
        if self.json {
            return print(&(serde_json::to_string_pretty(&metrics)? + "\n"));
        }
        let heading = format!("mean of {} episodes of {}", seeds.len(), tested.environment.id);
        let mut rows = vec![vec![heading, tested.name]];
        rows.extend(metrics.into_iter().map(|(name, value)| vec![name, number(value)]));
        print(&render(&rows))
    }
}

fn write_steps(tested: &mut ControllerUnderTest, seeds: &[u64], file: &mut File) -> Result<Metrics> {
    let spec = tested.evaluator.spec();
    let columns = trace_columns(spec);
    let mut file = csv::WriterBuilder::new().has_headers(false).from_writer(file);
    file.serialize((["episode", "env_seed", "step", "time_s"], &columns))?;
    let mut episodes = Vec::new();
    tested.evaluator.for_each(&mut *tested.controller, seeds, Detail::Trace, |episode| {
        for (step, row) in episode.trace.chunks_exact(columns.len()).enumerate() {
            let cells: Vec<_> = row.iter().map(|&value| (!value.is_nan()).then_some(value)).collect();
            let time = (step as f64 * spec.step_seconds * 1e6).round() / 1e6;
            file.serialize((episodes.len(), episode.env_seed, step, time, cells))?;
        }
        episodes.push(episode.metrics);
        Ok(())
    })?;
    file.flush()?;
    Ok(means(&episodes))
}
