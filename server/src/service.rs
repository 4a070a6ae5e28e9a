//! The `auv.v1.Gym` service: finds the session that a call is for, and hands the request over.

use std::ops::DerefMut;
use std::sync::Arc;

use auv_client::Vigil;
use auv_proto::v1::{self, gym_server::Gym, play_reply::Reply, play_request::Request};
use tonic::codegen::BoxStream;
use tonic::{Response, Status, Streaming};

use crate::Session;
use crate::listener::LOCAL_PEER;
use crate::pools::Pools;
use crate::session::{list_environments, play_reply};
use crate::unary_pools::UnaryPools;

/// Long enough for a client on loopback that does little between its steps.
static VIGIL: Vigil = Vigil::new(150);

pub struct GymService {
    pub pools: Arc<Pools>,
    pub unary_pools: UnaryPools,
}

/// The address that a call came from.
#[derive(Clone)]
pub struct Peer(pub Arc<str>);

impl GymService {
    fn session<T>(&self, call: &Call<T>) -> Box<Session> {
        let Peer(peer) = call.extensions().get().cloned().expect("the gate names every caller");
        Box::new(Session::among(self.pools.clone(), peer))
    }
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
        let answer = session.answer(request);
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
        let session = self.session(&call);
        let (session, reply) = answer(session, Some(Request::Make(call.into_inner()))).await?;
        let Reply::Make(reply) = reply? else { unreachable!("a session replies in kind") };
        let (pool_id, idle_timeout_seconds) =
            (self.unary_pools.insert(*session), self.pools.limits.idle_timeout.into());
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
        let session = self.session(&call);
        let is_on_tcp = call.extensions().get().is_some_and(|Peer(peer)| &**peer != LOCAL_PEER);
        let state = (call.into_inner(), session);
        let replies = futures_util::stream::try_unfold(state, move |(mut requests, session)| async move {
            let next = if is_on_tcp { VIGIL.wait(requests.message()).await } else { requests.message().await };
            let Some(request) = next? else { return Ok(None) };
            let (session, reply) = answer(session, request.request).await?;
            Ok(Some((play_reply(reply), (requests, session))))
        });
        Ok(Response::new(Box::pin(replies)))
    }
}
