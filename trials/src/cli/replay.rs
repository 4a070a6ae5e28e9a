use std::path::PathBuf;

use anyhow::{Result, bail};
use auv_control::files::{check_outputs, fill_output, write_output};
use auv_control::report::Page;
use auv_control::table::render;

use super::logs::LogOptions;
use super::predictions::{CHARTED_SECONDS, charts, score_json, score_rows, write_csv};
use super::{Host, cells, json_text};
use crate::replay::{self, DEFAULT_HORIZON};
use crate::stretch::{Stretch, cut};
use crate::vehicle::Vehicle;

const MAX_CHARTED_LOGS: usize = 12;

#[derive(clap::Args)]
pub struct Replay {
    /// CSV files of commands and measured motion
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// A built-in name or a vehicle file
    #[arg(long, value_name = "VEHICLE")]
    vehicle: String,
    /// Start again from the logged state this often. With 0, fly each log whole
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_HORIZON, value_parser = horizon, allow_negative_numbers = true)]
    horizon: f64,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    /// Write each row's measurement and prediction
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write an HTML page with charts
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    options: LogOptions,
}

fn horizon(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds: &f64| (0.0..f64::INFINITY).contains(seconds)).ok_or("it must be 0 or more")
}

impl Replay {
    pub fn run(self, host: &Host) -> Result<String> {
        let vehicle = Vehicle::load(host.client, &self.vehicle)?;
        let recordings = self.options.read(host, &vehicle, &self.logs)?;
        check_outputs(self.csv.iter().chain(&self.report))?;
        let whole = Stretch::between_gaps(&recordings);
        let stretches = if self.horizon == 0.0 { whole } else { cut(&whole, self.horizon) };
        let replay = replay::Replay::fly(host.client, &vehicle, &vehicle.table, &stretches)?;
        if let Some(stretch) = replay.first_divergence() {
            bail!(
                "{}: the simulation diverged in the stretch from {} s. Check the log's units there, and the vehicle",
                stretch.recording.log.name,
                stretch.times()[0]
            );
        }

        let seconds: f64 = stretches.iter().map(Stretch::seconds).sum();
        let restarts = match self.horizon {
            0.0 => "flown whole".into(),
            horizon => format!("started again from the log every {horizon} s"),
        };
        let summary = format!("{} against {seconds:.1} s of logs, {restarts}", vehicle.name());
        if let Some(path) = &self.csv {
            fill_output(path, |file| write_csv(&replay, file))?;
        }
        if let Some(path) = &self.report {
            write_output(path, report(host, &summary, &replay).html().as_bytes())?;
        }
        if self.json {
            let mut result = score_json(&replay);
            result["vehicle"] = vehicle.name().into();
            result["horizon"] = self.horizon.into();
            result["seconds"] = seconds.into();
            return json_text(&result);
        }
        Ok(format!("{summary}\n{}", render(&score_rows(&[("", &replay)]))))
    }
}

fn report(host: &Host, summary: &str, replay: &replay::Replay) -> Page {
    let mut page = Page::new("Replay");
    page.paragraph(&format!("{summary}.")).table(&cells(&score_rows(&[("", replay)])));
    let mut first = 0;
    for of_one_log in replay.stretches.chunk_by(|a, b| std::ptr::eq(a.recording, b.recording)).take(MAX_CHARTED_LOGS) {
        let log = &of_one_log[0].recording.log;
        page.heading(&log.name);
        for note in &log.notes {
            page.paragraph(&format!("Note: {note}."));
        }
        let pictures = charts(&[("predicted", replay)], first..first + of_one_log.len());
        page.figure(pictures, &format!("The log's first {CHARTED_SECONDS} s at most, with any gaps closed up."));
        first += of_one_log.len();
    }
    page.listing("The command", host.command_line);
    page
}
