//! Repeats a paper's experiments over several seeds, and tests its claims. `docs/reproduction.md` has the results.

mod depth;
mod runs;
mod sonar;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use auv_client::Client;
use auv_control::compare::{Estimate, open_baseline};
use auv_control::environment::Environment;
use auv_control::evaluate::{Controller, Detail, Episode, Evaluator, Metrics};
use auv_control::files::write_output;
use auv_control::report::{Cell, Claim, Page, abridged, metric_label};
use auv_control::run_folder::StoredPolicy;
use auv_control::seeds::{Purpose, env_seeds};
use auv_control::settings::Setting;
use auv_control::table::number;
use serde_json::json;

use crate::config::RECIPES;
use crate::train::Training;

pub const REPORT: &str = "report.html";
const CLAIMS: &str = "claims.json";
/// The papers show the last policy. A run's best is the one that did best in validation.
const POLICIES: [(StoredPolicy, &str); 2] = [(StoredPolicy::Last, "last policy"), (StoredPolicy::Best, "best policy")];
/// The experiments differ in these keys, or depend on them.
const RESERVED_KEYS: [&str; 5] = ["seed", "env_id", "algorithm", "keep_policies_after", "dqn.replay"];

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Paper {
    /// Depth control by DDPG
    Depth,
    /// Obstacle avoidance by DQN
    Sonar,
}

pub struct Reproduction {
    pub paper: Paper,
    /// Runs have the seeds from 1 to this.
    pub seeds: u64,
    /// Laid over each of the paper's recipes.
    pub settings: Vec<Setting>,
    pub folder: PathBuf,
    pub training: Training,
    /// How many runs train at once.
    pub jobs: usize,
    /// How many random maps the avoidance policies are measured on.
    pub unseen_maps: usize,
}

impl Paper {
    pub fn name(self) -> &'static str {
        match self {
            Self::Depth => "depth",
            Self::Sonar => "sonar",
        }
    }
}

impl Reproduction {
    /// Trains the runs that are not finished, and writes the report.
    pub fn complete(&self, command: &str) -> Result<Vec<Claim>> {
        for Setting { key, .. } in &self.settings {
            ensure!(
                !RESERVED_KEYS.contains(&key.as_str()),
                "the experiments set {key} themselves: use `train` for that"
            );
        }
        let (title, recipes, study): (_, &[&str], Box<dyn Study>) = match self.paper {
            Paper::Depth => ("Depth control by DDPG", &[depth::RECIPE], Box::new(depth::Depth::run(self)?)),
            Paper::Sonar => ("Obstacle avoidance by DQN", &sonar::RECIPES, Box::new(sonar::Sonar::run(self)?)),
        };
        let claims = study.claims();

        let mut page =
            Page::new(&format!("{title}, reproduced on {} seed{}", self.seeds, if self.seeds == 1 { "" } else { "s" }));
        if let Some(departure) = self.departure() {
            page.warning(&departure);
        }
        page.paragraph(study.introduction()).heading("The claims").paragraph(
            "A claim holds if every seed passes its test, and does not hold if none does. The tests are ours. The \
             last policy is the one at the end of training, and the best is the one with the highest validation \
             return. Both are flown without exploration. In the papers' own setting every episode is alike, so the \
             best policy was chosen on the very episode that tests it.",
        );
        study.describe(page.claims(&claims));
        page.heading("Settings").listing("Command", command);
        for (name, toml) in RECIPES.iter().filter(|(name, _)| recipes.contains(name)) {
            page.listing(&format!("The recipe {name}"), toml);
        }

        let json = json!({"format": 1, "paper": self.paper.name(), "departure": self.departure(), "claims": claims});
        write_output(&self.folder.join(CLAIMS), format!("{json:#}\n").as_bytes())?;
        write_output(&self.folder.join(REPORT), page.html().as_bytes())?;
        Ok(claims)
    }

    /// The warning that a reader needs if the recipes were changed.
    pub fn departure(&self) -> Option<String> {
        // The paper's own observation is no departure from it.
        let departs = |set: &&Setting| {
            !["backend", "checkpoint_seconds"].contains(&set.key.as_str())
                && **set != Setting::new("env.observation", "paper")
        };
        let changes: Vec<_> =
            self.settings.iter().filter(departs).map(|set| format!("{}={}", set.key, abridged(&set.value))).collect();
        let resized = self.settings.iter().any(|set| ["steps", "episodes"].contains(&set.key.as_str()));
        let what = if resized { "length" } else { "settings" };
        let warning = format!(
            "These runs are not at the paper's {what} ({}), so the verdicts say nothing about the paper.",
            changes.join(", ")
        );
        (!changes.is_empty()).then_some(warning)
    }

    fn client(&self) -> &Client {
        &self.training.client
    }

    fn run_folder(&self, experiment: &str, seed: u64) -> PathBuf {
        self.folder.join(format!("{experiment}-seed{seed}"))
    }

    fn fly_baseline(&self, name: &str, environment: &Environment) -> Result<Episode> {
        let mut baseline = open_baseline(self.client(), name, environment)?;
        fly(&baseline.evaluator, &mut *baseline.controller)
    }
}

/// A paper's experiments, once they are done.
trait Study {
    fn introduction(&self) -> &'static str;
    fn claims(&self) -> Vec<Claim>;
    /// Adds the figures and tables.
    fn describe(&self, page: &mut Page);
}

fn test_seeds(count: usize) -> Vec<u64> {
    env_seeds(0, Purpose::Test, count)
}

/// The first test episode, with its path. The papers' episodes are all alike.
fn fly(evaluator: &Evaluator, controller: &mut dyn Controller) -> Result<Episode> {
    Ok(evaluator.episodes(controller, &test_seeds(1), Detail::Flight)?.remove(0))
}

fn seed_label(index: usize) -> String {
    format!("seed {}", index + 1)
}

/// One path for each seed, over the scene that they share.
fn seeds_svg<'a>(title: &str, episodes: impl IntoIterator<Item = &'a Episode>) -> String {
    let flights: Vec<_> = episodes.into_iter().map(|episode| &episode.flight).collect();
    let paths: Vec<_> =
        flights.iter().enumerate().map(|(index, flight)| (seed_label(index), flight.trail.clone())).collect();
    auv_draw::paths_svg(title, &flights[0].scene, &paths)
}

fn metrics_table<'a>(names: &[&str], rows: impl Iterator<Item = (String, &'a Metrics)>) -> Vec<Vec<Cell>> {
    let heading = ["controller"].iter().chain(names).map(|name| metric_label(name).into()).collect();
    let row = |(label, metrics): (String, &Metrics)| {
        let values = names.iter().map(|&name| metrics.get(name).map_or("-".into(), |&value| number(value)));
        [label].into_iter().chain(values).map(Cell::from).collect()
    };
    [heading].into_iter().chain(rows.map(row)).collect()
}

/// There is always a value, because there is always a seed and an episode.
fn estimate(values: impl IntoIterator<Item = f64>) -> Estimate {
    Estimate::of_mean(&Vec::from_iter(values)).expect("there is at least one value")
}
