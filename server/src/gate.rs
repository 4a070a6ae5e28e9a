//! Every request passes here before it is routed, so a new call or page is guarded without knowing it.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use hyper::{Method, Request, Response, StatusCode, Version, body::Incoming};
use tonic::codegen::Service;
use tonic::{Status, body::Body, service::Routes};

use crate::pools::Pools;
use crate::service::Peer;
use crate::{Access, web};

const HEALTH_WATCH: &str = "/grpc.health.v1.Health/Watch";
const OPEN_TO_ALL: [&str; 2] = ["/grpc.health.v1.Health/Check", HEALTH_WATCH];

/// What all of a server's connections share.
pub struct Site {
    pub access: Access,
    pub routes: Routes,
    pub pools: Arc<Pools>,
    pub has_live_page: bool,
    pub stopping: AtomicBool,
}

/// One connection's way in.
pub struct Gate {
    pub site: Arc<Site>,
    pub peer: Arc<str>,
    /// Set by the first request that passes. From then on the connection counts against `--max-connections`.
    admitted: AtomicBool,
}

impl Gate {
    pub fn new(site: Arc<Site>, peer: Arc<str>) -> Self {
        Self { site, peer, admitted: AtomicBool::new(false) }
    }

    pub fn has_admitted(&self) -> bool {
        self.admitted.load(Ordering::Relaxed)
    }

    pub async fn pass(self: Arc<Self>, mut request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        let Site { routes, pools, has_live_page, .. } = &*self.site;
        // Any web site can have a browser post here, but only over HTTP/1 unless there is TLS, and then it lacks the token.
        let is_grpc = request.method() == Method::POST && request.version() == Version::HTTP_2;
        let is_open = is_grpc && OPEN_TO_ALL.contains(&request.uri().path());
        if !is_open && let Err(status) = self.admit(&request) {
            pools.metrics.count_refusal(&self.peer, &status);
            return Ok(if is_grpc { status.into_http() } else { web::refusal(&status) });
        }
        if is_open && request.uri().path() == HEALTH_WATCH {
            // A watcher that would be let in may stay. Any other is served until its connection's time is up.
            _ = self.admit(&request);
        }
        if is_grpc {
            request.extensions_mut().insert(Peer(self.peer.clone()));
            routes.clone().call(request.map(Body::new)).await
        } else if request.method() == Method::GET {
            Ok(web::page(request.uri().path(), pools, *has_live_page))
        } else {
            Ok(web::text(StatusCode::METHOD_NOT_ALLOWED, "pages are read-only, and gRPC needs HTTP/2"))
        }
    }

    fn admit(&self, request: &Request<Incoming>) -> Result<(), Status> {
        self.site.access.check(request)?;
        if self.site.stopping.load(Ordering::Relaxed) {
            return Err(Status::unavailable("the server is shutting down"));
        }
        if !self.has_admitted() {
            let limit = self.site.pools.limits.max_connections;
            if self.connections().fetch_add(1, Ordering::Relaxed) >= limit.into() {
                self.connections().fetch_sub(1, Ordering::Relaxed);
                return Err(Status::resource_exhausted(format!(
                    "the server is at its limit of {limit} connections (--max-connections)"
                )));
            }
            self.admitted.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn connections(&self) -> &AtomicU64 {
        &self.site.pools.metrics.connections
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        if self.has_admitted() {
            self.connections().fetch_sub(1, Ordering::Relaxed);
        }
    }
}
