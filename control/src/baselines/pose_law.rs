//! Drives a vehicle's thrusters towards a pose, which may move. It is a PID in cascade form with feed-forward, in body
//! axes: forward, starboard and down.

use std::sync::Arc;

use anyhow::Result;
use nalgebra::{Rotation3, Vector3, Vector6};

use super::allocation::{Allocation, Effector};
use super::gains::{Gain, gains};
use super::hover_model::{HoverModel, halves, joined};
use super::task_info::{Reading, TaskInfo};

gains! {
    /// Each `p` turns an error into a velocity, and each `d` and `i` turn the velocity's error into an acceleration.
    level_p: 0.2..10.0,
    level_d: 0.3..30.0,
    level_i: 0.01..30.0,
    heave_p: 0.2..10.0,
    heave_d: 0.3..30.0,
    heave_i: 0.01..30.0,
    tilt_p: 0.2..10.0,
    tilt_d: 0.3..30.0,
    tilt_i: 0.1..50.0,
    yaw_p: 0.2..10.0,
    yaw_d: 0.3..30.0,
    yaw_i: 0.1..50.0,
    speed_limit_m_s: 0.1..3.0,
    /// The deceleration, in m/s^2, with which it plans to stop.
    braking: 0.03..3.0,
    turn_limit_rad_s: 0.2..5.0,
    turn_braking: 0.1..10.0,
    /// How far the velocities are predicted, across the delay and the thrusters' lag.
    velocity_lead_s: 0.0..0.3,
    rate_lead_s: 0.0..0.3,
    /// The shares of the model's forces that are fed forward.
    inertia_share: 0.0..3.0,
    drag_share: 0.0..1.5,
    coupling_share: 0.0..2.0,
    righting_share: 0.0..4.0,
    current_filter_s: 0.01..10.0,
    current_rate_share: 0.0..2.0,
    current_rate_filter_s: 0.05..5.0,
    /// How fast the integral gives up what the thrusters cannot deliver, in 1/s.
    unwinding: 0.01..10.0,
    /// The share of each thruster's height from the origin that the allocation believes.
    height_share: 0.0..1.5,
    moment_priority: 0.3..30.0,
    /// The share of each thruster's full thrust that is used.
    thrust_limit: 0.3..1.0,
    /// A thruster keeps its command while the thrust wanted of it is within this share of its full thrust.
    slack: 0.0..0.05,
}

pub const GAINS: &[Gain] = Gains::ALL;

/// What the vehicle measures of itself.
pub struct Motion {
    pub roll: f64,
    pub pitch: f64,
    /// Over the ground, and then the rates of turn.
    pub velocity: Vector6<f64>,
}

#[derive(Clone, Copy)]
pub struct MotionSensors([Reading; 8]);

impl MotionSensors {
    pub fn of(task: &TaskInfo) -> Result<Self> {
        task.readings(["roll", "pitch", "ground_u", "ground_v", "ground_w", "p", "q", "r"]).map(Self)
    }

    pub fn read(&self, observation: &[f32]) -> Motion {
        let [roll, pitch, velocity @ ..] = self.0.map(|reading| reading.of(observation));
        Motion { roll, pitch, velocity: velocity.into() }
    }
}

impl Motion {
    /// Turns a vector that stands still in the world from the body's axes of some seconds ago into its present ones.
    pub fn carrying(&self, seconds: f64) -> Rotation3<f64> {
        Rotation3::new(halves(&self.velocity)[1] * -seconds)
    }
}

/// The pose that is wanted.
#[derive(Default)]
pub struct SetPoint {
    /// The move to it, and the turn as a rotation vector.
    pub error: Vector6<f64>,
    pub velocity: Vector6<f64>,
    pub acceleration: Vector6<f64>,
}

#[derive(Clone)]
pub struct PoseLaw {
    gains: Gains,
    model: Arc<HoverModel>,
    allocation: Arc<Allocation>,
    /// An acceleration.
    integral: Vector6<f64>,
    /// The acceleration that the last step's feedback asked for and got.
    last_feedback: Vector6<f64>,
    last_force: Vector3<f64>,
    /// What the model makes of the forces so far.
    through_water: Vector3<f64>,
    /// None before the first step.
    current: Option<Vector3<f64>>,
    current_rate: Vector3<f64>,
    wanted_thrusts: Vec<f64>,
    thrusts: Vec<f64>,
}

impl PoseLaw {
    /// Takes a value for each of [`GAINS`].
    pub fn new(model: Arc<HoverModel>, gains: &[f64]) -> Self {
        let gains = Gains::new(gains);
        let effectors = model.thrusters.iter().map(|thruster| Effector {
            position: thruster.position.component_mul(&Vector3::new(1.0, 1.0, gains.height_share)),
            direction: thruster.direction,
            limits: thruster.actuator.output_range().map(|thrust| thrust * gains.thrust_limit.min(1.0)),
        });
        Self {
            allocation: Arc::new(Allocation::new(&effectors.collect::<Vec<_>>(), model.length, gains.moment_priority)),
            integral: Vector6::zeros(),
            last_feedback: Vector6::zeros(),
            last_force: Vector3::zeros(),
            through_water: Vector3::zeros(),
            current: None,
            current_rate: Vector3::zeros(),
            wanted_thrusts: vec![0.0; model.thrusters.len()],
            thrusts: vec![0.0; model.thrusters.len()],
            gains,
            model,
        }
    }

    pub fn act(&mut self, set_point: &SetPoint, motion: &Motion, action: &mut [f64]) {
        let gains = self.gains;
        let dt = self.model.step_seconds;
        let restoring = self.model.restoring(motion.roll, motion.pitch);
        let carrying = motion.carrying(dt);
        let current = self.estimate_current(motion, &carrying, restoring[0]);
        let [force_integral, moment_integral] = halves(&self.integral);
        self.integral = joined([carrying * force_integral, moment_integral]);

        let wanted_velocity = set_point.velocity + self.approach(&set_point.error);
        let lead = joined([gains.velocity_lead_s, gains.rate_lead_s].map(Vector3::repeat));
        let velocity_error = wanted_velocity - motion.velocity - lead.component_mul(&self.last_feedback);
        let feedback = by_axis(gains.level_d, gains.heave_d, gains.tilt_d, gains.yaw_d).component_mul(&velocity_error);

        let wanted_through_water = wanted_velocity - joined([current, Vector3::zeros()]);
        let drag = wanted_through_water.map_with_location(|axis, _, speed| self.model.damping(axis, speed) * speed);
        let coupling = joined(self.model.coupling(self.through_water, halves(&motion.velocity)[1]));
        let acceleration = feedback + self.integral + set_point.acceleration * gains.inertia_share
            - joined([self.current_rate * gains.current_rate_share, Vector3::zeros()]);
        let wanted = self.model.mass.component_mul(&acceleration) + drag * gains.drag_share
            - coupling * gains.coupling_share
            - joined([restoring[0], restoring[1] * gains.righting_share]);

        let given = self.allocation.share(&wanted, &mut self.wanted_thrusts);
        self.command(action);
        let shortfall = (wanted - given).component_div(&self.model.mass);
        let integral_gains = by_axis(gains.level_i, gains.heave_i, gains.tilt_i, gains.yaw_i);
        self.integral +=
            integral_gains.component_mul(&velocity_error) * dt - shortfall * (gains.unwinding * dt).min(1.0);
        // A shortfall can undo the feedback, and no more.
        self.last_feedback =
            feedback.zip_map(&shortfall, |asked, short| (asked - short).max(asked.min(0.0)).min(asked.max(0.0)));
        self.last_force = given.xyz();
        for axis in (0..6).filter(|&axis| !self.allocation.drives(axis)) {
            self.integral[axis] = 0.0;
        }
    }

    /// As last estimated, in the body's axes.
    pub fn current(&self) -> Vector3<f64> {
        self.current.unwrap_or_default()
    }

    /// The current is the velocity over the ground, less what the model expects through the water.
    fn estimate_current(
        &mut self,
        motion: &Motion,
        carrying: &Rotation3<f64>,
        net_weight: Vector3<f64>,
    ) -> Vector3<f64> {
        let model = &self.model;
        let dt = model.step_seconds;
        let [over_ground, rates] = halves(&motion.velocity);
        let Some(before) = self.current.map(|current| carrying * current) else {
            return *self.current.insert(over_ground);
        };
        let force = self.last_force + net_weight + model.coupling(self.through_water, rates)[0];
        // Taking the drag at the step's end keeps a long step stable.
        self.through_water = (carrying * self.through_water).map_with_location(|axis, _, speed| {
            (model.mass[axis] * speed + force[axis] * dt) / (model.mass[axis] + model.damping(axis, speed) * dt)
        });
        let rate = (over_ground - self.through_water - before) / (self.gains.current_filter_s + dt);
        self.current_rate = (carrying * self.current_rate).lerp(&rate, dt / (self.gains.current_rate_filter_s + dt));
        *self.current.insert(before + rate * dt)
    }

    /// The velocity with which to close an error: in proportion, but no faster than it may go or can stop from.
    fn approach(&self, error: &Vector6<f64>) -> Vector6<f64> {
        let gains = self.gains;
        let limited = |error: Vector3<f64>, p: [f64; 3], limit: f64, braking: f64| {
            error.component_mul(&Vector3::from(p)).cap_magnitude(limit.min((2.0 * braking * error.norm()).sqrt()))
        };
        let [way, turn] = halves(error);
        joined([
            limited(way, [gains.level_p, gains.level_p, gains.heave_p], gains.speed_limit_m_s, gains.braking),
            limited(turn, [gains.tilt_p, gains.tilt_p, gains.yaw_p], gains.turn_limit_rad_s, gains.turn_braking),
        ])
    }

    /// Each thrust curve is inverted, which steps over its dead band.
    fn command(&mut self, action: &mut [f64]) {
        for ((thruster, thrust), wanted) in self.model.thrusters.iter().zip(&mut self.thrusts).zip(&self.wanted_thrusts)
        {
            let slack = self.gains.slack * thruster.actuator.output_range()[1];
            *thrust = thrust.max(wanted - slack).min(wanted + slack);
            action[thruster.action] = thruster.actuator.command_for(*thrust);
        }
    }
}

fn by_axis(level: f64, heave: f64, tilt: f64, yaw: f64) -> Vector6<f64> {
    Vector6::new(level, level, heave, tilt, tilt, yaw)
}
