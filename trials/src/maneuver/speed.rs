//! Top speeds and stopping, each on one axis with the others held.

use anyhow::Result;
use serde::Serialize;

use super::controls::{Controls, full_thrust, is_idle, scaled};
use super::rig::{HEAVE, Rig, SURGE, SWAY, Sample, TURN};
use crate::state::{U, X, unit};

const STEP_SECONDS: f64 = 0.05;
const DIRECTIONS: [(usize, [&str; 2]); 4] = [
    (SURGE, ["ahead", "astern"]),
    (SWAY, ["to starboard", "to port"]),
    (HEAVE, ["down", "up"]),
    (TURN, ["turning to starboard", "turning to port"]),
];

#[derive(Serialize)]
pub struct TopSpeed {
    pub direction: &'static str,
    /// Negative if full thrust cannot overcome the vehicle's weight or buoyancy.
    pub speed: f64,
    pub unit: &'static str,
    pub power_w: f64,
    #[serde(skip)]
    pub by_time: Vec<(f64, f64)>,
}

#[derive(Serialize)]
pub struct Stopping {
    pub from_speed_m_s: f64,
    /// Under full thrust astern.
    pub time_s: f64,
    pub distance_m: f64,
    #[serde(skip)]
    pub speed_by_distance: Vec<(f64, f64)>,
}

/// In each direction in which the vehicle has thrust.
pub fn top_speeds(rig: &Rig) -> Result<Vec<TopSpeed>> {
    let mut speeds = Vec::new();
    for (axis, directions) in DIRECTIONS {
        let full = full_thrust(rig, axis)?;
        for (direction, sign) in directions.into_iter().zip([1.0, -1.0]).filter(|_| !is_idle(&full)) {
            let samples = accelerate(rig, axis, &scaled(&full, sign))?;
            let last = samples[samples.len() - 1];
            let power_w = (last.energy - samples[samples.len() - 2].energy) / STEP_SECONDS;
            speeds.push(TopSpeed {
                direction,
                speed: sign * last.state[U + axis],
                unit: unit(U + axis),
                power_w,
                by_time: samples.iter().map(|sample| (sample.time, sign * sample.state[U + axis])).collect(),
            });
        }
    }
    Ok(speeds)
}

/// The steady speed at which the manoeuvres begin.
pub fn approach_speed(rig: &Rig, controls: &Controls) -> Result<f64> {
    Ok(accelerate(rig, SURGE, &controls.ahead)?.last().map_or(0.0, |sample| sample.state[U]))
}

/// From rest, until the speed has been steady for two seconds.
fn accelerate(rig: &Rig, axis: usize, commands: &[f64]) -> Result<Vec<Sample>> {
    let mut start = rig.vehicle.usual_state;
    start[U] = 0.0;
    rig.run(STEP_SECONDS, &[axis], start, commands, |samples| {
        let mut speeds = samples.iter().rev().step_by((2.0 / STEP_SECONDS) as usize).map(|it| it.state[U + axis]);
        let is_steady =
            speeds.next().zip(speeds.next()).is_some_and(|(now, before)| (now - before).abs() <= 2e-5 * now.abs());
        (!is_steady).then(|| commands.to_vec())
    })
}

/// None if it does not stop.
pub fn stopping(rig: &Rig, controls: &Controls, speed: f64) -> Result<Option<Stopping>> {
    let astern = scaled(&full_thrust(rig, SURGE)?, -1.0);
    let mut start = rig.vehicle.usual_state;
    start[U] = speed;
    let is_moving = |samples: &[Sample]| samples[samples.len() - 1].state[U] > 0.0;
    let samples =
        rig.run(0.005, &[SURGE], start, &controls.ahead, |samples| is_moving(samples).then(|| astern.clone()))?;
    let last = samples[samples.len() - 1];
    Ok((!is_moving(&samples)).then(|| Stopping {
        from_speed_m_s: speed,
        time_s: last.time,
        distance_m: last.state[X],
        speed_by_distance: samples.iter().map(|sample| (sample.state[X], sample.state[U])).collect(),
    }))
}
