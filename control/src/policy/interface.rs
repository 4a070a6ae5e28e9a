//! What a policy's inputs and outputs mean.

use anyhow::{Context, Result, ensure};
use auv_client::Client;
use auv_client::v1::{AutoresetMode, Component, EnvironmentSpec, Role, environment_spec::ActionSpace};
use serde::{Deserialize, Serialize};

use super::actions::Actions;
use crate::environment::Environment;

/// All that a user must know to fly a policy outside the environment that trained it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    pub step_seconds: f64,
    /// What is measured at each step.
    pub sensors: Vec<Sensor>,
    /// How each component of the observation is made.
    pub observation: Vec<Feature>,
    /// The components of a continuous action. Empty for a discrete one.
    pub actions: Vec<Quantity>,
    /// What each index of a discrete action does. Empty for a continuous one.
    pub choices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantity {
    pub name: String,
    pub unit: String,
    /// Which way is positive, and for an action what 1 does.
    #[serde(default)]
    pub meaning: String,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sensor {
    #[serde(flatten)]
    pub quantity: Quantity,
    /// Where a sonar beam points: radians to port of the nose, and above it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beam: Option<[f64; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    #[serde(flatten)]
    pub source: Source,
}

/// Sensors and actions are given by their index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "from", rename_all = "snake_case")]
pub enum Source {
    /// An episode's first reading stands in for those before it.
    Reading { sensor: usize, steps_ago: usize },
    /// It starts at 0. Each step multiplies it by `retention`, and adds the reading, cut to `limit`, times the step.
    Integral { sensor: usize, retention: f64, limit: f64 },
    /// `idle` stands in for the actions before an episode's first.
    PastAction { action: usize, steps_ago: usize, idle: f64 },
}

impl Quantity {
    fn of(component: &Component) -> Self {
        let Component { name, unit, meaning, low, high, .. } = component.clone();
        Self { name, unit, meaning, low, high }
    }
}

impl Interface {
    /// Resets the environment once, because only a first observation shows the idle action.
    pub fn of(client: &Client, environment: &Environment) -> Result<Self> {
        let mut pool = environment.make(client, 1, AutoresetMode::NextStep)?;
        let first_observation = pool.reset(Some(0))?.observations;
        let spec = pool.spec();
        let features = spec.observations().iter().zip(first_observation).map(|(component, first_value)| {
            let source = source(spec, component, first_value);
            let source = source.with_context(|| format!("the server does not say how {} is made", component.name))?;
            Ok(Feature { name: component.name.clone(), source })
        });
        Ok(Self {
            step_seconds: spec.step_seconds,
            sensors: sensors(spec).collect(),
            observation: features.collect::<Result<_>>()?,
            actions: continuous_actions(spec).iter().map(Quantity::of).collect(),
            choices: choices(spec).to_vec(),
        })
    }

    /// Refuses an environment whose observations the policy would misread, or that would misread its actions.
    /// Other bounds, another step and a wider or narrower fan of beams are allowed, as tests of robustness.
    pub fn check_fits(&self, spec: &EnvironmentSpec) -> Result<()> {
        let id = &spec.id;
        let expected = listed(self.observation.iter().map(|feature| &feature.name));
        let found = listed(spec.observations().iter().map(|component| &component.name));
        ensure!(expected == found, "the policy observes {expected}, but {id} gives {found}");

        let found: Vec<_> = sensors(spec).collect();
        for (Sensor { quantity: expected, .. }, Sensor { quantity: found, .. }) in self.sensors.iter().zip(&found) {
            let Quantity { name, unit, .. } = expected;
            ensure!(*unit == found.unit, "the policy observes {name} in {unit}, but {id} gives it in {}", found.unit);
        }
        ensure!(
            beam_order(&self.sensors) == beam_order(&found),
            "the policy observes its sonar beams in another order than {id} gives them"
        );

        let describe = |actions: &[Quantity], choices: &[String]| {
            let continuous = actions.iter().map(|Quantity { name, low, high, .. }| format!("{name} {low} to {high}"));
            listed(continuous.chain(choices.iter().cloned()))
        };
        let expected = describe(&self.actions, &self.choices);
        let found = describe(&Vec::from_iter(continuous_actions(spec).iter().map(Quantity::of)), choices(spec));
        ensure!(expected == found, "the policy's actions are {expected}, but {id} takes {found}");
        Ok(())
    }

    /// Whether it can belong to a network of these sizes, and all that it refers to exists.
    pub(super) fn describes(&self, observation_size: usize, actions: &Actions) -> bool {
        let is_sound = |feature: &Feature| match feature.source {
            Source::Reading { sensor, .. } => sensor < self.sensors.len(),
            Source::Integral { sensor, limit, .. } => sensor < self.sensors.len() && limit >= 0.0,
            Source::PastAction { action, steps_ago, .. } => action < actions.size() && steps_ago > 0,
        };
        self.observation.len() == observation_size
            && self.actions.len() + self.choices.len() == actions.outputs()
            && self.observation.iter().all(is_sound)
            && self.sensors.iter().all(|sensor| sensor.quantity.low <= sensor.quantity.high)
    }
}

/// The components of the observation that are read anew at each step.
fn measured(spec: &EnvironmentSpec) -> impl Iterator<Item = &Component> {
    spec.observations().iter().filter(|component| component.steps_ago == 0 && component.role() != Role::ErrorIntegral)
}

fn sensors(spec: &EnvironmentSpec) -> impl Iterator<Item = Sensor> {
    measured(spec).map(|component| Sensor {
        quantity: Quantity::of(component),
        beam: (component.role() == Role::Beam).then_some([component.bearing, component.elevation]),
    })
}

fn source(spec: &EnvironmentSpec, component: &Component, first_value: f32) -> Option<Source> {
    let sensor = |name: &str| measured(spec).position(|sensor| sensor.name == name);
    let steps_ago = component.steps_ago as usize;
    Some(match component.role() {
        Role::PastAction => {
            let action = match continuous_actions(spec) {
                [] => 0,
                actions => actions.iter().position(|action| action.name == component.source)?,
            };
            Source::PastAction { action, steps_ago, idle: first_value.into() }
        }
        Role::ErrorIntegral => {
            let seconds = spec.resolved_config().get("error_integral_seconds")?.as_f64()?;
            Source::Integral {
                sensor: sensor(&component.source)?,
                retention: (-spec.step_seconds / seconds).exp(),
                // The integral's bound is what the largest integrated error adds up to.
                limit: component.high / (seconds + spec.step_seconds),
            }
        }
        _ if steps_ago > 0 => Source::Reading { sensor: sensor(&component.source)?, steps_ago },
        _ => Source::Reading { sensor: sensor(&component.name)?, steps_ago },
    })
}

/// The components of the action, or none if it is discrete.
pub(crate) fn continuous_actions(spec: &EnvironmentSpec) -> &[Component] {
    match &spec.action_space {
        Some(ActionSpace::BoxActions(space)) => &space.components,
        _ => &[],
    }
}

fn choices(spec: &EnvironmentSpec) -> &[String] {
    match &spec.action_space {
        Some(ActionSpace::DiscreteActions(space)) => &space.choices,
        _ => &[],
    }
}

/// On which side of each beam the next one lies, in bearing and in elevation.
fn beam_order(sensors: &[Sensor]) -> Vec<[Option<std::cmp::Ordering>; 2]> {
    let beams: Vec<_> = sensors.iter().filter_map(|sensor| sensor.beam).collect();
    beams.array_windows().map(|[beam, next]| [0, 1].map(|angle| beam[angle].partial_cmp(&next[angle]))).collect()
}

fn listed(names: impl Iterator<Item = impl Into<String>>) -> String {
    format!("[{}]", names.map(Into::into).collect::<Vec<_>>().join(", "))
}
