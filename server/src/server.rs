//! Accepts connections, keeps house, and shuts down.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use auv_client::Client;
use auv_proto::v1::gym_server::{GymServer, SERVICE_NAME};
use auv_proto::{FILE_DESCRIPTOR_SET, MAX_MESSAGE_BYTES};
use futures_util::FutureExt;
use tokio::sync::{Semaphore, watch};
use tonic::service::Routes;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::gate::Site;
use crate::listener::Accepted;
use crate::pools::Pools;
use crate::service::GymService;
use crate::{Access, Limits, Listener, connection};

const MEMORY_PIPE_BYTES: usize = 1 << 20;
const HEALTH_REQUEST_BYTES: usize = 1024;
const HOUSEKEEPING_PERIOD: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);
/// How long a stopping server still answers, so that probes see it go and steps under way can end.
const GRACE: Duration = Duration::from_secs(1);

pub struct Server {
    gym: Arc<GymService>,
    health: HealthReporter,
    site: Site,
}

impl Server {
    pub fn new(limits: Limits) -> Self {
        let pools = Arc::new(Pools::new(limits));
        let gym = Arc::new(GymService { pools: pools.clone(), unary_pools: Default::default() });
        let (health, health_service) = tonic_health::server::health_reporter();
        health.set_serving::<GymServer<GymService>>().now_or_never().expect("nothing else holds its lock");
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let routes = Routes::new(GymServer::from_arc(gym.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(health_service.max_decoding_message_size(HEALTH_REQUEST_BYTES))
            .add_service(reflection().build_v1().expect("the descriptors are built in"))
            .add_service(reflection().build_v1alpha().expect("the descriptors are built in"))
            .prepare();
        let site = Site { access: Access::Local, routes, pools, has_live_page: false, stopping: false.into() };
        Self { gym, health, site }
    }

    pub fn with_access(self, access: Access) -> Self {
        Self { site: Site { access, ..self.site }, ..self }
    }

    pub fn with_live_page(self, has_live_page: bool) -> Self {
        Self { site: Site { has_live_page, ..self.site }, ..self }
    }

    /// Serves until a moment after `stop` completes, and then ends its connections.
    pub async fn serve(self, listener: Listener, stop: impl Future<Output = ()>) -> io::Result<()> {
        let (Self { gym, health, site }, address) = (self, listener.address());
        if matches!(site.access, Access::Local) && !listener.is_local() {
            return Err(io::Error::other(format!(
                "other machines can reach {address}, so it needs TLS and a token. Run `auv-server credentials DIR` and \
                 pass --credentials DIR, or pass --insecure to let anyone in"
            )));
        }
        tracing::info!("listening on {address}");
        match site.access {
            Access::Insecure => tracing::warn!("insecure: anyone who can connect may use this server"),
            Access::Token(_) if site.has_live_page => {
                tracing::info!("live page: https://{address}/, with the token as password")
            }
            _ if site.has_live_page => tracing::info!("live page: http://{address}/"),
            _ => {}
        }
        let (site, alive) = (Arc::new(site), watch::Sender::new(()));
        let shut_down = async {
            stop.await;
            tracing::info!("shutting down");
            site.stopping.store(true, Ordering::Relaxed);
            for service in ["", SERVICE_NAME] {
                health.set_service_status(service, ServingStatus::NotServing).await;
            }
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            () = shut_down => {}
            () = accept(&listener, &site, &alive) => {}
            () = keep_house(&gym) => {}
        }
        tracing::info!("stopped");
        Ok(())
    }

    /// A client that talks gRPC to this server through memory. With no socket, no other process can reach it.
    pub fn into_private_client(self) -> Client {
        let (site, alive) = (Arc::new(Site { access: Access::Local, ..self.site }), watch::Sender::new(()));
        Client::over("the private server", move || {
            let (near, far) = tokio::io::duplex(MEMORY_PIPE_BYTES);
            connection::spawn(Accepted::Memory(far), site.clone(), alive.subscribe(), None)?;
            Ok(Box::new(near))
        })
    }
}

async fn accept(listener: &Listener, site: &Arc<Site>, alive: &watch::Sender<()>) {
    let seats = Arc::new(Semaphore::new(site.pools.limits.max_sockets() as usize));
    while let Ok(seat) = seats.clone().acquire_owned().await {
        let spawn = |accepted| connection::spawn(accepted, site.clone(), alive.subscribe(), Some(seat));
        if let Err(error) = listener.accept().await.and_then(spawn) {
            tracing::warn!(%error, "cannot accept a connection");
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
        }
    }
}

async fn keep_house(gym: &GymService) {
    let mut freed_before = 0;
    loop {
        let freed = gym.pools.freed();
        tokio::time::sleep(HOUSEKEEPING_PERIOD).await;
        gym.unary_pools.expire(Duration::from_secs(gym.pools.limits.idle_timeout.into()));
        // A period late, when the connections of those pools have gone too.
        if std::mem::replace(&mut freed_before, freed) != freed {
            tokio::task::spawn_blocking(return_free_memory);
        }
    }
}

/// glibc keeps freed memory for later, so a server would otherwise stay as large as it has ever been.
#[allow(unsafe_code)]
fn return_free_memory() {
    // SAFETY: it takes no pointer, and any thread may call it at any time.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
