//! Serves pools of simulated environments over gRPC.
//!
//! A [`Session`] answers requests and knows no network. A [`Server`] puts sessions behind the `auv.v1.Gym` service.

pub mod cli;
mod convert;
mod limits;
mod listener;
mod server;
mod service;
mod session;
mod snapshot;
mod threads;
mod unary_pools;

pub use limits::Limits;
pub use listener::Listener;
pub use server::Server;
pub use session::Session;
