//! What lets the evaluator fly a controller under Python: one that is written in it, and Ctrl-C for any other.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use auv_client::Pool;
use auv_control::controller::Controller;
use auv_control::rows::{gather_rows, scatter_rows};
use pyo3::intern;
use pyo3::prelude::*;

use crate::arrays::{matrix, numbers};

/// Taking the GIL from a busy thread costs 5 ms, so signals are not looked for at every step.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

/// An `Adapter` of `_controllers.py`. It is always given the whole batch, so that its state can be arrays with a row
/// for each episode. The row of an episode that has ended stays as it was, and its action is ignored.
pub struct PythonController {
    adapter: Py<PyAny>,
    rows: usize,
    observations: Vec<f32>,
}

impl PythonController {
    pub fn new(adapter: Py<PyAny>) -> Self {
        Self { adapter, rows: 0, observations: Vec::new() }
    }
}

impl Controller for PythonController {
    fn begin(&mut self, pool: &mut Pool, episodes: Range<usize>) -> Result<()> {
        self.rows = episodes.len();
        self.observations = vec![0.0; self.rows * pool.spec().observations().len()];
        Python::attach(|py| self.adapter.call_method1(py, "begin", (self.rows,)).map(drop))?;
        Ok(())
    }

    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()> {
        let action_size = actions.len() / envs.len();
        scatter_rows(observations, envs, &mut self.observations);
        let chosen = Python::attach(|py| {
            // A controller such as a NumPy function runs no bytecode, so Python would not look for itself.
            py.check_signals()?;
            let batch = matrix(py, self.observations.clone(), self.rows);
            let chosen = self.adapter.bind(py).getattr(intern!(py, "act"))?.call1((batch,))?;
            numbers("the controller's actions, a row for each observation", &chosen, &[self.rows, action_size])
        })?;
        gather_rows(&chosen, envs, actions);
        Ok(())
    }
}

/// A Rust controller that Ctrl-C can stop.
pub struct Interruptible {
    controller: Box<dyn Controller + Send>,
    last_check: Instant,
    /// Only Python's main thread sees a signal, and it tells the runs on other threads through this.
    stop: Arc<AtomicBool>,
}

impl Interruptible {
    pub fn new(controller: Box<dyn Controller + Send>, stop: Arc<AtomicBool>) -> Self {
        Self { controller, last_check: Instant::now(), stop }
    }
}

impl Controller for Interruptible {
    fn begin(&mut self, pool: &mut Pool, episodes: Range<usize>) -> Result<()> {
        self.controller.begin(pool, episodes)
    }

    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()> {
        if self.last_check.elapsed() > SIGNAL_PERIOD {
            Python::attach(|py| py.check_signals()).inspect_err(|_| self.stop.store(true, Ordering::Relaxed))?;
            self.last_check = Instant::now();
        }
        self.controller.act(envs, observations, actions)
    }
}
