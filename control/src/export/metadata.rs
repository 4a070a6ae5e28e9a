//! What an export tells whoever wires it to a vehicle.

use serde::Serialize;

use crate::policy::{Feature, Interface, Quantity, Sensor};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize)]
pub struct Metadata<'a> {
    format: u64,
    pub step_seconds: f64,
    pub sensors: Vec<TrainedSensor<'a>>,
    pub actions: Vec<Action<'a>>,
    observation: &'a [Feature],
}

#[derive(Serialize)]
pub struct TrainedSensor<'a> {
    #[serde(flatten)]
    pub sensor: &'a Sensor,
    pub training_range: Option<[f32; 2]>,
}

#[derive(Serialize)]
pub struct Action<'a> {
    #[serde(flatten)]
    pub quantity: Quantity,
    /// What each index does, if the action is one.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub choices: &'a [String],
}

impl<'a> Metadata<'a> {
    pub fn new(interface: &'a Interface, training_ranges: Option<&[[f32; 2]]>) -> Self {
        let Interface { step_seconds, sensors, observation, actions, choices } = interface;
        let trained = |(index, sensor)| TrainedSensor { sensor, training_range: training_ranges.map(|all| all[index]) };
        let choice = choices.len().checked_sub(1).map(|last| Quantity {
            name: "choice".into(),
            unit: "1".into(),
            meaning: "the index of a choice, in which a positive turn or rudder goes to port, and a rudder of 1 is at its limit".into(),
            low: 0.0,
            high: last as f64,
        });
        Self {
            format: FORMAT_VERSION,
            step_seconds: *step_seconds,
            sensors: sensors.iter().enumerate().map(trained).collect(),
            actions: actions.iter().cloned().chain(choice).map(|quantity| Action { quantity, choices }).collect(),
            observation,
        }
    }
}
