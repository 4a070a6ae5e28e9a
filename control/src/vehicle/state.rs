//! A vehicle's pose and velocities, in the order of a log's columns and of AuvFree-v0's observation.

use std::f64::consts::{PI, TAU};

/// NaN stands for a value that is not known.
pub type State = [f64; STATE_SIZE];

pub const STATE_SIZE: usize = 12;
pub const UNKNOWN: State = [f64::NAN; STATE_SIZE];
pub const STATE_NAMES: [&str; STATE_SIZE] = ["x", "y", "z", "roll", "pitch", "yaw", "u", "v", "w", "p", "q", "r"];
pub const AXES: [&str; 6] = ["surge", "sway", "heave", "roll", "pitch", "yaw"];

pub const X: usize = 0;
pub const Y: usize = 1;
pub const Z: usize = 2;
pub const ROLL: usize = 3;
pub const PITCH: usize = 4;
pub const YAW: usize = 5;
pub const U: usize = 6;
pub const V: usize = 7;
pub const W: usize = 8;
pub const P: usize = 9;
pub const Q: usize = 10;
pub const R: usize = 11;

pub fn unit(column: usize) -> &'static str {
    ["m", "rad", "m/s", "rad/s"][column / 3]
}

pub fn is_angle(column: usize) -> bool {
    (ROLL..=YAW).contains(&column)
}

/// The same angle, from -pi to pi.
pub fn wrapped(angle: f64) -> f64 {
    if angle.abs() <= PI { angle } else { (angle + PI).rem_euclid(TAU) - PI }
}

/// `a - b`, the short way round for an angle.
pub fn difference(column: usize, a: f64, b: f64) -> f64 {
    if is_angle(column) { wrapped(a - b) } else { a - b }
}

/// The state with which an observation begins.
pub fn observed(observation: &[f32]) -> State {
    std::array::from_fn(|column| observation[column].into())
}

/// Takes from `fallback` what `state` does not know.
pub fn completed(state: &State, fallback: &State) -> State {
    std::array::from_fn(|column| if state[column].is_nan() { fallback[column] } else { state[column] })
}
