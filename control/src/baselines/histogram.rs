//! Remembers recent echoes by dead reckoning, and says how crowded with them a course is.
//!
//! The frame is level and goes with the vehicle: forward, port, up.

use std::collections::VecDeque;

use super::gains::{Gain, gains};

pub type Vector = [f64; 3];

gains! {
    /// An echo fades away in this time.
    memory_s: 0.6..8.0,
    /// The room to keep from an echo, and how that grows with the echo's range, as its beam does.
    margin_m: 1.0..12.0,
    margin_per_m: -0.1..0.3,
    /// Echoes further along a course count for nothing.
    horizon_m: 8.0..60.0,
    /// A course is taken up on a circle of this radius, after this much straight flight.
    turn_radius_m: 0.0..12.0,
    lead_m: 0.0..4.0,
}
pub const GAINS: &[Gain] = Gains::ALL;

/// How an echo is expected to move. The default is that it stands still.
#[derive(Default)]
pub struct Forecast {
    /// Over the ground.
    pub velocity: Vector,
    /// The room to keep from it beyond the usual.
    pub margin: f64,
}

#[derive(Clone)]
struct Echo {
    place: Vector,
    /// Over the ground.
    velocity: Vector,
    age: f64,
    per_margin_squared: f64,
}

#[derive(Clone)]
pub struct Histogram {
    gains: Gains,
    /// The oldest first.
    echoes: VecDeque<Echo>,
}

impl Histogram {
    pub fn new(gains: &[f64]) -> Self {
        Self { gains: Gains::new(gains), echoes: VecDeque::new() }
    }

    /// The vehicle has moved by `stride` and turned to port by `turn`.
    pub fn advance(&mut self, stride: Vector, turn: f64, seconds: f64) {
        let (sin, cos) = turn.sin_cos();
        let turned = |[ahead, port, up]: Vector| [ahead * cos + port * sin, port * cos - ahead * sin, up];
        for Echo { place, velocity, age, .. } in &mut self.echoes {
            *place = turned([0, 1, 2].map(|axis| place[axis] - stride[axis] + velocity[axis] * seconds));
            *velocity = turned(*velocity);
            *age += seconds;
        }
        while self.echoes.pop_front_if(|echo| echo.age >= self.gains.memory_s).is_some() {}
    }

    pub fn add(&mut self, direction: Vector, range: f64, Forecast { velocity, margin }: Forecast) {
        let margin = (self.gains.margin_m + self.gains.margin_per_m * range + margin).max(0.1);
        let place = direction.map(|part| part * range);
        self.echoes.push_back(Echo { place, velocity, age: 0.0, per_margin_squared: margin.powi(-2) });
    }

    /// How many fresh, near echoes the vehicle would meet on the path that turns by `turn` from the present course,
    /// `now`, to `course`, and goes no further than `reach`. It takes `pace` seconds for each metre.
    pub fn crowding(&self, now: Vector, turn: f64, course: Vector, reach: f64, pace: f64) -> f64 {
        let gains = self.gains;
        // The straight part of the path, extended backwards, crosses the present course this far ahead.
        let corner = gains.lead_m + gains.turn_radius_m * (turn.abs() / 2.0).tan();
        let per_horizon = gains.horizon_m.max(1e-9).recip();
        let per_memory = gains.memory_s.max(1e-9).recip();
        let mut total = 0.0;
        for Echo { place, velocity, age, per_margin_squared } in &self.echoes {
            // Where the echo is as the vehicle passes the corner, and how much nearer each further metre brings it.
            let offset = [0, 1, 2].map(|axis| place[axis] + (velocity[axis] * pace - now[axis]) * corner);
            let approach = [0, 1, 2].map(|axis| course[axis] - velocity[axis] * pace);
            let along = dot(offset, approach);
            let approach_squared = dot(approach, approach).max(1e-9);
            let closest = (along / approach_squared).max(-corner).min(reach - corner);
            let miss_squared = dot(offset, offset) + closest * (closest * approach_squared - 2.0 * along);
            let inside = (1.0 - miss_squared * per_margin_squared).max(0.0);
            let soon = (1.0 - (closest + corner) * per_horizon).max(0.0);
            total += (inside * soon).powi(2) * (1.0 - age * per_memory);
        }
        total * per_memory
    }
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The unit vector at an angle to port and an angle up.
pub fn direction(port: f64, up: f64) -> Vector {
    let (sin, cos) = port.sin_cos();
    let (rise, level) = up.sin_cos();
    [cos * level, sin * level, rise]
}
