//! From a control law for one episode to a controller for a pool.

use std::ops::Range;

use anyhow::{Result, ensure};
use auv_client::v1::Scene;
use auv_client::{Config, Pool};
use rayon::prelude::*;

use super::gains::{self, Gain};
use crate::controller::Controller;

/// Flies one episode. Its fields are its state, and each episode gets a fresh copy.
pub(super) trait ControlLaw: BoxedClone + Send {
    /// The action starts as zeros, so an actuator that the law does not know stays centred.
    fn act(&mut self, observation: &[f32], action: &mut [f64]);

    /// Whether it is given the true map. That suits only a bound on what controllers can do, and no rival to them.
    fn needs_map(&self) -> bool {
        false
    }

    fn study_map(&mut self, _scene: &Scene) -> Result<()> {
        Ok(())
    }
}

pub(super) trait BoxedClone {
    fn boxed_clone(&self) -> Box<dyn ControlLaw>;
}

impl<L: ControlLaw + Clone + 'static> BoxedClone for L {
    fn boxed_clone(&self) -> Box<dyn ControlLaw> {
        Box::new(self.clone())
    }
}

/// A control law fitted to one task, with its gains still open.
pub struct Design {
    pub(super) gains: Vec<Gain>,
    make_law: Box<MakeLaw>,
}

/// Takes a value for each gain.
type MakeLaw = dyn Fn(&[f64]) -> Box<dyn ControlLaw> + Send + Sync;

impl Design {
    pub(super) fn new<L: ControlLaw + 'static>(
        gains: &[Gain],
        make_law: impl Fn(&[f64]) -> L + Send + Sync + 'static,
    ) -> Self {
        Self { gains: gains.into(), make_law: Box::new(move |values| Box::new(make_law(values))) }
    }

    pub fn has_gains(&self) -> bool {
        !self.gains.is_empty()
    }

    /// Takes every gain by its name.
    pub fn controller(&self, gains: &Config) -> Result<Box<dyn Controller + Send>> {
        Ok(Box::new(self.side_by_side(&[gains::values(&self.gains, gains)?], usize::MAX)))
    }

    /// A controller in which each set of gains in turn flies `episodes_each` episodes.
    pub(super) fn side_by_side(&self, candidates: &[Vec<f64>], episodes_each: usize) -> BaselineController {
        let candidates = candidates.iter().map(|gains| (self.make_law)(gains)).collect();
        BaselineController { candidates, episodes_each, flying: Vec::new() }
    }
}

pub(super) struct BaselineController {
    /// Each law in its state before an episode.
    candidates: Vec<Box<dyn ControlLaw>>,
    episodes_each: usize,
    /// A law for each environment of the pool.
    flying: Vec<Box<dyn ControlLaw>>,
}

impl Controller for BaselineController {
    fn begin(&mut self, pool: &mut Pool, episodes: Range<usize>) -> Result<()> {
        self.flying = episodes.map(|episode| self.candidates[episode / self.episodes_each].boxed_clone()).collect();
        if self.candidates[0].needs_map() {
            let scenes = (0..self.flying.len()).map(|env| pool.render_state(env as u32));
            let scenes = scenes.collect::<Result<Vec<_>, _>>()?;
            self.flying.par_iter_mut().zip(scenes).try_for_each(|(law, scene)| law.study_map(&scene))?;
        }
        Ok(())
    }

    fn restart(&mut self, envs: &[usize]) -> Result<()> {
        let fresh = &self.candidates[0];
        ensure!(!fresh.needs_map(), "this baseline plans on the true map, so it flies only in our environments");
        for &env in envs {
            self.flying.resize_with(self.flying.len().max(env + 1), || fresh.boxed_clone());
            self.flying[env] = fresh.boxed_clone();
        }
        Ok(())
    }

    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()> {
        let observations = observations.chunks_exact(observations.len() / envs.len());
        let actions = actions.chunks_exact_mut(actions.len() / envs.len());
        for ((&env, observation), action) in envs.iter().zip(observations).zip(actions) {
            self.flying[env].act(observation, action);
        }
        Ok(())
    }
}
