//! What a server refuses to take on.

use auv_proto::MAX_MESSAGE_BYTES;
use auv_sim::{Environment, Pool};
use clap::Parser;
use tonic::Status;

#[derive(Debug, Clone, Parser)]
#[command(about = None, long_about = None)]
pub struct Limits {
    /// The most environments in one pool
    #[arg(long, value_name = "N", default_value_t = 1 << 18)]
    pub max_pool_envs: u32,
    /// Seconds without a call after which a pool made by the unary Make is freed
    #[arg(long, value_name = "SECONDS", default_value_t = 3600, value_parser = clap::value_parser!(u32).range(1..))]
    pub idle_timeout: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self::parse_from(["auv-server"])
    }
}

impl Limits {
    /// Refuses a pool before anything is allocated for it.
    pub(crate) fn check_pool(&self, environment: &Environment, num_envs: u32) -> Result<(), Status> {
        if num_envs == 0 {
            return Err(Status::invalid_argument("num_envs: must be at least 1"));
        }
        if num_envs > self.max_pool_envs {
            let limit = self.max_pool_envs;
            return Err(Status::resource_exhausted(format!(
                "num_envs: {num_envs} is over the limit of {limit} (--max-pool-envs)"
            )));
        }
        let (spec, num_envs) = (environment.spec(), num_envs as usize);
        // When every episode ends at once, a same-step reply holds observations and infos twice.
        let step_bytes = num_envs * (2 * (4 * spec.observations.len() + 8 * spec.infos.len()) + 10);
        let bytes = step_bytes.max(Pool::state_bytes(environment, num_envs));
        if bytes > MAX_MESSAGE_BYTES / 16 * 15 {
            return Err(Status::resource_exhausted(format!(
                "num_envs: a step or a snapshot of {num_envs} such environments takes {} MiB, too much for the {} MiB limit on a message",
                bytes >> 20,
                MAX_MESSAGE_BYTES >> 20
            )));
        }
        Ok(())
    }
}
