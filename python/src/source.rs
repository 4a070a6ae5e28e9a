//! Where pools live: on a server, or in this process.

use std::sync::Arc;

use auv_client::v1::{PlayReply, PlayRequest};
use auv_client::{Client, Error, Options, Transport};
use auv_server::Session;

use crate::error::interrupted;

/// An empty address means this process.
pub fn client(address: &str) -> Result<Client, Error> {
    if address.is_empty() {
        return Ok(Client::direct(|| Box::new(InProcess::default())));
    }
    let options = Options { interrupt: Some(Arc::new(interrupted)), ..Options::from_env() };
    Ok(Client::new(address)?.with_options(options))
}

/// Hands requests straight to the server's handler, with no serialisation.
#[derive(Default)]
struct InProcess {
    session: Session,
    request: PlayRequest,
}

impl Transport for InProcess {
    fn send(&mut self, request: PlayRequest) -> Result<(), Error> {
        self.request = request;
        Ok(())
    }

    fn receive(&mut self) -> Result<PlayReply, Error> {
        Ok(self.session.handle(std::mem::take(&mut self.request)))
    }
}
