//! The turning circle and the zigzag, with depth, roll and pitch held as an autopilot would, and a run with none held.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use anyhow::Result;
use serde::Serialize;

use super::controls::Controls;
use super::rig::{ALL_AXES, Rig, SURGE, SWAY, Sample, TURN};
use super::trim::Trim;
use crate::state::{PITCH, R, ROLL, State, U, V, X, Y};

const LEVEL_AXES: [usize; 3] = [SURGE, SWAY, TURN];
const ZIGZAG_DEGREES: f64 = 10.0;
const HANDS_OFF_SECONDS: f64 = 60.0;

#[derive(Serialize)]
pub struct TurningCircle {
    /// Along and across the first course, when the heading has changed by 90 degrees.
    pub advance_m: f64,
    pub transfer_m: f64,
    /// Across the first course, at 180 degrees.
    pub tactical_diameter_m: f64,
    /// These four are taken after three whole turns.
    pub steady_diameter_m: f64,
    pub speed_m_s: f64,
    pub turn_rate_deg_s: f64,
    pub drift_angle_deg: f64,
    /// East and north.
    #[serde(skip)]
    pub track: Vec<(f64, f64)>,
}

#[derive(Serialize)]
pub struct Zigzag {
    /// The change of heading at which the helm is reversed.
    pub check_deg: f64,
    pub first_overshoot_deg: f64,
    pub second_overshoot_deg: f64,
    pub period_s: f64,
    #[serde(skip)]
    pub heading_by_time: Vec<(f64, f64)>,
    /// The heading that is being steered for.
    #[serde(skip)]
    pub check_by_time: Vec<(f64, f64)>,
}

#[derive(Serialize)]
pub struct HandsOff {
    pub largest_roll_deg: f64,
    pub largest_pitch_deg: f64,
    pub final_turn_rate_deg_s: f64,
    #[serde(skip)]
    pub samples: Vec<Sample>,
}

fn approach(rig: &Rig, speed: f64) -> State {
    let mut start = rig.vehicle.usual_state;
    start[U] = speed;
    start
}

/// To starboard. None if the vehicle does not come round.
pub fn turning_circle(rig: &Rig, controls: &Controls, speed: f64) -> Result<Option<TurningCircle>> {
    let turning = |samples: &[Sample]| samples[samples.len() - 1].turned < 3.0 * TAU;
    let pilot = |samples: &[Sample]| turning(samples).then(|| controls.steering(&controls.helm, 1.0));
    let samples = rig.run(0.02, &LEVEL_AXES, approach(rig, speed), &controls.ahead, pilot)?;
    let position_at = |angle: f64| {
        let [before, after] = samples.array_windows().find(|[_, after]| after.turned >= angle)?;
        let part = (angle - before.turned) / (after.turned - before.turned);
        Some([X, Y].map(|column| before.state[column] + part * (after.state[column] - before.state[column])))
    };
    let (Some(quarter), Some(half)) = (position_at(FRAC_PI_2), position_at(PI)) else { return Ok(None) };
    let steady = samples[samples.len() - 1].state;
    let speed = steady[U].hypot(steady[V]);
    Ok(Some(TurningCircle {
        advance_m: quarter[0],
        transfer_m: quarter[1],
        tactical_diameter_m: half[1],
        steady_diameter_m: 2.0 * speed / steady[R],
        speed_m_s: speed,
        turn_rate_deg_s: steady[R].to_degrees(),
        drift_angle_deg: (-steady[V]).atan2(steady[U]).to_degrees(),
        track: samples.iter().map(|sample| (sample.state[Y], sample.state[X])).collect(),
    }))
}

/// None if the helm cannot check the swing.
pub fn zigzag(rig: &Rig, controls: &Controls, speed: f64) -> Result<Option<Zigzag>> {
    let side_after = |reversals: usize| if reversals.is_multiple_of(2) { 1.0 } else { -1.0 };
    let mut reversals = Vec::new();
    let mut check_by_time = Vec::new();
    let samples = rig.run(0.005, &LEVEL_AXES, approach(rig, speed), &controls.ahead, |samples| {
        let now = samples[samples.len() - 1];
        if now.turned.to_degrees() * side_after(reversals.len()) >= ZIGZAG_DEGREES {
            reversals.push(samples.len() - 1);
        }
        let side = side_after(reversals.len());
        check_by_time.push((now.time, side * ZIGZAG_DEGREES));
        (reversals.len() < 5 && now.turned.abs() < TAU).then(|| controls.steering(&controls.zigzag_helm, side))
    })?;
    let [first, second, third, fourth, _] = reversals[..] else { return Ok(None) };
    let overshoot = |swing: &[Sample], side: f64| {
        swing.iter().map(|sample| side * sample.turned.to_degrees()).fold(0.0, f64::max) - ZIGZAG_DEGREES
    };
    Ok(Some(Zigzag {
        check_deg: ZIGZAG_DEGREES,
        first_overshoot_deg: overshoot(&samples[first..second], 1.0),
        second_overshoot_deg: overshoot(&samples[second..third], -1.0),
        period_s: samples[fourth].time - samples[second].time,
        heading_by_time: samples.iter().map(|sample| (sample.time, sample.turned.to_degrees())).collect(),
        check_by_time,
    }))
}

/// Goes ahead with the commands fixed, after a slight push in yaw. A cruising vehicle keeps its trim's commands.
pub fn hands_off(rig: &Rig, controls: &Controls, trim: Option<&Trim>) -> Result<HandsOff> {
    let mut start = trim.map_or(rig.vehicle.usual_state, |trim| trim.state);
    start[R] = 1f64.to_radians();
    let commands = trim.filter(|_| controls.cruises).map_or(&controls.ahead, |trim| &trim.commands);
    let pilot = |samples: &[Sample]| (samples[samples.len() - 1].time < HANDS_OFF_SECONDS).then(|| commands.clone());
    let samples = rig.run(0.05, &ALL_AXES, start, commands, pilot)?;
    let largest = |column: usize| samples.iter().map(|it| it.state[column].abs().to_degrees()).fold(0.0, f64::max);
    Ok(HandsOff {
        largest_roll_deg: largest(ROLL),
        largest_pitch_deg: largest(PITCH),
        final_turn_rate_deg_s: samples[samples.len() - 1].state[R].to_degrees(),
        samples,
    })
}
