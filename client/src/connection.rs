//! One HTTP/2 connection, driven on the caller's thread: a hop to another thread would cost as much as the round trip.
//! It never reconnects, so no request can be sent twice.

use std::io;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::client::conn::http2::{Builder, SendRequest};
use hyper::header::{AUTHORIZATION, HeaderValue};
use hyper::{Request, Response, Uri, body::Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::runtime::Runtime;
use tokio::time::{Instant, Interval, MissedTickBehavior};
use tonic::codegen::{BoxFuture, Service};
use tonic::{Status, body::Body};

use crate::address::Address;
use crate::client::Route;
use crate::dial::dial;
use crate::error::root_cause;
use crate::socket::Activity;
use crate::tls::Tls;
use crate::{Client, Code, Error, Io, Options, Token, Vigil};

/// Long enough for a light pool on loopback. A heavier one needs this core for the server's threads.
static VIGIL: Vigil = Vigil::new(300);

const TICK: Duration = Duration::from_millis(100);
/// Wide enough that flow control never delays an ordinary reply.
const WINDOW_BYTES: u32 = 16 << 20;
const FRAME_BYTES: u32 = 1 << 20;
const PING_INTERVALS_IN_A_TIMEOUT: u32 = 12;
const NEVER: Duration = Duration::from_hours(24 * 365);

pub struct Connection {
    channel: Channel,
    origin: Uri,
    waiter: Waiter,
}

impl Connection {
    pub fn open(client: &Client) -> Result<Self, Error> {
        let unreachable = |cause: String| Error::Unreachable { address: client.name.clone(), cause };
        let Options { connect_timeout, silence_timeout, token, ca, .. } = &client.options;
        let mut waiter = Waiter::new(client.clone()).map_err(|error| unreachable(error.to_string()))?;
        let (authority, tls) = match &client.route {
            Route::Network(Address::Tcp { authority, tls }) => (
                authority.as_str(),
                tls.unwrap_or(ca.is_some()).then(|| Tls::new(authority, ca.as_deref())).transpose()?,
            ),
            _ => ("localhost", None),
        };
        let scheme = if tls.is_some() { "https" } else { "http" };
        let origin = Uri::builder().scheme(scheme).authority(authority).path_and_query("/").build();
        let token = token.as_ref().filter(|_| matches!(client.route, Route::Network(_)));
        let authorization = token.map(Token::header).transpose()?;

        let dialled = dial(client, authorization.is_some() && tls.is_none(), waiter.activity.clone());
        let socket = waiter.wait(dialled, *connect_timeout + *silence_timeout)??;
        let handshakes = async {
            let started = match tls {
                Some(tls) => start_http2(tls.connect(socket, &client.name).await?, *silence_timeout).await,
                None => start_http2(socket, *silence_timeout).await,
            };
            started.map_err(|error| unreachable(root_cause(&error)))
        };
        let sender = waiter.wait(handshakes, *silence_timeout).map_err(Error::before_contact)??;
        Ok(Self { channel: Channel { sender, authorization }, origin: origin.expect("the address was parsed"), waiter })
    }

    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    pub fn origin(&self) -> Uri {
        self.origin.clone()
    }

    /// Lets the connection write what is queued, without waiting for anything.
    pub fn flush(&self) {
        self.waiter.runtime.block_on(tokio::task::yield_now());
    }

    pub fn call<T>(&mut self, call: impl Future<Output = Result<T, Status>>) -> Result<T, Error> {
        self.waiter.wait(call, self.waiter.client.options.silence_timeout)?.map_err(|status| {
            match std::error::Error::source(&status) {
                Some(source) => self.lost(root_cause(source)),
                None => Error::Refused { code: status.code(), message: status.message().into() },
            }
        })
    }

    /// As `call`, where a failure means that there was never a server to lose.
    pub fn first_call<T>(&mut self, call: impl Future<Output = Result<T, Status>>) -> Result<T, Error> {
        let hint = match self.origin.scheme_str() {
            Some("https") => "Is it auv-server that listens there?",
            _ => "Is it auv-server that listens there? If it has credentials, set AUV_CA to its cert.pem",
        };
        let address = self.waiter.client.name.clone();
        let answer = self.waiter.wait(call, self.waiter.client.options.silence_timeout);
        answer.map_err(Error::before_contact)?.map_err(|status| match std::error::Error::source(&status) {
            Some(source) => Error::Unreachable { address, cause: format!("{}. {hint}", root_cause(source)) },
            None if status.code() == Code::Unavailable => {
                Error::Unreachable { address, cause: status.message().into() }
            }
            None => Error::Refused { code: status.code(), message: format!("{address}: {}", status.message()) },
        })
    }

    pub fn lost(&self, cause: impl Into<String>) -> Error {
        Error::Lost { address: self.waiter.client.name.clone(), cause: cause.into() }
    }
}

async fn start_http2(socket: impl Io, silence_timeout: Duration) -> hyper::Result<SendRequest<Body>> {
    let (sender, connection) = Builder::new(TokioExecutor::new())
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES)
        // A busy server answers pings and a frozen one does not. The waiter judges, since it knows when we were listening.
        .timer(TokioTimer::new())
        .keep_alive_interval(silence_timeout / PING_INTERVALS_IN_A_TIMEOUT)
        .keep_alive_timeout(NEVER)
        .handshake(TokioIo::new(socket))
        .await?;
    tokio::spawn(connection);
    Ok(sender)
}

struct Waiter {
    client: Client,
    activity: Activity,
    ticks: Interval,
    runtime: Runtime,
}

impl Waiter {
    fn new(client: Client) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut ticks = runtime.block_on(async { tokio::time::interval_at(Instant::now() + TICK, TICK) });
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self { client, activity: Activity::default(), ticks, runtime })
    }

    fn wait<T>(&mut self, future: impl Future<Output = T>, patience: Duration) -> Result<T, Error> {
        let Self { client, activity, ticks, runtime } = self;
        let watchdog = async {
            // Counted in ticks, so that time for which this process was itself stopped does not blame the server.
            let mut silence = Duration::ZERO;
            while silence < patience {
                ticks.tick().await;
                if client.options.interrupt.as_ref().is_some_and(|interrupted| interrupted()) {
                    return Error::Interrupted;
                }
                silence = if activity.swap(false, Ordering::Relaxed) { Duration::ZERO } else { silence + TICK };
            }
            let cause = format!("no reply for {patience:?}, so it is frozen or the link is down");
            Error::Lost { address: client.name.clone(), cause }
        };
        // A server in this process shares its cores with the caller.
        let is_remote = matches!(client.route, Route::Network(_));
        let future = async { if is_remote { VIGIL.wait(future).await } else { future.await } };
        runtime.block_on(async {
            tokio::select! {
                biased;
                output = future => Ok(output),
                error = watchdog => Err(error),
            }
        })
    }
}

/// What tonic's generated clients send their requests through.
#[derive(Clone)]
pub struct Channel {
    sender: SendRequest<Body>,
    authorization: Option<HeaderValue>,
}

impl Service<Request<Body>> for Channel {
    type Response = Response<Incoming>;
    type Error = hyper::Error;
    type Future = BoxFuture<Self::Response, Self::Error>;

    fn poll_ready(&mut self, cx: &mut Context) -> Poll<Result<(), Self::Error>> {
        self.sender.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        request.headers_mut().extend(self.authorization.clone().map(|token| (AUTHORIZATION, token)));
        Box::pin(self.sender.send_request(request))
    }
}
