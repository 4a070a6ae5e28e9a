//! The runs of a sweep, and their folders.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use auv_control::files::run_files::CONFIG;
use auv_control::settings::Setting;
use auv_control::variation::{Variant, Variation};

use super::jobs::Job;
use crate::config::Recipe;
use crate::train::Training;

const MOST_RUNS: u64 = 10_000;
/// In bytes, and well within what every file system takes.
const LONGEST_FOLDER_NAME: usize = 120;

/// A recipe, trained at every combination of the varied values with the seeds from 1 to `seeds`.
pub struct Sweep {
    pub folder: PathBuf,
    /// Each setting's seeds, one setting after another.
    pub jobs: Vec<Job>,
    pub(super) seeds: usize,
}

impl Sweep {
    /// With no `folder`, it is runs/RECIPE.
    pub fn new(
        recipe: &str,
        settings: &[Setting],
        variations: &[Variation],
        seeds: u64,
        folder: Option<PathBuf>,
    ) -> Result<Self> {
        check_keys(settings, variations)?;
        let runs = variations.iter().fold(seeds, |runs, variation| runs.saturating_mul(variation.values.len() as u64));
        ensure!(runs <= MOST_RUNS, "that is {runs} runs, and the limit is {MOST_RUNS}");
        let recipe_name = Recipe::name_of(recipe);
        let folder = folder.unwrap_or_else(|| format!("runs/{recipe_name}").into());
        ensure!(!folder.join(CONFIG).exists(), "{} is a run's folder: choose another --out", folder.display());

        let mut jobs: Vec<Job> = Vec::new();
        for variants in combinations(variations) {
            let label = variants.iter().map(|variant| variant.label()).collect::<Vec<_>>().join(",");
            let varied = variants.iter().map(|variant| variant.setting.clone());
            let loaded = Recipe::load(recipe, &settings.iter().cloned().chain(varied).collect::<Vec<_>>());
            let loaded = if label.is_empty() { loaded } else { loaded.with_context(|| label.clone()) };
            let setting = Arc::new(loaded?.config);
            if let Some(twin) = jobs.iter().step_by(seeds as usize).find(|job| job.setting == setting) {
                bail!("{label} would train the same runs as {}", twin.name.trim_end_matches("/seed1"));
            }
            let parent = folder.join(folder_name(&label));
            let name = if label.is_empty() { &recipe_name } else { &label };
            jobs.extend((1..=seeds).map(|seed| Job {
                name: if seeds == 1 { name.clone() } else { format!("{name}/seed{seed}") },
                folder: parent.join(format!("seed{seed}")),
                setting: setting.clone(),
                seed,
            }));
        }
        Ok(Self { folder, jobs, seeds: seeds as usize })
    }

    /// Refuses now, before any folder is made, what the last setting would otherwise refuse after hours.
    pub fn check(&self, training: &Training) -> Result<()> {
        self.check_outputs()?;
        let mut new_settings = self.jobs.iter().step_by(self.seeds).filter(|job| !job.is_begun());
        new_settings.try_for_each(|job| training.check(&job.config()).with_context(|| job.name.clone()))
    }
}

fn check_keys(settings: &[Setting], variations: &[Variation]) -> Result<()> {
    let mut keys: Vec<_> = settings.iter().map(|setting| &setting.key).collect();
    for Variation { key, .. } in variations {
        ensure!(!keys.contains(&key), "{key} is varied, so it cannot also be set, or varied twice");
        keys.push(key);
    }
    ensure!(keys.iter().all(|key| *key != "seed"), "the seeds are those from 1 to N: choose N with --seeds");
    Ok(())
}

/// The last key changes fastest. With no keys there is one combination, which is empty.
fn combinations(variations: &[Variation]) -> Vec<Vec<&Variant>> {
    variations.iter().fold(vec![Vec::new()], |combinations, variation| {
        let with_each = |earlier: Vec<_>| variation.values.iter().map(move |value| [&earlier[..], &[value]].concat());
        combinations.into_iter().flat_map(with_each).collect()
    })
}

/// The label itself where every shell and file system takes it. Otherwise its plain parts, with a checksum of the
/// whole, so that a setting keeps its folder when a later sweep adds others.
fn folder_name(label: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "._-+=,".contains(character);
    if label.len() <= LONGEST_FOLDER_NAME && label.chars().all(is_plain) && !label.ends_with('.') {
        return label.into();
    }
    let parts: Vec<_> = label.split(|character| !is_plain(character)).filter(|part| !part.is_empty()).collect();
    format!("{:.LONGEST_FOLDER_NAME$}-{:08x}", parts.join("_").replace("=_", "="), crc32c::crc32c(label.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_never_leaves_its_folder_or_shares_it() {
        assert_eq!(folder_name("ddpg.gamma=0.9,steps=1e5"), "ddpg.gamma=0.9,steps=1e5");
        let long = ["a", "b"].map(|end| format!("k={}{end}", "é-".repeat(300)));
        let names = ["k=../../a", "k=..\\..\\a", "k=[1,2]", "k=(1,2)", &long[0], &long[1]].map(folder_name);
        assert!(names.iter().all(|name| name.starts_with("k=") && !name.contains(['/', '\\']) && name.len() < 140));
        assert_eq!(std::collections::HashSet::from(names).len(), 6);
    }
}
