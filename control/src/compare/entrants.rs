//! Opens several controllers on one environment.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use auv_client::{Client, Config};
use serde_json::Value;

use crate::baselines::Baseline;
use crate::controller::Controller;
use crate::environment::Environment;
use crate::files::run_files::CONFIG;
use crate::load::{Choices, ControllerUnderTest, StoredController};
use crate::run_folder::StoredPolicy;
use crate::settings::{Setting, abridged};

/// A sweep's runs lie this many folders down.
const DEEPEST_RUN: usize = 2;

/// A controller that is to be compared, before it has an environment.
pub enum Entrant {
    /// The comparison's choices go over its own.
    Stored {
        name: String,
        controller: StoredController,
        choices: Choices,
    },
    Own {
        name: String,
        controller: Box<dyn Controller + Send>,
    },
}

impl Entrant {
    /// What `stored` names, under the name `label`. A folder of runs stands for all of them.
    pub fn read(stored: &str, label: &str, which: StoredPolicy) -> Result<Vec<Self>> {
        let read = |stored: &str, name: String| {
            let controller = StoredController::read(stored, which).with_context(|| cannot_measure(&name))?;
            Ok(Self::Stored { name, controller, choices: Choices::default() })
        };
        let runs = if Baseline::named(stored).is_ok() { Vec::new() } else { runs_in(Path::new(stored)) };
        if runs.is_empty() {
            return Ok(vec![read(stored, label.into())?]);
        }
        let name = |run: &Path| Path::new(label).join(run.strip_prefix(stored).unwrap_or(run)).to_string_lossy().into();
        runs.iter().map(|run| read(&run.to_string_lossy(), name(run))).collect()
    }

    /// Keeps a run from being grouped with the seeds that were given another number.
    pub fn set_apart(&mut self, number: u64) {
        if let Self::Stored { controller: StoredController::Run(run), .. } = self {
            run.training.setting = run.training.setting.wrapping_add(number);
        }
    }

    fn is_run(&self) -> bool {
        matches!(self, Self::Stored { controller: StoredController::Run(_), .. })
    }

    fn has_environment(&self) -> bool {
        match self {
            Self::Stored { controller: StoredController::Policy(_), choices, .. } => choices.env_id.is_some(),
            Self::Stored { .. } => true,
            Self::Own { .. } => false,
        }
    }

    /// All but a run take the `host` environment, where one is given.
    fn open(self, client: &Client, shared: &Choices, host: Option<&Environment>) -> Result<ControllerUnderTest> {
        let (name, own) = match &self {
            Self::Stored { name, choices, .. } => (name.clone(), choices.clone()),
            Self::Own { name, .. } => (name.clone(), Choices::default()),
        };
        let env_id = shared.env_id.clone().or(own.env_id);
        let is_shared = |own: &Setting| shared.settings.iter().any(|setting| setting.key == own.key);
        let mut settings: Vec<_> = own.settings.into_iter().filter(|own| !is_shared(own)).collect();
        let choices = match host.filter(|host| !self.is_run() && env_id.as_ref().is_none_or(|id| *id == host.id)) {
            Some(host) => {
                let mut choices = exactly(host);
                choices.settings.extend(settings);
                choices
            }
            None => {
                settings.extend(shared.settings.iter().cloned());
                Choices { env_id, settings, ..Choices::default() }
            }
        };
        let opened = match self {
            Self::Stored { controller, .. } => controller.open(client, &name, &choices),
            Self::Own { controller, .. } => {
                choices.environment().and_then(|chosen| ControllerUnderTest::new(client, &name, &chosen, controller))
            }
        };
        opened.with_context(|| cannot_measure(&name))
    }
}

fn cannot_measure(name: &str) -> String {
    format!("cannot measure {name}")
}

/// Takes what [`Entrant::read`] does.
pub fn open_together(client: &Client, names: &[String], choices: &Choices) -> Result<Vec<ControllerUnderTest>> {
    if let Some(Setting { key, .. }) = choices.settings.iter().find(|setting| !setting.key.starts_with("env.")) {
        bail!("{key}: only an environment's keys can be set here, as env.KEY. For other gains, compare a file of them");
    }
    let mut entrants = Vec::new();
    for name in names {
        entrants.extend(Entrant::read(name, name, StoredPolicy::last_if(choices.last))?);
    }
    open_entrants(client, entrants, choices)
}

/// All get the environment of the first run or, with no runs, of the first that has one.
pub fn open_entrants(
    client: &Client,
    mut entrants: Vec<Entrant>,
    choices: &Choices,
) -> Result<Vec<ControllerUnderTest>> {
    ensure!(!entrants.is_empty(), "there is nothing to compare");
    let first = |is_wanted: fn(&Entrant) -> bool| entrants.iter().position(is_wanted);
    let place = first(Entrant::is_run).or(first(Entrant::has_environment)).unwrap_or(0);
    let host = entrants.remove(place).open(client, choices, None)?;
    // Every key is spelt out, to override the environment that a file of gains was tuned on.
    let whole = Environment { id: host.environment.id.clone(), config: host.evaluator.spec().resolved_config() };
    let open = |entrant: Entrant| {
        let entrant = entrant.open(client, choices, Some(&whole))?;
        check_same_environment(&host, &entrant)
            .map(|()| ControllerUnderTest { environment: host.environment.clone(), ..entrant })
    };
    let mut opened = entrants.into_iter().map(open).collect::<Result<Vec<_>>>()?;
    opened.insert(place, host);
    Ok(opened)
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
    ControllerUnderTest::open(client, name, &exactly(environment))
}

fn exactly(environment: &Environment) -> Choices {
    let settings = environment.config.iter().map(|(key, value)| Setting::new(&format!("env.{key}"), value.clone()));
    Choices { env_id: Some(environment.id.clone()), settings: settings.collect(), ..Choices::default() }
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
