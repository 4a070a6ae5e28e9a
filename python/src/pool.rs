//! A pool, with a way to step it for each of `Env`, `VectorEnv` and Stable-Baselines3's `VecEnv`.

use std::sync::{Mutex, MutexGuard, TryLockError};

use auv_client::v1::{AutoresetMode, ResetReply, ResetRequest, StepReply};
use auv_client::{Client, Error, PoolOptions};
use auv_control::trails::Trails;
use numpy::ndarray::Array3;
use numpy::{PyArray1, PyArray2, PyArray3};
use pyo3::exceptions::PyRuntimeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};
use pythonize::pythonize;

use crate::arrays::{matrix, numbers};
use crate::error::{blocking, exception, invalid, python};
use crate::infos::{InfoKeys, keep_rows, selected};
use crate::{source, spec};

/// A smaller pool steps in process in less time than it takes to get the GIL back from a busy thread.
const WORTH_RELEASING_GIL: usize = 256;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Observations<'py> = Bound<'py, PyArray2<f32>>;
type Dict<'py> = Bound<'py, PyDict>;
type SingleStep<'py> = (Vector<'py, f32>, f64, bool, bool, Dict<'py>);
type VectorStep<'py> = (Observations<'py>, Vector<'py, f64>, Vector<'py, bool>, Vector<'py, bool>, Dict<'py>);
type Sb3Step<'py> = (Observations<'py>, Vector<'py, f32>, Vector<'py, bool>, Bound<'py, PyList>);

#[pyclass(frozen, module = "auv_gym._native")]
pub struct Pool {
    /// None once closed.
    open: Mutex<Option<OpenPool>>,
    client: Client,
    is_in_process: bool,
    env_id: String,
    options: PoolOptions,
    draws: bool,
    keys: InfoKeys,
    #[pyo3(get)]
    num_envs: usize,
    observation_size: usize,
    action_size: usize,
    start_size: usize,
    #[pyo3(get)]
    spec: Py<PyDict>,
}

/// What `close` frees.
struct OpenPool {
    pool: auv_client::Pool,
    /// None where nothing will be drawn.
    trails: Option<Trails>,
}

#[pymethods]
impl Pool {
    #[new]
    fn new(
        py: Python<'_>,
        env_id: String,
        num_envs: u32,
        config: &str,
        autoreset: i32,
        server: &str,
        draws: bool,
    ) -> PyResult<Self> {
        let config = serde_json::from_str(config).map_err(|error| invalid(format!("config: {error}")))?;
        let autoreset = AutoresetMode::try_from(autoreset).map_err(|error| invalid(error.to_string()))?;
        let options = PoolOptions { num_envs, config, autoreset };
        let client = source::client(server).map_err(exception)?;
        let pool = blocking(py, || client.make(&env_id, &options))?;
        let spec = pool.spec();
        Ok(Self {
            client,
            is_in_process: server.is_empty(),
            env_id,
            // Resolved, so that a twin is the same even if a file that the config named has changed.
            options: PoolOptions { config: spec.resolved_config(), ..options },
            draws,
            keys: InfoKeys::new(py, spec),
            num_envs: pool.num_envs(),
            observation_size: spec.observations().len(),
            action_size: spec.action_size(),
            start_size: spec.start_space.as_ref().map_or(0, |space| space.components.len()),
            spec: spec::describe(py, spec)?.unbind(),
            open: Mutex::new(Some(OpenPool { pool, trails: draws.then(Trails::default) })),
        })
    }

    fn reset<'py>(
        &self,
        py: Python<'py>,
        seeds: Vec<Option<u64>>,
        mask: Vec<bool>,
        start_states: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<(Observations<'py>, Dict<'py>)> {
        let shape = [self.num_envs, self.start_size];
        let request = ResetRequest {
            mask: mask.clone(),
            seed_mask: seeds.iter().map(Option::is_some).collect(),
            seeds: seeds.into_iter().map(Option::unwrap_or_default).collect(),
            start_states: start_states.map_or(Ok(Vec::new()), |states| numbers("start_state", states, &shape))?,
            ..ResetRequest::default()
        };
        self.restart(py, mask, |pool| pool.reset_with(request))
    }

    fn restore<'py>(&self, py: Python<'py>, snapshot: &[u8]) -> PyResult<(Observations<'py>, Dict<'py>)> {
        self.restart(py, Vec::new(), |pool| pool.restore(snapshot))
    }

    fn snapshot<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.call(py, |open| open.pool.snapshot())?))
    }

    fn step_single<'py>(&self, py: Python<'py>, action: &Bound<'py, PyAny>) -> PyResult<SingleStep<'py>> {
        let reply = self.step(py, numbers("action", action, &[self.action_size])?)?;
        let observation = PyArray1::from_slice(py, &reply.observations);
        let infos = self.keys.row(py, &reply.infos, 0)?;
        Ok((observation, reply.rewards[0], reply.terminated[0], reply.truncated[0], infos))
    }

    fn step_vector<'py>(&self, py: Python<'py>, actions: &Bound<'py, PyAny>) -> PyResult<VectorStep<'py>> {
        let reply = self.step(py, numbers("actions", actions, &[self.num_envs, self.action_size])?)?;
        let ended = (!reply.final_observations.is_empty()).then(|| ended(&reply));
        let infos = self.keys.batch(py, reply.infos, &vec![true; self.num_envs])?;
        if let Some(ended) = ended {
            let mut last: Vec<Py<PyAny>> = ended.iter().map(|_| py.None()).collect();
            for (env, observation) in selected(&ended).zip(reply.final_observations.chunks(self.observation_size)) {
                last[env] = PyArray1::from_slice(py, observation).into_any().unbind();
            }
            infos.set_item(intern!(py, "final_obs"), PyArray1::from_vec(py, last))?;
            infos.set_item(intern!(py, "_final_obs"), PyArray1::from_slice(py, &ended))?;
            infos.set_item(intern!(py, "final_info"), self.keys.batch(py, reply.final_infos, &ended)?)?;
            infos.set_item(intern!(py, "_final_info"), PyArray1::from_slice(py, &ended))?;
        }
        let [terminated, truncated] = [reply.terminated, reply.truncated].map(|flags| PyArray1::from_vec(py, flags));
        let observations = matrix(py, reply.observations, self.num_envs);
        Ok((observations, PyArray1::from_vec(py, reply.rewards), terminated, truncated, infos))
    }

    fn step_sb3<'py>(
        &self,
        py: Python<'py>,
        actions: &Bound<'py, PyAny>,
        reset_infos: &Bound<'py, PyList>,
    ) -> PyResult<Sb3Step<'py>> {
        let reply = self.step(py, numbers("actions", actions, &[self.num_envs, self.action_size])?)?;
        let ended = ended(&reply);
        let infos = PyList::empty(py);
        let time_limit = intern!(py, "TimeLimit.truncated");
        let blank = self.keys.blank(py)?;
        blank.set_item(time_limit, false)?;
        let mut last_observations = reply.final_observations.chunks(self.observation_size).enumerate();
        for (env, &has_ended) in ended.iter().enumerate() {
            if has_ended && let Some((row, observation)) = last_observations.next() {
                reset_infos.set_item(env, self.keys.row(py, &reply.infos, env)?)?;
                let info = self.keys.row(py, &reply.final_infos, row)?;
                info.set_item(time_limit, !reply.terminated[env])?;
                info.set_item(intern!(py, "terminal_observation"), PyArray1::from_slice(py, observation))?;
                infos.append(info)?;
            } else {
                infos.append(self.keys.row_from_blank(&blank, &reply.infos, env)?)?;
            }
        }
        let rewards = PyArray1::from_iter(py, reply.rewards.iter().map(|&reward| reward as f32));
        Ok((matrix(py, reply.observations, self.num_envs), rewards, PyArray1::from_vec(py, ended), infos))
    }

    fn render_state<'py>(&self, py: Python<'py>, env: u32) -> PyResult<Bound<'py, PyAny>> {
        let scene = self.call(py, |open| open.pool.render_state(env))?;
        let state = pythonize(py, &scene)?;
        // An enum's name says more than its number.
        state.set_item("view", scene.view().as_str_name().to_lowercase())?;
        for (index, marker) in scene.markers.iter().enumerate() {
            let fields = state.get_item("markers")?.get_item(index)?;
            fields.set_item("purpose", marker.purpose().as_str_name().to_lowercase())?;
            fields.set_item("shape", marker.shape().as_str_name().to_lowercase())?;
        }
        for (index, line) in scene.polylines.iter().enumerate() {
            let fields = state.get_item("polylines")?.get_item(index)?;
            fields.set_item("purpose", line.purpose().as_str_name().to_lowercase())?;
        }
        Ok(state)
    }

    fn frame<'py>(&self, py: Python<'py>, env: u32) -> PyResult<Bound<'py, PyArray3<u8>>> {
        let frame = self.call(py, |OpenPool { pool, trails }| {
            let scene = pool.render_state(env)?;
            let trail = trails.get_or_insert_default().follow(env, &scene, || self.make_twin())?;
            Ok(auv_draw::rgb(&auv_draw::scene_svg(&scene, trail)))
        })?;
        let frame = frame.map_err(|error| python::Error::new_err(error.to_string()))?;
        let pixels = Array3::from_shape_vec((frame.height, frame.width, 3), frame.pixels).expect("a frame is whole");
        Ok(PyArray3::from_owned_array(py, pixels))
    }

    fn reopen(&self, py: Python<'_>) -> PyResult<()> {
        let pool = blocking(py, || self.make_twin())?;
        *self.lock()? = Some(OpenPool { pool, trails: self.draws.then(Trails::default) });
        Ok(())
    }

    fn close(&self) -> PyResult<()> {
        *self.lock()? = None;
        Ok(())
    }
}

impl Pool {
    fn make_twin(&self) -> Result<auv_client::Pool, Error> {
        self.client.make(&self.env_id, &self.options)
    }

    /// Never waits: the holder may need the GIL, or be this thread, interrupted by a signal handler.
    fn lock(&self) -> PyResult<MutexGuard<'_, Option<OpenPool>>> {
        self.open.try_lock().or_else(|error| match error {
            TryLockError::Poisoned(poisoned) => Ok(poisoned.into_inner()),
            TryLockError::WouldBlock => {
                Err(PyRuntimeError::new_err("this environment is in use by another call: give each thread its own"))
            }
        })
    }

    fn with_open<T>(&self, call: impl FnOnce(&mut OpenPool) -> PyResult<T>) -> PyResult<T> {
        call(self.lock()?.as_mut().ok_or_else(|| python::ClosedError::new_err("this environment was closed"))?)
    }

    fn call<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut OpenPool) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        self.with_open(|open| blocking(py, || call(open)))
    }

    fn step(&self, py: Python<'_>, actions: Vec<f64>) -> PyResult<StepReply> {
        let step = |OpenPool { pool, trails }: &mut OpenPool| match trails {
            None => pool.step(actions),
            Some(trails) => pool.step(&actions[..]).and_then(|reply| trails.advance(pool, &actions).map(|()| reply)),
        };
        if self.is_in_process && self.num_envs < WORTH_RELEASING_GIL {
            return self.with_open(|open| step(open).map_err(exception));
        }
        self.call(py, step)
    }

    /// A reset or a restore, of the environments in `mask`, or of all if it is empty.
    fn restart<'py>(
        &self,
        py: Python<'py>,
        mut mask: Vec<bool>,
        call: impl FnOnce(&mut auv_client::Pool) -> Result<ResetReply, Error> + Send,
    ) -> PyResult<(Observations<'py>, Dict<'py>)> {
        let mut reply = self.call(py, |OpenPool { pool, trails }| {
            let reply = call(pool)?;
            trails.as_mut().map_or(Ok(()), |trails| trails.restart(pool, &mask)).map(|()| reply)
        })?;
        mask.resize(self.num_envs, true);
        keep_rows(&mut reply.infos, &mask);
        Ok((matrix(py, reply.observations, self.num_envs), self.keys.batch(py, reply.infos, &mask)?))
    }
}

fn ended(reply: &StepReply) -> Vec<bool> {
    reply.terminated.iter().zip(&reply.truncated).map(|(terminated, truncated)| terminated | truncated).collect()
}
