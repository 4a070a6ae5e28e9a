//! Finds wrong units and axes, which would otherwise pass for a badly modelled vehicle.

use nalgebra::Vector3;

use super::columns::Columns;
use super::sampling::median;
use super::{Log, attitude};
use crate::state::{P, PITCH, Q, R, ROLL, STATE_NAMES, STATE_SIZE, State, U, V, W, X, Y, YAW, Z};
use crate::state::{completed, difference, is_angle, unit};

const DEGREES_ADVICE: &str = "If it is in degrees, say so in the heading, as in yaw_deg and r_deg_s, or give --degrees";
const UNIT_ADVICE: &str = "Give its unit in the heading, as in \"z (cm)\"";
/// Poses are compared with velocities over this long, which is enough to rise above their noise.
const WINDOW_SECONDS: f64 = 0.5;

pub fn check_units(log: &Log, columns: &Columns, lines: &[usize]) -> Result<(), String> {
    let first_beyond = |column: usize, limit: f64| log.measured.iter().position(|state| state[column].abs() > limit);
    let refusal = |column: usize, row: usize| {
        let advice = if unit(column).starts_with("rad") { DEGREES_ADVICE } else { UNIT_ADVICE };
        let value = log.measured[row][column];
        Err(format!("line {}: {} cannot be {value:?} {}. {advice}", lines[row], STATE_NAMES[column], unit(column)))
    };
    for column in 0..STATE_SIZE {
        let limit = match column {
            X | Y => 1e8,
            Z => 11_000.0,
            ROLL | YAW => 1e6,
            PITCH => 1.7,
            _ => 20.0,
        };
        if let Some(row) = first_beyond(column, limit) {
            return refusal(column, row);
        }
    }
    let depths = log.measured.iter().map(|state| state[Z]).filter(|depth| !depth.is_nan());
    if let Some(depth) = median(depths.collect()).filter(|&depth| depth < -0.5) {
        return Err(format!(
            "z is mostly about {depth:.1} m, which is above the water: z is the depth, and grows downward. To turn a \
             column over, give --column z=-HEADING"
        ));
    }

    for (column, rates) in [(ROLL, &[P][..]), (PITCH, &[Q]), (YAW, &[R]), (Z, &[U, W, PITCH])] {
        let ratio = pose_to_velocity_ratio(log, column, rates);
        // More than a turn is either an angle that was never wrapped, as its rate can confirm, or degrees.
        if let Some(row) = first_beyond(column, 7.0).filter(|_| is_angle(column) && !columns.states_unit(column))
            && ratio.is_none()
        {
            return refusal(column, row).map_err(|problem| problem + ". If it is in radians, end its heading in _rad");
        }
        if let Some(ratio) = ratio.filter(|ratio| !(0.5..=2.0).contains(ratio)) {
            let rates: Vec<_> = rates.iter().map(|&rate| STATE_NAMES[rate]).collect();
            let advice = match ratio < 0.0 {
                true => "The axes are forward, starboard and down. To turn a column over, give --column NAME=-HEADING",
                false => {
                    "One of them, or the time, is in another unit: give that in its heading, as in r_deg_s or t_ms"
                }
            };
            let name = STATE_NAMES[column];
            return Err(format!(
                "{name} changes {ratio:.3} times as fast as follows from {}. {advice}",
                rates.join(", ")
            ));
        }
    }
    Ok(())
}

/// How much a pose's column changes for each unit that the velocities say it does. None unless they clearly go together.
fn pose_to_velocity_ratio(log: &Log, column: usize, needed: &[usize]) -> Option<f64> {
    let mut windows = Vec::new();
    for rows in &log.unbroken {
        let rows_each = ((WINDOW_SECONDS / log.spacing).round() as usize).max(1);
        for first in rows.clone().step_by(rows_each).filter(|first| first + rows_each < rows.end) {
            let states = &log.interpolated[first..=first + rows_each];
            // Near the vertical, Euler angles change too fast to be followed from row to row.
            let is_usable = |state: &State| {
                needed.iter().chain([&column]).all(|&at| !state[at].is_nan())
                    && (state[PITCH].is_nan() || state[PITCH].abs() < 1.0)
            };
            if states.iter().all(is_usable) {
                let mut changed = 0.0;
                let mut expected = 0.0;
                for (pair, times) in states.windows(2).zip(log.times[first..].windows(2)) {
                    changed += difference(column, pair[1][column], pair[0][column]);
                    expected +=
                        (pose_rate(&pair[0], column) + pose_rate(&pair[1], column)) / 2.0 * (times[1] - times[0]);
                }
                windows.push((changed, expected));
            }
        }
    }
    let sum = |of: fn(f64, f64) -> f64| windows.iter().map(|&(changed, expected)| of(changed, expected)).sum::<f64>();
    let product = sum(|changed, expected| changed * expected);
    let changed_squares = sum(|changed, _| changed * changed);
    let expected_squares = sum(|_, expected| expected * expected);
    let correlation = product / (changed_squares * expected_squares).sqrt();
    (windows.len() >= 10 && correlation.abs() > 0.85).then(|| product / expected_squares)
}

/// The rate of depth or of an Euler angle.
fn pose_rate(state: &State, column: usize) -> f64 {
    let state = completed(state, &[0.0; STATE_SIZE]);
    let (sin_roll, cos_roll) = state[ROLL].sin_cos();
    let turning = state[Q] * sin_roll + state[R] * cos_roll;
    match column {
        ROLL => state[P] + turning * state[PITCH].tan(),
        PITCH => state[Q] * cos_roll - state[R] * sin_roll,
        YAW => turning / state[PITCH].cos(),
        _ => (attitude(&state) * Vector3::new(state[U], state[V], state[W])).z,
    }
}
