//! Classical controllers, which fly over the wire like any policy. `docs/baselines.md` gives their laws.

mod autopilot;
mod cascade;
mod gains;
mod gains_file;
mod histogram;
mod linearize;
mod lqr;
mod pitch_autopilot;
mod potential_field;
mod seabed_preview;
mod search;
mod shortest_path;
mod single_loop;
mod task_info;
mod tune;
mod vfh;

use std::ops::Range;

use anyhow::{Result, anyhow};
use auv_client::v1::{EnvironmentSpec, Scene};
use auv_client::{Client, Pool};
use rayon::prelude::*;

use crate::evaluate::Controller;
use gains::Gain;
pub use gains_file::{GainsFile, SHIPPED};
pub use linearize::{Linearization, VEHICLE_ENV, linearize};
use task_info::TaskInfo;
pub use tune::{Effort, tune};

pub struct Baseline {
    pub name: &'static str,
    pub usual_env: &'static str,
    /// Reads what the law needs from a task, or says what the task lacks.
    design: fn(&TaskInfo) -> Result<Design>,
}

pub const BASELINES: &[Baseline] = &[
    Baseline { name: "pid-single", usual_env: "AuvDepth-v0", design: single_loop::design },
    Baseline { name: "pid", usual_env: "AuvDepth-v0", design: cascade::design },
    Baseline { name: "lqr", usual_env: "AuvDepth-v0", design: lqr::design },
    Baseline { name: "potential-field", usual_env: "AuvSonar-v0", design: potential_field::design },
    Baseline { name: "shortest-path", usual_env: "AuvSonar-v0", design: shortest_path::design },
    Baseline { name: "vfh", usual_env: "AuvSonarSea-v0", design: vfh::design },
];

impl Baseline {
    pub fn named(name: &str) -> Result<&'static Self> {
        let names = BASELINES.iter().map(|baseline| baseline.name);
        let found = BASELINES.iter().find(|baseline| baseline.name == name);
        found.ok_or_else(|| anyhow!(auv_config::unknown("baseline", name, names)))
    }

    pub fn design(&self, client: &Client, spec: &EnvironmentSpec) -> Result<Design> {
        let task = TaskInfo::new(client, spec);
        (self.design)(&task).map_err(|error| {
            let able: Vec<_> = BASELINES.iter().filter(|it| (it.design)(&task).is_ok()).map(|it| it.name).collect();
            let others = if able.is_empty() { "none".into() } else { able.join(", ") };
            anyhow!("{} cannot fly {}: {error:#}. Baselines that can: {others}", self.name, spec.id)
        })
    }
}

/// A control law fitted to one task, with its gains still open.
pub struct Design {
    gains: Vec<Gain>,
    pilot: Box<MakeLaw>,
}

type MakeLaw = dyn Fn(&[f64]) -> Box<dyn ControlLaw> + Send + Sync;

impl Design {
    fn new<P: ControlLaw + 'static>(gains: &[Gain], pilot: impl Fn(&[f64]) -> P + Send + Sync + 'static) -> Self {
        Self { gains: gains.into(), pilot: Box::new(move |values| Box::new(pilot(values))) }
    }

    pub fn has_gains(&self) -> bool {
        !self.gains.is_empty()
    }

    /// Takes every gain by its name.
    pub fn controller(&self, gains: &auv_client::Config) -> Result<Box<dyn Controller + Send>> {
        Ok(Box::new(self.crew(&[gains::values(&self.gains, gains)?], usize::MAX)))
    }

    /// Each set of gains in turn flies `episodes_each` episodes.
    fn crew(&self, candidates: &[Vec<f64>], episodes_each: usize) -> BaselineController {
        let fresh = candidates.iter().map(|gains| (self.pilot)(gains)).collect();
        BaselineController { fresh, episodes_each, flying: Vec::new() }
    }
}

/// Flies one episode.
trait ControlLaw: Duplicate + Send {
    fn act(&mut self, observation: &[f32], action: &mut [f64]);

    /// Only a bound may look at the truth.
    fn needs_map(&self) -> bool {
        false
    }

    fn study_map(&mut self, _scene: &Scene) -> Result<()> {
        Ok(())
    }
}

trait Duplicate {
    fn duplicate(&self) -> Box<dyn ControlLaw>;
}

impl<P: ControlLaw + Clone + 'static> Duplicate for P {
    fn duplicate(&self) -> Box<dyn ControlLaw> {
        Box::new(self.clone())
    }
}

/// A pilot for each environment of a pool.
struct BaselineController {
    fresh: Vec<Box<dyn ControlLaw>>,
    episodes_each: usize,
    flying: Vec<Box<dyn ControlLaw>>,
}

impl Controller for BaselineController {
    fn begin(&mut self, pool: &mut Pool, episodes: Range<usize>) -> Result<()> {
        self.flying = episodes.map(|episode| self.fresh[episode / self.episodes_each].duplicate()).collect();
        if self.fresh[0].needs_map() {
            let scenes = (0..self.flying.len()).map(|env| pool.render_state(env as u32));
            let scenes = scenes.collect::<Result<Vec<_>, _>>()?;
            self.flying.par_iter_mut().zip(scenes).try_for_each(|(pilot, scene)| pilot.study_map(&scene))?;
        }
        Ok(())
    }

    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) {
        let observations = observations.chunks_exact(observations.len() / envs.len());
        let actions = actions.chunks_exact_mut(actions.len() / envs.len());
        for ((&env, observation), action) in envs.iter().zip(observations).zip(actions) {
            self.flying[env].act(observation, action);
        }
    }
}
