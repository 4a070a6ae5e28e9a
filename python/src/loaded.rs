//! What `load` holds: a stored controller, which Python can call on observations of its own.

use anyhow::{Result, ensure};
use auv_client::Config;
use auv_control::controller::Controller;
use auv_control::load::{Choices, StoredController};
use auv_control::policy::Actions;
use auv_control::run_folder::StoredPolicy;
use auv_control::settings::Setting;
use numpy::PyArray2;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{matrix, numbers};
use crate::error::{failure, invalid};
use crate::{source, spec};

/// A controller's state need not be `Sync`, and `&mut self` already keeps each call to itself.
type Exclusive<T> = std::sync::Mutex<T>;

#[pyclass(module = "auv_gym._native")]
pub struct Loaded {
    pub stored: StoredController,
    pub choices: Choices,
    controller: Exclusive<Box<dyn Controller + Send>>,
    actions: Actions,
    /// How many episodes are under way.
    rows: usize,
    #[pyo3(get)]
    observation_names: Vec<String>,
    #[pyo3(get)]
    caveats: Vec<String>,
    /// None for a policy's file that was given no environment.
    #[pyo3(get)]
    spec: Option<Py<PyDict>>,
}

#[pymethods]
impl Loaded {
    #[new]
    fn new(
        py: Python<'_>,
        name: &str,
        env_id: Option<String>,
        settings: &str,
        last: bool,
        server: &str,
    ) -> PyResult<Self> {
        let choices = choices(env_id, settings)?;
        let stored = StoredController::read(name, StoredPolicy::last_if(last)).map_err(failure)?;
        if let StoredController::Policy(policy) = &stored
            && choices.env_id.is_none()
        {
            if let Some(setting) = choices.settings.first() {
                let key = &setting.key;
                return Err(failure(anyhow::anyhow!("{key} would have no effect on a policy's file with no env_id")));
            }
            let names = match policy.interface() {
                Some(interface) => interface.observation.iter().map(|feature| feature.name.clone()).collect(),
                None => (0..policy.observation_size()).map(|index| format!("observation {index}")).collect(),
            };
            return Ok(Self {
                controller: Exclusive::new(Box::new(policy.clone().controller())),
                actions: policy.actions().clone(),
                rows: 0,
                observation_names: names,
                caveats: Vec::new(),
                spec: None,
                stored,
                choices,
            });
        }
        let tested = py.detach(|| stored.open(&source::client(server)?, name, &choices)).map_err(failure)?;
        let spec = tested.evaluator.spec();
        Ok(Self {
            controller: Exclusive::new(tested.controller),
            actions: Actions::of(spec).map_err(failure)?,
            rows: 0,
            observation_names: spec.observations().iter().map(|component| component.name.clone()).collect(),
            caveats: tested.caveats,
            spec: Some(spec::describe(py, spec)?.unbind()),
            stored,
            choices,
        })
    }

    #[getter]
    fn is_discrete(&self) -> bool {
        matches!(self.actions, Actions::Discrete(_))
    }

    #[getter]
    fn rows(&self) -> usize {
        self.rows
    }

    /// Makes the next call the first step of these rows' episodes, or with None of all.
    fn restart(&mut self, rows: Option<Vec<usize>>) -> PyResult<()> {
        match rows {
            Some(rows) => self.controller().restart(&rows).map_err(failure)?,
            None => self.rows = 0,
        }
        Ok(())
    }

    fn act<'py>(&mut self, observations: &Bound<'py, PyAny>, rows: usize) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let values = numbers("observations", observations, &[rows, self.observation_names.len()])?;
        let actions = self.step(&Vec::from_iter(values.iter().map(|&value| value as f32)), rows).map_err(failure)?;
        Ok(matrix(observations.py(), actions, rows))
    }
}

impl Loaded {
    fn controller(&mut self) -> &mut dyn Controller {
        &mut **self.controller.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn step(&mut self, observations: &[f32], rows: usize) -> Result<Vec<f64>> {
        ensure!(rows > 0, "there are no observations");
        let size = self.observation_names.len();
        for (index, value) in observations.iter().enumerate() {
            ensure!(value.is_finite(), "{} is {value} in row {}", self.observation_names[index % size], index / size);
        }
        let envs = Vec::from_iter(0..rows);
        if rows != self.rows {
            self.controller().restart(&envs)?;
            self.rows = rows;
        }
        let mut actions = vec![0.0; rows * self.actions.size()];
        self.controller().act(&envs, observations, &mut actions)?;
        ensure!(actions.iter().all(|value| !value.is_nan()), "the controller's action is NaN for these observations");
        // Our environments clip a command, and another simulator may not.
        if let Actions::Box { low, high } = &self.actions {
            for (value, (&low, &high)) in actions.iter_mut().zip(low.iter().zip(high).cycle()) {
                *value = value.clamp(low.into(), high.into());
            }
        }
        Ok(actions)
    }
}

/// `settings` is a JSON object whose keys are those of `--set`.
pub fn choices(env_id: Option<String>, settings: &str) -> PyResult<Choices> {
    let settings: Config = serde_json::from_str(settings).map_err(|error| invalid(format!("config: {error}")))?;
    let settings = settings.into_iter().map(|(key, value)| Setting { key, value }).collect();
    Ok(Choices { env_id, settings, ..Choices::default() })
}
