use std::sync::Arc;

use auv_proto::v1::EnvironmentSpec;
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use crate::connection::Connection;
use crate::endpoint::{Endpoint, Route};
use crate::error::Error;
use crate::options::Options;
use crate::pool::{Pool, PoolOptions, Transport};
use crate::socket::Io;
use crate::stream::PlayStream;

/// Knows where a server is. It holds no connection: each pool has its own, so pools can move between threads.
#[derive(Clone)]
pub struct Client(Endpoint);

impl Client {
    /// Takes `host:port`, `[ipv6]:port`, `http://host:port`, `https://host:port` or `unix:path`. Where a name has
    /// several addresses, each pool goes to one of them at random.
    pub fn new(address: &str) -> Result<Self, Error> {
        Ok(Self(Endpoint {
            name: address.into(),
            route: Route::Network(address.parse()?),
            options: Options::from_env(),
        }))
    }

    /// For the server in `AUV_SERVER`, or else at the default address.
    pub fn from_env() -> Result<Self, Error> {
        let address = std::env::var("AUV_SERVER").ok().filter(|address| !address.is_empty());
        Self::new(address.as_deref().unwrap_or(auv_proto::DEFAULT_ADDRESS))
    }

    /// Talks gRPC over byte streams that `open` supplies. Errors call the server `name`. No token is sent.
    pub fn over(name: &str, open: impl Fn() -> std::io::Result<Box<dyn Io>> + Send + Sync + 'static) -> Self {
        Self(Endpoint { name: name.into(), route: Route::Custom(Arc::new(open)), options: Options::default() })
    }

    /// Hands its messages to the transports that `open` makes, with no gRPC in between.
    pub fn direct(open: impl Fn() -> Box<dyn Transport> + Send + Sync + 'static) -> Self {
        Self(Endpoint {
            name: "this process".into(),
            route: Route::Direct(Arc::new(open)),
            options: Options::default(),
        })
    }

    pub fn with_options(self, options: Options) -> Self {
        Self(Endpoint { options, ..self.0 })
    }

    /// Opens a `Play` stream that has no pool yet.
    pub fn connect(&self) -> Result<Box<dyn Transport>, Error> {
        match &self.0.route {
            Route::Direct(open) => Ok(open()),
            _ => Ok(Box::new(PlayStream::open(Connection::open(self.0.clone())?)?)),
        }
    }

    pub fn make(&self, env_id: &str, options: &PoolOptions) -> Result<Pool, Error> {
        Pool::make(self.connect()?, env_id, options)
    }

    pub fn list_environments(&self) -> Result<Vec<EnvironmentSpec>, Error> {
        self.connect()?.list_environments()
    }

    /// Succeeds if the server answers that it is serving. It needs no token.
    pub fn check_health(&self) -> Result<(), Error> {
        let mut tokenless = self.0.clone();
        tokenless.options.token = None;
        let mut connection = Connection::open(tokenless)?;
        let mut health = HealthClient::with_origin(connection.channel(), connection.origin());
        match connection.first_call(health.check(HealthCheckRequest::default()))?.into_inner().status() {
            ServingStatus::Serving => Ok(()),
            _ => Err(Error::Refused { code: Code::Unavailable, message: format!("{} is not serving", self.0.name) }),
        }
    }
}
