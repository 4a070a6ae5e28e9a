//! Checks each request's right to be here, and then routes it. So a new call or page is guarded without knowing it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use futures_util::future::{BoxFuture, FutureExt};
use http_body_util::BodyExt;
use hyper::{Method, Request, Response, StatusCode, Version, body::Incoming};
use tokio::sync::watch;
use tonic::codegen::Service;
use tonic::{Status, body::Body, service::Routes};

use crate::access::Access;
use crate::framing::guarded;
use crate::gym::Gym;
use crate::memory::Account;
use crate::pools::Pools;
use crate::unary_pools::UnaryPools;
use crate::web;

const GYM_PREFIX: &str = "/auv.v1.Gym/";
const HEALTH_PATHS: [&str; 2] = ["/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch"];
/// The most that tonic buffers for a call of the health service: one HTTP/2 frame of requests, and tiny replies.
const HEALTH_CALL_BYTES: usize = 192 << 10;
/// Reflection also keeps a few replies ready, each of which may describe the whole protocol.
const REFLECTION_CALL_BYTES: usize = 768 << 10;

/// What all of a server's connections share.
pub struct ServerState {
    pub access: Access,
    pub pools: Arc<Pools>,
    pub unary_pools: Arc<UnaryPools>,
    /// Health and reflection.
    pub standard_services: Routes,
    pub has_live_page: bool,
    pub is_stopping: watch::Sender<bool>,
}

/// Routes the requests of one connection.
pub struct Router {
    pub server: Arc<ServerState>,
    gym: Arc<Gym>,
    /// Set by the first request that the access rules allow. From then on the connection may stay for as long as it likes.
    is_trusted: AtomicBool,
    /// Set by the first allowed request that is no health check. From then on it counts against `--max-connections`.
    is_counted: AtomicBool,
}

impl Router {
    pub fn new(server: Arc<ServerState>, peer: Arc<str>) -> Self {
        let gym = Arc::new(Gym {
            pools: server.pools.clone(),
            unary_pools: server.unary_pools.clone(),
            peer,
            account: Account::new(server.pools.memory.clone()),
        });
        Self { server, gym, is_trusted: AtomicBool::new(false), is_counted: AtomicBool::new(false) }
    }

    pub fn peer(&self) -> &str {
        &self.gym.peer
    }

    pub fn is_trusted(&self) -> bool {
        self.is_trusted.load(Ordering::Relaxed)
    }

    /// Not `async`: each request is charged for or refused as it arrives, before the connection reads the next.
    pub fn route(&self, request: Request<Incoming>) -> BoxFuture<'static, Response<Body>> {
        // Any web site can have a browser post here, but only over HTTP/1 unless there is TLS, and then it lacks the token.
        let is_grpc = request.method() == Method::POST && request.version() == Version::HTTP_2;
        let response = if is_grpc {
            match self.start_call(request) {
                Ok(response) => return response,
                Err(status) => status.into_http(),
            }
        } else if request.method() == Method::HEAD {
            web::without_body(self.page(&request))
        } else {
            self.page(&request)
        };
        std::future::ready(response).boxed()
    }

    fn start_call(&self, request: Request<Incoming>) -> Result<BoxFuture<'static, Response<Body>>, Status> {
        if HEALTH_PATHS.contains(&request.uri().path()) {
            // Anyone may ask, but only a caller that the access rules allow keeps its connection.
            if self.server.access.check(&request).is_ok() {
                self.is_trusted.store(true, Ordering::Relaxed);
            }
            return self.start_standard_call(request, HEALTH_CALL_BYTES);
        }
        self.admit(&request)?;
        let (head, body) = request.into_parts();
        match head.uri.path().strip_prefix(GYM_PREFIX) {
            Some(method) => self.gym.call(method, &head.headers, body),
            None => self.start_standard_call(Request::from_parts(head, body), REFLECTION_CALL_BYTES),
        }
    }

    fn start_standard_call(
        &self,
        request: Request<Incoming>,
        bytes: usize,
    ) -> Result<BoxFuture<'static, Response<Body>>, Status> {
        let charge = Arc::new(self.gym.account.charge("another call", bytes, None)?);
        let responding = self.server.standard_services.clone().call(request.map(Body::new));
        Ok(Box::pin(async move {
            let Ok(response) = responding.await;
            response.map(|body| {
                Body::new(body.map_frame(move |frame| frame.map_data(|data| guarded(data, charge.clone()))))
            })
        }))
    }

    fn page(&self, request: &Request<Incoming>) -> Response<Body> {
        if let Err(status) = self.admit(request) {
            return web::refusal(&status);
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return web::text(StatusCode::METHOD_NOT_ALLOWED, "pages are read-only, and gRPC needs HTTP/2");
        }
        web::page(request.uri().path(), &self.server.pools, &self.gym.account, self.server.has_live_page)
    }

    fn admit(&self, request: &Request<Incoming>) -> Result<(), Status> {
        let admitted = self.server.access.check(request).and_then(|()| self.count_connection());
        admitted.inspect_err(|status| self.server.pools.metrics.count_refusal(self.peer(), status))
    }

    fn count_connection(&self) -> Result<(), Status> {
        if *self.server.is_stopping.borrow() {
            return Err(Status::unavailable("the server is shutting down"));
        }
        if !self.is_counted.load(Ordering::Relaxed) {
            let limit = self.server.pools.limits.max_connections;
            let add_one = |count| (count < u64::from(limit)).then_some(count + 1);
            if self.connections().fetch_update(Ordering::Relaxed, Ordering::Relaxed, add_one).is_err() {
                return Err(Status::resource_exhausted(format!(
                    "the server is at its limit of {limit} connections (--max-connections)"
                )));
            }
            self.is_counted.store(true, Ordering::Relaxed);
            self.is_trusted.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn connections(&self) -> &AtomicU64 {
        &self.server.pools.metrics.connections
    }
}

impl Drop for Router {
    fn drop(&mut self) {
        if self.is_counted.load(Ordering::Relaxed) {
            self.connections().fetch_sub(1, Ordering::Relaxed);
        }
    }
}
