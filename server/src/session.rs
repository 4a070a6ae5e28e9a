//! The one handler behind unary calls, streams and in-process use.

use std::sync::Arc;

use auv_proto::config_from_struct;
use auv_proto::v1::{self, AutoresetMode, PlayReply, PlayRequest, play_reply::Reply, play_request::Request};
use auv_sim::config::Config;
use auv_sim::{Autoreset, Environment, Pool, Reset};
use rand::{TryRng, rngs::SysRng};
use tonic::Status;

use crate::convert::{self, status};
use crate::listener::LOCAL_PEER;
use crate::pools::{Lease, Pools};
use crate::threads::{LONG_COST, Turn};
use crate::{Limits, snapshot};

/// Holds at most one pool, and answers requests about it.
pub struct Session {
    pools: Arc<Pools>,
    peer: Arc<str>,
    lease: Option<Lease>,
}

impl Default for Session {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

impl Session {
    /// A session that belongs to no server, and has the limits to itself.
    pub fn new(limits: Limits) -> Self {
        Self::among(Arc::new(Pools::new(limits)), LOCAL_PEER.into())
    }

    pub(crate) fn among(pools: Arc<Pools>, peer: Arc<str>) -> Self {
        Self { pools, peer, lease: None }
    }

    /// Answers as a `Play` stream does, with a refusal as an `Error` reply.
    pub fn handle(&mut self, request: PlayRequest) -> PlayReply {
        play_reply(self.answer(request.request))
    }

    /// Whether answering would hold up other calls on the same connection noticeably.
    pub(crate) fn is_slow(&self, request: Option<&Request>) -> bool {
        match (request, &self.lease) {
            (Some(Request::Make(_)), _) => true,
            (Some(Request::Step(_)), Some(lease)) => lease.cost.step > LONG_COST,
            (Some(Request::Reset(_) | Request::Snapshot(_) | Request::Restore(_)), Some(lease)) => {
                lease.cost.reset > LONG_COST
            }
            _ => false,
        }
    }

    pub(crate) fn answer(&mut self, request: Option<Request>) -> Result<Reply, Status> {
        self.carry_out(request).inspect_err(|status| self.pools.metrics.count_refusal(&self.peer, status))
    }

    fn carry_out(&mut self, request: Option<Request>) -> Result<Reply, Status> {
        Ok(match request.ok_or_else(|| Status::invalid_argument("request: is empty, or newer than this server"))? {
            Request::ListEnvironments(_) => Reply::ListEnvironments(list_environments()?),
            Request::Make(request) => Reply::Make(Box::new(self.make(&request)?)),
            Request::Reset(v1::ResetRequest { mask, seeds, seed_mask, start_states, .. }) => {
                let lease = self.lease()?;
                let (mut held, mut turn) = (lease.hold(), Turn::new(lease.cost.reset));
                let request = Reset { mask: &mask, seeds: &seeds, seed_mask: &seed_mask, start_states: &start_states };
                let observed = held.pool.reset(request, || turn.threads()).map_err(status)?;
                held.extend_trails();
                Reply::Reset(convert::reset_reply(held.pool.environment().spec(), observed))
            }
            Request::Step(request) => {
                let lease = self.lease()?;
                let (mut held, mut turn) = (lease.hold(), Turn::new(lease.cost.step));
                let stepped = held.pool.step(&request.actions, || turn.threads()).map_err(status)?;
                held.extend_trails();
                lease.count_step();
                Reply::Step(convert::step_reply(held.pool.environment().spec(), stepped))
            }
            Request::RenderState(request) => {
                let scene = self.lease()?.hold().pool.scene(request.env as usize).map_err(status)?;
                Reply::RenderState(Box::new(v1::RenderStateReply { scene: Some(convert::scene(scene)) }))
            }
            Request::Snapshot(_) => {
                let snapshot = snapshot::take(&self.lease()?.hold().pool).map_err(status)?;
                Reply::Snapshot(v1::SnapshotReply { snapshot })
            }
            Request::Restore(request) => {
                let pool = &mut self.lease()?.hold().pool;
                let observed = snapshot::restore(pool, &request.snapshot).map_err(status)?;
                Reply::Restore(convert::reset_reply(pool.environment().spec(), observed))
            }
            Request::Close(_) => {
                self.lease()?;
                self.lease = None;
                Reply::Close(v1::CloseReply {})
            }
        })
    }

    fn lease(&self) -> Result<&Lease, Status> {
        self.lease
            .as_ref()
            .ok_or_else(|| Status::failed_precondition("there is no pool: it was closed, or not yet made"))
    }

    fn make(&mut self, request: &v1::MakeRequest) -> Result<v1::MakeReply, Status> {
        if self.lease.is_some() {
            return Err(Status::failed_precondition("this stream has a pool already: close it first"));
        }
        request.check_limits()?;
        let autoreset = match AutoresetMode::try_from(request.autoreset_mode) {
            Ok(AutoresetMode::NextStep) => Autoreset::NextStep,
            Ok(AutoresetMode::SameStep) => Autoreset::SameStep,
            Ok(AutoresetMode::Disabled) => Autoreset::Disabled,
            Err(unknown) => return Err(Status::invalid_argument(format!("autoreset_mode: {unknown}"))),
        };
        let config = request.config.as_ref().map(config_from_struct).transpose();
        let config =
            config.map_err(|key| Status::invalid_argument(format!("config key \"{key:.64}\": is NaN or infinite")))?;
        let environment = Environment::new(&request.env_id, &config.unwrap_or_default()).map_err(status)?;
        let num_envs = request.num_envs.unwrap_or(1);
        let cost = self.pools.limits.check_pool(&environment, num_envs, autoreset)?;
        let spec = convert::spec(&environment);
        // Not the thread's generator: a fork copies that, so unseeded workers would all draw the same episodes.
        let entropy = SysRng.try_next_u64().map_err(|error| Status::internal(format!("no entropy: {error}")))?;
        let allocate = || Pool::new(environment, num_envs as usize, autoreset, entropy);
        self.lease = Some(self.pools.open(cost, self.peer.clone(), allocate)?);
        Ok(v1::MakeReply { num_envs, spec: Some(spec), ..v1::MakeReply::default() })
    }
}

pub(crate) fn play_reply(answer: Result<Reply, Status>) -> PlayReply {
    let refusal =
        |status: Status| Reply::Error(v1::Error { code: status.code().into(), message: status.message().into() });
    PlayReply { reply: Some(answer.unwrap_or_else(refusal)) }
}

pub(crate) fn list_environments() -> Result<v1::ListEnvironmentsReply, Status> {
    let specs = auv_sim::environment_ids().map(|id| Ok(convert::spec(&Environment::new(id, &Config::new())?)));
    Ok(v1::ListEnvironmentsReply { environments: specs.collect::<Result<_, _>>().map_err(status)? })
}
