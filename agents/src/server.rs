//! Chooses the server. Environments are always reached over gRPC, even inside this process.

use anyhow::Result;
use auv_client::Client;
use auv_control::files::note_input;
use auv_server::{Limits, Server};

/// A client of the server at `address`, or else of a private one inside this process.
pub fn connect(address: Option<&str>) -> Result<Client> {
    // The client reads these two files by itself.
    for path in ["AUV_TOKEN_FILE", "AUV_CA"].into_iter().filter_map(std::env::var_os) {
        note_input(path.as_ref());
    }
    Ok(match address {
        Some(address) => Client::new(address)?,
        None => Server::new(Limits::default()).into_private_client(),
    })
}
