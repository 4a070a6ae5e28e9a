//! Opens runs and baselines on one environment.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use auv_client::{Client, Config};
use serde_json::Value;

use crate::baselines::Baseline;
use crate::environment::Environment;
use crate::files::run_files::CONFIG;
use crate::load::{Choices, ControllerUnderTest};
use crate::settings::{Setting, abridged};

/// A sweep's runs lie this many folders down.
const DEEPEST_RUN: usize = 2;

/// A folder of runs stands for all of them. Baselines get the environment of the first run or, with no runs, of the
/// first baseline.
pub fn open_together(client: &Client, names: &[String], choices: &Choices) -> Result<Vec<ControllerUnderTest>> {
    if let Some(Setting { key, .. }) = choices.settings.iter().find(|setting| !setting.key.starts_with("env.")) {
        bail!("{key}: only an environment's keys can be set here, as env.KEY. For other gains, compare a file of them");
    }
    let is_run = |name: &String| Baseline::named(name).is_err() && Path::new(name).is_dir();
    let expand = |name: &String| match is_run(name).then(|| runs_in(Path::new(name))) {
        Some(runs) if !runs.is_empty() => runs.iter().map(|run| run.to_string_lossy().into()).collect(),
        _ => vec![name.clone()],
    };
    let names: Vec<String> = names.iter().flat_map(expand).collect();
    let host_name = names.iter().find(|name| is_run(name)).or(names.first()).context("there is nothing to compare")?;
    let host =
        ControllerUnderTest::open(client, host_name, choices).with_context(|| format!("cannot compare {host_name}"))?;
    // Every key is spelt out, to override the environment that a file of gains was tuned on.
    let whole = Environment { id: host.environment.id.clone(), config: host.evaluator.spec().resolved_config() };
    let open = |name: &String| {
        let entrant = match is_run(name) {
            true => ControllerUnderTest::open(client, name, choices),
            false => open_baseline(client, name, &whole),
        };
        let entrant = entrant.with_context(|| format!("cannot compare {name}"))?;
        check_same_environment(&host, &entrant)
            .map(|()| ControllerUnderTest { environment: host.environment.clone(), ..entrant })
    };
    names.iter().map(open).collect()
}

/// The runs below a folder that `train --seeds` or `sweep` has filled, or that holds such folders. A run has none below it.
pub fn runs_in(folder: &Path) -> Vec<PathBuf> {
    let mut runs = Vec::new();
    collect_runs(folder, DEEPEST_RUN, &mut runs);
    runs
}

fn collect_runs(folder: &Path, depth: usize, runs: &mut Vec<PathBuf>) {
    let is_run = |folder: &Path| folder.join(CONFIG).exists();
    if depth == 0 || is_run(folder) {
        return;
    }
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort_by_cached_key(|path| natural_order(&path.file_name().unwrap_or_default().to_string_lossy()));
    for entry in entries {
        match is_run(&entry) {
            true => runs.push(entry),
            false => collect_runs(&entry, depth - 1, runs),
        }
    }
}

/// Puts seed2 before seed10. The digits after a point are a fraction, and are left to sort as text.
fn natural_order(name: &str) -> (String, usize, String) {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let number = &name[stem.len()..];
    (stem.into(), number.find('.').unwrap_or(number.len()), number.into())
}

/// A baseline, or a file of gains, on exactly this environment.
pub fn open_baseline(client: &Client, name: &str, environment: &Environment) -> Result<ControllerUnderTest> {
    let settings = environment.config.iter().map(|(key, value)| Setting::new(&format!("env.{key}"), value.clone()));
    let choices = Choices { env_id: Some(environment.id.clone()), settings: settings.collect(), ..Choices::default() };
    ControllerUnderTest::open(client, name, &choices)
}

fn check_same_environment(first: &ControllerUnderTest, other: &ControllerUnderTest) -> Result<()> {
    let first_id = &first.environment.id;
    let other_id = &other.environment.id;
    ensure!(
        first_id == other_id,
        "{} is on {first_id}, but {} is on {other_id}: choose one for all with --env",
        first.name,
        other.name
    );
    let [first_config, other_config] = [first, other].map(|entrant| entrant.evaluator.spec().resolved_config());
    if let Some((key, [first_value, other_value])) = first_difference(&first_config, &other_config) {
        bail!(
            "env.{key} is {first_value} for {}, but {other_value} for {}: choose one with --set env.{key}=VALUE",
            first.name,
            other.name
        );
    }
    Ok(())
}

/// A dotted key at which two configs differ, and its value in each.
pub fn first_difference(first: &Config, other: &Config) -> Option<(String, [String; 2])> {
    first.keys().chain(other.keys()).find_map(|key| match [first, other].map(|config| config.get(key)) {
        [Some(Value::Object(first)), Some(Value::Object(other))] => {
            first_difference(first, other).map(|(inner, values)| (format!("{key}.{inner}"), values))
        }
        [first, other] if first == other => None,
        values => Some((key.clone(), values.map(|value| value.map_or("unset".into(), abridged)))),
    })
}
