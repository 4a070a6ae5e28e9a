//! What a control law can learn of a task from its spec. It goes by roles and by the names of physical quantities, so
//! no task is named here, and no position in the observation or the action is assumed.

use anyhow::{Context, Result, ensure};
use auv_client::v1::{Component, EnvironmentSpec, Role, environment_spec::ActionSpace};
use auv_client::{Client, Config};
use serde::de::DeserializeOwned;

use crate::policy::continuous_actions;

/// The fins that steer in pitch and in yaw, as a vehicle file names them.
pub const STERN_PLANE: &str = "stern_plane";
pub const RUDDER: &str = "rudder";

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
    /// The largest value that it can have.
    pub high: f64,
    /// A size that matters in ordinary flight.
    pub scale: f64,
}

impl Reading {
    pub fn of(self, observation: &[f32]) -> f64 {
        f64::from(observation[self.index]) + self.offset
    }
}

/// A sonar beam, which reads a share of the range, and 1 where there is no echo.
#[derive(Clone, Copy)]
pub struct Beam {
    pub reading: Reading,
    /// Radians to port of the nose.
    pub bearing: f64,
    /// Radians above the nose.
    pub elevation: f64,
}

/// What a law needs to hold a depth or an altitude.
#[derive(Clone, Copy)]
pub struct HeightLoop {
    /// Metres above the set point.
    pub error: Reading,
    /// The index of the stern plane's command in the action.
    pub stern_plane: usize,
}

impl<'a> TaskInfo<'a> {
    pub fn new(client: &'a Client, spec: &'a EnvironmentSpec) -> Self {
        Self { client, spec, config: spec.resolved_config() }
    }

    /// The newest frame of the observation, without its history.
    fn sensors(&self) -> impl Iterator<Item = (Reading, &'a Component)> {
        let newest = self.spec.observations().iter().enumerate().filter(|(_, component)| component.steps_ago == 0);
        newest.map(|(index, component)| {
            (Reading { index, offset: 0.0, high: component.high, scale: component.scale }, component)
        })
    }

    fn find(&self, is_wanted: impl Fn(&Component) -> bool) -> Option<Reading> {
        self.sensors().find(|(_, component)| is_wanted(component)).map(|(reading, _)| reading)
    }

    pub fn reading(&self, name: &str) -> Result<Reading> {
        self.find(|component| component.name == name).with_context(|| format!("the task does not observe {name}"))
    }

    pub fn readings<const N: usize>(&self, names: [&str; N]) -> Result<[Reading; N]> {
        let readings = names.iter().map(|name| self.reading(name)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|index| readings[index]))
    }

    pub fn fin_angle(&self, fin: &str) -> Result<Reading> {
        let reading = self.find(|component| component.role() == Role::Fin && component.source == fin);
        reading.with_context(|| format!("the task does not observe the angle of a {fin}"))
    }

    /// The index of a fin's command in the action.
    pub fn fin_command(&self, fin: &str) -> Result<usize> {
        let actions = continuous_actions(self.spec);
        let index = actions.iter().position(|action| action.role() == Role::Fin && action.name == fin);
        index.with_context(|| format!("the task has no action for a {fin}"))
    }

    /// The indices of the propellers' commands in the action.
    pub fn propeller_commands(&self) -> Vec<usize> {
        let actions = continuous_actions(self.spec);
        (0..actions.len()).filter(|&index| actions[index].role() == Role::Propeller).collect()
    }

    pub fn is_discrete(&self) -> bool {
        matches!(self.spec.action_space, Some(ActionSpace::DiscreteActions(_)))
    }

    pub fn beams(&self) -> Vec<Beam> {
        let beams = self.sensors().filter(|(_, component)| component.role() == Role::Beam);
        beams.map(|(reading, beam)| Beam { reading, bearing: beam.bearing, elevation: beam.elevation }).collect()
    }

    pub fn key<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.config.get(name).with_context(|| format!("the task has no config key \"{name}\""))?;
        T::deserialize(value).with_context(|| format!("the config key \"{name}\""))
    }

    pub fn height_loop(&self) -> Result<HeightLoop> {
        let tracks = self.spec.info_keys.iter().any(|key| key.role() == Role::TrackedError);
        ensure!(tracks, "it holds a depth or an altitude, and the task asks for neither");
        let error = match self.find(|component| component.role() == Role::TrackedError) {
            Some(error) => error,
            None => self.error_from_height()?,
        };
        Ok(HeightLoop { error, stern_plane: self.fin_command(STERN_PLANE)? })
    }

    /// The depth paper's observation holds the height, which gives the error only under one known set point.
    fn error_from_height(&self) -> Result<Reading> {
        let has_no_schedule = self.config.get("target_schedule").is_none_or(|schedule| schedule.is_null());
        let target_depth = self.key("target_depth").ok().filter(|_| has_no_schedule);
        let offset = target_depth.context("the target depth varies, and the observation does not hold it")?;
        Ok(Reading { offset, ..self.reading("y")? })
    }

    /// What each discrete action turns a point vehicle by, in radians to port.
    pub fn turns(&self) -> Result<Vec<f64>> {
        let turns = self.key::<Vec<f64>>("turns_deg").ok();
        let turns = turns.context("it avoids obstacles, and needs a task whose actions are turns of the heading")?;
        Ok(turns.into_iter().map(f64::to_radians).collect())
    }
}

/// Makes a discrete action, which is one index, that of the choice nearest to `wanted`. NaN is passed on.
pub fn choose_nearest(choices: &[f64], wanted: f64, action: &mut [f64]) {
    let miss = |index: &usize| (choices[*index] - wanted).abs();
    let nearest = (0..choices.len()).min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(0);
    action.fill(if wanted.is_nan() { wanted } else { nearest as f64 });
}
