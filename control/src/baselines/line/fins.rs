//! `los`: integral line-of-sight guidance, over autopilots for the heading, the pitch and the speed.

use std::f64::consts::{PI, TAU};

use anyhow::{Context, Result};
use nalgebra::{Rotation2, Vector2};

use super::{LineSensors, Navigator, Standing, low_pass};
use crate::baselines::design::{ControlLaw, Design};
use crate::baselines::gains::gains;
use crate::baselines::pose_law::{Motion, MotionSensors};
use crate::baselines::task_info::{RUDDER, Reading, STERN_PLANE, TaskInfo};

const SPEED_FILTER_S: f64 = 0.5;
/// The steepest pitch that is asked for, in radians.
const STEEPEST: f64 = 0.9;

gains! {
    /// The distance in which the guidance aims to be back on the line, sideways and then vertically.
    lookahead_m: 0.5..15.0,
    integral_rate: 0.001..0.5,
    depth_lookahead_m: 0.5..15.0,
    depth_integral_rate: 0.003..1.0,
    /// An offset beyond this is integrated less and less.
    integral_zone_m: 0.05..3.0,
    current_filter_s: 0.1..30.0,
    /// The share of the crab angle that the estimated current calls for.
    crab_share: 0.0..1.5,
    heading_p: 0.3..15.0,
    course_p: -4.0..8.0,
    turn_rate_p: 1.0..30.0,
    turn_feed: -5.0..12.0,
    rudder_trim: -0.2..0.2,
    pitch_p: 0.5..20.0,
    glide_p: -4.0..8.0,
    pitch_rate_p: 1.0..30.0,
    /// The pitch and the stern plane that hold the depth at the usual speed.
    trim_rad: -0.2..0.1,
    plane_trim: -0.7..0.3,
    plane_per_turn: -2.0..2.0,
    /// The share of the roll for which the fins are mixed.
    roll_mixing: -0.5..1.5,
    /// The attitude loops' gains go with this power of the slowness.
    speed_power: -1.0..3.0,
    /// Feedback of the fin and of a command that may still be on its way, which predicts across the delay.
    fin_p: -1.0..1.0,
    last_command_p: -1.0..1.0,
    /// Changes of a fin's command are shortened by this much.
    slack: 0.001..0.3,
    /// The wanted speed, as a share of the usual one on a path and of the limit at a dock.
    speed_share: 0.5..1.3,
    thrust: -1.0..0.6,
    water_speed_p: -1.0..4.0,
    ground_speed_p: -1.0..4.0,
    /// The thrust's change for each radian of the turn ahead on a path, or for each radian of yaw before a dock.
    thrust_per_turn: -3.0..3.0,
}

#[derive(Clone)]
struct Plant {
    line: LineSensors,
    motion: MotionSensors,
    water_speed: Reading,
    /// The rudder's angle and the index of its command, and then the stern plane's.
    fins: [(Reading, usize); 2],
    propellers: Vec<usize>,
}

#[derive(Clone)]
struct LineOfSight {
    gains: Gains,
    plant: Plant,
    navigator: Navigator,
    /// Through the water. None before the first step.
    speed: Option<f64>,
    /// Ahead and to starboard of the heading.
    current: Vector2<f64>,
    steps: f64,
    /// In metres, sideways and vertically.
    integrals: [f64; 2],
    commands: [f64; 2],
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let line = LineSensors::of(task)?;
    let fin = |name| anyhow::Ok((task.fin_angle(name)?, task.fin_command(name)?));
    let fins = fin(RUDDER).and_then(|rudder| Ok([rudder, fin(STERN_PLANE)?]));
    let plant = Plant {
        fins: fins.context("it steers a vehicle with fins, such as env.vehicle=remus100")?,
        motion: MotionSensors::of(task)?,
        water_speed: task.reading("u")?,
        propellers: task.propeller_commands(),
        line,
    };
    Ok(Design::new(&[Gains::ALL, plant.line.gains()].concat(), move |values| {
        let (own, of_navigator) = values.split_at(Gains::ALL.len());
        LineOfSight {
            gains: Gains::new(own),
            navigator: plant.line.navigator(of_navigator),
            plant: plant.clone(),
            speed: None,
            current: Vector2::zeros(),
            steps: 0.0,
            integrals: [0.0; 2],
            commands: [0.0; 2],
        }
    }))
}

impl LineOfSight {
    /// The course and the climb that lead back to the line, with the bends ahead.
    fn guide(&mut self, standing: &Standing) -> [f64; 2] {
        let gains = self.gains;
        let loops = [(gains.lookahead_m, gains.integral_rate), (gains.depth_lookahead_m, gains.depth_integral_rate)];
        let [to_port, up] = std::array::from_fn(|axis| {
            let (lookahead, integral_rate) = loops[axis];
            let offset = standing.offset[axis];
            let fading = 1.0 + (offset / gains.integral_zone_m.max(1e-9)).powi(2);
            self.integrals[axis] += integral_rate * offset / fading * self.plant.line.dt;
            (offset + self.integrals[axis]).atan2(lookahead)
        });
        [standing.lead.angles[0] - to_port, standing.climb + standing.lead.angles[1] + up]
    }

    /// The current is the velocity over the ground, less the speed through the water. Its first readings are averaged.
    fn estimate_current(&mut self, standing: &Standing, level_speed: f64, turn_rate: f64) {
        let dt = self.plant.line.dt;
        let seen = Rotation2::new(-standing.yaw) * standing.velocity.xy() - Vector2::new(level_speed, 0.0);
        let seconds = self.gains.current_filter_s.min(self.steps * dt);
        self.current = (Rotation2::new(-turn_rate * dt) * self.current).lerp(&seen, dt / (seconds + dt));
        self.steps += 1.0;
    }

    /// What a vehicle with no roll would ask of its fins: to turn to starboard, and to lift the nose.
    fn hold_attitude(&mut self, standing: &Standing, motion: &Motion, speed: f64) -> Vector2<f64> {
        let gains = self.gains;
        let [course, climb] = self.guide(standing);
        let rates = Rotation2::new(motion.roll) * Vector2::new(motion.velocity[4], motion.velocity[5]);
        let pitch_rate = rates.x;
        let turn_rate = rates.y / motion.pitch.cos().max(0.1);
        self.estimate_current(standing, speed * motion.pitch.cos(), turn_rate);

        let cross_current = (Rotation2::new(standing.yaw - course) * self.current).y;
        let heading = course - gains.crab_share * (cross_current / speed).clamp(-0.9, 0.9).asin();
        let [wanted_turn_rate, wanted_pitch_rate] = standing.lead.rates;
        let to_starboard = gains.heading_p * wrapped(heading - standing.yaw)
            + gains.course_p * wrapped(course - standing.velocity.y.atan2(standing.velocity.x))
            + gains.turn_rate_p * (wanted_turn_rate - turn_rate)
            + gains.turn_feed * wanted_turn_rate;

        // A current along the line changes the climb that a pitch gives, and a slow hull needs more trim.
        let level_speed = standing.velocity.xy().norm();
        let slowness = self.plant.water_speed.scale / speed;
        let pitch = (climb * (level_speed / speed).clamp(0.3, 2.0) + gains.trim_rad * slowness.powi(2))
            .clamp(-STEEPEST, STEEPEST);
        let nose_up = gains.pitch_p * (pitch - motion.pitch)
            + gains.glide_p * (climb - (-standing.velocity.z).atan2(level_speed))
            + gains.pitch_rate_p * (wanted_pitch_rate - pitch_rate);

        let trim = Vector2::new(gains.rudder_trim, gains.plane_per_turn * turn_rate.abs() - gains.plane_trim);
        Vector2::new(to_starboard, nose_up) * slowness.powf(gains.speed_power.clamp(-10.0, 10.0)) + trim
    }
}

impl ControlLaw for LineOfSight {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let gains = self.gains;
        let line = &self.plant.line;
        let motion = self.plant.motion.read(observation);
        let standing = line.read(&mut self.navigator, observation, &motion);
        let measured_speed = self.plant.water_speed.of(observation);
        let speed = low_pass(self.speed.unwrap_or(measured_speed), measured_speed, SPEED_FILTER_S, line.dt);
        let speed = *self.speed.insert(speed.max(0.2 * self.plant.water_speed.scale));

        let wanted_speed = gains.speed_share * line.speed;
        let turn = if line.is_dock() { standing.yaw } else { standing.lead.angles[0] };
        for &propeller in &self.plant.propellers {
            action[propeller] = gains.thrust
                + gains.water_speed_p * (wanted_speed - speed)
                + gains.ground_speed_p * (wanted_speed - standing.velocity.norm())
                + gains.thrust_per_turn * turn.abs();
        }

        // Limiting the demands first keeps a hard turn from taking over the other fin of a rolled hull.
        let level = self.hold_attitude(&standing, &motion, speed).map(|demand| demand.clamp(-1.5, 1.5));
        let rolled = Rotation2::new(gains.roll_mixing * motion.roll) * level;
        for (((angle, index), last), demand) in self.plant.fins.into_iter().zip(&mut self.commands).zip(&rolled) {
            // A positive rudder turns to port, and a positive stern plane dives.
            let wanted = -demand - gains.fin_p * angle.of(observation) / angle.scale - gains.last_command_p * *last;
            *last = last.max(wanted - gains.slack).min(wanted + gains.slack).clamp(-1.0, 1.0);
            action[index] = *last;
        }
    }
}

/// The same angle within -pi to pi.
fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}
