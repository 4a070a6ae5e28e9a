//! Serves pools of simulated environments over gRPC.
//!
//! A [`Session`] answers requests and knows no network. A [`Server`] puts sessions behind the `auv.v1.Gym` service.

mod access;
pub mod cli;
mod connection;
mod convert;
mod cost;
mod credentials;
mod framing;
mod gym;
mod health;
mod heap;
mod heartbeat;
mod keepalive;
mod limits;
mod listener;
mod live;
mod memory;
mod messages;
mod metrics;
mod pools;
mod prometheus;
mod request_cost;
mod router;
mod server;
mod session;
mod snapshot;
mod threads;
mod trail;
mod unary_pools;
#[cfg(unix)]
mod unix_authority;
mod web;

pub use access::Access;
pub use auv_sim::built_in_vehicles;
pub use credentials::Credentials;
pub use heap::CountingAllocator;
pub use limits::Limits;
pub use listener::Listener;
pub use server::Server;
pub use session::Session;
