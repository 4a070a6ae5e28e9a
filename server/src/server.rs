//! Accepts connections, frees what is idle, and shuts down.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use auv_client::Client;
use auv_proto::FILE_DESCRIPTOR_SET;
use tokio::sync::{Semaphore, watch};
use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;

use crate::access::Access;
use crate::health::Health;
use crate::limits::Limits;
use crate::listener::{Accepted, Listener};
use crate::pools::Pools;
use crate::router::ServerState;
use crate::{connection, heap};

const MEMORY_PIPE_BYTES: usize = 1 << 20;
/// A request to the health or the reflection service holds little more than one name.
const STANDARD_REQUEST_BYTES: usize = 1024;
const HOUSEKEEPING_PERIOD: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);
/// How long a stopping server still answers, so that probes see it go and steps under way can end.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

pub struct Server(ServerState);

impl Server {
    pub fn new(limits: Limits) -> Self {
        let is_stopping = watch::Sender::new(false);
        let health = HealthServer::new(Health { is_stopping: is_stopping.subscribe() });
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let reflection_v1 = reflection().build_v1().expect("the descriptors are built in");
        let reflection_v1alpha = reflection().build_v1alpha().expect("the descriptors are built in");
        let standard_services = Routes::new(health.max_decoding_message_size(STANDARD_REQUEST_BYTES))
            .add_service(reflection_v1.max_decoding_message_size(STANDARD_REQUEST_BYTES))
            .add_service(reflection_v1alpha.max_decoding_message_size(STANDARD_REQUEST_BYTES))
            .prepare();
        Self(ServerState {
            access: Access::Local,
            pools: Arc::new(Pools::new(limits)),
            unary_pools: Arc::default(),
            standard_services,
            has_live_page: false,
            is_stopping,
        })
    }

    pub fn with_access(self, access: Access) -> Self {
        Self(ServerState { access, ..self.0 })
    }

    pub fn with_live_page(self, has_live_page: bool) -> Self {
        Self(ServerState { has_live_page, ..self.0 })
    }

    /// Serves until a moment after `stop` completes, and then ends its connections. It takes the process to be its own,
    /// and tunes the allocator to the limit on memory.
    pub async fn serve(self, listener: Listener, stop: impl Future<Output = ()>) -> io::Result<()> {
        let server = Arc::new(self.0);
        let address = listener.address();
        if matches!(server.access, Access::Local) && !listener.is_local() {
            return Err(io::Error::other(format!(
                "other machines can reach {address}, so it needs TLS and a token. Run `auv-server credentials DIR` and \
                 pass --credentials DIR, or pass --insecure to let anyone in"
            )));
        }
        server.pools.memory.manage_heap();
        tracing::info!("listening on {address}");
        match server.access {
            Access::Insecure => tracing::warn!("insecure: anyone who can connect may use this server"),
            Access::Token(_) if server.has_live_page => {
                tracing::info!("live page: https://{address}/, with the token as password")
            }
            _ if server.has_live_page => tracing::info!("live page: http://{address}/"),
            _ => {}
        }
        let alive = watch::Sender::new(());
        let shut_down = async {
            stop.await;
            tracing::info!("shutting down");
            server.is_stopping.send_replace(true);
            tokio::time::sleep(GRACE_PERIOD).await;
        };
        tokio::select! {
            () = shut_down => {}
            () = accept(&listener, &server, &alive) => {}
            () = free_what_is_idle(&server) => {}
        }
        tracing::info!("stopped");
        Ok(())
    }

    /// A client that talks gRPC to this server through memory. With no socket, no other process can reach it.
    pub fn into_private_client(self) -> Client {
        let server = Arc::new(ServerState { access: Access::Local, ..self.0 });
        let alive = watch::Sender::new(());
        Client::over("the private server", move || {
            let (client_end, server_end) = tokio::io::duplex(MEMORY_PIPE_BYTES);
            connection::spawn(Accepted::Memory(server_end), server.clone(), alive.subscribe(), None)?;
            Ok(Box::new(client_end))
        })
    }
}

async fn accept(listener: &Listener, server: &Arc<ServerState>, alive: &watch::Sender<()>) {
    let socket_permits = Arc::new(Semaphore::new(server.pools.limits.max_sockets() as usize));
    while let Ok(permit) = socket_permits.clone().acquire_owned().await {
        let spawn = |accepted| connection::spawn(accepted, server.clone(), alive.subscribe(), Some(permit));
        if let Err(error) = listener.accept().await.and_then(spawn) {
            tracing::warn!(%error, "cannot accept a connection");
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
        }
    }
}

async fn free_what_is_idle(server: &ServerState) {
    let idle_timeout = Duration::from_secs(server.pools.limits.idle_timeout.into());
    let mut closed_before = 0;
    loop {
        // Read a period before the trim, by which time the connections of those pools have gone too.
        let closed = server.pools.closed();
        tokio::time::sleep(HOUSEKEEPING_PERIOD).await;
        server.unary_pools.expire(idle_timeout);
        if closed != closed_before {
            closed_before = closed;
            tokio::task::spawn_blocking(heap::trim);
        }
    }
}
