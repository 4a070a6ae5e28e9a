//! Reading configs: defaults, overrides, and errors that name the key.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::Error;
use crate::random::{Rng, uniform};

pub use auv_config::Config;
pub(crate) use auv_config::{table, unknown};

/// Reads a whole config into its typed form.
pub(crate) fn parse<T: DeserializeOwned>(config: &Config) -> Result<T, Error> {
    auv_config::parse(config).map_err(|error| Error::Invalid(error.0))
}

/// Reads one key's value.
pub(crate) fn parse_value<T: DeserializeOwned>(key: &str, value: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| invalid(format!("{key}{}", error.path()).trim_end_matches('.'), error.inner()))
}

pub(crate) fn invalid(key: impl Display, problem: impl Display) -> Error {
    Error::Invalid(auv_config::KeyError::new(key, problem).0)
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

pub(crate) fn in_arena(key: &str, point: [f64; 2], arena: [f64; 2]) -> Result<(), Error> {
    if point.iter().all(|coordinate| (arena[0]..=arena[1]).contains(coordinate)) {
        return Ok(());
    }
    Err(invalid(key, format!("{point:?} is outside the \"arena\", {arena:?}")))
}

pub(crate) fn within_count(key: &str, count: usize, range: RangeInclusive<usize>) -> Result<(), Error> {
    if range.contains(&count) {
        return Ok(());
    }
    Err(invalid(key, format!("has {count} entries, and must have {} to {}", range.start(), range.end())))
}

/// A number, or an interval to draw one from at each reset.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, or [low, high] to draw one at each reset")]
pub(crate) enum Drawn {
    Fixed(f64),
    Between([f64; 2]),
}

impl Drawn {
    pub fn interval(self) -> [f64; 2] {
        match self {
            Self::Fixed(value) => [value; 2],
            Self::Between(interval) => interval,
        }
    }

    pub fn is(self, value: f64) -> bool {
        self.interval() == [value; 2]
    }

    pub fn is_fixed(self) -> bool {
        self.is(self.interval()[0])
    }

    pub fn check(self, key: &str, range: RangeInclusive<f64>) -> Result<(), Error> {
        interval_within(key, self.interval(), range)
    }

    pub fn draw(self, rng: &mut Rng) -> f64 {
        uniform(rng, self.interval())
    }

    /// The number at a `place` from 0, the low end, to 1, the high end.
    pub fn at(self, place: f64) -> f64 {
        let [low, high] = self.interval();
        low + (high - low) * place
    }

    /// The same for positive numbers, where equal steps of `place` are equal ratios.
    pub fn by_ratio(self, place: f64) -> f64 {
        let [low, high] = self.interval();
        if low == high { low } else { (low * (high / low).powf(place)).min(high) }
    }
}

/// Hands each part of an environment its own keys. A value is the user's, or else the id's preset, or else the part's
/// default. A key that no part asks for is unknown.
pub(crate) struct Keys<'a> {
    preset: &'a Config,
    /// The preset's changes for the vehicle at hand.
    adapted: Config,
    overrides: &'a Config,
    resolved: Config,
}

impl<'a> Keys<'a> {
    pub fn new(preset: &'a Config, overrides: &'a Config) -> Self {
        Self { preset, adapted: Config::new(), overrides, resolved: Config::new() }
    }

    /// Changes the preset of keys that `read` has yet to take, where the id's own would not suit the user's vehicle.
    pub fn adapt_preset(&mut self, changes: Value) {
        self.adapted.extend(table(changes));
    }

    pub fn read<C: Serialize + DeserializeOwned>(&mut self, defaults: C) -> Result<C, Error> {
        let mut own = table(defaults);
        for (key, value) in &mut own {
            if let Some(chosen) = self.overrides.get(key).or(self.adapted.get(key)).or(self.preset.get(key)) {
                *value = chosen.clone();
            }
        }
        let config = parse(&own)?;
        // Written out again, so that two ways to spell one config compare equal.
        self.resolved.extend(table(&config));
        Ok(config)
    }

    /// The preset's and the user's value of a key that its part reads by itself, and then passes to `resolve`.
    pub fn raw(&self, key: &str) -> (Option<&'a Value>, Option<&'a Value>) {
        (self.preset.get(key), self.overrides.get(key))
    }

    /// The one of those two that counts. It is None if that is null, or if neither is set.
    pub fn value(&self, key: &str) -> Option<&'a Value> {
        let (preset, chosen) = self.raw(key);
        chosen.or(preset).filter(|value| !value.is_null())
    }

    pub fn resolve(&mut self, key: &str, value: impl Serialize) {
        self.resolved.insert(key.into(), serde_json::to_value(value).expect("a config is plain data"));
    }

    /// Whether the user set this key.
    pub fn is_chosen(&self, key: &str) -> bool {
        self.overrides.contains_key(key)
    }

    /// For a key that was read but cannot apply. A preset's value gives way to `off`, and the user's is refused.
    pub fn switch_off<T>(&mut self, key: &str, value: &mut T, off: T, why: &str) -> Result<(), Error>
    where
        T: PartialEq + Serialize,
    {
        if *value != off && self.is_chosen(key) {
            return Err(invalid(key, why));
        }
        self.resolve(key, &off);
        *value = off;
        Ok(())
    }

    /// Every key with its value.
    pub fn finish(self) -> Result<Config, Error> {
        debug_assert!(self.preset.keys().all(|key| self.resolved.contains_key(key)));
        match self.overrides.keys().find(|key| !self.resolved.contains_key(*key)) {
            Some(key) => Err(Error::Invalid(unknown("config key", key, self.resolved.keys().map(String::as_str)))),
            None => Ok(self.resolved),
        }
    }
}
