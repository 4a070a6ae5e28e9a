use std::path::PathBuf;

use anyhow::{Context, Result};
use auv_control::baselines::{BASELINES, Baseline, Effort, GainsFile, tune};
use auv_control::environment::Environment;
use auv_control::evaluate::{Evaluator, Metrics, Score};
use auv_control::files::{check_outputs, inline_files, write_output};
use auv_control::load::Choices;
use auv_control::settings::Setting;
use auv_control::table::{number, render};
use indicatif::{ProgressBar, ProgressStyle};

use super::common::{ServerChoice, print, say};

#[derive(clap::Args)]
pub struct Tune {
    #[arg(value_name = "BASELINE", help = baseline_help())]
    baseline: String,
    /// The environment's id [default: the baseline's usual one]
    #[arg(long = "env", value_name = "ID")]
    env_id: Option<String>,
    /// Change a key of the environment's config, as in env.target_depth=8
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<Setting>,
    /// A term of the sum to maximise, as in fin_travel=-1000 [default: return=1]
    #[arg(long = "score", value_name = "METRIC=WEIGHT")]
    weights: Vec<Setting>,
    /// Also write the gains to this file, which eval and compare take in place of a baseline's name
    #[arg(long, value_name = "FILE.toml")]
    out: Option<PathBuf>,
    #[command(flatten)]
    server: ServerChoice,
    #[command(flatten)]
    effort: Effort,
}

fn baseline_help() -> String {
    format!("One of: {}", BASELINES.iter().map(|baseline| baseline.name).collect::<Vec<_>>().join(", "))
}

impl Tune {
    pub fn run(self) -> Result<()> {
        let baseline = Baseline::named(&self.baseline)?;
        let client = self.server.connect()?;
        let choices = Choices { env_id: self.env_id.clone(), settings: self.settings.clone(), last: false };
        let mut environment =
            choices.applied_to(Environment { id: baseline.usual_env.into(), ..Environment::default() })?;
        // The gains must outlive the files that they were tuned with.
        inline_files(&mut environment.config)?;
        check_outputs(&self.out)?;
        let evaluator = Evaluator::new(&client, &environment)?;
        let design = baseline.design(&client, evaluator.spec())?;
        let score = Score::new(&evaluator, self.weights()?, "--score")?;

        let bar = ProgressBar::new((self.effort.searches * self.effort.generations).into());
        bar.set_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} generations, score {msg}, {eta} left")?);
        let (gains, means) = tune(&design, &evaluator, &score, &self.effort, |score| {
            bar.set_message(number(score));
            bar.inc(1);
        })?;
        bar.finish_and_clear();

        let mut rows = vec![vec![format!("mean of tuning episodes of {}", environment.id), baseline.name.into()]];
        rows.extend(means.into_iter().map(|(name, value)| vec![name, number(value)]));
        say(&render(&rows));
        let command = self.command(&environment.id)?;
        let toml = GainsFile::new(baseline.name, environment, command, gains).to_toml()?;
        print(&toml)?;
        self.out.map_or(Ok(()), |path| write_output(&path, toml.as_bytes()))
    }

    fn weights(&self) -> Result<Metrics> {
        let weight = |Setting { key, value }: &Setting| {
            Ok((key.clone(), value.as_f64().with_context(|| format!("--score {key}: {value} is not a number"))?))
        };
        self.weights.iter().map(weight).collect()
    }

    /// The command that repeats this search. It has every option that decides the result, and no other.
    fn command(&self, env_id: &str) -> Result<String> {
        let Effort { searches, generations, candidates, episodes, seed } = self.effort;
        let mut command = format!("auv-agent tune {} --env {env_id}", self.baseline);
        for (option, settings) in [("--set", &self.settings), ("--score", &self.weights)] {
            for Setting { key, value } in settings {
                let value = toml::Value::try_from(value).map_or_else(|_| value.to_string(), |value| value.to_string());
                command += &format!(" {option} {}={}", shlex::try_quote(key)?, shlex::try_quote(&value)?);
            }
        }
        Ok(format!(
            "{command} --searches {searches} --generations {generations} --candidates {candidates} --episodes \
             {episodes} --seed {seed}"
        ))
    }
}
