//! Trims the vehicle for level flight and linearises it there, from start states and single steps alone.

use std::array::from_fn;

use anyhow::{Context, Result, bail, ensure};
use auv_client::v1::{AutoresetMode, ResetRequest};
use auv_client::{Client, Config, Pool};
use serde::Serialize;

use crate::environment::Environment;

/// The task that offers the bare vehicle in the vertical plane.
pub const VEHICLE_ENV: &str = "AuvDepth-v0";
const STATES: [&str; 6] = ["y", "pitch", "vx", "vy", "pitch_rate", "fin"];
const UNITS: [&str; 6] = ["m", "rad", "m/s", "m/s", "rad/s", "rad"];
/// Well clear of the surface, where buoyancy fades.
const TRIM_DEPTH: f64 = 100.0;
const NUDGE: f64 = 1e-6;
/// The shortest step that the task offers.
const INSTANT: f64 = 0.001;

type State = [f64; 6];

/// `x' = A x + B u`, and over one step `x <- Ad x + Bd u`, where x and u are departures from the trim.
#[derive(Clone, Debug, Serialize)]
pub struct Linearization {
    pub format: u64,
    pub states: [&'static str; 6],
    pub state_units: [&'static str; 6],
    pub actions: [&'static str; 1],
    pub trim_state: State,
    pub trim_action: [f64; 1],
    #[serde(rename = "A")]
    pub a: [State; 6],
    #[serde(rename = "B")]
    pub b: [[f64; 1]; 6],
    pub step_seconds: f64,
    #[serde(rename = "Ad")]
    pub a_step: [State; 6],
    #[serde(rename = "Bd")]
    pub b_step: [[f64; 1]; 6],
}

/// Takes a config of [`VEHICLE_ENV`].
pub fn linearize(client: &Client, config: &Config) -> Result<Linearization> {
    let mut probe = Probe::new(client, config.clone())?;
    let point = probe.trim()?;
    let over_step = probe.jacobian(point)?;
    let over = |seconds: f64| {
        let mut config = config.clone();
        config.insert("step_seconds".into(), seconds.into());
        Probe::new(client, config)?.jacobian(point)
    };
    // Two short steps give the rate of change at the start, to second order.
    let (short, double) = (over(INSTANT)?, over(2.0 * INSTANT)?);
    let rate =
        |row: usize, by: usize| (4.0 * short[by][row] - double[by][row] - 3.0 * f64::from(row == by)) / (2.0 * INSTANT);
    Ok(Linearization {
        format: 1,
        states: STATES,
        state_units: UNITS,
        actions: ["stern_plane"],
        trim_state: from_fn(|state| point[state]),
        trim_action: [point[6]],
        a: from_fn(|row| from_fn(|by| rate(row, by))),
        b: from_fn(|row| [rate(row, 6)]),
        step_seconds: probe.pool.spec().step_seconds,
        a_step: from_fn(|row| from_fn(|by| over_step[by][row])),
        b_step: from_fn(|row| [over_step[6][row]]),
    })
}

/// A state, then an action.
type Point = [f64; 7];

struct Probe {
    pool: Pool,
}

impl Probe {
    fn new(client: &Client, config: Config) -> Result<Self> {
        Ok(Self { pool: Environment { id: VEHICLE_ENV.into(), config }.make(client, 1, AutoresetMode::Disabled)? })
    }

    /// The state after a step. It comes from RenderState, as observations have too few digits to take differences of.
    fn step(&mut self, point: Point, seed: u64) -> Result<State> {
        let start_states = [&[0.0], &point[..6]].concat();
        self.pool.reset_with(ResetRequest { seeds: vec![seed], start_states, ..ResetRequest::default() })?;
        self.pool.step([point[6]])?;
        let scene = self.pool.render_state(0)?;
        let (pose, velocity) = (scene.pose.unwrap_or_default(), scene.velocity.unwrap_or_default());
        let fin = scene.actuators.first().context("the server's scene has no fin")?.actual;
        Ok([pose.z, pose.pitch, velocity.forward, velocity.up, velocity.pitch_rate, fin])
    }

    /// For each part of the point, how the next state changes with it.
    fn jacobian(&mut self, point: Point) -> Result<[State; 7]> {
        let mut columns = [[0.0; 6]; 7];
        for (part, column) in columns.iter_mut().enumerate() {
            let nudged = |by: f64| from_fn(|index| point[index] + if index == part { by } else { 0.0 });
            let (above, below) = (self.step(nudged(NUDGE), 0)?, self.step(nudged(-NUDGE), 0)?);
            *column = from_fn(|row| (above[row] - below[row]) / (2.0 * NUDGE));
        }
        Ok(columns)
    }

    /// Newton's method on everything but the depth, for a point that a step leaves as it is.
    fn trim(&mut self) -> Result<Point> {
        let start_space = self.pool.spec().start_space.clone().unwrap_or_default().components;
        let [_, _, _, speed, _, _, fin] = &start_space[..] else { bail!("{VEHICLE_ENV} has an unknown start state") };
        let mut point = [-TRIM_DEPTH, 0.0, speed.scale, 0.0, 0.0, 0.0, 0.0];
        ensure!(
            self.step(point, 0)? == self.step(point, 1)?,
            "this config draws the vehicle or the water at random, so it has no single trim"
        );
        for _ in 0..50 {
            let (next, columns) = (self.step(point, 0)?, self.jacobian(point)?);
            ensure!(columns[6] != [0.0; 6], "an action has no effect within its step: linearize with no delay");
            let slopes: [State; 6] = from_fn(|row| from_fn(|free| columns[free + 1][row] - f64::from(row == free + 1)));
            let change = solve(slopes, from_fn(|row| point[row] - next[row]));
            let size = change.iter().map(|part| part.abs()).sum::<f64>();
            if size < 1e-9 {
                return Ok(point);
            }
            point =
                from_fn(|index| point[index] + index.checked_sub(1).map_or(0.0, |free| change[free] / size.max(1.0)));
            if !(point[5].abs() < fin.high - NUDGE && point[1].abs() < 1.5) {
                break;
            }
        }
        bail!("found no level flight that this vehicle can hold within its fin limit")
    }
}

/// Gauss-Jordan elimination with row pivoting.
fn solve<const N: usize>(mut matrix: [[f64; N]; N], mut right: [f64; N]) -> [f64; N] {
    for column in 0..N {
        let largest = (column..N).max_by(|&a, &b| matrix[a][column].abs().total_cmp(&matrix[b][column].abs()));
        matrix.swap(column, largest.unwrap_or(column));
        right.swap(column, largest.unwrap_or(column));
        for row in (0..N).filter(|&row| row != column) {
            let factor = matrix[row][column] / matrix[column][column];
            matrix[row] = from_fn(|index| matrix[row][index] - factor * matrix[column][index]);
            right[row] -= factor * right[column];
        }
    }
    from_fn(|row| right[row] / matrix[row][row])
}
