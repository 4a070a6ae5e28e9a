//! Reading configs: defaults, overrides, and errors that name the key.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;

pub type Config = Map<String, Value>;

/// No valid name is this long, and comparing or echoing a longer one would only cost time.
const LONGEST_NAME: usize = 64;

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
pub fn overlay(config: &mut Config, overrides: &Config) -> Result<(), Error> {
    overlay_below("", config, overrides)
}

fn overlay_below(prefix: &str, config: &mut Config, overrides: &Config) -> Result<(), Error> {
    for (key, value) in overrides {
        match (config.get_mut(key), value) {
            (Some(Value::Object(table)), Value::Object(changes)) if !table.is_empty() => {
                overlay_below(&format!("{prefix}{key}."), table, changes)?;
            }
            (Some(slot), _) => *slot = value.clone(),
            (None, _) => {
                let known: Vec<_> = config.keys().map(|known| format!("{prefix}{known}")).collect();
                let message = unknown("config key", &format!("{prefix}{key}"), known.iter().map(String::as_str));
                return Err(Error::Invalid(message));
            }
        }
    }
    Ok(())
}

/// Reads a whole config into its typed form.
pub fn parse<T: DeserializeOwned>(config: &Config) -> Result<T, Error> {
    serde_path_to_error::deserialize(config).map_err(|error| invalid(error.path(), error.inner()))
}

pub(crate) fn invalid(key: impl Display, problem: impl Display) -> Error {
    Error::Invalid(format!("config key \"{key}\": {problem}"))
}

pub(crate) fn within<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<(), Error> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(invalid(key, format!("{value} is outside {} to {}", range.start(), range.end())))
}

/// Checks a `[low, high]` pair.
pub(crate) fn interval_within(key: &str, [low, high]: [f64; 2], range: RangeInclusive<f64>) -> Result<(), Error> {
    within(key, low, range.clone())?;
    within(key, high, range)?;
    if low > high {
        return Err(invalid(key, format!("the low end, {low}, is above the high end, {high}")));
    }
    Ok(())
}
