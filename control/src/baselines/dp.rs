//! `dp`: dynamic positioning, which holds a station or tracks a trajectory with a vehicle's thrusters.

use anyhow::Result;
use nalgebra::{Vector3, Vector6};

use super::design::{ControlLaw, Design};
use super::gains::gains;
use super::hover_model::{HoverModel, halves, joined};
use super::line;
use super::pose_law::{self, Motion, MotionSensors, PoseLaw, SetPoint};
use super::task_info::{Reading, TaskInfo};
use crate::vehicle::state::{AXES, STATE_NAMES, U};

gains! {
    /// Of the complementary filter that blends the measured position with the velocity.
    position_filter_s: 0.0..2.0,
    /// How far ahead the reference's velocity is taken.
    reference_lead_s: 0.0..0.5,
}

#[derive(Clone, Copy)]
struct ReferenceSensors {
    error: [Reading; 6],
    /// None for a station.
    velocity: Option<[Reading; 6]>,
    /// How the reference moves until the first look ahead, and that one's seconds.
    ahead: Option<([Reading; 6], f64)>,
}

#[derive(Clone)]
struct Positioning {
    gains: Gains,
    reference: ReferenceSensors,
    motion: MotionSensors,
    law: PoseLaw,
    dt: f64,
    /// The filtered move to the reference. None before the first step.
    way: Option<Vector3<f64>>,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    if line::is_in(task) {
        return line::thrusters::design(task);
    }
    let six = |names: [String; 6]| task.readings(names.each_ref().map(String::as_str));
    let look_ahead = task.key::<Vec<f64>>("look_ahead_seconds").ok().and_then(|seconds| seconds.first().copied());
    let reference = ReferenceSensors {
        error: six(AXES.map(|axis| format!("{axis}_error")))?,
        velocity: six(std::array::from_fn(|axis| format!("reference_{}", STATE_NAMES[U + axis]))).ok(),
        ahead: six(AXES.map(|axis| format!("ahead_1_{axis}"))).ok().zip(look_ahead),
    };
    let motion = MotionSensors::of(task)?;
    let model = HoverModel::of(task)?;
    Ok(Design::new(&[pose_law::GAINS, Gains::ALL].concat(), move |values| {
        let (of_law, own) = values.split_at(pose_law::GAINS.len());
        let law = PoseLaw::new(model.clone(), of_law);
        Positioning { gains: Gains::new(own), reference, motion, law, dt: model.step_seconds, way: None }
    }))
}

impl Positioning {
    fn set_point(&mut self, observation: &[f32], motion: &Motion) -> SetPoint {
        let dt = self.dt;
        let read = |readings: [Reading; 6]| Vector6::from(readings.map(|reading| reading.of(observation)));
        let velocity = self.reference.velocity.map(read).unwrap_or_default();
        // The velocity is the mean over the next step, and the look ahead gives the mean over a longer time.
        let ahead = self.reference.ahead.filter(|&(_, seconds)| seconds > 1.5 * dt);
        let acceleration = ahead.map(|(ahead, seconds)| (read(ahead) / seconds - velocity) * (2.0 / (seconds - dt)));
        let acceleration = acceleration.unwrap_or_default();

        let [measured, turn] = halves(&read(self.reference.error));
        let reckon = |way| motion.carrying(dt) * way + (velocity - motion.velocity).xyz() * dt;
        let way = self.way.map_or(measured, reckon).lerp(&measured, dt / (self.gains.position_filter_s + dt));
        self.way = Some(way);
        SetPoint {
            error: joined([way, turn]),
            velocity: velocity + acceleration * self.gains.reference_lead_s,
            acceleration,
        }
    }
}

impl ControlLaw for Positioning {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let motion = self.motion.read(observation);
        let set_point = self.set_point(observation, &motion);
        self.law.act(&set_point, &motion, action);
    }
}
