//! Serves one connection on a thread of its own.
//!
//! A step is a few microseconds of work, so a hop between threads would cost more than the step. With one thread for
//! each connection there is none, and the kernel's scheduler keeps a heavy client from stalling the others.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use auv_client::Io;
use futures_util::future::{FutureExt, OptionFuture};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{Instant, sleep_until};

use crate::access::Access;
use crate::keepalive::PeerMonitor;
use crate::listener::Accepted;
use crate::router::{Router, ServerState};

/// How much a client may send ahead of what the server has read.
const WINDOW_BYTES: u32 = 4 << 20;
const FRAME_BYTES: u32 = 64 << 10;
const MAX_STREAMS: u32 = 1024;
/// For slow calls. However many a client sends at once, it gets no more of the processor than this.
const WORKER_THREADS: usize = 4;
/// How long a connection may stay without a request that the access rules allow. It is then asked to leave.
const TIME_TO_BE_TRUSTED: Duration = Duration::from_secs(10);
/// How much longer it has to finish its calls and go.
const TIME_TO_LEAVE: Duration = Duration::from_secs(10);

/// Serves until the client leaves or the sender of `server_alive` is dropped, and keeps `socket_permit` until then.
pub fn spawn(
    accepted: Accepted,
    server: Arc<ServerState>,
    server_alive: watch::Receiver<()>,
    socket_permit: Option<OwnedSemaphorePermit>,
) -> io::Result<()> {
    let peer: Arc<str> = accepted.peer().into();
    let router = Arc::new(Router::new(server, peer.clone()));
    std::thread::Builder::new().name("auv-connection".into()).spawn(move || {
        let runtime =
            tokio::runtime::Builder::new_current_thread().max_blocking_threads(WORKER_THREADS).enable_all().build();
        if let Err(error) = runtime.and_then(|runtime| runtime.block_on(supervise(accepted, router, server_alive))) {
            tracing::debug!(%peer, %error, "a connection ended");
        }
        drop(socket_permit);
    })?;
    Ok(())
}

async fn supervise(accepted: Accepted, router: Arc<Router>, mut server_alive: watch::Receiver<()>) -> io::Result<()> {
    let ServerState { access, pools, .. } = &*router.server;
    let keepalive = Duration::from_secs(pools.limits.keepalive.into());
    let monitor = accepted.tcp().map(|stream| PeerMonitor::new(stream, keepalive)).transpose()?;
    let tls = match access {
        Access::Token(credentials) if accepted.tcp().is_some() => Some(credentials.tls.clone()),
        _ => None,
    };
    let socket = accepted.register()?;
    let trust_deadline = Instant::now() + TIME_TO_BE_TRUSTED;
    let task_router = router.clone();
    // As a task, it is polled straight after the stream that wakes it, with no look at the sockets or the timers between.
    let serving = tokio::spawn(async move {
        match tls {
            Some(tls) => {
                let socket = tokio::time::timeout_at(trust_deadline, tls.accept(socket)).await??;
                serve(socket, task_router, trust_deadline).await
            }
            None => serve(socket, task_router, trust_deadline).await,
        }
    });
    tokio::select! {
        biased;
        ended = serving => ended?,
        _ = server_alive.changed() => Ok(()),
        () = still_untrusted_at(trust_deadline + TIME_TO_LEAVE, &router) => {
            Err(io::Error::other("it made no call that was allowed"))
        }
        Some(()) = OptionFuture::from(monitor.map(PeerMonitor::vanished)) => {
            tracing::warn!(peer = router.peer(), "a client vanished");
            pools.metrics.vanished_clients.fetch_add(1, Ordering::Relaxed);
            Err(io::ErrorKind::TimedOut.into())
        }
    }
}

async fn serve(socket: impl Io, router: Arc<Router>, trust_deadline: Instant) -> io::Result<()> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder
        .http2()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES)
        .max_concurrent_streams(MAX_STREAMS);
    let service = service_fn(|request| router.route(request).map(Ok::<_, Infallible>));
    let mut connection = pin!(builder.serve_connection(TokioIo::new(socket), service));
    tokio::select! {
        biased;
        ended = &mut connection => return ended.map_err(io::Error::other),
        // HTTP/2's GOAWAY lets a health probe finish, and sends its next call to a new connection.
        () = still_untrusted_at(trust_deadline, &router) => connection.as_mut().graceful_shutdown(),
    }
    connection.await.map_err(io::Error::other)
}

/// Never completes for a connection that is trusted by `deadline`.
async fn still_untrusted_at(deadline: Instant, router: &Router) {
    sleep_until(deadline).await;
    if router.is_trusted() {
        std::future::pending().await
    }
}
