//! `potential-field`: the goal pulls, each echo pushes, and a swirl carries the vehicle round what lies dead ahead.

use std::f64::consts::PI;
use std::sync::Arc;

use anyhow::Result;

use super::design::{ControlLaw, Design};
use super::gains::gains;
use super::task_info::{Reading, TaskInfo, choose_nearest};

gains! {
    push: 0.1..30.0,
    /// Echoes from further away count for nothing.
    push_reach_m: 3.0..40.0,
    push_power: 0.5..6.0,
    /// How much less an echo abeam pushes than one ahead.
    beam_discount: 0.0..1.0,
    swirl: 0.1..30.0,
    swirl_reach_m: 3.0..40.0,
    /// How narrowly the swirl attends to what is ahead.
    swirl_focus: 0.5..12.0,
    /// How much the goal's side counts in choosing the way round, against the more open side.
    goal_side: 0.01..10.0,
    /// The share of that choice that is kept for the next step.
    side_memory: 0.0..0.95,
    turn_p: 0.1..3.0,
}

#[derive(Clone)]
struct Field {
    gains: Gains,
    sonar: Arc<Sonar>,
    /// The fading vote on which way to pass an obstacle. Positive is to port.
    side: f64,
}

struct Sonar {
    /// Each beam, with the sine and cosine of its bearing.
    beams: Vec<(Reading, (f64, f64))>,
    range: f64,
    bearing: Reading,
    turns: Vec<f64>,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let sonar = Arc::new(Sonar {
        turns: task.turns()?,
        beams: task.beams().iter().map(|beam| (beam.reading, beam.bearing.sin_cos())).collect(),
        range: task.key("sonar_range")?,
        bearing: task.reading("goal_bearing")?,
    });
    Ok(Design::new(Gains::ALL, move |gains| Field { gains: Gains::new(gains), sonar: sonar.clone(), side: 0.0 }))
}

impl ControlLaw for Field {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let gains = self.gains;
        let sonar = &self.sonar;
        let (mut port, mut ahead) = (sonar.bearing.of(observation) * PI).sin_cos();
        let mut vote = gains.goal_side * port;
        let mut blocked = 0.0;
        for &(reading, (sin, cos)) in sonar.beams.iter().filter(|(reading, _)| reading.of(observation) < 1.0) {
            let nearness = |reach: f64| (1.0 - reading.of(observation) * sonar.range / reach).max(0.0);
            let facing = 1.0 - gains.beam_discount * (1.0 - cos);
            let push = gains.push * facing.max(0.0) * nearness(gains.push_reach_m).powf(gains.push_power);
            ahead -= push * cos;
            port -= push * sin;
            blocked += nearness(gains.swirl_reach_m) * cos.max(0.0).powf(gains.swirl_focus);
            vote -= nearness(sonar.range) * sin * cos.max(0.0);
        }
        self.side = gains.side_memory.min(1.0) * self.side + vote;
        port += gains.swirl * blocked * self.side.signum();
        choose_nearest(&sonar.turns, gains.turn_p * port.atan2(ahead), action);
    }
}
