//! What the targets share: a session whose every reply is checked.

use std::sync::LazyLock;

use auv_client::Code;
use auv_proto::v1::{self, EnvironmentSpec, PlayRequest, play_reply::Reply, play_request::Request};
use auv_proto::{Config, config_to_struct};
use auv_server::{Limits, Session};

const NUM_ENVS: usize = 2;

/// Low enough that anything slow is a fault.
static LIMITS: LazyLock<Limits> = LazyLock::new(|| Limits { max_pool_envs: 20, max_step_work: 1, ..Limits::default() });

static SPECS: LazyLock<Vec<EnvironmentSpec>> =
    LazyLock::new(|| match Checked::default().ask(Some(Request::ListEnvironments(Default::default()))) {
        Reply::ListEnvironments(list) => list.environments,
        other => panic!("{other:?}"),
    });

pub fn spec(choice: u8) -> &'static EnvironmentSpec {
    &SPECS[usize::from(choice) % SPECS.len()]
}

pub struct Checked {
    session: Session,
    action_size: usize,
}

impl Default for Checked {
    fn default() -> Self {
        Self { session: Session::new(LIMITS.clone()), action_size: 0 }
    }
}

impl Checked {
    pub fn ask(&mut self, request: Option<Request>) -> Reply {
        let reply = self.session.handle(PlayRequest { request }).reply.expect("every request is answered");
        let is_finite = |observations: &[f32], infos: &[v1::InfoColumn]| {
            observations.iter().all(|value| value.is_finite())
                && infos.iter().flat_map(|column| &column.values).all(|value| value.is_finite())
        };
        let is_sound = match &reply {
            Reply::Reset(reset) | Reply::Restore(reset) => is_finite(&reset.observations, &reset.infos),
            Reply::Step(step) => {
                is_finite(&step.observations, &step.infos)
                    && is_finite(&step.final_observations, &step.final_infos)
                    && step.rewards.iter().all(|reward| reward.is_finite())
            }
            Reply::RenderState(state) => !format!("{state:?}").contains("NaN"),
            Reply::Error(error) => Code::from(error.code) != Code::Internal,
            _ => true,
        };
        assert!(is_sound, "{reply:?}");
        reply
    }

    /// Makes a pool and resets it, unless the config is refused.
    pub fn start(env_id: &str, config: &Config) -> Option<Self> {
        let mut checked = Self::default();
        let make = v1::MakeRequest {
            env_id: env_id.into(),
            num_envs: Some(NUM_ENVS as u32),
            config: Some(config_to_struct(config)),
            autoreset_mode: v1::AutoresetMode::SameStep.into(),
        };
        let Reply::Make(made) = checked.ask(Some(Request::Make(make))) else { return None };
        checked.action_size = made.spec?.action_size();
        checked.ask(Some(Request::Reset(v1::ResetRequest { seeds: vec![1; NUM_ENVS], ..Default::default() })));
        Some(checked)
    }

    pub fn fly(&mut self) {
        for action in [0.0, 1.0, 1.0] {
            let actions = vec![action; NUM_ENVS * self.action_size];
            self.ask(Some(Request::Step(v1::StepRequest { actions, ..Default::default() })));
        }
        self.ask(Some(Request::RenderState(Default::default())));
    }
}
