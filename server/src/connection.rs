//! Serves one connection on a thread of its own.
//!
//! A step is a few microseconds of work, so a hop between threads would cost more than the step. With one thread for
//! each connection there is none, and the kernel's scheduler keeps a heavy client from stalling the others.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use auv_client::Io;
use futures_util::future::OptionFuture;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use tokio::sync::{OwnedSemaphorePermit, watch};

use crate::gate::{Gate, Site};
use crate::listener::Accepted;
use crate::{Access, keepalive};

/// Its socket, and its runtime's.
pub const FILES_EACH: u64 = 5;
const WINDOW_BYTES: u32 = 4 << 20;
const FRAME_BYTES: u32 = 1 << 20;
const MAX_STREAMS: u32 = 1024;
/// For slow calls. However many a client sends at once, it gets no more of the processor than this.
const WORKER_THREADS: usize = 4;
/// How long a connection may stay without a request that passes the gate.
const TIME_TO_BE_ADMITTED: Duration = Duration::from_secs(10);

/// Serves until the client leaves or `alive` ends, and keeps `seat` until then.
pub fn spawn(
    accepted: Accepted,
    site: Arc<Site>,
    alive: watch::Receiver<()>,
    seat: Option<OwnedSemaphorePermit>,
) -> io::Result<()> {
    let gate = Arc::new(Gate::new(site, accepted.peer().into()));
    std::thread::Builder::new().name("auv-connection".into()).spawn(move || {
        let peer = gate.peer.clone();
        let runtime =
            tokio::runtime::Builder::new_current_thread().max_blocking_threads(WORKER_THREADS).enable_all().build();
        if let Err(error) = runtime.and_then(|runtime| runtime.block_on(supervise(accepted, gate, alive))) {
            tracing::debug!(%peer, %error, "a connection ended");
        }
        drop(seat);
    })?;
    Ok(())
}

async fn supervise(accepted: Accepted, gate: Arc<Gate>, mut alive: watch::Receiver<()>) -> io::Result<()> {
    let Site { access, pools, .. } = &*gate.site;
    let (link, tls) = match (&accepted, access) {
        (Accepted::Tcp(stream), access) => {
            let link = keepalive::Link::new(stream, Duration::from_secs(pools.limits.keepalive.into()))?;
            (Some(link), if let Access::Token(credentials) = access { Some(credentials.tls.clone()) } else { None })
        }
        _ => (None, None),
    };
    let (socket, served) = (accepted.register()?, gate.clone());
    // As a task, it is polled straight after the stream that wakes it, with no look at the sockets or the timers between.
    let serving = tokio::spawn(async move {
        match tls {
            Some(tls) => serve(tls.accept(socket).await?, served).await,
            None => serve(socket, served).await,
        }
    });
    let watchdog = async {
        let admission = async {
            tokio::time::sleep(TIME_TO_BE_ADMITTED).await;
            if gate.has_admitted() {
                std::future::pending().await
            }
        };
        tokio::select! {
            () = admission => io::Error::other("it made no call that was allowed"),
            Some(()) = OptionFuture::from(link.map(keepalive::Link::broken)) => {
                tracing::warn!(peer = %gate.peer, "a client vanished");
                pools.metrics.vanished_clients.fetch_add(1, Ordering::Relaxed);
                io::ErrorKind::TimedOut.into()
            }
        }
    };
    tokio::select! {
        biased;
        ended = serving => ended?,
        _ = alive.changed() => Ok(()),
        cause = watchdog => Err(cause),
    }
}

async fn serve(socket: impl Io, gate: Arc<Gate>) -> io::Result<()> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder
        .http2()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES)
        .max_concurrent_streams(MAX_STREAMS);
    let service = service_fn(move |request| gate.clone().pass(request));
    builder.serve_connection(TokioIo::new(socket), service).await.map_err(io::Error::other)
}
