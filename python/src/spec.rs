//! An environment's spec as plain Python data.

use auv_client::v1::{BoxSpace, EnvironmentSpec, environment_spec::ActionSpace};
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
    components
        .map(|c| json!({"name": c.name, "unit": c.unit, "low": c.low, "high": c.high, "scale": c.scale}))
        .collect()
}
