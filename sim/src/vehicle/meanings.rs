//! What a vehicle's actuators do, in words for whoever wires a controller to the real ones.

use super::description::{ActuatorKind, HEAVE, PITCH, SURGE, SWAY, Term, Vehicle, YAW};

/// What a positive force or moment does along each axis, and what a negative one does.
pub const AXIS_EFFECTS: [[&str; 2]; 6] = [
    ["pushes forward", "pushes astern"],
    ["pushes to starboard", "pushes to port"],
    ["pushes down", "pushes up"],
    ["rolls starboard down", "rolls port down"],
    ["pitches the nose up", "pitches the nose down"],
    ["turns to starboard", "turns to port"],
];

impl Vehicle {
    /// What a command of 1 does to the actuator number `index`.
    pub fn command_meaning(&self, index: usize) -> String {
        let actuator = &self.actuators[index];
        let full = actuator.settled_state(1.0) * actuator.gain();
        let size = match actuator.kind {
            ActuatorKind::Fin { .. } => format!("an angle of {full:.4} rad ({:.1} deg)", full.to_degrees()),
            _ => format!("a thrust of {full:.2} N"),
        };
        format!("1 asks for {size}, which {}", self.effect(index))
    }

    pub fn state_meaning(&self, index: usize) -> String {
        let actuator = &self.actuators[index];
        let state = if actuator.is_fin() { "angle" } else { "thrust" };
        format!("the actual {state} of {}: positive {}", actuator.name, self.effect(index))
    }

    /// What a positive state does to a vehicle that is going ahead.
    fn effect(&self, index: usize) -> String {
        let actuator = &self.actuators[index];
        let wrench = actuator.wrench();
        let effect = |axis: usize| {
            let size = if actuator.is_fin() { self.derivative(Term::fin(axis, index)) } else { wrench[axis] };
            (size.abs() > 1e-9).then_some(AXIS_EFFECTS[axis][usize::from(size < 0.0)])
        };
        // A fin is known by how it steers, and a propeller or thruster by where it pushes.
        let usual_axes: &[usize] = if actuator.is_fin() { &[PITCH, YAW] } else { &[SURGE, SWAY, HEAVE] };
        let usual: Vec<_> = usual_axes.iter().filter_map(|&axis| effect(axis)).collect();
        if usual.is_empty() {
            (0..6).rev().find_map(effect).unwrap_or("does nothing").into()
        } else {
            usual.join(" and ")
        }
    }
}
