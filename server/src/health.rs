//! gRPC's standard health service. tonic's own fails a `Watch` of an unknown service, which the standard keeps open.

use auv_proto::v1::gym_server::SERVICE_NAME;
use futures_util::stream::{self, StreamExt};
use tokio::sync::watch;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse, health_check_response::ServingStatus, health_server};

pub struct Health {
    pub is_stopping: watch::Receiver<bool>,
}

/// The empty name stands for the whole server.
fn is_known(request: &Request<HealthCheckRequest>) -> bool {
    ["", SERVICE_NAME].contains(&request.get_ref().service.as_str())
}

fn reply(status: ServingStatus) -> HealthCheckResponse {
    HealthCheckResponse { status: status.into() }
}

fn serving_status(is_stopping: bool) -> ServingStatus {
    if is_stopping { ServingStatus::NotServing } else { ServingStatus::Serving }
}

#[tonic::async_trait]
impl health_server::Health for Health {
    async fn check(&self, request: Request<HealthCheckRequest>) -> Result<Response<HealthCheckResponse>, Status> {
        if !is_known(&request) {
            return Err(Status::not_found(format!("no such service: ask for {SERVICE_NAME}, or leave the name empty")));
        }
        Ok(Response::new(reply(serving_status(*self.is_stopping.borrow()))))
    }

    type WatchStream = BoxStream<HealthCheckResponse>;

    async fn watch(&self, request: Request<HealthCheckRequest>) -> Result<Response<Self::WatchStream>, Status> {
        if !is_known(&request) {
            let unknown = stream::iter([Ok(reply(ServingStatus::ServiceUnknown))]).chain(stream::pending());
            return Ok(Response::new(Box::pin(unknown)));
        }
        let mut is_stopping = self.is_stopping.clone();
        is_stopping.mark_changed();
        Ok(Response::new(Box::pin(stream::unfold(is_stopping, |mut is_stopping| async move {
            is_stopping.changed().await.ok()?;
            let status = serving_status(*is_stopping.borrow_and_update());
            Some((Ok(reply(status)), is_stopping))
        }))))
    }
}
