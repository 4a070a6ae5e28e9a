//! Stretches of logs. The simulator flies each from the state at its first row.

use std::ops::Range;

use anyhow::Result;
use auv_client::Client;

use crate::commands::Commands;
use crate::log::Log;
use crate::state::State;
use crate::vehicle::Vehicle;

/// A log, with its commands made ready for a vehicle's actuators.
pub struct Recording<'a> {
    pub log: Log,
    pub commands: Commands<'a>,
}

impl<'a> Recording<'a> {
    pub fn new(client: &Client, vehicle: &'a Vehicle, log: Log) -> Result<Self> {
        Ok(Self { commands: Commands::new(client, vehicle, &log)?, log })
    }
}

/// Two rows or more, with no gap among them.
#[derive(Clone)]
pub struct Stretch<'a> {
    pub recording: &'a Recording<'a>,
    pub rows: Range<usize>,
}

impl<'a> Stretch<'a> {
    /// All that lies between the logs' gaps.
    pub fn between_gaps(recordings: &'a [Recording<'a>]) -> Vec<Self> {
        let of = |recording: &'a Recording| {
            recording.log.unbroken.iter().map(move |rows| Self { recording, rows: rows.clone() })
        };
        recordings.iter().flat_map(of).collect()
    }

    pub fn times(&self) -> &'a [f64] {
        &self.recording.log.times[self.rows.clone()]
    }

    pub fn measured(&self) -> &'a [State] {
        &self.recording.log.measured[self.rows.clone()]
    }

    pub fn seconds(&self) -> f64 {
        self.times()[self.rows.len() - 1] - self.times()[0]
    }

    /// What the log tells of the state at the first row.
    pub fn start(&self) -> State {
        self.recording.log.estimate(self.rows.start)
    }

    /// Whether this one begins at the row where `earlier` ends.
    pub fn follows(&self, earlier: &Self) -> bool {
        std::ptr::eq(self.recording, earlier.recording) && self.rows.start + 1 == earlier.rows.end
    }

    /// The first row at least `seconds` into the stretch, counted from its start, or else its last row.
    pub fn row_after(&self, seconds: f64) -> usize {
        let times = self.times();
        times.partition_point(|time| time - times[0] < seconds - 1e-6).min(times.len() - 1)
    }
}

/// Cuts stretches into pieces of `seconds`, each of which begins at the last row of the one before.
pub fn cut<'a>(stretches: &[Stretch<'a>], seconds: f64) -> Vec<Stretch<'a>> {
    let mut pieces = Vec::new();
    for mut rest in stretches.iter().cloned() {
        while rest.rows.len() > 1 {
            let last = rest.rows.start + rest.row_after(seconds).max(1);
            pieces.push(Stretch { recording: rest.recording, rows: rest.rows.start..last + 1 });
            rest.rows.start = last;
        }
    }
    pieces
}

/// The usual time between rows, in the log that has the most of them.
pub fn usual_spacing(stretches: &[Stretch]) -> f64 {
    let logs = stretches.iter().map(|stretch| &stretch.recording.log);
    logs.max_by_key(|log| log.times.len()).map_or(1.0, |log| log.spacing)
}
