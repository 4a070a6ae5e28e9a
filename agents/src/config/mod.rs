//! A run's config: a recipe, and the user's changes to it. `docs/training.md` explains each key.

mod recipes;
mod run_config;

pub use recipes::{RECIPES, Recipe};
pub use run_config::RunConfig;
