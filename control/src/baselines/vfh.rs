//! `vfh`: a vector field histogram picks a course over the ground, and autopilots fly it with the real vehicle.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use anyhow::{Context, Result};
use nalgebra::Vector2;

use super::design::{ControlLaw, Design};
use super::gains::gains;
use super::histogram::{self, Histogram, Vector, direction};
use super::pitch_autopilot::{self, Attitude, Course, PitchAutopilot};
use super::task_info::{RUDDER, Reading, TaskInfo, choose_nearest};
use super::tracker::{self, Echo, Tracker};

/// Courses are tried at this many bearings, one of which is the goal's.
const COURSES: usize = 36;
const WIDEST_TURN: f64 = 1.75;
/// An echo is believed if the last ping had one within this distance of it, in that beam or the next.
const CONFIRMATION_M: f64 = 3.0;
/// A vehicle that is slower over the ground is taken to have this speed, in foreseeing where it meets an echo.
const LEAST_SPEED_M_S: f64 = 0.1;

gains! {
    /// What a course costs for its crowding, its turn and its change from the last choice.
    /// A radian off the goal costs 1.
    crowding_cost: 0.3..300.0,
    turn_cost: 0.003..3.0,
    change_cost: 0.003..3.0,
    /// A goal inside this turning circle is first left behind.
    orbit_radius_m: 0.0..12.0,
    drift_filter_s: 0.05..10.0,
    course_p: 0.5..20.0,
    course_d: 0.3..20.0,
}

struct Plant {
    beams: Vec<(Reading, Vector)>,
    beams_in_row: usize,
    range: f64,
    readings: [Reading; 5],
    rudder: Rudder,
    dt: f64,
}

enum Rudder {
    /// The command that each discrete action stands for.
    Levels(Vec<f64>),
    /// The index of the command in a continuous action.
    Command(usize),
}

#[derive(Clone)]
struct Navigator {
    gains: Gains,
    plant: Arc<Plant>,
    histogram: Histogram,
    vertical: Option<PitchAutopilot>,
    tracker: Option<Tracker>,
    /// Room for one ping's echoes.
    echoes: Vec<Echo>,
    last_ranges: Vec<f64>,
    last_turn_rate: f64,
    /// The course over the ground, in radians to port of the nose.
    drift: f64,
    /// The course that was last chosen, likewise.
    chosen: f64,
}

/// The navigator's gains come first, then the histogram's, and then the pitch autopilot's in three dimensions, where no
/// obstacle moves, or else the tracker's.
pub fn design(task: &TaskInfo) -> Result<Design> {
    task.fin_angle(RUDDER).ok().context("it avoids obstacles, and needs a vehicle that the task steers by a rudder")?;
    let vertical = task.reading("goal_height").is_ok().then(|| pitch_autopilot::Plant::of(task)).transpose()?;
    let beams = task.beams();
    let rows = beams.chunk_by(|beam, next| beam.elevation == next.elevation && beam.bearing < next.bearing);
    let plant = Arc::new(Plant {
        beams: beams.iter().map(|beam| (beam.reading, direction(beam.bearing, beam.elevation))).collect(),
        beams_in_row: rows.map(<[_]>::len).next().context("it avoids obstacles, and needs a task with a sonar")?,
        range: task.key("sonar_range")?,
        readings: task.readings(["goal_bearing", "goal_distance", "ground_forward", "ground_port", "turn_rate"])?,
        rudder: match task.is_discrete() {
            true => Rudder::Levels(task.key("rudder_levels")?),
            false => Rudder::Command(task.fin_command(RUDDER)?),
        },
        dt: task.spec.step_seconds,
    });
    let last_gains = if vertical.is_some() { pitch_autopilot::GAINS } else { tracker::GAINS };
    let gains = [Gains::ALL, histogram::GAINS, last_gains].concat();
    Ok(Design::new(&gains, move |gains| {
        let (own, rest) = gains.split_at(Gains::ALL.len());
        let (of_histogram, rest) = rest.split_at(histogram::GAINS.len());
        Navigator {
            gains: Gains::new(own),
            plant: plant.clone(),
            histogram: Histogram::new(of_histogram),
            vertical: vertical.clone().map(|plant| PitchAutopilot::new(plant, rest)),
            tracker: if vertical.is_some() { None } else { Tracker::new(rest) },
            echoes: Vec::new(),
            last_ranges: vec![f64::INFINITY; plant.beams.len()],
            last_turn_rate: 0.0,
            drift: 0.0,
            chosen: 0.0,
        }
    }))
}

impl ControlLaw for Navigator {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let gains = self.gains;
        let dt = self.plant.dt;
        let [bearing, distance, forward, port, body_turn_rate] =
            self.plant.readings.map(|reading| reading.of(observation));
        let attitude = self.vertical.as_ref().map(|autopilot| autopilot.attitude(observation)).unwrap_or_default();
        let velocity = attitude.velocity(forward, port);
        let turn_rate = attitude.turn_rate(body_turn_rate);
        let turned = (turn_rate + std::mem::replace(&mut self.last_turn_rate, turn_rate)) * dt / 2.0;
        let stride = velocity.map(|speed| speed * dt);
        self.listen(observation, &attitude);
        self.remember(stride, turned);
        self.chosen -= turned;
        self.drift += (velocity[1].atan2(velocity[0]) - self.drift) * dt / (gains.drift_filter_s + dt);

        let off_course = wrap(bearing * PI - self.drift);
        let is_out_of_reach = distance < 2.0 * gains.orbit_radius_m * off_course.sin().abs();
        let climbs =
            self.vertical.as_ref().map_or(vec![(0.0, 0.0)], |autopilot| autopilot.climbs(observation, distance));
        let pace = velocity[0].hypot(velocity[1]).max(LEAST_SPEED_M_S).recip();
        let course = self.choose(if is_out_of_reach { 0.0 } else { off_course }, &climbs, distance, pace);
        self.chosen = self.drift + course.turn;

        let rudder = gains.course_p * course.turn - gains.course_d * turn_rate;
        match (&self.vertical, &self.plant.rudder) {
            (Some(autopilot), _) => autopilot.steer(&attitude, velocity, course, rudder, action),
            (None, Rudder::Levels(levels)) => choose_nearest(levels, rudder, action),
            (None, Rudder::Command(index)) => action[*index] = rudder,
        }
    }
}

impl Navigator {
    /// Gathers this ping's echoes, and notes those that the last ping confirms.
    fn listen(&mut self, observation: &[f32], attitude: &Attitude) {
        self.echoes.clear();
        let plant = &self.plant;
        let range =
            |beam: Reading| Some(beam.of(observation)).filter(|&share| share < 1.0).map(|share| share * plant.range);
        for (row, last) in plant.beams.chunks(plant.beams_in_row).zip(self.last_ranges.chunks_mut(plant.beams_in_row)) {
            for (beam, &(reading, direction)) in row.iter().enumerate() {
                let neighbours = &last[beam.saturating_sub(1)..last.len().min(beam + 2)];
                self.echoes.extend(range(reading).map(|range| Echo {
                    direction: attitude.level(direction),
                    range,
                    is_confirmed: neighbours.iter().any(|last| (last - range).abs() < CONFIRMATION_M),
                    velocity: Vector2::zeros(),
                }));
            }
            for (last, &(reading, _)) in last.iter_mut().zip(row) {
                *last = range(reading).unwrap_or(*last);
            }
        }
    }

    /// Carries what is known along with the vehicle's `stride` and `turn`, and adds the confirmed echoes to it.
    fn remember(&mut self, stride: Vector, turn: f64) {
        self.histogram.advance(stride, turn, self.plant.dt);
        if let Some(tracker) = &mut self.tracker {
            tracker.advance(stride, turn, self.plant.dt);
            tracker.listen(&mut self.echoes);
        }
        for echo in self.echoes.iter().filter(|echo| echo.is_confirmed) {
            let forecast = self.tracker.as_ref().map(|tracker| tracker.forecast(echo));
            self.histogram.add(echo.direction, echo.range, forecast.unwrap_or_default());
        }
    }

    /// The cheapest turn from the present course, and angle of climb. Each of `climbs` comes with its own cost.
    fn choose(&self, goal: f64, climbs: &[(f64, f64)], reach: f64, pace: f64) -> Course {
        let gains = self.gains;
        let now = direction(self.drift, 0.0);
        let mut best = Course::default();
        let mut least_cost = f64::INFINITY;
        // Courses are tried from the goal outwards, so that most are too dear before their crowding is counted.
        for notch in (1..=COURSES).map(|index| (index / 2) as f64 * if index % 2 == 0 { 1.0 } else { -1.0 }) {
            let detour = notch * TAU / COURSES as f64;
            let turn = wrap(goal + detour);
            let change = wrap(self.drift + turn - self.chosen);
            let cost = detour.abs() + gains.turn_cost * turn * turn + gains.change_cost * change.abs();
            for &(climb, climb_cost) in climbs {
                if turn.abs() <= WIDEST_TURN && cost + climb_cost < least_cost {
                    let crowding = self.histogram.crowding(now, turn, direction(self.drift + turn, climb), reach, pace);
                    let cost = cost + climb_cost + gains.crowding_cost * crowding;
                    if cost < least_cost {
                        least_cost = cost;
                        best = Course { turn, climb };
                    }
                }
            }
        }
        best
    }
}

fn wrap(angle: f64) -> f64 {
    angle - TAU * (angle / TAU).round()
}
