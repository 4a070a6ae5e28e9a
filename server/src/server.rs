//! Accepts connections and serves each on a thread of its own.
//!
//! A step is a few microseconds of work, so a hop between threads would cost more than the step. With one thread for
//! each connection there is none, and the kernel's scheduler keeps a heavy client from stalling the others.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use auv_client::Client;
use auv_proto::v1::gym_server::GymServer;
use auv_proto::{FILE_DESCRIPTOR_SET, MAX_MESSAGE_BYTES};
use futures_util::FutureExt;
use hyper::server::conn::http2::Builder;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use tokio::sync::watch;
use tonic::service::Routes;

use crate::listener::Accepted;
use crate::service::GymService;
use crate::{Limits, Listener};

const WINDOW_BYTES: u32 = 4 << 20;
const FRAME_BYTES: u32 = 1 << 20;
const MEMORY_PIPE_BYTES: usize = 1 << 20;
const EXPIRY_PERIOD: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

/// Dropping it ends its connections.
pub struct Server {
    gym: Arc<GymService>,
    routes: Routes,
    /// Never sent on: connections watch for its end.
    alive: watch::Sender<()>,
}

impl Server {
    pub fn new(limits: Limits) -> Self {
        let gym = Arc::new(GymService { limits: Arc::new(limits), unary_pools: Default::default() });
        let (health_reporter, health) = tonic_health::server::health_reporter();
        health_reporter.set_serving::<GymServer<GymService>>().now_or_never().expect("nothing else holds its lock");
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let routes = Routes::new(GymServer::from_arc(gym.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(health)
            .add_service(reflection().build_v1().expect("the descriptors are built in"))
            .add_service(reflection().build_v1alpha().expect("the descriptors are built in"))
            .prepare();
        Self { gym, routes, alive: watch::Sender::new(()) }
    }

    /// Serves until `stop` completes.
    pub async fn serve(self, listener: Listener, stop: impl Future<Output = ()>) -> io::Result<()> {
        tracing::info!("listening on {}", listener.address());
        let mut expiry = tokio::time::interval(EXPIRY_PERIOD);
        let mut stop = std::pin::pin!(stop);
        loop {
            tokio::select! {
                () = &mut stop => break,
                _ = expiry.tick() => self.gym.unary_pools.expire(Duration::from_secs(self.gym.limits.idle_timeout.into())),
                accepted = listener.accept() => {
                    if let Err(error) = accepted.and_then(|connection| self.spawn(connection)) {
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                    }
                }
            }
        }
        tracing::info!("stopped");
        Ok(())
    }

    /// A client that talks gRPC to this server through memory. With no socket, no other process can reach it.
    pub fn into_private_client(self) -> Client {
        Client::over("the private server", move || {
            let (near, far) = tokio::io::duplex(MEMORY_PIPE_BYTES);
            self.spawn(Accepted::Memory(far))?;
            Ok(Box::new(near))
        })
    }

    fn spawn(&self, connection: Accepted) -> io::Result<()> {
        let (routes, mut alive) = (self.routes.clone(), self.alive.subscribe());
        let serve = async move {
            let connection = Builder::new(TokioExecutor::new())
                .initial_stream_window_size(WINDOW_BYTES)
                .initial_connection_window_size(WINDOW_BYTES)
                .max_frame_size(FRAME_BYTES)
                .serve_connection(TokioIo::new(connection.register()?), TowerToHyperService::new(routes));
            // As a task, it is polled straight after the stream that wakes it, with no look at the sockets between.
            tokio::select! {
                ended = tokio::spawn(connection) => ended?.map_err(io::Error::other),
                _ = alive.changed() => Ok(()),
            }
        };
        std::thread::Builder::new().name("auv-connection".into()).spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            if let Err(error) = runtime.and_then(|runtime| runtime.block_on(serve)) {
                tracing::debug!(%error, "a connection ended");
            }
        })?;
        Ok(())
    }
}
