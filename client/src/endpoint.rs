//! All that it takes to open a connection to one server.

use std::sync::Arc;

use crate::address::Address;
use crate::error::Error;
use crate::options::Options;
use crate::pool::Transport;
use crate::socket::Io;

#[derive(Clone)]
pub struct Endpoint {
    /// What errors call the server.
    pub name: String,
    pub route: Route,
    pub options: Options,
}

#[derive(Clone)]
pub enum Route {
    Network(Address),
    /// Opens a byte stream of the caller's own.
    Custom(Arc<dyn Fn() -> std::io::Result<Box<dyn Io>> + Send + Sync>),
    /// Makes a transport of the caller's own, so that no message is serialised.
    Direct(Arc<dyn Fn() -> Box<dyn Transport> + Send + Sync>),
}

impl Endpoint {
    pub fn is_on_network(&self) -> bool {
        matches!(self.route, Route::Network(_))
    }

    pub fn unreachable(&self, cause: impl ToString) -> Error {
        Error::Unreachable { address: self.name.clone(), cause: cause.to_string() }
    }

    pub fn lost(&self, cause: impl ToString) -> Error {
        Error::Lost { address: self.name.clone(), cause: cause.to_string() }
    }
}
