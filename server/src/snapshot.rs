//! The bytes of a snapshot. Checkpoints store them, so every format that was ever released must stay readable.

use auv_sim::config::Config;
use auv_sim::{Environment, Error, Observed, Pool, PoolState};
use prost::Message;

const FORMAT: u32 = 1;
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
}

pub fn take(pool: &Pool) -> Result<Vec<u8>, Error> {
    let (PoolState { values, random_states, steps, ended }, environment) = (pool.snapshot()?, pool.environment());
    let stored = Stored {
        format: FORMAT,
        env_id: environment.id.into(),
        config: serde_json::Value::from(environment.config.clone()).to_string(),
        values,
        random_states: random_states.iter().flat_map(|state| state.to_le_bytes()).collect(),
        steps,
        ended,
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
    match stored.format {
        FORMAT => {}
        0 => return Err(damaged()),
        newer => return Err(refusal(format!("has format {newer}, and this server reads up to {FORMAT}: upgrade it"))),
    }
    if stored.config.len() > LONGEST_CONFIG {
        return Err(damaged());
    }
    check_origin(pool.environment(), &stored.env_id, &serde_json::from_str(&stored.config).map_err(|_| damaged())?)?;
    let random_states = stored.random_states.as_chunks().0.iter().map(|&state| u128::from_le_bytes(state)).collect();
    pool.restore(&PoolState { values: stored.values, random_states, steps: stored.steps, ended: stored.ended })
}

fn check_origin(own: &Environment, id: &str, config: &Config) -> Result<(), Error> {
    if id != own.id {
        return Err(refusal(format!("is of {id:.64}, and this pool is of {}", own.id)));
    }
    if *config == own.config {
        return Ok(());
    }
    // An earlier release knew fewer keys, and reading its config again fills in their defaults.
    let origin = Environment::new(id, config)?;
    match own.config.iter().find(|&(key, value)| origin.config.get(key) != Some(value)) {
        Some((key, _)) => Err(refusal(format!("was taken with another value of the config key {key:?}"))),
        None => Ok(()),
    }
}

fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("snapshot: {problem}"))
}
