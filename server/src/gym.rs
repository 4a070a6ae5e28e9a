//! The `auv.v1.Gym` service: finds memory for each request, and hands it to the session that it is for.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use auv_client::BusyPoll;
use auv_proto::v1::{self, play_reply::Reply, play_request::Request};
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{self, StreamExt};
use http_body_util::StreamBody;
use hyper::Response;
use hyper::body::{Bytes, Frame, Incoming};
use tonic::{Status, body::Body};

use crate::cost::COPIES_OF_A_REQUEST;
use crate::framing::{self, MessageReader, frame_message, grpc_response, guarded, trailers};
use crate::heartbeat::{self, HEARTBEAT};
use crate::listener::LOCAL_PEER;
use crate::memory::{Account, Charge};
use crate::messages::{self, Kind};
use crate::pools::{OpenPool, Pools};
use crate::request_cost::RequestCost;
use crate::session::{Session, SharedSession};
use crate::unary_pools::{self, UnaryPools};

/// What an open unary call takes besides its messages: its task, and its HTTP/2 stream.
const UNARY_CALL_BYTES: usize = 8 << 10;
/// A stream may also hold the rest of an HTTP/2 frame, and with it the buffer that the frame was read into.
const STREAM_BYTES: usize = 144 << 10;

/// Long enough for a client on loopback that does little between its steps.
static BUSY_POLL: BusyPoll = BusyPoll::new(Duration::from_micros(150));

/// The service as one connection sees it.
pub struct Gym {
    pub pools: Arc<Pools>,
    pub unary_pools: Arc<UnaryPools>,
    pub peer: Arc<str>,
    pub account: Account,
}

/// A decoded request, with the memory that was found for it.
struct Received {
    request: Option<Request>,
    builds_environment: bool,
    _charges: [Charge; 2],
}

/// A session, and its pool if it has one.
#[derive(Clone)]
struct Target {
    session: SharedSession,
    pool: Option<Arc<OpenPool>>,
}

impl Gym {
    /// Starts a call of `method`, or refuses it at once. Either way, its headers are dropped before this returns.
    pub fn call(
        self: &Arc<Self>,
        method: &str,
        metadata: &hyper::HeaderMap,
        body: Incoming,
    ) -> Result<BoxFuture<'static, Response<Body>>, Status> {
        if metadata.get("grpc-encoding").is_some_and(|encoding| encoding != "identity") {
            return Err(framing::no_compression());
        }
        let gym = self.clone();
        let requests = MessageReader::new(body);
        if method == "Play" {
            let charge = self.charge("another stream", STREAM_BYTES, None)?;
            let session = self.new_session();
            let heartbeat_period = heartbeat::period(metadata);
            let play = Box::new(Play { gym, requests, target: Target { session, pool: None }, _charge: charge });
            return Ok(std::future::ready(play.into_response(heartbeat_period)).boxed());
        }
        let kind = Kind::of_method(method)
            .ok_or_else(|| Status::unimplemented(format!("this server has no method {method:.64}")))?;
        let charge = self.charge("another call", UNARY_CALL_BYTES, None)?;
        Ok(Box::pin(async move {
            match gym.unary(kind, requests).await {
                Ok(reply) => {
                    let frames = [Frame::data(guarded(reply, charge)), trailers(&Status::ok(""))];
                    grpc_response(Body::new(StreamBody::new(stream::iter(frames.map(Ok::<_, Infallible>)))))
                }
                Err(status) => status.into_http(),
            }
        }))
    }

    /// As [`Account::charge`], and counts a refusal.
    pub fn charge(&self, subject: &str, bytes: usize, pool: Option<&OpenPool>) -> Result<Charge, Status> {
        let charge = self.account.charge(subject, bytes, pool.map(|pool| &pool.workspace));
        charge.inspect_err(|status| self.pools.metrics.count_refusal(&self.peer, status))
    }

    fn new_session(&self) -> SharedSession {
        SharedSession::new(Session::among(self.pools.clone(), self.peer.clone()))
    }

    async fn unary(self: Arc<Self>, kind: Kind, mut requests: MessageReader) -> Result<Bytes, Status> {
        let length = requests.next_length().await?.ok_or_else(|| Status::internal("request: is missing"))?;
        let leading_id = messages::leading_pool_id(requests.peek(length).await?);
        let likely_pool = leading_id.and_then(|id| self.unary_pools.get(id).ok()).map(|found| found.pool);
        let received = self.receive(&mut requests, length, Some(kind), likely_pool.as_deref()).await?;
        drop(likely_pool);
        if requests.next_length().await?.is_some() {
            return Err(Status::internal("request: a unary call takes one message"));
        }
        drop(requests);
        let received = received?;

        let pool_id = received.request.as_ref().and_then(messages::pool_id);
        match pool_id {
            Some(id) if kind == Kind::Close => {
                self.unary_pools.remove(id)?;
                Ok(frame_message(&v1::CloseReply {}).into())
            }
            Some(id) => {
                let found = self.unary_pools.get(id)?;
                let target = Target { session: found.session, pool: Some(found.pool) };
                self.answer(&target, received, |answer| Ok(messages::frame_unary_reply(&answer?))).await
            }
            None => self.unary_without_pool(received).await,
        }
    }

    /// Lists the environments, or makes a pool.
    async fn unary_without_pool(self: Arc<Self>, received: Received) -> Result<Bytes, Status> {
        let target = Target { session: self.new_session(), pool: None };
        let id = unary_pools::new_id();
        let id_for_reply = id.clone();
        let idle_timeout_seconds = self.pools.limits.idle_timeout.into();
        let frame = move |answer: Result<Reply, Status>| {
            let mut reply = answer?;
            if let Reply::Make(made) = &mut reply {
                made.pool_id = id_for_reply;
                made.idle_timeout_seconds = idle_timeout_seconds;
            }
            Ok(messages::frame_unary_reply(&reply))
        };
        let reply = self.answer(&target, received, frame).await?;
        let made = target.session.lock().open_pool();
        if let Some(pool) = made {
            self.unary_pools.insert(id, target.session, pool);
        }
        Ok(reply)
    }

    /// Reads and decodes a request of `length` bytes. `kind` is None on a stream.
    ///
    /// The outer error ends the call. The inner one refuses this request for lack of memory, and the next can be read.
    async fn receive(
        &self,
        requests: &mut MessageReader,
        length: usize,
        kind: Option<Kind>,
        pool: Option<&OpenPool>,
    ) -> Result<Result<Received, Status>, Status> {
        let for_bytes = match self.charge("the request", COPIES_OF_A_REQUEST * length, pool) {
            Ok(charge) => charge,
            Err(refusal) => return requests.skip(length).await.map(|()| Err(refusal)),
        };
        let encoded = requests.read(length).await?;
        let cost = RequestCost::of(kind, &encoded, pool.map(|pool| pool.cost.config_hash))?;
        let for_content = match self.charge("the request", cost.extra_bytes, pool) {
            Ok(charge) => charge,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let request = messages::decode(kind, &encoded)?;
        Ok(Ok(Received { request, builds_environment: cost.builds_environment, _charges: [for_bytes, for_content] }))
    }

    /// Has the session answer, in place or, if that takes long, on another thread. `frame` encodes the answer.
    async fn answer(
        self: &Arc<Self>,
        target: &Target,
        mut received: Received,
        frame: impl FnOnce(Result<Reply, Status>) -> Result<Vec<u8>, Status> + Send + 'static,
    ) -> Result<Bytes, Status> {
        let turn = match &target.pool {
            Some(pool) => Some(pool.workspace.turn().await),
            None => None,
        };
        let is_slow = received.builds_environment || target.session.lock().is_slow(received.request.as_ref());
        let builds_environment = received.builds_environment;
        let gym = self.clone();
        let Target { session, pool } = target.clone();
        // It owns the reservations, so that they outlast a caller that gives up.
        let work = move || {
            let mut session = session.lock();
            let request = received.request.take();
            let scratch = match (&request, &pool) {
                (Some(Request::Snapshot(_)), Some(pool)) => {
                    gym.charge("the snapshot", pool.cost.snapshot_scratch_bytes, Some(pool)).map(Some)
                }
                _ => Ok(None),
            };
            let framed = match scratch {
                Ok(_charge) => frame(session.answer(request))?,
                Err(refusal) => frame(Err(refusal))?,
            };
            drop(received);
            match turn {
                Some(turn) if turn.covers(framed.len()) => Ok(guarded(framed, turn)),
                _ => {
                    let charge = gym.charge("the reply", framed.len(), session.open_pool().as_deref())?;
                    Ok(guarded(framed, charge))
                }
            }
        };
        if !is_slow {
            return work();
        }
        let memory = self.pools.memory.clone();
        let working = tokio::task::spawn_blocking(move || if builds_environment { memory.build(work) } else { work() });
        working.await.map_err(|error| Status::internal(error.to_string()))?
    }
}

/// A `Play` stream. Its response owns it, so the pool ends with the stream, and a client that stops reading is not served.
struct Play {
    gym: Arc<Gym>,
    requests: MessageReader,
    target: Target,
    _charge: Charge,
}

enum PlayState {
    Idle(Box<Play>),
    Answering(BoxFuture<'static, Result<(Box<Play>, Bytes), Status>>),
    Ended,
}

impl Play {
    fn into_response(self: Box<Self>, heartbeat_period: Option<Duration>) -> Response<Body> {
        let frames = stream::unfold(PlayState::Idle(self), move |state| async move {
            let end = |status| Some((Ok::<_, Infallible>(trailers(&status)), PlayState::Ended));
            let mut answering = match state {
                PlayState::Idle(mut play) => match play.next_length().await {
                    Ok(Some(length)) => play.answer(length).boxed(),
                    Ok(None) => return end(Status::ok("")),
                    Err(status) => return end(status),
                },
                PlayState::Answering(answering) => answering,
                PlayState::Ended => return None,
            };
            match heartbeat::wait(heartbeat_period, &mut answering).await {
                None => Some((Ok(Frame::data(HEARTBEAT)), PlayState::Answering(answering))),
                Some(Ok((play, reply))) => Some((Ok(Frame::data(reply)), PlayState::Idle(play))),
                Some(Err(status)) => end(status),
            }
        });
        // nginx holds a response's headers back until some of its body has come, and our client waits for them.
        let first_heartbeat = heartbeat_period.map(|_| Ok(Frame::data(HEARTBEAT)));
        grpc_response(Body::new(StreamBody::new(stream::iter(first_heartbeat).chain(frames))))
    }

    async fn next_length(&mut self) -> Result<Option<usize>, Status> {
        let is_on_tcp = &*self.gym.peer != LOCAL_PEER;
        let next = self.requests.next_length();
        if is_on_tcp { BUSY_POLL.wait(next).await } else { next.await }
    }

    async fn answer(mut self: Box<Self>, length: usize) -> Result<(Box<Self>, Bytes), Status> {
        let frame = |answer| Ok(frame_message(&messages::play_reply(answer)));
        let reply = match self.gym.receive(&mut self.requests, length, None, self.target.pool.as_deref()).await? {
            Ok(received) => self.gym.answer(&self.target, received, frame).await?,
            Err(refusal) => {
                let framed = frame(Err(refusal))?;
                let charge = self.gym.charge("the reply", framed.len(), self.target.pool.as_deref())?;
                guarded(framed, charge)
            }
        };
        self.target.pool = self.target.session.lock().open_pool();
        Ok((self, reply))
    }
}
