//! An environment's spec as plain Python data.

use auv_client::v1::{BoxSpace, Component, EnvironmentSpec, Role, environment_spec::ActionSpace};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use serde_json::{Value, json};

pub fn describe<'py>(py: Python<'py>, spec: &EnvironmentSpec) -> PyResult<Bound<'py, PyDict>> {
    let (actions, choices) = match &spec.action_space {
        Some(ActionSpace::BoxActions(space)) => (Some(space), &[][..]),
        Some(ActionSpace::DiscreteActions(space)) => (None, &space.choices[..]),
        None => (None, &[][..]),
    };
    let description = json!({
        "id": spec.id,
        "description": spec.description,
        "observations": components(spec.observation_space.as_ref()),
        "actions": components(actions),
        "choices": choices,
        "start_state": components(spec.start_space.as_ref()),
        "config": spec.resolved_config(),
        "step_seconds": spec.step_seconds,
    });
    Ok(pythonize(py, &description)?.cast_into()?)
}

fn components(space: Option<&BoxSpace>) -> Vec<Value> {
    let components = space.iter().flat_map(|space| &space.components);
    let describe = |component: &Component| {
        let Component { name, unit, low, high, scale, meaning, .. } = component;
        let role = (component.role() != Role::NoRole).then(|| component.role().as_str_name().to_lowercase());
        json!({"name": name, "unit": unit, "low": low, "high": high, "scale": scale, "role": role, "meaning": meaning})
    };
    components.map(describe).collect()
}
