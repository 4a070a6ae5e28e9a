//! Configs as users write them: TOML, and `--set KEY=VALUE`. TOML has no null, so the text "null" stands for it.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use auv_client::Config;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// Dots lead into tables.
    pub key: String,
    pub value: Value,
}

impl FromStr for Setting {
    type Err = String;

    /// A value that is not TOML is text, so that names and paths need no quotes.
    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, as in steps=20000")?;
        let key = key.trim();
        let value = value.trim();
        if key.split('.').any(str::is_empty) || key.len() > 200 {
            return Err("a key is names joined by dots, in at most 200 characters".into());
        }
        let value = match value.parse() {
            Ok(value) => to_json(key, value).map_err(|error| error.to_string())?,
            Err(_) if value == "null" => Value::Null,
            Err(_) => value.into(),
        };
        Ok(Self::new(key, value))
    }
}

impl Setting {
    pub fn new(key: &str, value: impl Into<Value>) -> Self {
        Self { key: key.into(), value: value.into() }
    }

    pub fn path(&self) -> Vec<&str> {
        self.key.split('.').collect()
    }

    /// Sets the key, and makes the tables on the way to it. It never drops another value to make room for one.
    pub fn apply(&self, config: &mut Config) -> Result<()> {
        let mut path = self.path();
        let last = path.pop().unwrap_or_default();
        let mut table = config;
        for name in path {
            let slot = table.entry(name).or_insert(Value::Null);
            if slot.is_null() {
                *slot = Config::new().into();
            }
            table = match slot {
                Value::Object(inner) => inner,
                other => bail!("cannot set {}: \"{name}\" is {}, and not a table", self.key, abridged(other)),
            };
        }
        table.insert(last.into(), self.value.clone());
        Ok(())
    }
}

/// A value short enough for a heading. A file or a vehicle is given by its name.
pub fn abridged(value: &Value) -> String {
    const LONGEST: usize = 60;
    let text = value.get("file").or(value.get("name")).filter(|name| name.is_string()).unwrap_or(value).to_string();
    text.char_indices().nth(LONGEST).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

/// Lays `changes` over `config`, descending into the tables that both have.
pub fn merge(config: &mut Config, changes: &Config) {
    for (key, change) in changes {
        match (config.get_mut(key), change) {
            (Some(Value::Object(table)), Value::Object(changes)) => merge(table, changes),
            _ => _ = config.insert(key.clone(), change.clone()),
        }
    }
}

/// Removes the key at the end of a path through tables, if it is there.
pub fn remove(config: &mut Config, path: &[&str]) {
    match path {
        [] => {}
        [key] => _ = config.remove(*key),
        [key, rest @ ..] => {
            if let Some(Value::Object(table)) = config.get_mut(*key) {
                remove(table, rest);
            }
        }
    }
}

pub fn from_toml(text: &str) -> Result<Config> {
    table_to_json(text.parse()?)
}

/// Refuses a stored file that a later release wrote.
pub fn check_format(keys: &Config, known: u64) -> Result<()> {
    let found = keys.get("format").and_then(Value::as_u64).unwrap_or(known);
    ensure!(found <= known, "it has format version {found}, and this release reads up to {known}: use a newer release");
    Ok(())
}

pub fn to_toml(config: &Config) -> Result<String> {
    let table = toml::Table::try_from(spell_nulls(Value::Object(config.clone())));
    Ok(table.context("the config does not fit in TOML")?.to_string())
}

fn table_to_json(table: toml::Table) -> Result<Config> {
    table.into_iter().map(|(key, value)| to_json(&key, value).map(|value| (key, value))).collect()
}

fn to_json(key: &str, value: toml::Value) -> Result<Value> {
    Ok(match value {
        toml::Value::String(text) if text == "null" => Value::Null,
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        // People write a count as 2e5.
        toml::Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => (number as i64).into(),
        toml::Value::Float(number) => {
            ensure!(number.is_finite(), "\"{key}\" must be finite, not {number}");
            number.into()
        }
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(|item| to_json(key, item)).collect::<Result<_>>()?,
        toml::Value::Table(table) => table_to_json(table)?.into(),
    })
}

fn spell_nulls(value: Value) -> Value {
    match value {
        Value::Null => "null".into(),
        Value::Array(items) => items.into_iter().map(spell_nulls).collect(),
        Value::Object(table) => table.into_iter().map(|(key, value)| (key, spell_nulls(value))).collect(),
        other => other,
    }
}
