//! What a server refuses to take on.

use std::fmt::Display;

use auv_proto::MAX_MESSAGE_BYTES;
use auv_sim::{Autoreset, Environment, Pool};
use clap::{Parser, value_parser};
use serde_json::Value;
use tonic::Status;

use crate::connection::FILES_EACH;

/// What a pool takes whatever its size: its spec, its stream and their buffers.
const POOL_BYTES: usize = 32 << 10;
/// A step's results exist as the threads' parts, as columns and encoded, while the last step's may still be on their way.
const COPIES_OF_A_REPLY: usize = 5;
/// A config's value as JSON, and in the task's own form.
const CONFIG_VALUE_BYTES: usize = 64;
/// The most that a config's value takes as text in a snapshot.
const CONFIG_TEXT_BYTES: usize = 25;
const SPARE_SOCKETS: u64 = 16;
const OTHER_FILES: u64 = 32;

#[derive(Debug, Clone, Parser)]
#[command(about = None, long_about = None, next_help_heading = "Limits")]
pub struct Limits {
    /// The most connections at once, not counting health checks
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u32).range(1..=1 << 20))]
    pub max_connections: u32,
    /// The most pools at once
    #[arg(long, value_name = "N", default_value_t = 4096)]
    pub max_pools: u32,
    /// The most environments in all pools together
    #[arg(long, value_name = "N", default_value_t = 1 << 22)]
    pub max_envs: u32,
    /// The most environments in one pool
    #[arg(long, value_name = "N", default_value_t = 1 << 18)]
    pub max_pool_envs: u32,
    /// The most memory that all pools together are estimated to need
    #[arg(long, value_name = "MIB", default_value_t = 4096)]
    pub max_memory: u32,
    /// The most time on one core that one step or reset of a pool is estimated to take
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 2000)]
    pub max_step_work: u32,
    /// Seconds without a call after which a pool made by the unary Make is freed
    #[arg(long, value_name = "SECONDS", default_value_t = 3600, value_parser = value_parser!(u32).range(1..))]
    pub idle_timeout: u32,
    /// Seconds without an answer from a client's machine after which its streams' pools are freed
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u32).range(2..=86_400))]
    pub keepalive: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self::parse_from(["auv-server"])
    }
}

/// What a pool asks of the server.
#[derive(Clone, Copy)]
pub struct Cost {
    pub envs: usize,
    pub bytes: usize,
    /// Nanoseconds on one core, as is `reset`.
    pub step: usize,
    pub reset: usize,
}

/// What the open pools add up to.
#[derive(Clone, Default)]
pub struct Usage {
    pub pools: usize,
    pub envs: usize,
    pub bytes: usize,
}

impl Limits {
    /// Refuses a pool that is too much even for an empty server, before anything is allocated for it.
    pub(crate) fn check_pool(
        &self,
        environment: &Environment,
        num_envs: u32,
        autoreset: Autoreset,
    ) -> Result<Cost, Status> {
        if num_envs == 0 {
            return Err(Status::invalid_argument("num_envs: must be at least 1"));
        }
        let (spec, envs) = (environment.spec(), num_envs as usize);
        within(format_args!("num_envs: {envs}"), envs, self.max_pool_envs, "", "--max-pool-envs")?;

        // When every episode ends at once, a same-step reply holds observations and infos twice.
        let rows = if autoreset == Autoreset::SameStep { 2 } else { 1 };
        let reply_bytes = envs * (rows * (4 * spec.observations.len() + 8 * spec.infos.len()) + 10);
        let (state_bytes, values) =
            (Pool::state_bytes(environment, envs), environment.config.values().map(count_values).sum::<usize>());
        let message = reply_bytes.max(state_bytes + values * CONFIG_TEXT_BYTES).div_ceil(1 << 20);
        let need =
            format_args!("num_envs: a step or a snapshot of {envs} such environments takes {message} MiB, which");
        // The rest is for the fields' names and lengths.
        within(need, message, (MAX_MESSAGE_BYTES >> 20) as u32 - 1, " MiB", "message size")?;

        let (step, reset) = (envs.saturating_mul(spec.step_cost), envs.saturating_mul(spec.reset_cost));
        let work = step.max(reset).div_ceil(1_000_000);
        let need = format_args!("num_envs: a step or a reset of {envs} such environments takes about {work} ms, which");
        within(need, work, self.max_step_work, " ms", "--max-step-work")?;

        let bytes = POOL_BYTES + state_bytes + COPIES_OF_A_REPLY * reply_bytes + values * CONFIG_VALUE_BYTES;
        Ok(Cost { envs, bytes, step, reset })
    }

    /// Refuses a pool for which the others leave no room.
    pub(crate) fn check_room(&self, usage: &Usage, cost: &Cost) -> Result<(), Status> {
        let (pools, envs, mib) =
            (usage.pools + 1, usage.envs + cost.envs, (usage.bytes + cost.bytes).div_ceil(1 << 20));
        within(format_args!("the server would hold {pools} pools, which"), pools, self.max_pools, "", "--max-pools")?;
        within(
            format_args!("the server would hold {envs} environments, which"),
            envs,
            self.max_envs,
            "",
            "--max-envs",
        )?;
        within(
            format_args!("the server's pools would need {mib} MiB, which"),
            mib,
            self.max_memory,
            " MiB",
            "--max-memory",
        )
    }

    /// More than `max_connections`, so that a full server can still answer probes and say why it refuses.
    pub(crate) fn max_sockets(&self) -> u64 {
        u64::from(self.max_connections) * 5 / 4 + SPARE_SOCKETS
    }

    /// Raises the process's limit on open files, and lowers `max_connections` if that is still too low.
    pub(crate) fn fit_open_files(&mut self) -> std::io::Result<()> {
        let needed = self.max_sockets() * FILES_EACH + OTHER_FILES;
        let allowed = rlimit::increase_nofile_limit(needed)?;
        if allowed < needed {
            let sockets = allowed.saturating_sub(OTHER_FILES) / FILES_EACH;
            self.max_connections = (sockets.saturating_sub(SPARE_SOCKETS) * 4 / 5).max(1) as u32;
            tracing::info!("--max-connections is only {}, because `ulimit -Hn` is {allowed}", self.max_connections);
        }
        Ok(())
    }
}

fn within(need: impl Display, amount: usize, limit: u32, unit: &str, name: &str) -> Result<(), Status> {
    if amount <= limit as usize {
        return Ok(());
    }
    Err(Status::resource_exhausted(format!("{need} is over the limit of {limit}{unit} ({name})")))
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(fields) => fields.values().map(count_values).sum(),
        Value::String(text) => text.len() / CONFIG_TEXT_BYTES,
        _ => 0,
    }
}
