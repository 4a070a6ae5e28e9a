use auv_proto::v1::{
    self, AutoresetMode, EnvironmentSpec, PlayReply, PlayRequest, ResetReply, ResetRequest, StepReply,
};
use auv_proto::v1::{play_reply::Reply, play_request::Request};
use auv_proto::{Config, config_to_struct};
use tonic::Code;

use crate::error::Error;
use crate::files::inline_files;

/// Carries one stream's requests to a server, and its replies back.
pub trait Transport: Send {
    fn send(&mut self, request: PlayRequest) -> Result<(), Error>;

    /// Starts what was sent on its way now, rather than when `receive` is called.
    fn flush(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Waits for the reply to the latest request.
    fn receive(&mut self) -> Result<PlayReply, Error>;
}

const WRONG_REPLY: Error = Error::Protocol("its reply does not match the request");

/// The body of a reply of one kind, or the server's refusal.
macro_rules! expect {
    ($kind:ident, $reply:expr) => {
        match $reply?.reply {
            Some(Reply::$kind(body)) => Ok(body),
            Some(Reply::Error(v1::Error { code, message })) => Err(Error::Refused { code: Code::from(code), message }),
            _ => Err(WRONG_REPLY),
        }
    };
}

impl dyn Transport {
    fn call(&mut self, request: Request) -> Result<PlayReply, Error> {
        self.send(PlayRequest { request: Some(request) })?;
        self.receive()
    }

    pub fn list_environments(&mut self) -> Result<Vec<EnvironmentSpec>, Error> {
        let request = Request::ListEnvironments(v1::ListEnvironmentsRequest {});
        Ok(expect!(ListEnvironments, self.call(request))?.environments)
    }
}

#[derive(Debug, Clone)]
pub struct PoolOptions {
    pub num_envs: u32,
    /// The keys to change from the environment's default config.
    pub config: Config,
    pub autoreset: AutoresetMode,
}

impl Default for PoolOptions {
    fn default() -> Self {
        Self { num_envs: 1, config: Config::new(), autoreset: AutoresetMode::NextStep }
    }
}

/// Environments on a server, stepped together. Columns are row-major, one row for each environment.
/// Dropping the pool frees them.
pub struct Pool {
    transport: Box<dyn Transport>,
    spec: EnvironmentSpec,
    num_envs: usize,
    step_in_flight: bool,
}

impl Pool {
    /// Reads the files that the config names, as [`inline_files`] does.
    pub fn make(mut transport: Box<dyn Transport>, env_id: &str, options: &PoolOptions) -> Result<Self, Error> {
        let mut config = options.config.clone();
        inline_files(&mut config)?;
        let request = v1::MakeRequest {
            env_id: env_id.into(),
            num_envs: Some(options.num_envs),
            config: Some(config_to_struct(&config)),
            autoreset_mode: options.autoreset.into(),
        };
        let made = expect!(Make, transport.call(Request::Make(request)))?;
        let spec = made.spec.ok_or(WRONG_REPLY)?;
        Ok(Self { transport, spec, num_envs: options.num_envs as usize, step_in_flight: false })
    }

    pub fn spec(&self) -> &EnvironmentSpec {
        &self.spec
    }

    pub fn num_envs(&self) -> usize {
        self.num_envs
    }

    /// Resets every environment. With a seed, environment i gets `seed + i`, as in Gymnasium.
    pub fn reset(&mut self, seed: Option<u64>) -> Result<ResetReply, Error> {
        let seeds = seed.into_iter().flat_map(|seed| (0..self.num_envs as u64).map(move |env| seed.wrapping_add(env)));
        self.reset_with(ResetRequest { seeds: seeds.collect(), ..ResetRequest::default() })
    }

    /// Resets with a mask, single seeds or start states.
    pub fn reset_with(&mut self, request: ResetRequest) -> Result<ResetReply, Error> {
        let reply = expect!(Reset, self.call(Request::Reset(request)))?;
        self.covers_pool(&reply.observations, &reply.infos).then_some(reply).ok_or(WRONG_REPLY)
    }

    /// A discrete action is its index.
    pub fn step(&mut self, actions: impl Into<Vec<f64>>) -> Result<StepReply, Error> {
        self.queue_step(actions.into())?;
        self.finish_step()
    }

    /// Sends a step and returns at once, so that the caller can work while it travels.
    pub fn start_step(&mut self, actions: impl Into<Vec<f64>>) -> Result<(), Error> {
        self.queue_step(actions.into())?;
        self.transport.flush()
    }

    /// Waits for the step that [`Pool::start_step`] sent.
    pub fn finish_step(&mut self) -> Result<StepReply, Error> {
        if !std::mem::take(&mut self.step_in_flight) {
            return Err(Error::Usage("no step is in flight: call start_step first".into()));
        }
        let reply = expect!(Step, self.transport.receive())?;
        let is_whole = [reply.rewards.len(), reply.terminated.len(), reply.truncated.len()] == [self.num_envs; 3]
            && self.covers_pool(&reply.observations, &reply.infos);
        is_whole.then_some(reply).ok_or(WRONG_REPLY)
    }

    /// The true state of one environment.
    pub fn render_state(&mut self, env: u32) -> Result<v1::Scene, Error> {
        let request = Request::RenderState(v1::RenderStateRequest { pool_id: String::new(), env });
        expect!(RenderState, self.call(request))?.scene.ok_or(WRONG_REPLY)
    }

    /// The whole state of the pool, random streams included.
    pub fn snapshot(&mut self) -> Result<Vec<u8>, Error> {
        Ok(expect!(Snapshot, self.call(Request::Snapshot(v1::SnapshotRequest::default())))?.snapshot)
    }

    /// Takes a snapshot of any pool of the same id, config and size, and returns its observations.
    pub fn restore(&mut self, snapshot: impl Into<Vec<u8>>) -> Result<ResetReply, Error> {
        let request = Request::Restore(v1::RestoreRequest { pool_id: String::new(), snapshot: snapshot.into() });
        let reply = expect!(Restore, self.call(request))?;
        self.covers_pool(&reply.observations, &reply.infos).then_some(reply).ok_or(WRONG_REPLY)
    }

    /// Whether the columns have one row for each environment.
    fn covers_pool(&self, observations: &[f32], infos: &[v1::InfoColumn]) -> bool {
        let rows = self.num_envs;
        observations.len() == rows * self.spec.observations().len()
            && infos.len() == self.spec.info_keys.len()
            && infos.iter().all(|column| column.flags.len() + column.values.len() == rows)
    }

    fn check_idle(&self) -> Result<(), Error> {
        if self.step_in_flight {
            Err(Error::Usage("a step is in flight: call finish_step first".into()))
        } else {
            Ok(())
        }
    }

    fn queue_step(&mut self, actions: Vec<f64>) -> Result<(), Error> {
        self.check_idle()?;
        let request = Request::Step(v1::StepRequest { pool_id: String::new(), actions });
        self.transport.send(PlayRequest { request: Some(request) })?;
        self.step_in_flight = true;
        Ok(())
    }

    fn call(&mut self, request: Request) -> Result<PlayReply, Error> {
        self.check_idle()?;
        self.transport.call(request)
    }
}
