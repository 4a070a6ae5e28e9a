//! Shows how far training has come, on standard error: a bar on a terminal, and plain lines elsewhere.

use std::io::Write;

use auv_control::evaluate::Metrics;
use auv_control::table::number;
use indicatif::{ProgressBar, ProgressStyle};

use super::rollout::Counts;
use crate::config::RunConfig;

/// How many lines of progress are printed where there is no terminal.
const LINES: u64 = 20;
const BAR: &str = "{bar:20} {percent:>3}%  {elapsed} gone, {eta} left  {wide_msg}";
/// The bar's length, and so the most times that it is redrawn.
const TICKS: u64 = 1000;

pub struct Progress {
    /// None in a quiet run. The bar hides itself when standard error is no terminal.
    bar: Option<ProgressBar>,
    steps: u64,
    episodes: Option<u64>,
    tick: u64,
    furthest_steps: u64,
    validation: String,
}

impl Progress {
    pub fn new(config: &RunConfig, shown: bool) -> Self {
        let style = || ProgressStyle::with_template(BAR).expect("the template is valid");
        let bar = shown.then(|| ProgressBar::new(TICKS).with_style(style()));
        let steps = config.steps;
        let episodes = config.episodes;
        Self { bar, steps, episodes, tick: 0, furthest_steps: 0, validation: String::new() }
    }

    pub fn furthest_steps(&self) -> u64 {
        self.furthest_steps
    }

    pub fn advance(&mut self, counts: &Counts) {
        self.furthest_steps = self.furthest_steps.max(counts.env_steps);
        let Some(bar) = &self.bar else { return };
        let by_episodes = self.episodes.map_or(0, |episodes| counts.episodes * TICKS / episodes);
        let tick = (counts.env_steps * TICKS / self.steps).max(by_episodes).min(TICKS);
        let before = std::mem::replace(&mut self.tick, tick);
        if tick == before {
            return;
        }
        let status = format!("{} steps, {} episodes{}", counts.env_steps, counts.episodes, self.validation);
        if bar.is_hidden() && before * LINES / TICKS < tick * LINES / TICKS {
            self.say(&format!("{:>3}%  {:.1} s  {status}", tick * 100 / TICKS, bar.elapsed().as_secs_f64()));
        }
        bar.set_position(tick);
        bar.set_message(status);
    }

    pub fn validated(&mut self, metrics: &Metrics) {
        self.validation = format!(", validation return {}", number(metrics["return"]));
    }

    /// Prints a line above the bar, in a quiet run too. A closed pipe must not end the training.
    pub fn say(&self, line: &str) {
        let print = || _ = writeln!(std::io::stderr(), "{line}");
        self.bar.as_ref().map_or_else(print, |bar| bar.suspend(print));
    }

    pub fn finish(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
