//! Flies logs' commands, and scores the prediction against the measurement.

use anyhow::Result;
use auv_client::Client;

use crate::flights::{Flight, Simulator};
use crate::state::{PITCH, ROLL, STATE_SIZE, State, U, X, Y, YAW, Z, completed, difference, is_angle};
use crate::stretch::Stretch;
use crate::vehicle::{Table, Vehicle};

pub const DEFAULT_HORIZON: f64 = 5.0;
const LONGEST_STEP: f64 = 0.0125;
/// What a log does not measure is handed on through this many stretches.
const HANDOVERS: usize = 3;

pub struct Replay<'a> {
    pub stretches: &'a [Stretch<'a>],
    /// For each stretch, the state at each row. It is NaN throughout a stretch in which the simulation diverged.
    pub predictions: Vec<Vec<State>>,
}

/// How well one column was predicted.
#[derive(Clone, Copy)]
pub struct Score {
    /// None where the measurement never changes.
    pub r2: Option<f64>,
    pub rmse: f64,
}

impl<'a> Replay<'a> {
    /// Flies `table`, which is `base` or a vehicle with the same actuators.
    pub fn fly(client: &Client, base: &Vehicle, table: &Table, stretches: &'a [Stretch<'a>]) -> Result<Self> {
        let simulator = Simulator::new(client, base, stretches, LONGEST_STEP);
        let known: Vec<State> = stretches.iter().map(Stretch::start).collect();
        let lacks_motion = |start: &State| start[ROLL..=PITCH].iter().chain(&start[U..]).any(|value| value.is_nan());
        let passes = if known.iter().any(lacks_motion) { 1 + HANDOVERS } else { 1 };
        let mut predictions: Vec<Vec<State>> = Vec::new();
        for _ in 0..passes {
            let flights = |index: usize| {
                let earlier = index.checked_sub(1).filter(|&earlier| stretches[index].follows(&stretches[earlier]));
                let handed_on = earlier.and_then(|earlier| predictions.get(earlier)?.last());
                let start = completed(&known[index], handed_on.unwrap_or(&base.usual_state));
                vec![Flight { vehicle: 0, start: completed(&start, &base.usual_state) }]
            };
            predictions =
                simulator.fly(std::slice::from_ref(table), stretches, flights, |_, states| states.to_vec())?;
        }
        Ok(Self { stretches, predictions })
    }

    pub fn first_divergence(&self) -> Option<&Stretch<'a>> {
        self.each().find(|(_, predicted)| predicted[0][0].is_nan()).map(|(stretch, _)| stretch)
    }

    pub fn each(&self) -> impl Iterator<Item = (&Stretch<'a>, &Vec<State>)> {
        self.stretches.iter().zip(&self.predictions)
    }

    /// For each column that the logs measure, over all their rows. A stretch's first row is no prediction.
    pub fn scores(&self) -> [Option<Score>; STATE_SIZE] {
        std::array::from_fn(|column| {
            // A position or a heading that had no start in the log is off by an amount that no model could know.
            let needed: &[usize] = match column {
                X | Y => &[column, YAW],
                Z | YAW => &[column],
                _ => &[],
            };
            let had_start = |stretch: &Stretch| needed.iter().all(|&needed| !stretch.start()[needed].is_nan());
            let stretches = self.each().filter(|(stretch, _)| had_start(stretch));
            let rows = stretches.flat_map(|(stretch, predicted)| stretch.measured().iter().zip(predicted).skip(1));
            let pairs = rows.map(|(measured, predicted)| (measured[column], predicted[column]));
            score(column, &pairs.filter(|(measured, _)| !measured.is_nan()).collect::<Vec<_>>())
        })
    }
}

fn score(column: usize, pairs: &[(f64, f64)]) -> Option<Score> {
    let &(first, _) = pairs.first()?;
    let mean = |of: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|&(a, b)| of(a, b)).sum::<f64>() / pairs.len() as f64;
    let centre = match is_angle(column) {
        true => mean(&|measured, _| measured.sin()).atan2(mean(&|measured, _| measured.cos())),
        false => mean(&|measured, _| measured),
    };
    let variance = mean(&|measured, _| difference(column, measured, centre).powi(2));
    let square_error = mean(&|measured, predicted| difference(column, predicted, measured).powi(2));
    let varies = pairs.iter().any(|&(measured, _)| measured != first);
    Some(Score { r2: varies.then(|| 1.0 - square_error / variance), rmse: square_error.sqrt() })
}
