//! What a control law can learn of a task from its spec. Readings are found by name, so no task is named here.

use anyhow::{Context, Result, ensure};
use auv_client::v1::{Component, EnvironmentSpec, environment_spec::ActionSpace};
use auv_client::{Client, Config};
use serde::de::DeserializeOwned;

pub struct TaskInfo<'a> {
    pub client: &'a Client,
    pub spec: &'a EnvironmentSpec,
    pub config: Config,
}

/// One number of the observation.
#[derive(Clone, Copy)]
pub struct Reading {
    index: usize,
    offset: f64,
}

impl Reading {
    pub fn of(self, observation: &[f32]) -> f64 {
        f64::from(observation[self.index]) + self.offset
    }
}

impl<'a> TaskInfo<'a> {
    pub fn new(client: &'a Client, spec: &'a EnvironmentSpec) -> Self {
        Self { client, spec, config: spec.resolved_config() }
    }

    fn find(&self, name: &str) -> Result<(usize, &'a Component)> {
        let found = self.spec.observations().iter().enumerate().find(|(_, component)| component.name == name);
        found.with_context(|| format!("the task does not observe {name}"))
    }

    pub fn reading(&self, name: &str) -> Result<Reading> {
        Ok(Reading { index: self.find(name)?.0, offset: 0.0 })
    }

    pub fn readings<const N: usize>(&self, names: [&str; N]) -> Result<[Reading; N]> {
        let readings = names.iter().map(|name| self.reading(name)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|index| readings[index]))
    }

    pub fn is_discrete(&self) -> bool {
        matches!(self.spec.action_space, Some(ActionSpace::DiscreteActions(_)))
    }

    pub fn component(&self, name: &str) -> Result<&'a Component> {
        Ok(self.find(name)?.1)
    }

    pub fn beam(&self, index: usize) -> Result<Reading> {
        self.reading(&format!("sonar_{index}"))
    }

    pub fn key<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.config.get(name).with_context(|| format!("the task has no config key \"{name}\""))?;
        T::deserialize(value).with_context(|| format!("the config key \"{name}\""))
    }

    /// Metres above the set point, in a task whose one action is the stern plane.
    pub fn height_error(&self) -> Result<Reading> {
        let planes_only = matches!(&self.spec.action_space, Some(ActionSpace::BoxActions(space))
            if space.components.iter().map(|action| &action.name).eq(["stern_plane"]));
        ensure!(planes_only, "it holds a depth or an altitude, and needs a task whose one action is the stern plane");
        let Ok(y) = self.reading("y") else {
            return self.reading("altitude_error").or_else(|_| self.reading("depth_error"));
        };
        let is_steady = self.config.get("target_schedule").is_none_or(|schedule| schedule.is_null());
        let offset = self.key("target_depth").ok().filter(|_| is_steady);
        Ok(Reading { offset: offset.context("the target depth varies, and the observation does not hold it")?, ..y })
    }

    /// What each discrete action turns a point vehicle by, in radians to port.
    pub fn turns(&self) -> Result<Vec<f64>> {
        let turns = self.key::<Vec<f64>>("turns_deg").ok();
        let turns = turns.context("it avoids obstacles, and needs a task whose actions are turns of the heading")?;
        Ok(turns.into_iter().map(f64::to_radians).collect())
    }
}

/// The angles of beams that are spread evenly over a field, in radians from its middle.
pub fn fan(beams: usize, field_deg: f64) -> Vec<f64> {
    let angle = |beam: usize| (beam as f64 - (beams - 1) as f64 / 2.0) * field_deg / (beams - 1).max(1) as f64;
    (0..beams).map(|beam| angle(beam).to_radians()).collect()
}

/// The index of the choice that is nearest to `wanted`, as a discrete action.
pub fn nearest(choices: &[f64], wanted: f64) -> f64 {
    let miss = |index: &usize| (choices[*index] - wanted).abs();
    (0..choices.len()).min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(0) as f64
}
