//! The bytes of a snapshot. Checkpoints store them, so every format that was ever released must stay readable.

use auv_sim::config::Config;
use auv_sim::{Environment, Error, Observed, Pool, PoolState, Section};
use prost::Message;
use serde_json::{Value, json};

const FORMAT: u32 = 2;
const CHECKSUM_BYTES: usize = 4;
/// More than the JSON of any config that Make accepts.
const LONGEST_CONFIG: usize = 3 * auv_proto::MAX_CONFIG_BYTES;

/// Followed by the CRC-32 of its encoding, little-endian.
#[derive(Message)]
struct Stored {
    #[prost(uint32, tag = "1")]
    format: u32,
    #[prost(string, tag = "2")]
    env_id: String,
    /// JSON.
    #[prost(string, tag = "3")]
    config: String,
    #[prost(double, repeated, tag = "4")]
    values: Vec<f64>,
    /// Sixteen little-endian bytes for each environment.
    #[prost(bytes, tag = "5")]
    random_states: Vec<u8>,
    #[prost(uint64, repeated, tag = "6")]
    steps: Vec<u64>,
    #[prost(bool, repeated, tag = "7")]
    ended: Vec<bool>,
    /// What each environment's values are. Format 1 did not say.
    #[prost(message, repeated, tag = "8")]
    layout: Vec<StoredSection>,
}

#[derive(Message)]
struct StoredSection {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(uint32, tag = "2")]
    size: u32,
}

pub fn take(pool: &Pool) -> Result<Vec<u8>, Error> {
    let PoolState { layout, values, random_states, steps, ended } = pool.snapshot()?;
    let environment = pool.environment();
    let stored = Stored {
        format: FORMAT,
        env_id: environment.id.into(),
        config: Value::from(environment.config.clone()).to_string(),
        values,
        random_states: random_states.iter().flat_map(|state| state.to_le_bytes()).collect(),
        steps,
        ended,
        layout: layout.into_iter().map(|Section { name, size }| StoredSection { name, size: size as u32 }).collect(),
    };
    let mut bytes = stored.encode_to_vec();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}

pub fn restore(pool: &mut Pool, bytes: &[u8]) -> Result<Observed, Error> {
    let damaged = || refusal("is damaged, or is not a snapshot");
    let (body, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>().ok_or_else(damaged)?;
    if crc32fast::hash(body).to_le_bytes() != *checksum {
        return Err(damaged());
    }
    let stored = Stored::decode(body).map_err(|_| damaged())?;
    let section = |StoredSection { name, size }| Section { name, size: size as usize };
    let layout = match stored.format {
        FORMAT => stored.layout.into_iter().map(section).collect(),
        1 => pool.version_1_layout(stored.values.len()),
        0 => return Err(damaged()),
        newer => return Err(refusal(format!("has format {newer}, and this server reads up to {FORMAT}: upgrade it"))),
    };
    if stored.config.len() > LONGEST_CONFIG {
        return Err(damaged());
    }
    let config = serde_json::from_str(&stored.config).map_err(|_| damaged())?;
    check_origin(pool.environment(), &stored.env_id, &config, stored.format)?;
    let random_states = stored.random_states.as_chunks().0.iter().map(|&state| u128::from_le_bytes(state)).collect();
    pool.restore(&PoolState { layout, values: stored.values, random_states, steps: stored.steps, ended: stored.ended })
}

fn check_origin(own: &Environment, id: &str, config: &Config, format: u32) -> Result<(), Error> {
    if id != own.id {
        return Err(refusal(format!("is of {id:.64}, and this pool is of {}", own.id)));
    }
    if *config == own.config {
        return Ok(());
    }
    // An earlier release knew fewer keys, and reading its config again fills in their defaults.
    let origin = Environment::new(id, config)?;
    let is_same = |key: &str, value: &Value| match origin.config.get(key) {
        Some(stored) if key == "vehicle" && format == 1 => is_same_but_for_munk_terms(stored, value),
        stored => stored == Some(value),
    };
    match own.config.iter().find(|&(key, value)| !is_same(key, value)) {
        Some((key, _)) => Err(refusal(format!("was taken with another value of the config key {key:?}"))),
        None => Ok(()),
    }
}

/// In the release of format 1, a vehicle that changed its base's added mass kept the base's terms that depend on it. The
/// same file now moves them, and its snapshots must go on opening.
fn is_same_but_for_munk_terms(stored: &Value, own: &Value) -> bool {
    let mut expected = stored.clone();
    if let Some(derivatives) = expected.get_mut("derivatives").and_then(Value::as_object_mut) {
        let added_mass: Config = derivatives.clone().into_iter().filter(|(name, _)| name.ends_with("dot")).collect();
        let on_base = Config::from_iter([("vehicle".into(), json!({"base": "remus100", "derivatives": added_mass}))]);
        let moved =
            Environment::new("AuvDepth-v0", &on_base).map_or(Value::Null, |base| base.config["vehicle"].clone());
        for name in ["Muw", "Muq", "Zuq", "Nuv", "Nur", "Yur", "Mrp", "Npq"] {
            let value = &own["derivatives"][name];
            if !value.is_null() && *value == moved["derivatives"][name] {
                derivatives.insert(name.into(), value.clone());
            }
        }
    }
    expected == *own
}

fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("snapshot: {problem}"))
}
