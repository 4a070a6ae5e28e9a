use std::path::PathBuf;

use anyhow::{Result, ensure};
use auv_control::files::{check_outputs, fill_output, write_output};
use auv_control::report::Page;
use auv_control::table::render;
use auv_draw::{Chart, Series, Style};

use super::{Host, Rows, cells, json_text};
use crate::maneuver::{Rig, SeaTrial, write_random_log};
use crate::state::{PITCH, R, ROLL};
use crate::vehicle::Vehicle;

const MAX_LOG_SECONDS: f64 = 86_400.0;

#[derive(clap::Args)]
pub struct Maneuver {
    /// A built-in name or a vehicle file
    #[arg(value_name = "VEHICLE")]
    vehicle: String,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    /// Write an HTML page with charts
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// In place of the trial, write a simulated log of random commands, to try replay and identify on
    #[arg(long, value_name = "FILE.csv", conflicts_with_all = ["json", "report"])]
    log: Option<PathBuf>,
    /// The log's length
    #[arg(long, value_name = "SECONDS", default_value_t = 300.0, requires = "log")]
    seconds: f64,
    /// Multiplies the log's noise, which is 0.01 m, 0.005 rad, 0.01 m/s and 0.01 rad/s
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, requires = "log")]
    noise: f64,
    /// Chooses the log's commands and noise
    #[arg(long, value_name = "N", default_value_t = 0, requires = "log")]
    seed: u64,
}

impl Maneuver {
    pub fn run(self, host: &Host) -> Result<String> {
        let vehicle = Vehicle::load(host.client, &self.vehicle)?;
        check_outputs(self.log.iter().chain(&self.report))?;
        let rig = Rig { client: host.client, vehicle: &vehicle };
        if let Some(path) = &self.log {
            ensure!((1.0..=MAX_LOG_SECONDS).contains(&self.seconds), "--seconds must be from 1 to {MAX_LOG_SECONDS}");
            ensure!((0.0..=100.0).contains(&self.noise), "--noise must be from 0 to 100");
            fill_output(path, |file| write_random_log(&rig, self.seconds, self.noise, self.seed, file))?;
            return Ok(format!("Wrote {}\n", path.display()));
        }

        let trial = SeaTrial::run(&rig)?;
        let title = format!("Sea trial of {}", trial.vehicle);
        let sections = sections(&trial);
        if let Some(path) = &self.report {
            let mut page = Page::new(&title);
            for section in &sections {
                let heading = vec![String::new(), section.condition.clone()];
                page.heading(section.title).table(&cells(&[&[heading], &section.rows[..]].concat()));
                if !section.charts.is_empty() {
                    page.figure(section.charts.clone(), "");
                }
            }
            write_output(path, page.listing("The command", host.command_line).html().as_bytes())?;
        }
        if self.json {
            return json_text(&trial);
        }
        let text = |section: &Section| {
            let lines: String = render(&section.rows).lines().map(|line| format!("  {line}\n")).collect();
            format!("\n{}, {}\n{lines}", section.title, section.condition)
        };
        Ok(format!("{title}\n{}", sections.iter().map(text).collect::<String>()))
    }
}

struct Section {
    title: &'static str,
    /// How it was flown.
    condition: String,
    rows: Rows,
    /// As SVG.
    charts: Vec<String>,
}

impl Section {
    fn new(title: &'static str, condition: impl Into<String>) -> Self {
        Self { title, condition: condition.into(), rows: Vec::new(), charts: Vec::new() }
    }

    fn say(&mut self, label: &str, text: impl Into<String>) {
        self.rows.push(vec![label.into(), text.into()]);
    }

    fn figures<const N: usize>(&mut self, figures: [(&str, f64); N]) {
        figures.into_iter().for_each(|(label, value)| self.say(label, decimals(value)));
    }
}

fn chart(title: &str, [x_label, y_label]: [&str; 2], series: Vec<Series>) -> Chart {
    Chart { title: title.into(), x_label: x_label.into(), y_label: y_label.into(), series, ..Chart::default() }
}

/// Adding zero turns -0 into 0.
fn decimals(value: f64) -> String {
    format!("{:.2}", (value * 100.0).round() / 100.0 + 0.0)
}

fn line(label: &str, points: &[(f64, f64)]) -> Series {
    Series { label: label.into(), points: points.into(), style: Style::Line }
}

fn sections(trial: &SeaTrial) -> Vec<Section> {
    [trim, stability, hands_off, top_speeds, turning_circle, zigzag, stopping].map(|section| section(trial)).into()
}

fn trim(trial: &SeaTrial) -> Section {
    let mut section = Section::new("Trim", "holding depth and heading");
    let Some(trim) = &trial.trim else {
        section.say("none", "no setting of the actuators holds them");
        return section;
    };
    section.figures([("speed (m/s)", trim.speed_m_s), ("roll (deg)", trim.roll_deg), ("pitch (deg)", trim.pitch_deg)]);
    for setting in &trim.actuators {
        section.say(&format!("{} ({})", setting.name, setting.unit), decimals(setting.output));
    }
    section
}

fn stability(trial: &SeaTrial) -> Section {
    let mut section = Section::new("Stability", "at the trim, with eigenvalues in 1/s");
    for plane in &trial.stability {
        let eigenvalue = |&[real, imaginary]: &[f64; 2]| match imaginary {
            0.0 => decimals(real),
            _ => format!("{} ± {}i", decimals(real), decimals(imaginary)),
        };
        let eigenvalues: Vec<_> = plane.eigenvalues.iter().filter(|it| it[1] >= 0.0).map(eigenvalue).collect();
        section.say(plane.plane, format!("{}: {}", plane.verdict, eigenvalues.join(", ")));
    }
    if trial.stability.is_empty() {
        section.say("unknown", "it has no trim");
    }
    section
}

fn hands_off(trial: &SeaTrial) -> Section {
    let run = &trial.hands_off;
    let mut section = Section::new("Hands off", "going ahead for a minute with the commands fixed");
    section.figures([
        ("largest roll (deg)", run.largest_roll_deg),
        ("largest pitch (deg)", run.largest_pitch_deg),
        ("final turn rate (deg/s)", run.final_turn_rate_deg_s),
    ]);
    let series = [("roll (deg)", ROLL), ("pitch (deg)", PITCH), ("turn rate (deg/s)", R)].map(|(label, column)| {
        line(label, &run.samples.iter().map(|it| (it.time, it.state[column].to_degrees())).collect::<Vec<_>>())
    });
    section.charts.push(chart("Hands off", ["time (s)", "deg, deg/s"], series.into()).svg());
    section
}

fn top_speeds(trial: &SeaTrial) -> Section {
    let mut section = Section::new("Top speeds", "at full thrust, with the other axes held");
    for top in &trial.top_speeds {
        section.say(
            &format!("{} ({})", top.direction, top.unit),
            format!("{} at {:.0} W", decimals(top.speed), top.power_w),
        );
    }
    let straight = trial.top_speeds.iter().filter(|top| top.unit == "m/s");
    // Opposite directions often give the same curve.
    let styles = [Style::Line, Style::Dashed].into_iter().cycle();
    let series = straight.zip(styles).map(|(top, style)| Series { style, ..line(top.direction, &top.by_time) });
    section.charts.push(chart("From rest", ["time (s)", "speed (m/s)"], series.collect()).svg());
    section
}

fn level_at_approach_speed(trial: &SeaTrial) -> String {
    format!("from {} m/s, held level", decimals(trial.approach_speed_m_s))
}

fn turning_circle(trial: &SeaTrial) -> Section {
    let mut section = Section::new("Turning circle", level_at_approach_speed(trial));
    let Some(circle) = &trial.turning_circle else {
        section.say("none", "it does not come round");
        return section;
    };
    section.figures([
        ("advance (m)", circle.advance_m),
        ("transfer (m)", circle.transfer_m),
        ("tactical diameter (m)", circle.tactical_diameter_m),
        ("steady diameter (m)", circle.steady_diameter_m),
        ("steady speed (m/s)", circle.speed_m_s),
        ("turn rate (deg/s)", circle.turn_rate_deg_s),
        ("drift angle (deg)", circle.drift_angle_deg),
    ]);
    section
        .charts
        .push(chart("Turning circle", ["to starboard (m)", "ahead (m)"], vec![line("", &circle.track)]).map_svg());
    section
}

fn zigzag(trial: &SeaTrial) -> Section {
    let mut section = Section::new("Zigzag", level_at_approach_speed(trial));
    let Some(zigzag) = &trial.zigzag else {
        section.say("none", "the helm does not swing it both ways");
        return section;
    };
    section.figures([
        ("helm reversed at (deg)", zigzag.check_deg),
        ("first overshoot (deg)", zigzag.first_overshoot_deg),
        ("second overshoot (deg)", zigzag.second_overshoot_deg),
        ("period (s)", zigzag.period_s),
    ]);
    let steered_for = Series { style: Style::Dashed, ..line("steered for", &zigzag.check_by_time) };
    section.charts.push(
        chart("Zigzag", ["time (s)", "heading (deg)"], vec![line("heading", &zigzag.heading_by_time), steered_for])
            .svg(),
    );
    section
}

fn stopping(trial: &SeaTrial) -> Section {
    let mut section = Section::new("Stopping", format!("from {} m/s, full astern", decimals(trial.approach_speed_m_s)));
    let Some(stopping) = &trial.stopping else {
        section.say("none", "it has no thrust to stop with");
        return section;
    };
    section.figures([("time (s)", stopping.time_s), ("distance (m)", stopping.distance_m)]);
    section
        .charts
        .push(chart("Stopping", ["distance (m)", "speed (m/s)"], vec![line("", &stopping.speed_by_distance)]).svg());
    section
}
