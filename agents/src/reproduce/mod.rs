//! Repeats a paper's experiments over several seeds, and tests its claims. `docs/reproduction.md` has the results.

mod depth;
mod reproduction;
mod runs;
mod sonar;
mod study;

use anyhow::{Result, ensure};
use auv_control::files::{check_outputs, write_output};
use auv_control::report::{Claim, Page};
use auv_control::settings::Setting;
use serde_json::json;

use crate::config::RECIPES;
pub use reproduction::{Paper, Reproduction};
use study::Study;

pub const REPORT: &str = "report.html";
const CLAIMS: &str = "claims.json";
/// The experiments differ in these keys, or depend on them.
const RESERVED_KEYS: [&str; 5] = ["seed", "env_id", "algorithm", "keep_policies_after", "dqn.replay"];

impl Reproduction {
    /// Trains the runs that are not finished, and writes the report.
    pub fn complete(&self, command: &str) -> Result<Vec<Claim>> {
        for Setting { key, .. } in &self.settings {
            ensure!(
                !RESERVED_KEYS.contains(&key.as_str()),
                "the experiments set {key} themselves: use `train` for that"
            );
        }
        if self.folder.exists() {
            check_outputs([CLAIMS, REPORT].map(|name| self.folder.join(name)))?;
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
}
