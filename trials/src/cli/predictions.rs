//! Predictions beside measurements: as scores, as charts and as CSV.

use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use auv_draw::{Chart, Series, Style};
use serde_json::{Map, Value, json};

use super::Rows;
use crate::replay::{Replay, Score};
use crate::state::{STATE_NAMES, STATE_SIZE, State, U, Z, difference, unit};
use crate::stretch::Stretch;

/// More than this would be too crowded to read.
pub const CHARTED_SECONDS: f64 = 120.0;

/// A replay, and what to call it.
pub type Labelled<'a> = (&'a str, &'a Replay<'a>);

/// A row for each measured column, with R^2 and the RMS error of each replay.
pub fn score_rows(replays: &[Labelled]) -> Rows {
    let scores: Vec<_> = replays.iter().map(|(_, replay)| replay.scores()).collect();
    let mut heading = vec![String::new()];
    for (label, _) in replays {
        heading.extend(["R^2", "RMS error"].map(|name| format!("{label} {name}").trim().to_owned()));
    }
    let texts = |score: Option<Score>| match score {
        Some(Score { r2, rmse }) if !rmse.is_nan() => {
            [r2.map_or("-".into(), |r2| format!("{r2:.3}")), format!("{rmse:.4}")]
        }
        _ => ["diverged".into(), "-".into()],
    };
    let rows = (0..STATE_SIZE).filter(|&column| scores[0][column].is_some()).map(|column| {
        [label_of(column)].into_iter().chain(scores.iter().flat_map(|scores| texts(scores[column]))).collect()
    });
    [heading].into_iter().chain(rows).collect()
}

/// `r2` and `rmse`, each an object by column.
pub fn score_json(replay: &Replay) -> Value {
    let scores = replay.scores();
    let by_column = |of: fn(Score) -> Option<f64>| -> Map<String, Value> {
        STATE_NAMES.iter().zip(scores).filter_map(|(&name, score)| Some((name.into(), of(score?).into()))).collect()
    };
    json!({"r2": by_column(|score| score.r2), "rmse": by_column(|score| Some(score.rmse))})
}

fn label_of(column: usize) -> String {
    format!("{} ({})", STATE_NAMES[column], unit(column))
}

/// The prediction, with an angle put on the same turn as its measurement.
fn beside(column: usize, predicted: &State, measured: &State) -> f64 {
    match measured[column] {
        value if value.is_nan() => predicted[column],
        value => value + difference(column, predicted[column], value),
    }
}

/// A chart for each measured column, velocities first, with these of the replays' stretches laid end to end.
pub fn charts(replays: &[Labelled], stretches: Range<usize>) -> Vec<String> {
    let series = |label: &str, style, value_at: &dyn Fn(usize, &Stretch, usize) -> f64| {
        let mut points = Vec::new();
        let mut begins = 0.0;
        for index in stretches.clone() {
            let stretch = &replays[0].1.stretches[index];
            let times = stretch.times().iter().map(|time| begins + time - stretch.times()[0]);
            let rows = times.take_while(|&time| time <= CHARTED_SECONDS).enumerate();
            points.extend(rows.map(|(row, time)| (time, value_at(index, stretch, row))).filter(|it| !it.1.is_nan()));
            begins += stretch.seconds();
        }
        Series { label: label.into(), points, style }
    };
    let chart = |column: usize| {
        let mut all = vec![series("measured", Style::Line, &|_, stretch, row| stretch.measured()[row][column])];
        for (place, (label, replay)) in replays.iter().enumerate() {
            let predicted = |index: usize, stretch: &Stretch, row: usize| {
                beside(column, &replay.predictions[index][row], &stretch.measured()[row])
            };
            all.push(series(label, if place == 0 { Style::Line } else { Style::Dashed }, &predicted));
        }
        let is_measured = !all[0].points.is_empty();
        let title = MEANINGS[column].into();
        is_measured.then(|| {
            Chart {
                title,
                x_label: "time (s)".into(),
                y_label: label_of(column),
                series: all,
                y_down: column == Z,
                ..Chart::default()
            }
            .svg()
        })
    };
    (U..STATE_SIZE).chain(0..U).filter_map(chart).collect()
}

const MEANINGS: [&str; STATE_SIZE] = [
    "North",
    "East",
    "Depth",
    "Roll",
    "Pitch",
    "Heading",
    "Surge",
    "Sway",
    "Heave",
    "Roll rate",
    "Pitch rate",
    "Yaw rate",
];

/// A row for each of the logs' rows. Logs are numbered, in the order given.
pub fn write_csv(replay: &Replay, out: impl Write) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let pairs = STATE_NAMES.iter().flat_map(|name| [name.to_string(), format!("{name}_predicted")]);
    csv.write_record(["log", "stretch", "t"].map(String::from).into_iter().chain(pairs))?;
    let mut log = 0;
    let mut earlier: Option<&Stretch> = None;
    for (number, (stretch, predictions)) in (1..).zip(replay.each()) {
        log += usize::from(earlier.is_none_or(|earlier| !std::ptr::eq(earlier.recording, stretch.recording)));
        // The row that two stretches share is written as the first one predicted it.
        let first = usize::from(earlier.is_some_and(|earlier| stretch.follows(earlier)));
        for ((time, measured), predicted) in stretch.times().iter().zip(stretch.measured()).zip(predictions).skip(first)
        {
            let values = (0..STATE_SIZE).flat_map(|column| [measured[column], beside(column, predicted, measured)]);
            let texts = values.map(|value| if value.is_nan() { String::new() } else { format!("{value:.7}") });
            csv.write_record([log.to_string(), number.to_string(), time.to_string()].into_iter().chain(texts))?;
        }
        earlier = Some(stretch);
    }
    Ok(csv.flush()?)
}
