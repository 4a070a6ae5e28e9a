//! The comparison behind `evaluate` and `compare`, and its results as plain Python data.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};
use auv_control::compare::{self, Comparison, Entrant, Measured};
use auv_control::files::{check_outputs, write_output};
use auv_control::load::{Choices, ControllerUnderTest, USUAL_EPISODES};
use auv_control::run_folder::StoredPolicy;
use auv_control::seeds::{MAX_EPISODES, Purpose, env_seeds};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use pythonize::pythonize;

use crate::controllers::{Interruptible, PythonController};
use crate::error::failure;
use crate::loaded::{Loaded, choices};
use crate::source;

/// `Request` in `_native.pyi`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    env_id: Option<String>,
    settings: String,
    episodes: Option<usize>,
    seed: u64,
    server: String,
    /// Whether it is `evaluate`, which takes one controller, and a run's own number of episodes.
    is_single: bool,
    report: Option<PathBuf>,
    csv: Option<PathBuf>,
    latex: Option<PathBuf>,
    /// How the report says that it was made.
    call: String,
}

/// Each controller is a name that `load` takes, what it returned, or an `Adapter`.
#[pyfunction]
pub fn measure<'py>(
    py: Python<'py>,
    controllers: Vec<(String, Bound<'py, PyAny>)>,
    request: Request,
) -> PyResult<Bound<'py, PyDict>> {
    let choices = choices(request.env_id.clone(), &request.settings)?;
    let mut entrants = Vec::new();
    for (place, (name, controller)) in controllers.into_iter().enumerate() {
        let mut named = entrants_of(name, controller)?;
        // Runs that the user has named apart are not gathered as seeds.
        named.iter_mut().for_each(|entrant| entrant.set_apart(place as u64));
        entrants.extend(named);
    }
    let (comparison, seeds) = py.detach(|| fly(entrants, &choices, &request)).map_err(failure)?;

    let subjects = comparison.subjects.iter().map(|subject| describe(py, subject));
    let results = pythonize(py, &comparison)?.cast_into::<PyDict>()?;
    results.set_item("subjects", subjects.collect::<PyResult<Vec<_>>>()?)?;
    results.set_item("groups", pythonize(py, &comparison.groups)?)?;
    results.set_item("metric_names", &comparison.metric_names)?;
    results.set_item("env_seeds", PyArray1::from_vec(py, seeds))?;
    results.set_item("text", comparison.text())?;
    results.set_item("html", comparison.html_tables())?;
    Ok(results)
}

fn entrants_of(name: String, controller: Bound<'_, PyAny>) -> PyResult<Vec<Entrant>> {
    if let Ok(loaded) = controller.cast::<Loaded>() {
        let loaded = loaded.try_borrow()?;
        return Ok(vec![Entrant::Stored { name, controller: loaded.stored.clone(), choices: loaded.choices.clone() }]);
    }
    match controller.extract::<String>() {
        Ok(stored) => Entrant::read(&stored, &name, StoredPolicy::Best).map_err(failure),
        Err(_) => Ok(vec![Entrant::Own { name, controller: Box::new(PythonController::new(controller.unbind())) }]),
    }
}

fn fly(entrants: Vec<Entrant>, choices: &Choices, request: &Request) -> Result<(Comparison, Vec<u64>)> {
    ensure!(!request.is_single || entrants.len() == 1, "the folder holds {} runs: give it to compare", entrants.len());
    let stop = Arc::<AtomicBool>::default();
    let interruptible = |subject: ControllerUnderTest| ControllerUnderTest {
        controller: Box::new(Interruptible::new(subject.controller, stop.clone())),
        evaluator: subject.evaluator.stopping_on(stop.clone()),
        ..subject
    };
    let subjects = compare::open_entrants(&source::client(&request.server)?, entrants, choices)?;
    let mut subjects: Vec<_> = subjects.into_iter().map(interruptible).collect();
    check_outputs([&request.report, &request.csv, &request.latex].into_iter().flatten())?;
    let episodes =
        request.episodes.unwrap_or(if request.is_single { subjects[0].test_episodes } else { USUAL_EPISODES });
    ensure!((1..=MAX_EPISODES).contains(&episodes), "episodes: {episodes} is not from 1 to {MAX_EPISODES}");
    let seeds = env_seeds(request.seed, Purpose::Test, episodes);

    let comparison = Comparison::measure(&mut subjects, &seeds)?;
    let series = std::slice::from_ref(&comparison);
    if let Some(path) = &request.csv {
        write_output(path, &compare::table_csv(series)?)?;
    }
    if let Some(path) = &request.latex {
        write_output(path, compare::latex(series).as_bytes())?;
    }
    if let Some(path) = &request.report {
        write_output(path, compare::report(&comparison, &mut subjects, &seeds, &request.call)?.html().as_bytes())?;
    }
    Ok((comparison, seeds))
}

fn describe<'py>(py: Python<'py>, subject: &Measured) -> PyResult<Bound<'py, PyAny>> {
    // Added up in the episodes' order, which gives the very bits of `auv-agent eval`.
    let means = subject.metrics.iter().map(|(&name, estimate)| {
        (name, subject.columns[name].iter().filter(|value| !value.is_nan()).sum::<f64>() / estimate.count as f64)
    });
    let columns = subject.columns.iter().map(|(name, column)| (name, PyArray1::from_slice(py, column)));
    let description = pythonize(py, subject)?;
    description.set_item("means", means.into_py_dict(py)?)?;
    description.set_item("episodes", columns.into_py_dict(py)?)?;
    Ok(description)
}
