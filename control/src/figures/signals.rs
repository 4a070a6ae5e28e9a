//! The quantities of a flight that are drawn against time. They follow from the scene and from roles, so no task is
//! named here.

use std::f64::consts::TAU;

use auv_client::v1::{EnvironmentSpec, InfoKey, Pose, Role};

use crate::evaluate::{Episode, Flight};

/// A quantity that stays within this much has not moved.
const STILL: f64 = 1e-9;

/// One quantity through one episode.
pub struct Signal {
    /// Its name and its unit.
    pub label: String,
    pub values: Vec<f64>,
    /// What the task asked for at each moment, or nothing.
    pub set_points: Vec<f64>,
    pub is_depth: bool,
}

impl Signal {
    /// Angles are shown in degrees.
    fn new(name: &str, unit: &str, values: Vec<f64>, set_points: Vec<f64>) -> Self {
        let (unit, factor) = match unit {
            "rad" => ("°", 1f64.to_degrees()),
            "rad/s" => ("°/s", 1f64.to_degrees()),
            other => (other, 1.0),
        };
        let name = name.replace('_', " ");
        let label = if matches!(unit, "" | "1") { name } else { format!("{name} ({unit})") };
        let scaled = |values: Vec<f64>| values.into_iter().map(|value| factor * value).collect();
        Self { label, values: scaled(values), set_points: scaled(set_points), is_depth: false }
    }

    /// Whether it, or its set point, ever differs from its first value.
    pub fn moves(&self) -> bool {
        self.values.iter().chain(&self.set_points).any(|value| (value - self.values[0]).abs() > STILL)
    }
}

/// The position and its errors, and then the attitude and its errors.
pub fn motion(spec: &EnvironmentSpec, episode: &Episode) -> Vec<Signal> {
    let Flight { trail, moments, .. } = &episode.flight;
    let actual = |part: fn(&Pose) -> f64| trail.iter().map(|point| part(&point.pose)).collect::<Vec<_>>();
    let wanted = |part: fn(&Pose) -> f64| {
        let parts = moments.iter().map(|moment| moment.target.as_ref().map(part));
        parts.collect::<Option<Vec<_>>>().unwrap_or_default()
    };
    let has_target_attitude = episode.flight.has_target_attitude();
    let position = |name, part| Signal::new(name, "m", actual(part), wanted(part));
    let angle = |name, part| {
        let angles = unwrapped(actual(part), 0.0);
        let set_points = if has_target_attitude { unwrapped(wanted(part), angles[0]) } else { Vec::new() };
        Signal::new(name, "rad", angles, set_points)
    };

    let mut signals = vec![position("east", |pose| pose.x), position("north", |pose| pose.y)];
    // The map shows these better where they have no set point, or only a point that moves along with the vehicle.
    let is_fixed = moments.iter().all(|moment| moment.target == moments[0].target);
    signals.retain(|signal| !signal.set_points.is_empty() && (has_target_attitude || is_fixed));
    let depth = position("depth", |pose| -pose.z);
    let set_points = trail.iter().map(|point| point.target_depth).collect::<Option<_>>().unwrap_or(depth.set_points);
    signals.push(Signal { set_points, is_depth: true, ..depth });

    let altitudes: Option<Vec<_>> = moments.iter().map(|moment| moment.target_altitude).collect();
    let row_length = episode.trace.len() / trail.len();
    let first_info = row_length - spec.info_keys.len();
    let error = |(column, key): (usize, &InfoKey)| {
        let errors = episode.trace.chunks_exact(row_length).map(|row| row[first_info + column]);
        match &altitudes {
            Some(wanted) => {
                Signal::new("altitude", "m", errors.zip(wanted).map(|(error, to)| to + error).collect(), wanted.clone())
            }
            None => Signal::new(&key.name, &key.unit, errors.collect(), Vec::new()),
        }
    };
    let errors = || spec.info_keys.iter().enumerate().filter(|(_, key)| is_an_error(key));
    signals.extend(errors().filter(|(_, key)| key.unit != "rad").map(error));
    signals.extend([
        angle("roll", |pose| pose.roll),
        angle("pitch", |pose| pose.pitch),
        angle("heading", |pose| pose.heading),
    ]);
    signals.extend(errors().filter(|(_, key)| key.unit == "rad").map(error));
    signals
}

/// An error that is a size, such as a distance from a path, has no role, and its metrics go by its name too.
fn is_an_error(key: &InfoKey) -> bool {
    key.role() == Role::TrackedError || (key.role() == Role::NoRole && key.name.ends_with("_error"))
}

pub fn actuators(episode: &Episode) -> Vec<Signal> {
    let Flight { scene, moments, .. } = &episode.flight;
    let states =
        |index: usize| moments.iter().map(move |moment| moment.actuators.get(index).copied().unwrap_or(f64::NAN));
    let actuators = scene.actuators.iter().enumerate();
    actuators
        .map(|(index, actuator)| Signal::new(&actuator.name, &actuator.unit, states(index).collect(), Vec::new()))
        .collect()
}

/// Adds whole turns, so that each angle is the nearest to the one before it, and the first to `start`.
fn unwrapped(mut angles: Vec<f64>, start: f64) -> Vec<f64> {
    let mut previous = start;
    for angle in &mut angles {
        *angle -= TAU * ((*angle - previous) / TAU).round();
        previous = *angle;
    }
    angles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_through_west_makes_no_jump() {
        assert_eq!(unwrapped(vec![3.0, -3.0, 3.1], -3.0), [3.0 - TAU, -3.0, 3.1 - TAU]);
    }
}
