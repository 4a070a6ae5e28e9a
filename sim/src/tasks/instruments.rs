//! What a vehicle in six degrees of freedom measures of its own motion, for any task. Vectors are along or about the
//! body's axes in the usual marine frame: forward, starboard and down.

use std::f64::consts::FRAC_PI_2;

use fearless_simd::prelude::*;

use crate::lanes::{Row, Vector};
use crate::pose::Pose;
use crate::readout::Readout;
use crate::vehicle::{SpatialFlight, SpatialStart};
use crate::world::{EXTENT, MAX_DEPTH};
use crate::{Component, InfoKey};

/// In metres and radians a second.
pub const MAX_VELOCITY: f64 = 100.0;
const MAX_START_VELOCITY: f64 = 5.0;
const GROUND_VELOCITIES: [&str; 3] = ["ground_u", "ground_v", "ground_w"];
const RATES: [&str; 3] = ["p", "q", "r"];

/// Which way each of the six axes is positive.
pub const POSITIVE: [&str; 6] =
    ["forward", "to starboard", "down from the hull", "starboard down", "nose up", "turning to starboard"];

/// A world vector, given as east, north and up, along the body's axes.
#[inline(always)]
pub fn in_body<S: Simd>(pose: &Pose<S>, vector: Vector<S>) -> Vector<S> {
    let [forward, port, up] = pose.in_body(vector);
    [forward, -port, -up]
}

/// The velocity over the ground and the rates of turn.
#[inline(always)]
pub fn ground_motion<S: Simd>(flight: &SpatialFlight, block: &[Row], pose: &Pose<S>) -> [Vector<S>; 2] {
    let simd = pose.position[0].simd;
    let [.., u, v, w, p, q, r] = flight.motion(simd, block);
    let water = in_body(pose, flight.water.velocity(simd, block));
    [[u + water[0], v + water[1], w + water[2]], [p, q, r]]
}

/// Puts out what an inertial unit and a Doppler log give: roll, pitch, the velocity over the ground, and the rates.
#[inline(always)]
pub fn observe_motion<S: Simd>(flight: &SpatialFlight, block: &[Row], pose: &Pose<S>, out: &mut Readout<Component>) {
    let [roll, pitch, _] = pose.attitude();
    let [velocity, rates] = ground_motion(flight, block, pose);
    out.put(roll, || Component::circular("roll", 0.2).with_meaning("positive starboard down"));
    out.put(pitch, || Component::symmetric("pitch", "rad", FRAC_PI_2, 0.2).with_meaning("positive nose up"));
    for (axis, value) in velocity.into_iter().enumerate() {
        out.put(value, || {
            let cruise = if axis == 0 { flight.vehicle().cruise_speed() } else { 0.0 };
            Component::symmetric(GROUND_VELOCITIES[axis], "m/s", MAX_VELOCITY, cruise.max(0.1))
                .with_meaning(format!("over the ground, positive {}", POSITIVE[axis]))
        });
    }
    for (axis, value) in rates.into_iter().enumerate() {
        out.put(value, || {
            Component::symmetric(RATES[axis], "rad/s", MAX_VELOCITY, 0.2)
                .with_meaning(format!("positive {}", POSITIVE[3 + axis]))
        });
    }
}

/// Puts out the angle of each fin. Thrusters and propellers have no sensor.
#[inline(always)]
pub fn observe_fins<S: Simd>(simd: S, flight: &SpatialFlight, block: &[Row], out: &mut Readout<Component>) {
    for (index, actuator) in flight.actuators.iter().enumerate() {
        if actuator.is_fin() {
            out.put(flight.actuator_state(simd, block, index), || flight.actuator_component(index, &actuator.name));
        }
    }
}

/// Describes the info that holds an observation's true value.
pub fn true_value_of(observation: Component) -> InfoKey {
    InfoKey::value(format!("true_{}", observation.name), observation.unit)
}

/// Puts out the true motion, the water's velocity along the body's axes, and each actuator's state.
#[inline(always)]
pub fn report_true_motion<S: Simd>(flight: &SpatialFlight, block: &[Row], pose: &Pose<S>, out: &mut Readout<InfoKey>) {
    let simd = pose.position[0].simd;
    let [velocity, rates] = ground_motion(flight, block, pose);
    out.vector(["true_x", "true_y", "true_z"], "m", pose.position);
    out.vector(["true_roll", "true_pitch", "true_heading"], "rad", pose.attitude());
    out.vector(["true_ground_u", "true_ground_v", "true_ground_w"], "m/s", velocity);
    out.vector(["true_p", "true_q", "true_r"], "rad/s", rates);
    let water = in_body(pose, flight.water.velocity(simd, block));
    out.vector(["true_water_u", "true_water_v", "true_water_w"], "m/s", water);
    for (index, actuator) in flight.actuators.iter().enumerate() {
        let describe = || InfoKey::value(format!("true_{}", actuator.name), actuator.unit());
        out.put(flight.actuator_state(simd, block, index), describe);
    }
}

/// A start state: x east, y north and depth; roll, pitch, and the heading counter-clockwise from east; and the
/// velocities through the water.
pub fn start_space() -> Vec<Component> {
    let mut space = vec![
        Component::symmetric("x", "m", EXTENT, 10.0),
        Component::symmetric("y", "m", EXTENT, 10.0),
        Component::new("depth", "m", [0.0, MAX_DEPTH], 10.0),
        Component::circular("roll", 0.2),
        Component::symmetric("pitch", "rad", FRAC_PI_2, 0.2),
        Component::circular("heading", 1.0),
    ];
    space.extend(["u", "v", "w"].map(|name| Component::symmetric(name, "m/s", MAX_START_VELOCITY, 0.5)));
    space.extend(RATES.map(|name| Component::symmetric(name, "rad/s", MAX_START_VELOCITY, 0.2)));
    space
}

/// Takes a state of [`start_space`], and the commands at which the actuators have settled.
pub fn start_from(state: [f64; 12], commands: Vec<f64>) -> SpatialStart {
    let [east, north, depth, roll, pitch, heading, velocities @ ..] = state;
    SpatialStart { position: [north, east, depth], attitude: [roll, pitch, FRAC_PI_2 - heading], velocities, commands }
}
