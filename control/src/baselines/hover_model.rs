//! What a designer takes from a vehicle's data sheet: its masses, drags, weight and thrusters. It describes the config's
//! `vehicle`, and knows nothing of an episode's draws. Axes are forward, starboard and down.

use std::sync::Arc;

use anyhow::{Result, ensure};
use auv_client::v1::Role;
use nalgebra::{Vector3, Vector6};
use serde_json::Value;

use super::task_info::TaskInfo;
use crate::policy::continuous_actions;
use crate::vehicle::{Actuator, Table, Vehicle};

const GRAVITY: f64 = 9.81;
/// Each axis' rigid mass or inertia, and the letters of its force and its velocity.
const SYMBOLS: [(&str, char, char); 6] = [
    ("mass", 'X', 'u'),
    ("mass", 'Y', 'v'),
    ("mass", 'Z', 'w'),
    ("Ixx", 'K', 'p'),
    ("Iyy", 'M', 'q'),
    ("Izz", 'N', 'r'),
];

pub struct HoverModel {
    /// The diagonal of the mass matrix, with the added mass.
    pub mass: Vector6<f64>,
    linear_drag: Vector6<f64>,
    quadratic_drag: Vector6<f64>,
    net_weight: f64,
    /// The weight times the centre of gravity, less the buoyancy times the centre of buoyancy.
    righting_arm: Vector3<f64>,
    pub length: f64,
    /// A propeller counts as one too.
    pub thrusters: Vec<Thruster>,
    pub step_seconds: f64,
}

pub struct Thruster {
    /// The index of its command in the action.
    pub action: usize,
    pub position: Vector3<f64>,
    pub direction: Vector3<f64>,
    pub actuator: Actuator,
}

impl HoverModel {
    pub fn of(task: &TaskInfo) -> Result<Arc<Self>> {
        let has_thrusters = continuous_actions(task.spec).iter().any(|action| action.role() == Role::Thruster);
        ensure!(has_thrusters, "it needs a vehicle with thrusters");
        let Vehicle { table, actuators, .. } = Vehicle::of(task.client, task.key("vehicle")?)?;
        let body = |key: &str| table.number(&format!("/body/{key}"));
        let derivative = |axis: usize, suffix: fn(char) -> String| {
            let (_, force, velocity) = SYMBOLS[axis];
            table.number(&format!("/derivatives/{force}{velocity}{}", suffix(velocity)))
        };
        let weight = table.0["body"]["weight"].as_f64().unwrap_or(body("mass") * GRAVITY);
        let [gravity, buoyancy] = [["xg", "yg", "zg"], ["xb", "yb", "zb"]].map(|keys| Vector3::from(keys.map(body)));
        let pushing = actuators.into_iter().enumerate().filter(|(_, actuator)| actuator.role != Role::Fin);
        Ok(Arc::new(Self {
            mass: Vector6::from_fn(|axis, _| body(SYMBOLS[axis].0) - derivative(axis, |_| "dot".into())),
            linear_drag: Vector6::from_fn(|axis, _| derivative(axis, |_| String::new()).abs()),
            quadratic_drag: Vector6::from_fn(|axis, _| derivative(axis, String::from).abs()),
            net_weight: weight - body("buoyancy"),
            righting_arm: gravity * weight - buoyancy * body("buoyancy"),
            length: body("length"),
            thrusters: pushing.map(|(action, actuator)| Thruster::new(&table, action, actuator)).collect(),
            step_seconds: task.spec.step_seconds,
        }))
    }

    /// The drag along one axis for each unit of its velocity, at this velocity through the water.
    pub fn damping(&self, axis: usize, velocity: f64) -> f64 {
        self.linear_drag[axis] + self.quadratic_drag[axis] * velocity.abs()
    }

    /// The force of weight and buoyancy, and their moment.
    pub fn restoring(&self, roll: f64, pitch: f64) -> [Vector3<f64>; 2] {
        let (sin_roll, cos_roll) = roll.sin_cos();
        let (sin_pitch, cos_pitch) = pitch.sin_cos();
        let down = Vector3::new(-sin_pitch, sin_roll * cos_pitch, cos_roll * cos_pitch);
        [down * self.net_weight, self.righting_arm.cross(&down)]
    }

    /// What unequal added masses bring about: a force in a turn, and Munk's moment in oblique flow.
    pub fn coupling(&self, through_water: Vector3<f64>, rates: Vector3<f64>) -> [Vector3<f64>; 2] {
        let mass = self.mass.xyz();
        let momentum = mass.component_mul(&through_water);
        [mass.component_mul(&rates.cross(&through_water)) - rates.cross(&momentum), momentum.cross(&through_water)]
    }
}

impl Thruster {
    fn new(table: &Table, action: usize, actuator: Actuator) -> Self {
        let section = if actuator.role == Role::Thruster { "thrusters" } else { "propellers" };
        let entry = &table.0[section][&actuator.name];
        let vector = |value: &Value| Vector3::from_fn(|axis, _| value[axis].as_f64().unwrap_or(0.0));
        let direction = vector(&entry["direction"]).try_normalize(0.0).unwrap_or(Vector3::x());
        Self { action, position: vector(&entry["position"]), direction, actuator: actuator.thinned() }
    }
}

pub fn joined([linear, angular]: [Vector3<f64>; 2]) -> Vector6<f64> {
    Vector6::new(linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)
}

/// The parts along the axes, and about them.
pub fn halves(vector: &Vector6<f64>) -> [Vector3<f64>; 2] {
    [0, 3].map(|first| vector.fixed_rows::<3>(first).into_owned())
}
