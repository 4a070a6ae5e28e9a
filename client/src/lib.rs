//! The Rust client of auv-server. Calls block, so make them outside any async runtime.
//!
//! ```no_run
//! use auv_client::{Client, PoolOptions};
//!
//! let client = Client::new("127.0.0.1:50051")?;
//! let mut pool = client.make("AuvDepth-v0", &PoolOptions { num_envs: 2, ..PoolOptions::default() })?;
//! pool.reset(Some(0))?;
//! let step = pool.step([0.5, -0.5])?;
//! println!("{:?}", step.rewards);
//! # Ok::<(), auv_client::Error>(())
//! ```

mod address;
mod busy_poll;
mod client;
mod connection;
mod dial;
mod endpoint;
mod error;
mod files;
mod fork;
mod options;
mod pool;
mod socket;
mod stream;
mod tls;
mod token;
mod waiter;

pub use auv_proto::{Config, v1};
pub use busy_poll::BusyPoll;
pub use client::Client;
pub use error::Error;
pub use files::inline_files;
pub use options::Options;
pub use pool::{Pool, PoolOptions, Transport};
pub use socket::Io;
pub use token::Token;
pub use tonic::Code;
