//! The `auv.v1.Gym` service: finds the session that a call is for, and hands the request over.

use std::ops::DerefMut;
use std::sync::Arc;

use auv_proto::v1::{self, gym_server::Gym, play_reply::Reply, play_request::Request};
use tonic::codegen::BoxStream;
use tonic::{Response, Status, Streaming};

use crate::session::{list_environments, play_reply};
use crate::unary_pools::UnaryPools;
use crate::{Limits, Session};

pub struct GymService {
    pub limits: Arc<Limits>,
    pub unary_pools: UnaryPools,
}

type Call<T> = tonic::Request<T>;
type Answer<T> = Result<Response<T>, Status>;

/// Answers in place, or on another thread if that takes long. Fails only if the handler panicked.
async fn answer<S>(mut session: S, request: Option<Request>) -> Result<(S, Result<Reply, Status>), Status>
where
    S: DerefMut<Target = Session> + Send + 'static,
{
    let slow = session.is_slow(request.as_ref());
    let work = move || {
        let answer =
            session.answer(request).inspect_err(|status| tracing::debug!(reason = status.message(), "refused"));
        (session, answer)
    };
    if slow {
        tokio::task::spawn_blocking(work).await.map_err(|error| Status::internal(error.to_string()))
    } else {
        Ok(work())
    }
}

/// Serves a unary call on an existing pool, whose request and reply are the `$kind` of a stream's.
macro_rules! on_pool {
    ($service:ident, $kind:ident, $call:ident) => {{
        let request = $call.into_inner();
        let session = $service.unary_pools.get(&request.pool_id)?.lock_owned().await;
        match answer(session, Some(Request::$kind(request))).await?.1? {
            Reply::$kind(reply) => Ok(Response::new(reply)),
            _ => unreachable!("a session replies in kind"),
        }
    }};
}

#[tonic::async_trait]
impl Gym for GymService {
    async fn list_environments(&self, _: Call<v1::ListEnvironmentsRequest>) -> Answer<v1::ListEnvironmentsReply> {
        list_environments().map(Response::new)
    }

    async fn make(&self, call: Call<v1::MakeRequest>) -> Answer<v1::MakeReply> {
        let session = Box::new(Session::new(self.limits.clone()));
        let (session, reply) = answer(session, Some(Request::Make(call.into_inner()))).await?;
        let Reply::Make(reply) = reply? else { unreachable!("a session replies in kind") };
        let (pool_id, idle_timeout_seconds) = (self.unary_pools.insert(*session), self.limits.idle_timeout.into());
        Ok(Response::new(v1::MakeReply { pool_id, idle_timeout_seconds, ..*reply }))
    }

    async fn reset(&self, call: Call<v1::ResetRequest>) -> Answer<v1::ResetReply> {
        on_pool!(self, Reset, call)
    }

    async fn step(&self, call: Call<v1::StepRequest>) -> Answer<v1::StepReply> {
        on_pool!(self, Step, call)
    }

    async fn render_state(&self, call: Call<v1::RenderStateRequest>) -> Answer<v1::RenderStateReply> {
        on_pool!(self, RenderState, call).map(|response| response.map(|boxed| *boxed))
    }

    async fn snapshot(&self, call: Call<v1::SnapshotRequest>) -> Answer<v1::SnapshotReply> {
        on_pool!(self, Snapshot, call)
    }

    async fn restore(&self, call: Call<v1::RestoreRequest>) -> Answer<v1::ResetReply> {
        on_pool!(self, Restore, call)
    }

    async fn close(&self, call: Call<v1::CloseRequest>) -> Answer<v1::CloseReply> {
        self.unary_pools.remove(&call.get_ref().pool_id)?;
        Ok(Response::new(v1::CloseReply {}))
    }

    type PlayStream = BoxStream<v1::PlayReply>;

    async fn play(&self, call: Call<Streaming<v1::PlayRequest>>) -> Answer<Self::PlayStream> {
        // The reply stream owns the session, so the pool ends with it, and a client that stops reading is not served.
        let state = (call.into_inner(), Box::new(Session::new(self.limits.clone())));
        let replies = futures_util::stream::try_unfold(state, |(mut requests, session)| async move {
            let Some(request) = requests.message().await? else { return Ok(None) };
            let (session, reply) = answer(session, request.request).await?;
            Ok(Some((play_reply(reply), (requests, session))))
        });
        Ok(Response::new(Box::pin(replies)))
    }
}
