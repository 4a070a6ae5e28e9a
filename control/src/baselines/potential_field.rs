//! `potential-field`: the goal pulls, each echo pushes, and a swirl carries the vehicle round what lies dead ahead.

use std::f64::consts::PI;
use std::sync::Arc;

use anyhow::Result;

use super::gains::gains;
use super::task_info::{Reading, TaskInfo, fan, nearest};
use super::{ControlLaw, Design};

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
    /// Positive to go round to port.
    side: f64,
}

struct Sonar {
    /// With the sine and cosine of its angle.
    beams: Vec<(Reading, (f64, f64))>,
    range: f64,
    bearing: Reading,
    turns: Vec<f64>,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let (turns, angles) = (task.turns()?, fan(task.key("beams")?, task.key("field_of_view_deg")?));
    let beam = |(index, angle): (usize, f64)| Ok((task.beam(index)?, angle.sin_cos()));
    let sonar = Arc::new(Sonar {
        turns,
        beams: angles.into_iter().enumerate().map(beam).collect::<Result<_>>()?,
        range: task.key("sonar_range")?,
        bearing: task.reading("goal_bearing")?,
    });
    Ok(Design::new(Gains::ALL, move |gains| Field { gains: Gains::new(gains), sonar: sonar.clone(), side: 0.0 }))
}

impl ControlLaw for Field {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let (gains, sonar) = (self.gains, &self.sonar);
        let (mut port, mut ahead) = (sonar.bearing.of(observation) * PI).sin_cos();
        let (mut vote, mut blocked) = (gains.goal_side * port, 0.0);
        for &(reading, (sin, cos)) in sonar.beams.iter().filter(|(reading, _)| reading.of(observation) < 1.0) {
            let nearness = |reach: f64| (1.0 - reading.of(observation) * sonar.range / reach).max(0.0);
            let facing = 1.0 - gains.beam_discount * (1.0 - cos);
            let push = gains.push * facing.max(0.0) * nearness(gains.push_reach_m).powf(gains.push_power);
            (ahead, port) = (ahead - push * cos, port - push * sin);
            blocked += nearness(gains.swirl_reach_m) * cos.max(0.0).powf(gains.swirl_focus);
            vote -= nearness(sonar.range) * sin * cos.max(0.0);
        }
        self.side = gains.side_memory.min(1.0) * self.side + vote;
        port += gains.swirl * blocked * self.side.signum();
        action[0] = nearest(&sonar.turns, gains.turn_p * port.atan2(ahead));
    }
}
