//! One HTTP/2 connection, driven on the caller's thread: a hop to another thread would cost as much as the round trip.
//! It never reconnects, so no request can be sent twice.

use std::error::Error as _;
use std::task::{Context, Poll};

use hyper::client::conn::http2::{Builder, SendRequest};
use hyper::header::{AUTHORIZATION, HeaderValue};
use hyper::{Request, Response, StatusCode, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tonic::codegen::{BoxFuture, Service};
use tonic::{Code, Status, body::Body};

use crate::address::Address;
use crate::dial::dial;
use crate::endpoint::{Endpoint, Route};
use crate::error::{Error, root_cause};
use crate::options::Options;
use crate::socket::Io;
use crate::tls::Tls;
use crate::token::Token;
use crate::waiter::Waiter;

/// Wide enough that flow control never delays an ordinary reply.
const WINDOW_BYTES: u32 = 16 << 20;
const FRAME_BYTES: u32 = 1 << 20;

pub struct Connection {
    pub endpoint: Endpoint,
    channel: Channel,
    origin: Uri,
    waiter: Waiter,
}

impl Connection {
    pub fn open(endpoint: Endpoint) -> Result<Self, Error> {
        let Options { connect_timeout, silence_timeout, token, ca, .. } = &endpoint.options;
        let mut waiter = Waiter::new().map_err(|error| endpoint.unreachable(error))?;
        let (authority, tls) = match &endpoint.route {
            Route::Network(Address::Tcp { authority, tls }) => {
                let wants_tls = tls.unwrap_or(ca.is_some());
                (authority.as_str(), wants_tls.then(|| Tls::new(authority, ca.as_deref())).transpose()?)
            }
            _ => ("localhost", None),
        };
        let scheme = if tls.is_some() { "https" } else { "http" };
        let origin = Uri::builder().scheme(scheme).authority(authority).path_and_query("/").build();
        let origin = origin.expect("the address was parsed");
        let authorization = token.as_ref().filter(|_| endpoint.is_on_network()).map(Token::header).transpose()?;

        let token_in_clear = authorization.is_some() && tls.is_none();
        let dialling = dial(&endpoint, token_in_clear, waiter.activity.clone());
        let socket = waiter.wait(&endpoint, dialling, *connect_timeout + *silence_timeout)??;
        let handshakes = async {
            let started = match tls {
                Some(tls) => start_http2(tls.connect(socket, &endpoint.name).await?).await,
                None => start_http2(socket).await,
            };
            started.map_err(|error| endpoint.unreachable(root_cause(&error)))
        };
        let sender = waiter.wait(&endpoint, handshakes, *silence_timeout).map_err(Error::before_contact)??;
        Ok(Self { endpoint, channel: Channel { sender, authorization }, origin, waiter })
    }

    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    pub fn origin(&self) -> Uri {
        self.origin.clone()
    }

    /// Lets the connection write what is queued, without waiting for anything.
    pub fn flush(&self) {
        self.waiter.run_ready_tasks();
    }

    /// Drives the connection until `future` completes, the server falls silent, or the caller is interrupted.
    pub fn wait<T>(&mut self, future: impl Future<Output = T>) -> Result<T, Error> {
        self.waiter.wait(&self.endpoint, future, self.endpoint.options.silence_timeout)
    }

    /// Waits for the connection's first call. If that fails, there never was a server to lose.
    pub fn first_call<T>(&mut self, call: impl Future<Output = Result<T, Status>>) -> Result<T, Error> {
        let hint = match self.origin.scheme_str() {
            Some("https") => "Is it auv-server that listens there?",
            _ => "Is it auv-server that listens there? If it has credentials, set AUV_CA to its cert.pem",
        };
        self.wait(call).map_err(Error::before_contact)?.map_err(|status| match status.source() {
            Some(source) => self.endpoint.unreachable(format!("{}. {hint}", root_cause(source))),
            None if status.code() == Code::Unavailable => self.endpoint.unreachable(status.message()),
            None => {
                Error::Refused { code: status.code(), message: format!("{}: {}", self.endpoint.name, status.message()) }
            }
        })
    }
}

async fn start_http2(socket: impl Io) -> hyper::Result<SendRequest<Body>> {
    let (sender, connection) = Builder::new(TokioExecutor::new())
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES)
        .handshake(TokioIo::new(socket))
        .await?;
    tokio::spawn(connection);
    Ok(sender)
}

/// What tonic's generated clients send their requests through.
#[derive(Clone)]
pub struct Channel {
    sender: SendRequest<Body>,
    authorization: Option<HeaderValue>,
}

impl Service<Request<Body>> for Channel {
    type Response = Response<Body>;
    type Error = hyper::Error;
    type Future = BoxFuture<Self::Response, Self::Error>;

    fn poll_ready(&mut self, cx: &mut Context) -> Poll<Result<(), Self::Error>> {
        self.sender.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        request.headers_mut().extend(self.authorization.clone().map(|token| (AUTHORIZATION, token)));
        let responding = self.sender.send_request(request);
        Box::pin(async move {
            let response = responding.await?;
            Ok(match response.status() {
                StatusCode::OK => response.map(Body::new),
                // tonic would read the error page as a message.
                other => {
                    let cause = format!("it answered with HTTP {other}, as a proxy does that cannot reach auv-server");
                    Status::unavailable(cause).into_http()
                }
            })
        })
    }
}
