//! `pid` on a task that measures the climb rate over the ground: the cascade, with what a sea-going autopilot adds.

use anyhow::Result;

use super::design::{ControlLaw, Design};
use super::gains::gains;
use super::seabed_preview::{self, Fan, Preview};
use super::task_info::{HeightLoop, Reading, STERN_PLANE, TaskInfo};

const SPEED_FILTER_S: f64 = 0.5;
/// A larger surprise in the error is a new set point, which must not be filtered.
const JUMP_M: f64 = 0.3;

gains! {
    depth_filter_s: 0.05..5.0,
    depth_p: 0.1..5.0,
    /// Beyond this error the demand grows as a square root, like a braking distance.
    depth_knee_m: 0.03..30.0,
    depth_i: 0.001..0.5,
    depth_d: -0.5..3.0,
    integral_zone_m: 0.1..3.0,
    trim_rad: -0.3..0.2,
    /// Feed-forward of the water's own vertical speed, and of its rate.
    water_p: -1.0..2.0,
    water_d: -1.0..4.0,
    water_filter_s: 0.05..3.0,
    climb_limit_rad: 0.4..2.5,
    dive_limit_rad: 0.4..2.5,
    /// A slow vehicle must dive less steeply, or it stalls.
    dive_limit_per_speed: 0.0..2.0,
    pitch_p: 0.5..15.0,
    pitch_d: 1.0..25.0,
    heave_p: -12.0..4.0,
    /// The pitch loop's gains go with this power of the slowness.
    speed_power: -1.0..3.0,
    /// Feedback of the fin and of commands that may still be on their way, which predicts across the delay.
    fin_p: -1.0..1.0,
    last_command_p: -1.0..1.0,
    earlier_command_p: -1.0..1.0,
    /// Changes of the command are shortened by this much, which spares the fin.
    slack: 0.001..0.3,
}

#[derive(Clone, Copy)]
struct Plant {
    height: HeightLoop,
    readings: [Reading; 5],
    fin: Reading,
    cruise_speed: f64,
    dt: f64,
}

#[derive(Clone)]
struct Autopilot {
    gains: Gains,
    plant: Plant,
    preview: Option<Preview>,
    /// The error and the speed, once there has been a reading.
    filtered: Option<(f64, f64)>,
    /// The water's vertical speed after one lag, and after two.
    water: [f64; 2],
    integral: f64,
    /// The last two commands, the newest first.
    commands: [f64; 2],
}

/// Over a seabed, the gains of the preview follow the autopilot's.
pub fn design(task: &TaskInfo) -> Result<Design> {
    let plant = Plant {
        height: task.height_loop()?,
        readings: task.readings(["pitch", "vx", "vy", "pitch_rate", "climb_rate"])?,
        fin: task.fin_angle(STERN_PLANE)?,
        cruise_speed: task.reading("vx")?.scale,
        dt: task.spec.step_seconds,
    };
    let fan = (!task.beams().is_empty()).then(|| Fan::of(task)).transpose()?;
    let gains = [Gains::ALL, if fan.is_some() { seabed_preview::GAINS } else { &[] }].concat();
    Ok(Design::new(&gains, move |gains| {
        let (own, rest) = gains.split_at(Gains::ALL.len());
        Autopilot {
            gains: Gains::new(own),
            plant,
            preview: fan.clone().map(|fan| Preview::new(fan, rest)),
            filtered: None,
            water: [0.0; 2],
            integral: 0.0,
            commands: [0.0; 2],
        }
    }))
}

impl ControlLaw for Autopilot {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let gains = self.gains;
        let Plant { height, readings, fin, cruise_speed, dt } = self.plant;
        let measured_error = height.error.of(observation);
        let [pitch, vx, vy, pitch_rate, climb_rate] = readings.map(|reading| reading.of(observation));
        let low_pass = |old: f64, new: f64, seconds: f64| old + (new - old) * dt / (seconds + dt);

        // A complementary filter: the climb rate predicts the error, and the noisy reading corrects it.
        let (error, speed) = self.filtered.unwrap_or((measured_error, vx));
        let speed = low_pass(speed, vx, SPEED_FILTER_S).max(0.1 * cruise_speed);
        let ground = self.preview.as_mut().map(|preview| preview.look(observation, measured_error, pitch, speed));
        let ground = ground.unwrap_or_default();
        let expected = error + (climb_rate - ground.slope_below * speed) * dt;
        let is_jump = self.preview.is_none() && (measured_error - expected).abs() > JUMP_M;
        let error = if is_jump { measured_error } else { low_pass(expected, measured_error, gains.depth_filter_s) };
        self.filtered = Some((error, speed));

        // The water moves by what the climb over the ground has beyond the climb through the water.
        let (sin, cos) = pitch.sin_cos();
        let own_climb_rate = speed * sin + vy * cos;
        self.water[0] = low_pass(self.water[0], climb_rate - own_climb_rate, gains.water_filter_s);
        let water_rate = (self.water[0] - self.water[1]) / (gains.water_filter_s + dt);
        self.water[1] += water_rate * dt;

        // The outer loop asks for a pitch.
        let eased = error / (1.0 + error.abs() / gains.depth_knee_m.max(1e-9)).sqrt();
        let feedback = gains.depth_p * eased + self.integral + gains.depth_d * own_climb_rate;
        let feed_forward = gains.trim_rad + gains.water_p * self.water[0] + gains.water_d * water_rate;
        let nose_down = feedback + feed_forward - ground.nose_up;
        let dive_limit = gains.dive_limit_rad + gains.dive_limit_per_speed * (speed - cruise_speed);
        let limited = nose_down.clamp(-gains.climb_limit_rad, dive_limit.max(0.0));
        if error.abs() < gains.integral_zone_m && (nose_down - limited) * error <= 0.0 {
            self.integral += gains.depth_i * error * dt;
        }

        // The inner loop moves the fin.
        let [last, earlier] = self.commands;
        let attitude = gains.pitch_p * (pitch + limited) + gains.pitch_d * pitch_rate + gains.heave_p * vy;
        let under_way = gains.fin_p * fin.of(observation) / fin.high
            + gains.last_command_p * last
            + gains.earlier_command_p * earlier;
        let wanted = attitude * (cruise_speed / speed).powf(gains.speed_power.clamp(-10.0, 10.0)) - under_way;
        let command = last.clamp(wanted - gains.slack, wanted + gains.slack).clamp(-1.0, 1.0);
        action[height.stern_plane] = command;
        self.commands = [command, last];
    }
}
