//! The balance in which a vehicle holds its depth and heading, and whether it returns to it.

use anyhow::{Result, anyhow};
use auv_client::v1::Role;
use nalgebra::{DMatrix, DVector, Vector3};
use serde::Serialize;

use super::controls::Controls;
use super::rig::{ALL_AXES, Rig};
use crate::log::attitude;
use crate::state::{P, PITCH, Q, R, ROLL, State, U, V, W};

const STEP_SECONDS: f64 = 0.05;
const MAX_ITERATIONS: usize = 60;
/// The accelerations that count as none, in SI units.
const TOLERANCE: f64 = 2e-5;
/// A growth rate that the float32 observations cannot tell from zero, per second.
const NEUTRAL_RATE: f64 = 2e-3;
const PLANES: [(&str, &[usize]); 3] = [("vertical", &[U, W, Q, PITCH]), ("horizontal", &[V, R]), ("roll", &[P, ROLL])];

pub struct Trim {
    pub state: State,
    pub commands: Vec<f64>,
    /// Each actuator's angle or thrust, if it was free to trim with.
    pub outputs: Vec<Option<f64>>,
}

#[derive(Serialize)]
pub struct Stability {
    pub plane: &'static str,
    /// "stable", "neutral" or "unstable".
    pub verdict: &'static str,
    /// Real and imaginary parts, per second, with the least stable first.
    pub eigenvalues: Vec<[f64; 2]>,
}

/// Solves for straight, level flight at full thrust or, if the vehicle does not cruise, for a hover. Where there is a
/// choice, it leans rather than thrusts. None if the actuators cannot hold it.
pub fn trim(rig: &Rig, controls: &Controls, speed: f64) -> Result<Option<Trim>> {
    let actuators = &rig.vehicle.actuators;
    let columns: &[usize] = if controls.cruises { &[ROLL, PITCH, U, V, W] } else { &[ROLL, PITCH] };
    let free: Vec<usize> = (0..actuators.len()).filter(|&at| !controls.cruises || controls.ahead[at] == 0.0).collect();
    // The unknowns are outputs and not commands, because a thruster's dead band has no slope to follow.
    let trim_at = |unknowns: &DVector<f64>| {
        let mut trim = Trim {
            state: rig.vehicle.usual_state,
            commands: controls.ahead.clone(),
            outputs: vec![None; actuators.len()],
        };
        trim.state[U] = if controls.cruises { speed } else { 0.0 };
        columns.iter().zip(unknowns).for_each(|(&column, change)| trim.state[column] += change);
        for (&at, unknown) in free.iter().zip(&unknowns.as_slice()[columns.len()..]) {
            let unit = if actuators[at].role == Role::Fin { 1.0 } else { 0.02 * actuators[at].largest_output() };
            trim.outputs[at] = Some(unit * unknown);
            trim.commands[at] = actuators[at].command_for(unit * unknown);
        }
        trim
    };

    let size = columns.len() + free.len();
    let nudge = 2e-3;
    let mut unknowns = DVector::zeros(size);
    for _ in 0..MAX_ITERATIONS {
        let nudged = (0..size).flat_map(|at| {
            [nudge, -nudge].map(|change| &unknowns + DVector::from_fn(size, |row, _| f64::from(row == at) * change))
        });
        let trims = nudged.chain([unknowns.clone()]).map(|unknowns| trim_at(&unknowns));
        let cases: Vec<_> = trims.map(|trim| (trim.state, trim.commands)).collect();
        let ends = rig.step_each(STEP_SECONDS, &ALL_AXES, &cases)?;
        let imbalances: Vec<_> = cases.iter().zip(&ends).map(|((start, _), end)| imbalance(start, end)).collect();
        if imbalances[2 * size].amax() < TOLERANCE {
            return Ok(Some(trim_at(&unknowns)));
        }
        let slopes: Vec<_> = imbalances.chunks_exact(2).map(|pair| (&pair[0] - &pair[1]) / (2.0 * nudge)).collect();
        let step = DMatrix::from_columns(&slopes)
            .svd(true, true)
            .solve(&imbalances[2 * size], 1e-4)
            .map_err(|it| anyhow!(it))?;
        unknowns -= &step / (step.rows(0, columns.len()).amax() / 0.2).max(1.0);
    }
    Ok(None)
}

/// The six accelerations, and the rate of depth.
fn imbalance(start: &State, end: &State) -> DVector<f64> {
    let sinking = (attitude(start) * Vector3::new(start[U], start[V], start[W])).z;
    DVector::from_fn(6, |axis, _| (end[U + axis] - start[U + axis]) / STEP_SECONDS).push(sinking)
}

/// Of small motions in each plane, with the commands held.
pub fn stability(rig: &Rig, trim: &Trim) -> Result<Vec<Stability>> {
    let nudge = 2e-3;
    let in_plane = |&(plane, columns): &(&'static str, &[usize])| {
        let nudged = |column: usize, times: f64| {
            let mut state = trim.state;
            state[column] += times * nudge;
            (state, trim.commands.clone())
        };
        let cases: Vec<_> =
            columns.iter().flat_map(|&at| [1.0, -1.0, 2.0, -2.0].map(|times| nudged(at, times))).collect();
        let ends = rig.step_each(STEP_SECONDS, &ALL_AXES, &cases)?;
        // Quadratic drag would pass for linear in one difference. It cancels between two of different sizes.
        let transition = DMatrix::from_fn(columns.len(), columns.len(), |row, column| {
            let end = |case: usize| ends[4 * column + case][columns[row]];
            (end(0) - end(1)) / nudge - (end(2) - end(3)) / (4.0 * nudge)
        });
        let rates = transition
            .complex_eigenvalues()
            .map(|factor| [factor.re.hypot(factor.im).ln(), factor.im.atan2(factor.re)]);
        let mut eigenvalues: Vec<_> = rates.iter().map(|rate| rate.map(|part| part / STEP_SECONDS)).collect();
        eigenvalues.sort_by(|a, b| b[0].total_cmp(&a[0]));
        let verdict = match eigenvalues[0][0] {
            growth if growth > NEUTRAL_RATE => "unstable",
            growth if growth < -NEUTRAL_RATE => "stable",
            _ => "neutral",
        };
        Ok(Stability { plane, verdict, eigenvalues })
    };
    PLANES.iter().map(in_plane).collect()
}
