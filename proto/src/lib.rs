//! The `auv.v1` protocol: generated types, and the few helpers that both ends need. `auv/v1/gym.proto` is the manual.

mod config;
mod limits;
mod packed;
mod spec;

pub use config::{Config, config_from_struct, config_to_struct};
pub use limits::{MAX_CONFIG_BYTES, MAX_CONFIG_DEPTH, MAX_MESSAGE_BYTES, check_config_size, too_deep};

/// The generated messages, client and server.
pub mod v1 {
    tonic::include_proto!("auv.v1");
}

/// The compiled `.proto` files, for reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// The metadata with which a `Play` stream asks for heartbeats. Its value is their period in milliseconds.
pub const HEARTBEAT_METADATA: &str = "auv-heartbeat-ms";

/// Where the server listens, and clients look, unless told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:50051";
