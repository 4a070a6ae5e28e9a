use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use auv_control::files::{check_outputs, write_output};
use auv_control::report::Page;
use auv_control::table::{number, render};
use serde_json::json;

use super::logs::LogOptions;
use super::predictions::{CHARTED_SECONDS, Labelled, charts, score_json, score_rows};
use super::{Host, Rows, cells, json_text};
use crate::identify::{Identification, Identified, Verdict, keep_some_back, usable};
use crate::replay::{DEFAULT_HORIZON, Replay};
use crate::stretch::{Stretch, cut};
use crate::vehicle::Vehicle;

const PROGRESS_PERIOD: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Identify {
    /// CSV files of commands and measured motion
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// The vehicle to start from: a built-in name or a vehicle file
    #[arg(long, value_name = "VEHICLE")]
    base: String,
    /// The vehicle file to write
    #[arg(long, value_name = "FILE.toml")]
    out: PathBuf,
    /// A log to score the fit on [default: every fifth stretch of the others, which is kept back at first]
    #[arg(long = "test", value_name = "LOG")]
    test_logs: Vec<PathBuf>,
    /// Fit these numbers too, as in Yrdot,body.zg
    #[arg(long = "fit", value_name = "NAME", value_delimiter = ',')]
    also: Vec<String>,
    /// Keep these numbers as the base has them, as in delay,buoyancy
    #[arg(long = "hold", value_name = "NAME", value_delimiter = ',')]
    held: Vec<String>,
    /// Print JSON in place of the tables
    #[arg(long)]
    json: bool,
    /// Write an HTML page with charts
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    options: LogOptions,
}

impl Identify {
    pub fn run(self, host: &Host) -> Result<String> {
        let base = Vehicle::load(host.client, &self.base)?;
        let recordings = self.options.read(host, &base, &self.logs)?;
        let test_recordings = self.options.read(host, &base, &self.test_logs)?;
        for test in &test_recordings {
            let is_fitted = recordings.iter().any(|fitted| fitted.log.has_rows_of(&test.log));
            anyhow::ensure!(!is_fitted, "{} is among the logs to fit, so it cannot test the fit", test.log.name);
        }
        check_outputs([&self.out].into_iter().chain(&self.report))?;
        let all = usable(&Stretch::between_gaps(&recordings))?;

        let progress = progress(host);
        let mut identification = Identification::new(host.client, &base, &self.also, &self.held, &progress)?;
        let (unseen, draft) = if test_recordings.is_empty() {
            let (fitted, kept_back) = keep_some_back(&all);
            (kept_back, Some(identification.draft(&fitted)?))
        } else {
            (cut(&Stretch::between_gaps(&test_recordings), DEFAULT_HORIZON), None)
        };
        let identified = identification.finish(&all)?;
        let fitted_replay = Replay::fly(host.client, &base, draft.as_ref().unwrap_or(&identified.table), &unseen)?;
        let base_replay = Replay::fly(host.client, &base, &base.table, &unseen)?;
        let scored_on = format!(
            "Scores on {:.1} s that were not fitted, in stretches of {DEFAULT_HORIZON} s{}",
            unseen.iter().map(Stretch::seconds).sum::<f64>(),
            if draft.is_some() { ". The numbers were then fitted to those too" } else { "" }
        );

        let replays = [("fitted", &fitted_replay), ("base", &base_replay)];
        let findings = Findings { base: &base, identified, replays, scored_on };
        write_output(&self.out, findings.vehicle_file(host)?.as_bytes())?;
        if let Some(path) = &self.report {
            write_output(path, findings.report(host).html().as_bytes())?;
        }
        if self.json { findings.json() } else { Ok(format!("{}\nWrote {}\n", findings.text(), self.out.display())) }
    }
}

/// A quick fit stays silent. How many steps a slow one will take is not known beforehand.
fn progress(host: &Host) -> impl Fn(&str) {
    let began = Instant::now();
    let last_said = Cell::new(began);
    let steps = Cell::new(0);
    move |stage| {
        steps.update(|steps| steps + 1);
        if last_said.get().elapsed() >= PROGRESS_PERIOD {
            last_said.set(Instant::now());
            (host.say)(&format!("{:.0} s  step {}: {stage}", began.elapsed().as_secs_f64(), steps.get()));
        }
    }
}

struct Findings<'a> {
    base: &'a Vehicle,
    identified: Identified,
    replays: [Labelled<'a>; 2],
    scored_on: String,
}

impl Findings<'_> {
    fn estimate_rows(&self) -> Rows {
        let mut rows = vec![["", "base", "fitted", "95% from", "to", "determined"].map(String::from).into()];
        for estimate in &self.identified.estimates {
            let mut row = vec![estimate.name.clone()];
            row.extend([estimate.base, estimate.value, estimate.low, estimate.high].map(number));
            row.push(String::from(match estimate.verdict {
                Verdict::Determined => "within 5%",
                Verdict::Rough => "roughly",
                Verdict::Undetermined => "no",
            }));
            rows.push(row);
        }
        rows
    }

    fn cautions(&self) -> Vec<String> {
        let estimates = self.identified.estimates.iter();
        let undetermined: Vec<_> =
            estimates.filter(|it| it.verdict == Verdict::Undetermined).map(|it| &*it.name).collect();
        let mut cautions = Vec::new();
        if !undetermined.is_empty() {
            cautions.push(format!("The logs did not determine {}.", undetermined.join(", ")));
        }
        if !self.identified.left_out.is_empty() {
            cautions.push(format!("They did not call for {}.", self.identified.left_out.join(", ")));
        }
        cautions
            .push("Logs cannot tell thrust from mass and drag: if the base's thrust is off, so is every force.".into());
        if !self.identified.explains_the_logs {
            cautions.push(
                "What is left over is more than noise, so some numbers stand in for what the model lacks.".into(),
            );
        }
        cautions
    }

    fn text(&self) -> String {
        let estimates = render(&self.estimate_rows());
        format!(
            "{estimates}\n{}\n\n{}.\n{}",
            self.cautions().join("\n"),
            self.scored_on,
            render(&score_rows(&self.replays))
        )
    }

    fn json(&self) -> Result<String> {
        let [(_, fitted), (_, base)] = self.replays;
        json_text(&json!({
            "estimates": self.identified.estimates,
            "left_out": self.identified.left_out,
            "residuals_are_noise": self.identified.explains_the_logs,
            "test": {"fitted": score_json(fitted), "base": score_json(base)},
        }))
    }

    /// The whole table, so that it needs no other file, below the findings as comments.
    fn vehicle_file(&self, host: &Host) -> Result<String> {
        let mut table = self.identified.table.0.clone();
        table["name"] = format!("{}, fitted", self.base.name().trim_end_matches(", fitted")).into();
        let heading = format!("{}\n\n{}", host.command_line, self.text());
        let comment = |line: &str| format!("# {}", line.replace(char::is_control, " ")).trim_end().to_owned() + "\n";
        Ok(heading.lines().map(comment).collect::<String>() + "\n" + &toml::to_string(&table)?)
    }

    fn report(&self, host: &Host) -> Page {
        let mut page = Page::new(&format!("{}, fitted to logs", self.base.name()));
        page.heading("Predictions")
            .paragraph(&format!("{}.", self.scored_on))
            .table(&cells(&score_rows(&self.replays)));
        let pictures = charts(&self.replays, 0..self.replays[0].1.stretches.len());
        page.figure(
            pictures,
            &format!("The stretches that were not fitted, end to end, for {CHARTED_SECONDS} s at most."),
        );
        page.heading("Numbers").table(&cells(&self.estimate_rows()));
        for caution in self.cautions() {
            page.paragraph(&caution);
        }
        page.listing("The command", host.command_line);
        page
    }
}
