//! What `vfh` adds in three dimensions: attitude, angles of climb to choose from, a pitch loop and the thrust.

use anyhow::Result;

use super::gains::{Gain, gains};
use super::histogram::Vector;
use super::task_info::{RUDDER, Reading, STERN_PLANE, TaskInfo};

/// The distance in which a climb must not use up the room to the surface or the floor.
const CLEARANCE_RUN_M: f64 = 8.0;

gains! {
    /// How much steeper than the straight line to the goal the vehicle aims.
    glide_p: 0.7..3.0,
    climb_limit_rad: 0.15..1.0,
    /// The angle by which it may pass over or under, and what that costs.
    dodge_rad: 0.08..0.8,
    dodge_cost: 0.03..5.0,
    boundary_margin_m: 0.5..8.0,
    glide_error_p: 0.0..2.0,
    pitch_p: 0.5..10.0,
    pitch_d: 0.5..10.0,
    plane_trim: -0.8..0.4,
    /// The share of the roll for which the fins are mixed.
    roll_mixing: -0.5..1.5,
    thrust: -1.0..1.5,
    thrust_per_turn: -2.0..2.0,
}
pub const GAINS: &[Gain] = Gains::ALL;

#[derive(Clone)]
pub struct Plant {
    motion: [Reading; 4],
    heights: [Reading; 2],
    floor_depth: f64,
    /// The indices of the commands in the action.
    stern_plane: usize,
    rudder: usize,
    propellers: Vec<usize>,
}

impl Plant {
    pub fn of(task: &TaskInfo) -> Result<Self> {
        Ok(Self {
            motion: task.readings(["roll", "pitch", "pitch_rate", "climb_rate"])?,
            heights: task.readings(["goal_height", "depth"])?,
            floor_depth: task.key("floor_depth")?,
            stern_plane: task.fin_command(STERN_PLANE)?,
            rudder: task.fin_command(RUDDER)?,
            propellers: task.propeller_commands(),
        })
    }
}

/// Where to go, in radians.
#[derive(Clone, Copy, Default)]
pub struct Course {
    /// The angle to port of the present course over the ground.
    pub turn: f64,
    pub climb: f64,
}

/// The default is level flight.
#[derive(Default)]
pub struct Attitude {
    roll: f64,
    pitch: f64,
    pitch_rate: f64,
    climb_rate: f64,
}

impl Attitude {
    /// Turns a vector from the hull's axes to level ones.
    pub fn level(&self, [ahead, port, up]: Vector) -> Vector {
        let [port, up] = rotated([port, up], self.roll);
        let [ahead, up] = rotated([ahead, up], self.pitch);
        [ahead, port, up]
    }

    /// The velocity over the ground, along level axes.
    pub fn velocity(&self, forward: f64, port: f64) -> Vector {
        [(forward - self.climb_rate * self.pitch.sin()) / self.pitch.cos().max(0.1), port, self.climb_rate]
    }

    /// The heading's rate, from the rate about the hull's own vertical axis.
    pub fn turn_rate(&self, about_hull: f64) -> f64 {
        rotated([about_hull, self.pitch_rate], self.roll)[0] / self.pitch.cos().max(0.1)
    }
}

#[derive(Clone)]
pub struct PitchAutopilot {
    gains: Gains,
    plant: Plant,
}

impl PitchAutopilot {
    pub fn new(plant: Plant, gains: &[f64]) -> Self {
        Self { gains: Gains::new(gains), plant }
    }

    pub fn attitude(&self, observation: &[f32]) -> Attitude {
        let [roll, pitch, pitch_rate, climb_rate] = self.plant.motion.map(|reading| reading.of(observation));
        Attitude { roll, pitch, pitch_rate, climb_rate }
    }

    /// The angles of climb to choose from, each with its cost: towards the goal, and over and under that.
    pub fn climbs(&self, observation: &[f32], goal_distance: f64) -> Vec<(f64, f64)> {
        let gains = self.gains;
        let [goal_height, depth] = self.plant.heights.map(|reading| reading.of(observation));
        let steepest = |room: f64| ((room - gains.boundary_margin_m) / CLEARANCE_RUN_M).min(gains.climb_limit_rad);
        let allowed = |climb: f64| climb.max(-steepest(self.plant.floor_depth - depth)).min(steepest(depth));
        let glide = allowed(gains.glide_p * (goal_height / goal_distance.max(1e-9)).clamp(-1.0, 1.0).asin());
        let dodge = |side: f64| (allowed(glide + side * gains.dodge_rad), gains.dodge_cost);
        vec![(glide, 0.0), dodge(1.0), dodge(-1.0)]
    }

    /// Writes the commands that fly a course. `rudder` is what the course asks of a vehicle with no roll.
    pub fn steer(
        &self,
        attitude: &Attitude,
        velocity: Vector,
        Course { turn, climb }: Course,
        rudder: f64,
        action: &mut [f64],
    ) {
        let gains = self.gains;
        let wanted_pitch = climb + gains.glide_error_p * (climb - velocity[2].atan2(velocity[0].abs()));
        let nose_up = gains.pitch_p * (wanted_pitch - attitude.pitch) - gains.pitch_d * attitude.pitch_rate;
        let level = [rudder.clamp(-1.0, 1.0), nose_up - gains.plane_trim];
        let [rudder, nose_up] = rotated(level, -gains.roll_mixing * attitude.roll);
        action[self.plant.stern_plane] = -nose_up;
        action[self.plant.rudder] = rudder;
        for &propeller in &self.plant.propellers {
            action[propeller] = gains.thrust + gains.thrust_per_turn * turn.abs();
        }
    }
}

fn rotated([x, y]: [f64; 2], angle: f64) -> [f64; 2] {
    let (sin, cos) = angle.sin_cos();
    [x * cos - y * sin, x * sin + y * cos]
}
