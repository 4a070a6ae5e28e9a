//! What a server refuses to take on.

use std::fmt::Display;

use auv_proto::MAX_MESSAGE_BYTES;
use clap::{Parser, value_parser};
use tonic::Status;

use crate::cost::PoolCost;
use crate::memory::MIB;

/// Its socket, and four for its runtime.
const FILES_PER_CONNECTION: u64 = 5;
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
    /// The most memory for pools, requests and replies. Each connection, and the program itself, take a little more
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
    /// Whether they come from `auv-server`'s command line, so that a refusal can name the flag to change.
    #[arg(skip = true)]
    pub has_flags: bool,
}

/// The flags' defaults, for a simulator inside another program.
impl Default for Limits {
    fn default() -> Self {
        Self { has_flags: false, ..Self::parse_from(["auv-server"]) }
    }
}

/// What the open pools add up to.
#[derive(Clone, Default)]
pub struct Usage {
    pub pools: usize,
    pub envs: usize,
    pub bytes: usize,
}

impl Limits {
    pub(crate) fn check_num_envs(&self, num_envs: u32) -> Result<(), Status> {
        if num_envs == 0 {
            return Err(Status::invalid_argument("num_envs: must be at least 1"));
        }
        if num_envs > self.max_pool_envs {
            let need = format!("num_envs: {num_envs}");
            return Err(self.refusal(need, self.max_pool_envs, "--max-pool-envs", "environments in one pool"));
        }
        Ok(())
    }

    /// Refuses a pool that is too much even for an empty server.
    pub(crate) fn check_pool(&self, cost: &PoolCost) -> Result<(), Status> {
        let envs = cost.envs;
        let message_mib = cost.message_bytes.div_ceil(MIB);
        // The last MiB is for the fields' numbers and lengths.
        let max_message_mib = MAX_MESSAGE_BYTES / MIB - 1;
        if message_mib > max_message_mib {
            return Err(Status::resource_exhausted(format!(
                "num_envs: a step or a snapshot of {envs} such environments takes {message_mib} MiB, which is over the \
                 limit of {max_message_mib} MiB (message size)"
            )));
        }
        let work_ms = cost.step_ns.max(cost.reset_ns).div_ceil(1_000_000);
        if work_ms > self.max_step_work as usize {
            let need =
                format!("num_envs: a step or a reset of {envs} such environments takes about {work_ms} ms, which");
            return Err(self.refusal(
                need,
                format!("{} ms", self.max_step_work),
                "--max-step-work",
                "work in one step",
            ));
        }
        Ok(())
    }

    /// Refuses to let the open pools add up to `usage`.
    pub(crate) fn check_usage(&self, usage: &Usage) -> Result<(), Status> {
        if usage.pools > self.max_pools as usize {
            let need = format!("there would be {} pools, which", usage.pools);
            return Err(self.refusal(need, self.max_pools, "--max-pools", "pools"));
        }
        if usage.envs > self.max_envs as usize {
            let need = format!("there would be {} environments, which", usage.envs);
            return Err(self.refusal(need, self.max_envs, "--max-envs", "environments"));
        }
        Ok(())
    }

    /// The refusal of a pool with which `mib` would be in use.
    pub(crate) fn out_of_memory(&self, mib: usize) -> Status {
        let need = format!("the pools would need {mib} MiB, which");
        self.refusal(need, format!("{} MiB", self.max_memory), "--max-memory", "memory")
    }

    fn refusal(&self, need: String, limit: impl Display, flag: &str, meaning: &str) -> Status {
        let name = if self.has_flags { flag } else { &format!("{meaning}, in this process: a server can allow more") };
        Status::resource_exhausted(format!("{need} is over the limit of {limit} ({name})"))
    }

    /// More than `max_connections`, so that a full server can still answer probes and say why it refuses.
    pub(crate) fn max_sockets(&self) -> u64 {
        u64::from(self.max_connections) * 5 / 4 + SPARE_SOCKETS
    }

    /// Raises the process's limit on open files, and lowers `max_connections` if that is still too low.
    pub(crate) fn fit_open_files(&mut self) -> std::io::Result<()> {
        let needed = self.max_sockets() * FILES_PER_CONNECTION + OTHER_FILES;
        let allowed = rlimit::increase_nofile_limit(needed)?;
        if allowed < needed {
            let sockets = allowed.saturating_sub(OTHER_FILES) / FILES_PER_CONNECTION;
            self.max_connections = (sockets.saturating_sub(SPARE_SOCKETS) * 4 / 5).max(1) as u32;
            tracing::info!("--max-connections is only {}, because `ulimit -Hn` is {allowed}", self.max_connections);
        }
        Ok(())
    }
}
