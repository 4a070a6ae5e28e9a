//! The one handler behind unary calls, streams and in-process use.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use auv_proto::config_from_struct;
use auv_proto::v1::{self, AutoresetMode, PlayReply, PlayRequest, play_reply::Reply, play_request::Request};
use auv_sim::config::Config;
use auv_sim::{Autoreset, Environment, Pool, Reset};
use rand::{TryRng, rngs::SysRng};
use tonic::Status;

use crate::convert::{self, status};
use crate::cost::PoolCost;
use crate::limits::Limits;
use crate::listener::LOCAL_PEER;
use crate::messages::play_reply;
use crate::pools::{OpenPool, PoolHandle, Pools};
use crate::threads::{LONG_JOB_NS, ThreadClaim};
use crate::{heap, snapshot};

/// Holds at most one pool, and answers requests about it.
pub struct Session {
    pools: Arc<Pools>,
    peer: Arc<str>,
    pool: Option<PoolHandle>,
}

/// A session that a connection's thread and its worker threads take in turn.
#[derive(Clone)]
pub(crate) struct SharedSession(Arc<Mutex<Session>>);

impl SharedSession {
    pub fn new(session: Session) -> Self {
        Self(Arc::new(Mutex::new(session)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Session> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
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
        Self { pools, peer, pool: None }
    }

    /// Answers as a `Play` stream does, with a refusal as an `Error` reply.
    pub fn handle(&mut self, request: PlayRequest) -> PlayReply {
        play_reply(self.answer(request.request))
    }

    /// Whether answering would hold up other calls on the same connection noticeably.
    pub(crate) fn is_slow(&self, request: Option<&Request>) -> bool {
        match (request, &self.pool) {
            (Some(Request::Make(_)), _) => true,
            (Some(Request::Step(_)), Some(open)) => open.cost.step_ns > LONG_JOB_NS,
            (Some(Request::Reset(_) | Request::Snapshot(_) | Request::Restore(_)), Some(open)) => {
                open.cost.reset_ns > LONG_JOB_NS
            }
            _ => false,
        }
    }

    pub(crate) fn open_pool(&self) -> Option<Arc<OpenPool>> {
        self.pool.as_deref().cloned()
    }

    pub(crate) fn answer(&mut self, request: Option<Request>) -> Result<Reply, Status> {
        self.carry_out(request).inspect_err(|status| self.pools.metrics.count_refusal(&self.peer, status))
    }

    fn carry_out(&mut self, request: Option<Request>) -> Result<Reply, Status> {
        Ok(match request.ok_or_else(|| Status::invalid_argument("request: is empty, or newer than this server"))? {
            Request::ListEnvironments(_) => Reply::ListEnvironments(list_environments()?),
            Request::Make(request) => Reply::Make(Box::new(self.make(&request)?)),
            Request::Reset(v1::ResetRequest { mask, seeds, seed_mask, start_states, .. }) => {
                let open = self.require_pool()?;
                let mut simulation = open.lock();
                let mut claim = ThreadClaim::new(open.cost.reset_ns);
                let request = Reset { mask: &mask, seeds: &seeds, seed_mask: &seed_mask, start_states: &start_states };
                let observed = simulation.pool.reset(request, || claim.threads()).map_err(status)?;
                simulation.extend_trails();
                Reply::Reset(convert::reset_reply(simulation.pool.environment().spec(), observed))
            }
            Request::Step(request) => {
                let open = self.require_pool()?;
                let mut simulation = open.lock();
                let mut claim = ThreadClaim::new(open.cost.step_ns);
                let stepped = simulation.pool.step(&request.actions, || claim.threads()).map_err(status)?;
                simulation.extend_trails();
                open.count_step();
                Reply::Step(convert::step_reply(simulation.pool.environment().spec(), stepped))
            }
            Request::RenderState(request) => {
                let scene = self.require_pool()?.lock().pool.scene(request.env as usize).map_err(status)?;
                Reply::RenderState(Box::new(v1::RenderStateReply { scene: Some(convert::scene(scene)) }))
            }
            Request::Snapshot(_) => {
                let snapshot = snapshot::take(&self.require_pool()?.lock().pool).map_err(status)?;
                Reply::Snapshot(v1::SnapshotReply { snapshot })
            }
            Request::Restore(request) => {
                let pool = &mut self.require_pool()?.lock().pool;
                let observed = snapshot::restore(pool, &request.snapshot).map_err(status)?;
                Reply::Restore(convert::reset_reply(pool.environment().spec(), observed))
            }
            Request::Close(_) => {
                self.require_pool()?;
                self.pool = None;
                Reply::Close(v1::CloseReply {})
            }
        })
    }

    fn require_pool(&self) -> Result<&PoolHandle, Status> {
        self.pool
            .as_ref()
            .ok_or_else(|| Status::failed_precondition("there is no pool: it was closed, or not yet made"))
    }

    fn make(&mut self, request: &v1::MakeRequest) -> Result<v1::MakeReply, Status> {
        if self.pool.is_some() {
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
        let config = config.unwrap_or_default();
        let (environment, environment_bytes) = heap::measure(|| Environment::new(&request.env_id, &config));
        let environment = environment.map_err(status)?;
        drop(config);
        let num_envs = request.num_envs.unwrap_or(1);
        self.pools.limits.check_num_envs(num_envs)?;
        let cost = PoolCost::new(&environment, environment_bytes, num_envs as usize, autoreset);
        self.pools.limits.check_pool(&cost)?;
        let spec = convert::spec(&environment);
        // Not the thread's generator: a fork copies that, so unseeded workers would all draw the same episodes.
        let entropy = SysRng.try_next_u64().map_err(|error| Status::internal(format!("no entropy: {error}")))?;
        let allocate = || Pool::new(environment, num_envs as usize, autoreset, entropy);
        self.pool = Some(self.pools.open(cost, self.peer.clone(), allocate)?);
        Ok(v1::MakeReply { num_envs, spec: Some(spec), ..v1::MakeReply::default() })
    }
}

fn list_environments() -> Result<v1::ListEnvironmentsReply, Status> {
    let specs = auv_sim::environment_ids().map(|id| Ok(convert::spec(&Environment::new(id, &Config::new())?)));
    Ok(v1::ListEnvironmentsReply { environments: specs.collect::<Result<_, _>>().map_err(status)? })
}
