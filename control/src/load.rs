//! Opens what a user names: a run, a policy's file, a baseline or a file of gains, with the environment to fly it in.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use auv_client::{Client, Config};

use crate::baselines::{Baseline, GainsFile};
use crate::controller::Controller;
use crate::environment::Environment;
use crate::evaluate::Evaluator;
use crate::files::run_files::CONFIG;
use crate::files::{self, read_text};
use crate::policy::{Interface, Policy};
use crate::run_folder::{RunFolder, RunHeader, StoredPolicy, TrainingRecord};
use crate::seeds::MAX_EPISODES;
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

/// What a name stands for. Its files are read once, so it stays the same controller wherever it is flown.
#[derive(Clone)]
pub enum StoredController {
    Baseline(&'static Baseline, Option<GainsFile>),
    Run(Box<RunPolicy>),
    /// A policy's file away from its run. It has no environment of its own.
    Policy(Box<Policy>),
}

/// A policy, and the run that trained it.
#[derive(Clone)]
pub struct RunPolicy {
    pub folder: RunFolder,
    pub header: RunHeader,
    pub training: TrainingRecord,
    pub policy: Policy,
    /// Says so if the run is unfinished.
    pub caveat: Option<String>,
}

impl StoredController {
    /// A baseline's name wins over a folder of that name, which can be written ./NAME.
    pub fn read(name: &str, which: StoredPolicy) -> Result<Self> {
        let path = Path::new(name);
        let is_policy = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("safetensors"));
        match Baseline::named(name) {
            Ok(baseline) => Ok(Self::Baseline(baseline, None)),
            Err(_) if is_policy && !path.is_dir() => Self::read_policy(path),
            Err(_) if path.is_file() => {
                let file = read_text(path).and_then(|text| GainsFile::from_toml(&text)).with_context(|| {
                    format!("cannot use {name} as a file of gains (a policy is a run's folder or a .safetensors file)")
                })?;
                Ok(Self::Baseline(Baseline::named(&file.baseline)?, Some(file)))
            }
            Err(_) if path.exists() || name.contains(std::path::is_separator) => {
                Ok(Self::Run(Box::new(RunPolicy::read(path, which)?)))
            }
            Err(unknown) => bail!("there is no folder or file {name}, and it is an {unknown}"),
        }
    }

    /// A file in a run's folder belongs to that run.
    fn read_policy(path: &Path) -> Result<Self> {
        let policy = files::read(path).map_err(anyhow::Error::from).and_then(|bytes| Ok(Policy::from_bytes(&bytes)?));
        let policy = policy.with_context(|| format!("cannot use {} as a policy", path.display()))?;
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
        let folder = RunFolder::new(parent.unwrap_or(Path::new(".")));
        Ok(match folder.header() {
            Ok(header) => Self::Run(Box::new(RunPolicy {
                caveat: folder.unfinished_caveat(),
                training: folder.training_record()?,
                folder,
                header,
                policy,
            })),
            Err(_) => Self::Policy(Box::new(policy)),
        })
    }

    pub fn open(&self, client: &Client, name: &str, choices: &Choices) -> Result<ControllerUnderTest> {
        match self {
            Self::Baseline(baseline, file) => {
                ControllerUnderTest::open_baseline(client, name, baseline, file.clone(), choices)
            }
            Self::Run(run) => ControllerUnderTest::open_run(client, name, run, choices),
            Self::Policy(policy) => {
                let environment = choices.environment().with_context(|| format!("{name} is in no run's folder"))?;
                let interface = policy.interface().cloned().map_or_else(|| Interface::of(client, &environment), Ok)?;
                let policy = policy.clone().with_interface(interface);
                let policy = policy.with_context(|| format!("{name} is not for {}", environment.id))?;
                ControllerUnderTest::of_policy(name, Evaluator::new(client, &environment)?, environment, policy)
            }
        }
    }
}

impl RunPolicy {
    pub fn read(path: &Path, which: StoredPolicy) -> Result<Self> {
        let folder = RunFolder::new(path);
        let header = folder.header()?;
        // Before the policy is read, so that a run which ends just now is not passed off as whole.
        let caveat = folder.unfinished_caveat();
        let policy = folder.policy(which)?;
        Ok(Self { training: folder.training_record()?, folder, header, policy, caveat })
    }

    /// The policy with its interface, which a file of release 0.1.0 gets from its run's environment. The run's own map
    /// may be one that is now refused, and that of `flown` then stands in.
    pub fn described(&self, client: &Client, flown: &Environment) -> Result<Policy> {
        let Self { folder, header, policy, .. } = self;
        if policy.interface().is_some() {
            return Ok(policy.clone());
        }
        let interface = Interface::of(client, &header.test_env())
            .or_else(|error| Interface::of(client, &on_map_of(header.test_env(), flown)).map_err(|_| error))
            .map_err(|error| point_to_stored_copy(error, folder, &header.env, &header.env))?;
        let policy = policy.clone().with_interface(interface);
        policy.with_context(|| format!("the policy in {} is not for that run's environment", folder.path().display()))
    }
}

impl ControllerUnderTest {
    /// A controller of your own.
    pub fn new(
        client: &Client,
        name: &str,
        environment: &Environment,
        controller: Box<dyn Controller + Send>,
    ) -> Result<Self> {
        Ok(Self::of(name, Evaluator::new(client, environment)?, environment.clone(), controller))
    }

    /// Takes whatever [`StoredController::read`] does.
    pub fn open(client: &Client, name: &str, choices: &Choices) -> Result<Self> {
        StoredController::read(name, StoredPolicy::last_if(choices.last))?.open(client, name, choices)
    }

    fn of(name: &str, evaluator: Evaluator, environment: Environment, controller: Box<dyn Controller + Send>) -> Self {
        Self {
            name: name.into(),
            environment,
            test_episodes: USUAL_EPISODES,
            evaluator,
            controller,
            caveats: Vec::new(),
            training: None,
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
        Ok(Self::of(name, evaluator, environment, controller))
    }

    fn open_run(client: &Client, name: &str, run: &RunPolicy, choices: &Choices) -> Result<Self> {
        let RunPolicy { folder, header, caveat, .. } = run;
        let environment = choices.applied_to(header.test_env())?;
        let evaluator = Evaluator::new(client, &environment);
        let evaluator =
            evaluator.map_err(|error| point_to_stored_copy(error, folder, &header.env, &environment.config))?;
        let policy = run.described(client, &environment)?;
        let mut tested = Self::of_policy(name, evaluator, environment, policy)?;
        tested.caveats.splice(0..0, caveat.clone());
        tested.training = Some(run.training.clone());

        // A run's own count can be 1, which suits only an environment whose episodes are all alike.
        if tested.environment == header.test_env() {
            tested.test_episodes = header.test_episodes;
        }
        ensure!((1..=MAX_EPISODES).contains(&tested.test_episodes), "{name} has an impossible test_episodes");
        Ok(tested)
    }

    fn of_policy(name: &str, evaluator: Evaluator, environment: Environment, policy: Policy) -> Result<Self> {
        let interface = policy.interface().context("the policy does not name its sensors")?;
        interface.check_fits(evaluator.spec())?;
        let trained = interface.step_seconds;
        let flown = evaluator.spec().step_seconds;
        let mut tested = Self::of(name, evaluator, environment, Box::new(policy.controller()));
        if trained != flown {
            tested.caveats.push(format!("{name} was made for steps of {trained} s, and flies here at {flown} s."));
        }
        Ok(tested)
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
    /// For a controller that has no environment of its own.
    pub fn environment(&self) -> Result<Environment> {
        ensure!(self.env_id.is_some(), "its environment must be named");
        self.applied_to(Environment::default())
    }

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
