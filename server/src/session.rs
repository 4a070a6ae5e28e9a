//! The one handler behind unary calls, streams and in-process use.

use std::sync::Arc;

use auv_proto::config_from_struct;
use auv_proto::v1::{self, AutoresetMode, PlayReply, PlayRequest, play_reply::Reply, play_request::Request};
use auv_sim::config::Config;
use auv_sim::{Autoreset, Environment, Pool, Reset};
use rand::{TryRng, rngs::SysRng};
use tonic::Status;

use crate::convert::{self, status};
use crate::{Limits, snapshot, threads};

/// Nanoseconds of work from which a request counts as slow.
const SLOW_COST: usize = 2_000_000;

/// Holds at most one pool, and answers requests about it.
#[derive(Default)]
pub struct Session {
    limits: Arc<Limits>,
    pool: Option<Pool>,
}

impl Session {
    pub fn new(limits: Arc<Limits>) -> Self {
        Self { limits, pool: None }
    }

    /// Answers as a `Play` stream does, with a refusal as an `Error` reply.
    pub fn handle(&mut self, request: PlayRequest) -> PlayReply {
        play_reply(self.answer(request.request))
    }

    /// Whether answering would hold up other calls on the same connection noticeably.
    pub(crate) fn is_slow(&self, request: Option<&Request>) -> bool {
        let cost = |each: fn(&auv_sim::Spec) -> usize| {
            self.pool.as_ref().map_or(0, |pool| pool.num_envs() * each(pool.environment().spec()))
        };
        match request {
            Some(Request::Make(_)) => true,
            Some(Request::Step(_)) => cost(|spec| spec.step_cost) > SLOW_COST,
            Some(Request::Reset(_) | Request::Snapshot(_) | Request::Restore(_)) => {
                cost(|spec| spec.reset_cost) > SLOW_COST
            }
            _ => false,
        }
    }

    pub(crate) fn answer(&mut self, request: Option<Request>) -> Result<Reply, Status> {
        Ok(match request.ok_or_else(|| Status::invalid_argument("request: is empty, or newer than this server"))? {
            Request::ListEnvironments(_) => Reply::ListEnvironments(list_environments()?),
            Request::Make(request) => Reply::Make(Box::new(self.make(&request)?)),
            Request::Reset(v1::ResetRequest { mask, seeds, seed_mask, start_states, .. }) => {
                let pool = self.pool()?;
                let request = Reset { mask: &mask, seeds: &seeds, seed_mask: &seed_mask, start_states: &start_states };
                let observed = pool.reset(request, threads::shared).map_err(status)?;
                Reply::Reset(convert::reset_reply(pool.environment().spec(), observed))
            }
            Request::Step(request) => {
                let pool = self.pool()?;
                let stepped = pool.step(&request.actions, threads::shared).map_err(status)?;
                Reply::Step(convert::step_reply(pool.environment().spec(), stepped))
            }
            Request::RenderState(request) => {
                let scene = self.pool()?.scene(request.env as usize).map_err(status)?;
                Reply::RenderState(Box::new(v1::RenderStateReply { scene: Some(convert::scene(scene)) }))
            }
            Request::Snapshot(_) => {
                Reply::Snapshot(v1::SnapshotReply { snapshot: snapshot::take(self.pool()?).map_err(status)? })
            }
            Request::Restore(request) => {
                let pool = self.pool()?;
                let observed = snapshot::restore(pool, &request.snapshot).map_err(status)?;
                Reply::Restore(convert::reset_reply(pool.environment().spec(), observed))
            }
            Request::Close(_) => {
                self.pool()?;
                self.pool = None;
                Reply::Close(v1::CloseReply {})
            }
        })
    }

    fn pool(&mut self) -> Result<&mut Pool, Status> {
        self.pool
            .as_mut()
            .ok_or_else(|| Status::failed_precondition("there is no pool: it was closed, or not yet made"))
    }

    fn make(&mut self, request: &v1::MakeRequest) -> Result<v1::MakeReply, Status> {
        if self.pool.is_some() {
            return Err(Status::failed_precondition("this stream has a pool already: close it first"));
        }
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
        self.limits.check_pool(&environment, num_envs)?;
        tracing::info!(env_id = environment.id, num_envs, "made a pool");
        let spec = convert::spec(&environment);
        // Not the thread's generator: a fork copies that, so unseeded workers would all draw the same episodes.
        let entropy = SysRng.try_next_u64().map_err(|error| Status::internal(format!("no entropy: {error}")))?;
        self.pool = Some(Pool::new(environment, num_envs as usize, autoreset, entropy));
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
