//! One HTTP/2 connection, driven on the caller's thread: a hop to another thread would cost as much as the round trip.
//! It never reconnects, so no request can be sent twice.

use std::io;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::client::conn::http2::{Builder, SendRequest};
use hyper::{Request, Response, Uri, body::Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::runtime::Runtime;
use tokio::time::{Instant, Interval, MissedTickBehavior};
use tonic::codegen::{BoxFuture, Service};
use tonic::{Status, body::Body};

use crate::address::Address;
use crate::client::Route;
use crate::error::root_cause;
use crate::socket::{Activity, Socket};
use crate::{Client, Error};

const TICK: Duration = Duration::from_millis(100);
const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// Wide enough that flow control never delays an ordinary reply.
const WINDOW_BYTES: u32 = 16 << 20;
const FRAME_BYTES: u32 = 1 << 20;

pub struct Connection {
    channel: Channel,
    waiter: Waiter,
}

impl Connection {
    pub fn open(client: &Client) -> Result<Self, Error> {
        let unreachable = |cause: String| Error::Unreachable { address: client.name.clone(), cause };
        let mut waiter = Waiter::new(client.clone()).map_err(|error| unreachable(error.to_string()))?;
        let activity = waiter.activity.clone();
        let handshake = async {
            let socket = open_socket(client, activity).await?;
            let (sender, connection) = Builder::new(TokioExecutor::new())
                .initial_stream_window_size(WINDOW_BYTES)
                .initial_connection_window_size(WINDOW_BYTES)
                .max_frame_size(FRAME_BYTES)
                .handshake(TokioIo::new(socket))
                .await
                .map_err(|error| root_cause(&error))?;
            tokio::spawn(connection);
            Ok(Channel(sender))
        };
        let patience = client.options.connect_timeout + client.options.silence_timeout;
        let channel = waiter.wait(handshake, patience)?.map_err(unreachable)?;
        Ok(Self { channel, waiter })
    }

    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    pub fn origin(&self) -> Uri {
        let authority = match &self.waiter.client.route {
            Route::Network(Address::Tcp(authority)) => authority.as_str(),
            _ => "localhost",
        };
        Uri::builder().scheme("http").authority(authority).path_and_query("/").build().expect("the address was parsed")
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

    pub fn lost(&self, cause: impl Into<String>) -> Error {
        Error::Lost { address: self.waiter.client.name.clone(), cause: cause.into() }
    }
}

async fn open_socket(client: &Client, activity: Activity) -> Result<Socket, String> {
    let address = match &client.route {
        Route::Custom(open) => return Ok(Socket::over(open().map_err(|error| error.to_string())?, activity)),
        Route::Network(address) => address,
    };
    let mut last_failure = io::Error::from(io::ErrorKind::TimedOut);
    let retries = async {
        loop {
            match Socket::open(address, activity.clone()).await {
                Ok(socket) => return socket,
                Err(failure) => last_failure = failure,
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    };
    let timeout = client.options.connect_timeout;
    let socket = tokio::time::timeout(timeout, retries).await;
    socket.map_err(|_| format!("{last_failure}, after trying for {timeout:?}. Is auv-server running there?"))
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
pub struct Channel(SendRequest<Body>);

impl Service<Request<Body>> for Channel {
    type Response = Response<Incoming>;
    type Error = hyper::Error;
    type Future = BoxFuture<Self::Response, Self::Error>;

    fn poll_ready(&mut self, cx: &mut Context) -> Poll<Result<(), Self::Error>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        Box::pin(self.0.send_request(request))
    }
}
