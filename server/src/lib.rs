//! Serves pools of simulated environments over gRPC.
//!
//! A [`Session`] answers requests and knows no network. A [`Server`] puts sessions behind the `auv.v1.Gym` service.

mod access;
pub mod cli;
mod connection;
mod convert;
mod credentials;
mod gate;
mod keepalive;
mod limits;
mod listener;
mod live;
mod metrics;
mod pools;
mod server;
mod service;
mod session;
mod snapshot;
mod threads;
mod trail;
mod unary_pools;
mod web;

pub use access::Access;
pub use credentials::Credentials;
pub use limits::Limits;
pub use listener::Listener;
pub use server::Server;
pub use session::Session;
