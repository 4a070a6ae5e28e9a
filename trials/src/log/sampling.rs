//! When a log's sensors really gave readings.

use std::ops::Range;

use crate::state::{STATE_NAMES, STATE_SIZE, State, difference};

const MAX_SPACING: f64 = 2.0;
const MIN_SPACING: f64 = 1e-5;
/// A pause is a gap if it is longer than both of these.
const GAP_SECONDS: f64 = 1.0;
const GAP_SPACINGS: f64 = 5.0;
/// A sensor that is silent for longer than this has dropped out, and a straight line says nothing of that time.
const DROPOUT_SECONDS: f64 = 2.5;

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

pub fn spacing(times: &[f64]) -> Result<f64, String> {
    match median(times.windows(2).map(|pair| pair[1] - pair[0]).collect()) {
        None => Err("needs two rows or more in which every command is known".into()),
        Some(spacing) if (MIN_SPACING..=MAX_SPACING).contains(&spacing) => Ok(spacing),
        Some(spacing) => Err(format!(
            "its rows are {spacing:?} s apart, and the limits are {MIN_SPACING} and {MAX_SPACING} s. If the time is not \
             in seconds, give its unit, as in the heading t_ms or t_us, or --column t_us=HEADING"
        )),
    }
}

pub fn unbroken(times: &[f64], spacing: f64) -> Vec<Range<usize>> {
    let gap = GAP_SECONDS.max(GAP_SPACINGS * spacing);
    let mut end = 0;
    let parts = times.chunk_by(|earlier, later| later - earlier <= gap).map(|part| {
        end += part.len();
        end - part.len()..end
    });
    parts.filter(|rows| rows.len() > 1).collect()
}

/// A logger that is faster than a sensor often writes each reading again until the next. That shows as runs of equal
/// values that nearly all have one length. Rounding gives runs too, but of all lengths.
pub fn forget_repeats(measured: &mut [State]) -> Option<String> {
    let mut repeating = Vec::new();
    for column in 0..STATE_SIZE {
        let is_same = |a: &State, b: &State| a[column] == b[column];
        let lengths: Vec<f64> = measured.chunk_by(is_same).map(|run| run.len() as f64).collect();
        let usual = median(lengths.clone())?;
        let regular = lengths.iter().filter(|&&length| length > 1.0 && (length - usual).abs() <= 1.0).count();
        if regular >= 10 && regular as f64 >= 0.8 * lengths.len() as f64 {
            for run in measured.chunk_by_mut(is_same) {
                run[1..].iter_mut().for_each(|state| state[column] = f64::NAN);
            }
            repeating.push(STATE_NAMES[column]);
        }
    }
    (!repeating.is_empty()).then(|| format!("each reading of {} is repeated, and counts once", repeating.join(", ")))
}

pub fn interpolate(times: &[f64], measured: &[State], unbroken: &[Range<usize>]) -> Vec<State> {
    let mut states = measured.to_vec();
    for (rows, column) in unbroken.iter().flat_map(|rows| (0..STATE_SIZE).map(move |column| (rows, column))) {
        let readings: Vec<usize> = rows.clone().filter(|&row| !measured[row][column].is_nan()).collect();
        for pair in readings.windows(2).filter(|pair| times[pair[1]] - times[pair[0]] <= DROPOUT_SECONDS) {
            let from = measured[pair[0]][column];
            let slope = difference(column, measured[pair[1]][column], from) / (times[pair[1]] - times[pair[0]]);
            for row in pair[0] + 1..pair[1] {
                states[row][column] = from + slope * (times[row] - times[pair[0]]);
            }
        }
        if let Some(&first) = readings.first().filter(|&&first| times[first] - times[rows.start] <= DROPOUT_SECONDS) {
            states[rows.start..first].iter_mut().for_each(|state| state[column] = measured[first][column]);
        }
    }
    states
}
