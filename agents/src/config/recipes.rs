//! The recipes that are built in, and users' own.

use std::path::Path;

use anyhow::{Context, Result, bail};
use auv_control::files::{inline_files, read_text};
use auv_control::settings::Setting;

use super::run_config::RunConfig;

macro_rules! recipes {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../recipes/", $name, ".toml")))),*]
    };
}

/// Each name with its TOML.
pub const RECIPES: &[(&str, &str)] = recipes![
    "depth",
    "sonar",
    "depth-sea",
    "depth-any",
    "terrain",
    "station",
    "track",
    "sonar-sea",
    "traffic",
    "navigate-3d",
    "path",
    "dock",
    "depth-paper",
    "sonar-single-paper",
    "sonar-ten-paper"
];

pub struct Recipe {
    pub name: String,
    pub config: RunConfig,
}

impl Recipe {
    /// Takes a built-in recipe's name, or a file's path.
    pub fn load(name_or_path: &str, settings: &[Setting]) -> Result<Self> {
        let path = Path::new(name_or_path);
        let toml = match RECIPES.iter().find(|(name, _)| *name == name_or_path) {
            Some((_, toml)) => toml.to_string(),
            None if path.is_dir() => bail!("{name_or_path} is a folder, not a recipe: --resume continues a run"),
            None if path.extension().is_some() || path.exists() => {
                read_text(path).with_context(|| format!("cannot read the recipe {name_or_path}"))?
            }
            None => bail!(auv_config::unknown("recipe", name_or_path, RECIPES.iter().map(|(name, _)| *name))),
        };
        let mut config = RunConfig::resolve(&toml, settings).with_context(|| format!("recipe {name_or_path}"))?;
        // A run must outlive the files that it was started with.
        let wide = config.wide_test.as_mut().map(|test| &mut test.env);
        for keys in [&mut config.env, &mut config.training_env, &mut config.validation.env].into_iter().chain(wide) {
            inline_files(keys)?;
        }
        Ok(Self { name: Self::name_of(name_or_path), config })
    }

    pub fn name_of(name_or_path: &str) -> String {
        Path::new(name_or_path).file_stem().unwrap_or_default().to_string_lossy().into()
    }
}
