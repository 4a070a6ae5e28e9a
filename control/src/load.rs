//! What `eval` takes: a run's folder, a baseline's name or a file of gains, with the environment to fly it in.

use std::path::Path;

use anyhow::{Context, Result, bail};
use auv_client::{Client, Config};

use crate::baselines::{Baseline, GainsFile};
use crate::environment::{Environment, check_same_spaces};
use crate::evaluate::{Controller, Evaluator};
use crate::files::read_text;
use crate::run_folder::{RunFolder, StoredPolicy};
use crate::settings::Setting;

pub const USUAL_EPISODES: usize = 1000;

pub struct ControllerUnderTest {
    pub name: String,
    pub environment: Environment,
    /// How many episodes to run unless the user says.
    pub test_episodes: usize,
    pub evaluator: Evaluator,
    pub controller: Box<dyn Controller + Send>,
}

/// The user's changes to a subject's own environment and policy.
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
                let read = || GainsFile::from_toml(&read_text(path)?);
                let tuned = read().with_context(|| format!("cannot use {name}"))?;
                Self::open_baseline(client, name, Baseline::named(&tuned.baseline)?, Some(tuned), choices)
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
        let (changed_gains, settings): (Vec<_>, _) =
            choices.settings.iter().cloned().partition(|set| set.key.starts_with("gains."));
        let own = match &file {
            Some(tuned) => Environment { id: tuned.env_id.clone(), config: tuned.env.clone() },
            None => Environment { id: baseline.usual_env.into(), ..Environment::default() },
        };
        let environment = Choices { settings, ..choices.clone() }.applied_to(own)?;
        let evaluator = Evaluator::new(client, &environment)?;
        let (design, id) = (baseline.design(client, evaluator.spec())?, &environment.id);

        // A config that changes the observations can call for another law than the id's own.
        let shipped = GainsFile::shipped(baseline.name, id).filter(|tuned| design.controller(&tuned.gains).is_ok());
        let mut gains = match file.or(shipped) {
            Some(tuned) => tuned.gains,
            None if design.has_gains() => bail!(
                "no gains ship for {name} on {id} with these observations: make a file of them with `auv-agent tune \
                 {name} --env {id} --out FILE.toml` and the same --set options"
            ),
            None => Config::new(),
        };
        gains.extend(changed_gains.into_iter().map(|set: Setting| (set.key["gains.".len()..].into(), set.value)));
        let controller = design.controller(&gains).with_context(|| format!("{name} on {id}"))?;
        Ok(Self { name: name.into(), environment, test_episodes: USUAL_EPISODES, evaluator, controller })
    }

    fn open_run(client: &Client, name: &str, choices: &Choices) -> Result<Self> {
        let run = RunFolder::new(Path::new(name));
        let header = run.header()?;
        let policy = run.policy(StoredPolicy::last_if(choices.last))?;
        let environment = choices.applied_to(header.test_env())?;
        let evaluator = Evaluator::new(client, &environment)?;
        check_same_spaces(&header.test_env().spec(client)?, evaluator.spec())?;
        // A run's own count can be 1, which suits only an environment whose episodes are all alike.
        let test_episodes = if environment == header.test_env() { header.test_episodes } else { USUAL_EPISODES };
        Ok(Self { name: name.into(), environment, test_episodes, evaluator, controller: Box::new(policy) })
    }
}

impl Choices {
    pub fn applied_to(&self, mut environment: Environment) -> Result<Environment> {
        environment.id = self.env_id.clone().unwrap_or(environment.id);
        for Setting { key, value } in &self.settings {
            match key.strip_prefix("env.") {
                Some(key) => Setting::new(key, value.clone()).apply(&mut environment.config),
                None if key.starts_with("gains.") => bail!("{key}: gains can be set only on a baseline that is flown"),
                None => bail!("only an environment's keys can be set here: write env.{key}"),
            }
        }
        Ok(environment)
    }
}
