//! An episode step by step, as rows of numbers.

use auv_client::v1::{EnvironmentSpec, InfoColumn, ResetReply, StepReply, environment_spec::ActionSpace};

/// A row holds an action and what followed it.
pub fn trace_columns(spec: &EnvironmentSpec) -> Vec<String> {
    let mut columns = match &spec.action_space {
        Some(ActionSpace::BoxActions(space)) => {
            space.components.iter().map(|component| format!("action_{}", component.name)).collect()
        }
        _ => vec!["action".to_owned()],
    };
    columns.extend(["reward", "terminated", "truncated"].map(String::from));
    columns.extend(spec.observations().iter().map(|component| format!("obs_{}", component.name)));
    columns.extend(spec.info_keys.iter().map(|key| format!("info_{}", key.name)));
    columns
}

pub(super) fn push_reset(trace: &mut Vec<f64>, spec: &EnvironmentSpec, reset: &ResetReply, env: usize) {
    trace.extend(std::iter::repeat_n(f64::NAN, spec.action_size()).chain([f64::NAN, 0.0, 0.0]));
    push_state(trace, spec, &reset.observations, &reset.infos, env);
}

pub(super) fn push_step(trace: &mut Vec<f64>, spec: &EnvironmentSpec, action: &[f64], step: &StepReply, env: usize) {
    trace.extend(action);
    trace.extend([step.rewards[env], step.terminated[env].into(), step.truncated[env].into()]);
    push_state(trace, spec, &step.observations, &step.infos, env);
}

fn push_state(trace: &mut Vec<f64>, spec: &EnvironmentSpec, observations: &[f32], infos: &[InfoColumn], env: usize) {
    let size = spec.observations().len();
    trace.extend(observations[env * size..][..size].iter().map(|&value| f64::from(value)));
    trace.extend(infos.iter().map(|column| column.number(env)));
}
