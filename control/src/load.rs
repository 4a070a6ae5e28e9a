//! Opens what a user names: a run's folder, a baseline or a file of gains, with the environment to fly it in.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use auv_client::{Client, Config};

use crate::baselines::{Baseline, GainsFile};
use crate::controller::Controller;
use crate::environment::Environment;
use crate::evaluate::Evaluator;
use crate::files::read_text;
use crate::files::run_files::CONFIG;
use crate::policy::Interface;
use crate::run_folder::{RunFolder, StoredPolicy, TrainingRecord};
use crate::settings::Setting;

pub const USUAL_EPISODES: usize = 1000;

/// A controller, and the environment that it is measured in.
pub struct ControllerUnderTest {
    /// The name as the user typed it.
    pub name: String,
    pub environment: Environment,
    /// How many episodes to run unless the user says.
    pub test_episodes: usize,
    pub evaluator: Evaluator,
    pub controller: Box<dyn Controller + Send>,
    /// What a reader of its results must be told, as whole sentences.
    pub caveats: Vec<String>,
    /// Only a run has one. A comparison groups the seeds of one setting by it.
    pub training: Option<TrainingRecord>,
}

/// The user's changes to a controller's own environment, gains and policy.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Choices {
    /// The environment's id [default: the run's own, or the baseline's usual one]
    #[arg(long = "env", value_name = "ID")]
    pub env_id: Option<String>,
    /// Change a key of the environment's config, as in env.target_depth=8, or a baseline's gain, as in gains.pitch_p=8
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub settings: Vec<Setting>,
    /// Use a run's last policy instead of its best
    #[arg(long)]
    pub last: bool,
}

impl ControllerUnderTest {
    /// A baseline's name wins over a folder of that name, which can be written ./NAME.
    pub fn open(client: &Client, name: &str, choices: &Choices) -> Result<Self> {
        let path = Path::new(name);
        match Baseline::named(name) {
            Ok(baseline) => Self::open_baseline(client, name, baseline, None, choices),
            Err(_) if path.is_file() => {
                let file = read_text(path).and_then(|text| GainsFile::from_toml(&text)).with_context(|| {
                    format!("cannot use {name} as a file of gains (to fly a trained policy, name its run's folder)")
                })?;
                Self::open_baseline(client, name, Baseline::named(&file.baseline)?, Some(file), choices)
            }
            Err(_) if path.exists() || name.contains(std::path::is_separator) => Self::open_run(client, name, choices),
            Err(unknown) => bail!("there is no folder or file {name}, and it is an {unknown}"),
        }
    }

    fn open_baseline(
        client: &Client,
        name: &str,
        baseline: &Baseline,
        file: Option<GainsFile>,
        choices: &Choices,
    ) -> Result<Self> {
        let mut changed_gains = Config::new();
        let mut settings = Vec::new();
        for setting in &choices.settings {
            match setting.key.strip_prefix("gains.") {
                Some(gain) => _ = changed_gains.insert(gain.into(), setting.value.clone()),
                None => settings.push(setting.clone()),
            }
        }
        let own_environment = match &file {
            Some(file) => Environment { id: file.env_id.clone(), config: file.env.clone() },
            None => Environment { id: baseline.usual_env.into(), ..Environment::default() },
        };
        let environment = Choices { settings, ..choices.clone() }.applied_to(own_environment)?;
        let evaluator = Evaluator::new(client, &environment)?;
        let design = baseline.design(client, evaluator.spec())?;
        let id = &environment.id;

        // A config that changes the observations can call for another law, with other gains, than the id's own.
        let shipped = GainsFile::shipped(baseline.name, id).filter(|file| design.controller(&file.gains).is_ok());
        let mut gains = match file.or(shipped) {
            Some(file) => file.gains,
            None if design.has_gains() => bail!(
                "no gains ship for {name} on {id} with these observations: make a file of them with `auv-agent tune \
                 {name} --env {id} --out FILE.toml` and the same --set options"
            ),
            None => Config::new(),
        };
        gains.extend(changed_gains);
        let controller = design.controller(&gains).with_context(|| format!("{name} on {id}"))?;
        let caveats = Vec::new();
        Ok(Self {
            name: name.into(),
            environment,
            test_episodes: USUAL_EPISODES,
            evaluator,
            controller,
            caveats,
            training: None,
        })
    }

    fn open_run(client: &Client, name: &str, choices: &Choices) -> Result<Self> {
        let run = RunFolder::new(Path::new(name));
        let header = run.header()?;
        // Before the policy is read, so that a run which ends just now is not passed off as whole.
        let mut caveats = Vec::from_iter(run.unfinished_caveat());
        let policy = run.policy(StoredPolicy::last_if(choices.last))?;
        let environment = choices.applied_to(header.test_env())?;
        let evaluator = Evaluator::new(client, &environment);
        let evaluator =
            evaluator.map_err(|error| point_to_stored_copy(error, &run, &header.env, &environment.config))?;
        let spec = evaluator.spec();

        let interface = match policy.interface() {
            Some(interface) => interface.clone(),
            // The run's own map may be one that is refused, and which another replaces here.
            None => Interface::of(client, &header.test_env())
                .or_else(|error| Interface::of(client, &on_map_of(header.test_env(), &environment)).map_err(|_| error))
                .map_err(|error| point_to_stored_copy(error, &run, &header.env, &header.env))?,
        };
        interface.check_fits(spec)?;
        let policy = policy.with_interface(interface.clone());
        let policy = policy.with_context(|| format!("the policy in {name} is not for that run's environment"))?;
        if interface.step_seconds != spec.step_seconds {
            let trained = interface.step_seconds;
            caveats
                .push(format!("{name} was made for steps of {trained} s, and flies here at {} s.", spec.step_seconds));
        }

        // A run's own count can be 1, which suits only an environment whose episodes are all alike.
        let test_episodes = if environment == header.test_env() { header.test_episodes } else { USUAL_EPISODES };
        ensure!((1..=crate::seeds::MAX_EPISODES).contains(&test_episodes), "{name} has an impossible test_episodes");
        let training = Some(run.training_record()?);
        Ok(Self {
            name: name.into(),
            environment,
            test_episodes,
            evaluator,
            controller: Box::new(policy.controller()),
            caveats,
            training,
        })
    }
}

fn on_map_of(mut environment: Environment, other: &Environment) -> Environment {
    for key in ["obstacles", "seabed", "path", "trajectory"] {
        environment.config.remove(key);
        environment.config.extend(other.config.get(key).map(|map| (key.into(), map.clone())));
    }
    environment
}

/// An error that names a user's file is about the run's copy of it, so mending the original would not help.
fn point_to_stored_copy(error: anyhow::Error, run: &RunFolder, stored: &Config, flown: &Config) -> anyhow::Error {
    let message = format!("{error:#}");
    let at_fault = stored.iter().find(|&(key, copy)| {
        flown.get(key) == Some(copy) && copy["file"].as_str().is_some_and(|name| message.contains(name))
    });
    let Some((key, _)) = at_fault else { return error };
    let config = run.file(CONFIG);
    error.context(format!(
        "the run's copy of a file is refused (mend it in {}, or name another with --set env.{key}=FILE)",
        config.display()
    ))
}

impl Choices {
    pub fn applied_to(&self, mut environment: Environment) -> Result<Environment> {
        environment.id = self.env_id.clone().unwrap_or(environment.id);
        for Setting { key, value } in &self.settings {
            match key.strip_prefix("env.") {
                Some(key) => Setting::new(key, value.clone()).apply(&mut environment.config)?,
                None if key.starts_with("gains.") => bail!("{key}: gains can be set only on a baseline that is flown"),
                None => bail!("only an environment's keys can be set here: write env.{key}"),
            }
        }
        Ok(environment)
    }
}
