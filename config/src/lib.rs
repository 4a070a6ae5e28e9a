//! Reads tables of config keys, with errors that name the key. The simulator and the agent share it.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub type Config = Map<String, Value>;

/// No valid name is this long, and comparing or echoing a longer one would only cost time.
const LONGEST_NAME: usize = 64;

/// A message that names the key at fault.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct KeyError(pub String);

impl KeyError {
    pub fn new(key: impl Display, problem: impl Display) -> Self {
        Self(format!("config key \"{key}\": {problem}"))
    }
}

/// Says that `name` is no known `kind` of thing, and which known one is nearest.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let known: Vec<_> = known.into_iter().collect();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name.to_lowercase(), &candidate.to_lowercase());
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or(&"");
    format!("unknown {kind} {name:?}: the nearest is {nearest:?}. Valid ones: {}", known.join(", "))
}

/// Writes `overrides` over `config`, descending into tables, and refuses any key that `config` lacks.
/// An empty table in `config` is free-form and takes any keys.
pub fn overlay(config: &mut Config, overrides: &Config) -> Result<(), KeyError> {
    overlay_below("", config, overrides)
}

fn overlay_below(prefix: &str, config: &mut Config, overrides: &Config) -> Result<(), KeyError> {
    for (key, value) in overrides {
        match (config.get_mut(key), value) {
            (Some(Value::Object(table)), Value::Object(changes)) if !table.is_empty() => {
                overlay_below(&format!("{prefix}{key}."), table, changes)?;
            }
            (Some(slot), _) => *slot = value.clone(),
            (None, _) => {
                let known: Vec<_> = config.keys().map(|known| format!("{prefix}{known}")).collect();
                let message = unknown("config key", &format!("{prefix}{key}"), known.iter().map(String::as_str));
                return Err(KeyError(message));
            }
        }
    }
    Ok(())
}

/// Reads a whole config into its typed form.
pub fn parse<T: DeserializeOwned>(config: &Config) -> Result<T, KeyError> {
    serde_path_to_error::deserialize(config).map_err(|error| KeyError::new(error.path(), error.inner()))
}

/// The keys of a typed config.
pub fn table(fields: impl Serialize) -> Config {
    match serde_json::to_value(fields) {
        Ok(Value::Object(keys)) => keys,
        _ => unreachable!("a config is a struct of plain data"),
    }
}
