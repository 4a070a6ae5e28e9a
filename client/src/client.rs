use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use auv_proto::v1::EnvironmentSpec;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use crate::address::Address;
use crate::connection::Connection;
use crate::stream::PlayStream;
use crate::{Code, Error, Io, Pool, PoolOptions, Token, Transport};

#[derive(Clone)]
pub struct Options {
    /// How long to keep trying a server that may still be starting.
    pub connect_timeout: Duration,
    /// How long a call waits with no byte moving before it gives the server up.
    pub silence_timeout: Duration,
    /// Polled ten times a second while a call blocks. Returning true ends it with [`Error::Interrupted`].
    pub interrupt: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// Sent only over TLS, to a loopback address or through a Unix socket.
    pub token: Option<Token>,
    /// A PEM file of the certificates to trust. It turns TLS on for addresses that have no scheme.
    pub ca: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(5),
            silence_timeout: Duration::from_secs(12),
            interrupt: None,
            token: None,
            ca: None,
        }
    }
}

impl Options {
    /// The defaults, with the token from `AUV_TOKEN` or the file `AUV_TOKEN_FILE`, and the certificates from `AUV_CA`.
    pub fn from_env() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let token = variable("AUV_TOKEN").map(|token| Token::new(token.to_string_lossy()));
        let token = token.or_else(|| variable("AUV_TOKEN_FILE").map(Token::in_file));
        Self { token, ca: variable("AUV_CA").map(PathBuf::from), ..Self::default() }
    }
}

#[derive(Clone)]
pub(crate) enum Route {
    Network(Address),
    Custom(Arc<dyn Fn() -> std::io::Result<Box<dyn Io>> + Send + Sync>),
}

/// Knows where a server is. It holds no connection: each pool has its own, so pools can move between threads.
#[derive(Clone)]
pub struct Client {
    pub(crate) name: String,
    pub(crate) route: Route,
    pub(crate) options: Options,
}

impl Client {
    /// Takes `host:port`, `[ipv6]:port`, `http://host:port`, `https://host:port` or `unix:path`. Where a name has
    /// several addresses, each pool goes to one of them at random.
    pub fn new(address: &str) -> Result<Self, Error> {
        Ok(Self { name: address.into(), route: Route::Network(address.parse()?), options: Options::from_env() })
    }

    /// For the server in `AUV_SERVER`, or else at the default address.
    pub fn from_env() -> Result<Self, Error> {
        let address = std::env::var("AUV_SERVER").ok().filter(|address| !address.is_empty());
        Self::new(address.as_deref().unwrap_or(auv_proto::DEFAULT_ADDRESS))
    }

    /// Talks gRPC over byte streams that `open` supplies. Errors call the server `name`. No token is sent.
    pub fn over(name: &str, open: impl Fn() -> std::io::Result<Box<dyn Io>> + Send + Sync + 'static) -> Self {
        Self { name: name.into(), route: Route::Custom(Arc::new(open)), options: Options::default() }
    }

    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Opens a `Play` stream that has no pool yet.
    pub fn connect(&self) -> Result<Box<dyn Transport>, Error> {
        Ok(Box::new(PlayStream::open(Connection::open(self)?)?))
    }

    pub fn make(&self, env_id: &str, options: &PoolOptions) -> Result<Pool, Error> {
        Pool::make(self.connect()?, env_id, options)
    }

    pub fn list_environments(&self) -> Result<Vec<EnvironmentSpec>, Error> {
        self.connect()?.list_environments()
    }

    /// Succeeds if the server answers that it is serving. It needs no token.
    pub fn check_health(&self) -> Result<(), Error> {
        let tokenless = self.clone().with_options(Options { token: None, ..self.options.clone() });
        let mut connection = Connection::open(&tokenless)?;
        let mut health = HealthClient::with_origin(connection.channel(), connection.origin());
        match connection.first_call(health.check(HealthCheckRequest::default()))?.into_inner().status() {
            ServingStatus::Serving => Ok(()),
            _ => Err(Error::Refused { code: Code::Unavailable, message: format!("{} is not serving", self.name) }),
        }
    }
}
