use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use auv_client::Client;
use auv_control::compare::{Comparison, figures, open_together, robustness_figures};
use auv_control::load::{Choices, ControllerUnderTest, USUAL_EPISODES};
use auv_control::variation::{Variant, Variation};
use serde_json::json;

use super::common::{ServerChoice, TestEpisodes, command_line, print, say};
use crate::experiment::Outputs;

#[derive(clap::Args)]
#[command(mut_arg("episodes", |arg| arg.help(format!("How many episodes [default: {USUAL_EPISODES}]"))))]
#[command(mut_arg("settings", |arg| arg.help("Change a key of the environment's config, as in env.target_depth=8")))]
pub struct Compare {
    /// Runs' folders, folders of runs, baselines' names and files of gains. The first is the reference for the others
    #[arg(value_name = "DIR|BASELINE", required = true)]
    subjects: Vec<String>,
    #[command(flatten)]
    choices: Choices,
    /// Compare at each of these values of a key of the environment, as in env.action_delay=0,2,4
    #[arg(long, value_name = "env.KEY=A,B,C")]
    vary: Option<Variation>,
    #[command(flatten)]
    server: ServerChoice,
    #[command(flatten)]
    episodes: TestEpisodes,
    /// Do not group the runs that differ only in their seed
    #[arg(long)]
    separate: bool,
    /// Show only these metrics in tables and figures
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    metrics: Vec<String>,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    outputs: Outputs,
}

impl Compare {
    pub fn run(self) -> Result<()> {
        let client = self.server.connect()?;
        let variants: Vec<_> = self.vary.as_ref().map_or(vec![None], |vary| vary.values.iter().map(Some).collect());
        // Every value is tried before any is flown, so that a bad one costs no work.
        let mut entrants = variants.iter().map(|&variant| self.open(&client, variant)).collect::<Result<Vec<_>>>()?;
        let known: Vec<_> = entrants.iter().flat_map(|subjects| subjects[0].evaluator.metric_names()).collect();
        if let Some(name) = self.metrics.iter().find(|name| !known.contains(&name.as_str())) {
            bail!(auv_config::unknown("metric", name, entrants[0][0].evaluator.metric_names()));
        }
        self.outputs.prepare()?;
        let caveats = entrants.iter().flatten().flat_map(|subject| &subject.caveats);
        caveats.collect::<BTreeSet<_>>().into_iter().for_each(|caveat| say(caveat));

        // Not the runs' own `test_episodes`, which is 1 for a fixed map and would be too few once `--env` changes that.
        let seeds = self.episodes.seeds(USUAL_EPISODES);
        let measure = |(subjects, variant): (&mut Vec<_>, Option<&Variant>)| self.measure(subjects, &seeds, variant);
        let comparisons = entrants.iter_mut().zip(variants).map(measure).collect::<Result<Vec<_>>>()?;
        print(&self.printed(&comparisons)?)?;

        let figures = match (self.outputs.needs_figures(), &self.vary) {
            (false, _) => Vec::new(),
            (true, None) => figures(&comparisons[0], &mut entrants[0], &seeds)?,
            (true, Some(_)) => robustness_figures(&comparisons),
        };
        self.outputs.write(&comparisons, &figures, &[], &command_line()?)
    }

    fn open(&self, client: &Client, variant: Option<&Variant>) -> Result<Vec<ControllerUnderTest>> {
        let Some(variant) = variant else { return open_together(client, &self.subjects, &self.choices) };
        let key = &variant.setting.key;
        ensure!(key.starts_with("env."), "compare varies only an environment's keys, as env.KEY: sweep can vary {key}");
        ensure!(self.choices.settings.iter().all(|set| set.key != *key), "{key} is varied, so it cannot also be set");
        let mut choices = self.choices.clone();
        choices.settings.push(variant.setting.clone());
        open_together(client, &self.subjects, &choices).with_context(|| format!("at {}", variant.label()))
    }

    fn measure(
        &self,
        subjects: &mut [ControllerUnderTest],
        seeds: &[u64],
        variant: Option<&Variant>,
    ) -> Result<Comparison> {
        let mut comparison = Comparison::measure(subjects, seeds)?;
        comparison.variant = variant.cloned();
        if self.separate {
            comparison.separate_seeds();
        }
        if !self.metrics.is_empty() {
            comparison.show_only(&self.metrics);
        }
        Ok(comparison)
    }

    fn printed(&self, comparisons: &[Comparison]) -> Result<String> {
        Ok(match (self.json, &self.vary) {
            (false, _) => comparisons.iter().map(Comparison::text).collect::<Vec<_>>().join("\n"),
            (true, None) => serde_json::to_string_pretty(&comparisons[0])? + "\n",
            (true, Some(Variation { key, values })) => {
                let values: Vec<_> = values.iter().map(|variant| &variant.setting.value).collect();
                format!("{:#}\n", json!({"format": 1, "key": key, "values": values, "comparisons": comparisons}))
            }
        })
    }
}
