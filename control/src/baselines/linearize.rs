//! Trims the vehicle for level flight and linearises it there, from start states and single steps alone.

use std::array::from_fn;

use anyhow::{Context, Result, bail, ensure};
use auv_client::v1::{AutoresetMode, Component, ResetRequest};
use auv_client::{Client, Config, Pool};
use nalgebra::{Matrix6, SMatrix, SVector, Vector6};
use serde::Serialize;

use super::task_info::{STERN_PLANE, TaskInfo};
use crate::environment::Environment;

/// The task that offers the bare vehicle in the vertical plane.
pub const VEHICLE_ENV: &str = "AuvDepth-v0";
/// The states, as that task's start state names them.
const STATES: [&str; 6] = ["y", "pitch", "vx", "vy", "pitch_rate", "fin"];
const UNITS: [&str; 6] = ["m", "rad", "m/s", "m/s", "rad/s", "rad"];
pub(super) const Y: usize = 0;
pub(super) const PITCH: usize = 1;
const VX: usize = 2;
pub(super) const VY: usize = 3;
pub(super) const PITCH_RATE: usize = 4;
pub(super) const FIN: usize = 5;
/// Where the stern plane's command follows the states in a [`Point`].
const COMMAND: usize = 6;

/// The trim is found well clear of the surface, where buoyancy fades.
const TRIM_DEPTH: f64 = 100.0;
/// The half width of a central difference.
const NUDGE: f64 = 1e-6;
/// The shortest step that the task offers, in seconds.
const INSTANT: f64 = 0.001;
const MOST_NEWTON_STEPS: usize = 50;
/// Beyond this pitch, in radians, the search has left anything like level flight.
const STEEPEST_TRIM: f64 = 1.5;

/// A state, then the stern plane's command.
type Point = SVector<f64, 7>;
/// How each state changes with each part of a [`Point`]: `[A B]`.
type Jacobian = SMatrix<f64, 6, 7>;

/// `x' = A x + B u`, and over one step `x <- Ad x + Bd u`, where x and u are departures from the trim.
/// Matrices are lists of rows. Any fin but the stern plane stays at 0.
#[derive(Clone, Debug, Serialize)]
pub struct Linearization {
    pub format: u64,
    pub states: [&'static str; 6],
    pub state_units: [&'static str; 6],
    pub actions: [&'static str; 1],
    pub trim_state: [f64; 6],
    pub trim_action: [f64; 1],
    #[serde(rename = "A")]
    pub a: [[f64; 6]; 6],
    #[serde(rename = "B")]
    pub b: [[f64; 1]; 6],
    pub step_seconds: f64,
    #[serde(rename = "Ad")]
    pub a_step: [[f64; 6]; 6],
    #[serde(rename = "Bd")]
    pub b_step: [[f64; 1]; 6],
}

/// Takes a config of [`VEHICLE_ENV`].
pub fn linearize(client: &Client, config: &Config) -> Result<Linearization> {
    let mut probe = Probe::new(client, config.clone())?;
    let trim = probe.trim()?;
    let over_step = probe.jacobian(&trim)?;
    let step_seconds = probe.pool.spec().step_seconds;
    drop(probe);

    let over = |seconds: f64| {
        let mut config = config.clone();
        config.insert("step_seconds".into(), seconds.into());
        Probe::new(client, config)?.jacobian(&trim)
    };
    // Two short steps give the rate of change at the start, to second order.
    let rates = (4.0 * over(INSTANT)? - over(2.0 * INSTANT)? - 3.0 * Jacobian::identity()) / (2.0 * INSTANT);

    let of_states = |jacobian: &Jacobian| from_fn(|row| from_fn(|state| jacobian[(row, state)]));
    let of_command = |jacobian: &Jacobian| from_fn(|row| [jacobian[(row, COMMAND)]]);
    Ok(Linearization {
        format: 1,
        states: STATES,
        state_units: UNITS,
        actions: [STERN_PLANE],
        trim_state: from_fn(|state| trim[state]),
        trim_action: [trim[COMMAND]],
        a: of_states(&rates),
        b: of_command(&rates),
        step_seconds,
        a_step: of_states(&over_step),
        b_step: of_command(&over_step),
    })
}

/// One environment, which is set to a state and stepped once for each question.
struct Probe {
    pool: Pool,
    start_space: Vec<Component>,
    /// The index in the start state of each of [`STATES`].
    start_indices: Vec<usize>,
    /// The index of the stern plane's command in the action.
    stern_plane: usize,
}

impl Probe {
    fn new(client: &Client, config: Config) -> Result<Self> {
        let pool = Environment { id: VEHICLE_ENV.into(), config }.make(client, 1, AutoresetMode::Disabled)?;
        let start_space = pool.spec().start_space.clone().unwrap_or_default().components;
        let index = |name: &&str| {
            let index = start_space.iter().position(|component| component.name == *name);
            index.with_context(|| format!("the start state of {VEHICLE_ENV} has no {name}"))
        };
        let start_indices = STATES.iter().map(index).collect::<Result<_>>()?;
        let stern_plane = TaskInfo::new(client, pool.spec()).fin_command(STERN_PLANE)?;
        Ok(Self { pool, start_space, start_indices, stern_plane })
    }

    /// The state after a step. It comes from RenderState, as observations have too few digits to take differences of.
    fn step(&mut self, point: &Point, seed: u64) -> Result<Vector6<f64>> {
        let mut start_states = vec![0.0; self.start_space.len()];
        for (&index, &value) in self.start_indices.iter().zip(point.iter()) {
            start_states[index] = value;
        }
        self.pool.reset_with(ResetRequest { seeds: vec![seed], start_states, ..ResetRequest::default() })?;
        let mut action = vec![0.0; self.pool.spec().action_size()];
        action[self.stern_plane] = point[COMMAND];
        self.pool.step(action)?;

        let scene = self.pool.render_state(0)?;
        let pose = scene.pose.unwrap_or_default();
        let velocity = scene.velocity.unwrap_or_default();
        let fin = scene.actuators.iter().find(|actuator| actuator.name == STERN_PLANE);
        let fin = fin.context("the server's scene has no stern plane")?.actual;
        Ok(Vector6::new(pose.z, pose.pitch, velocity.forward, velocity.up, velocity.pitch_rate, fin))
    }

    /// The Jacobian of the state after a step, by central differences.
    fn jacobian(&mut self, point: &Point) -> Result<Jacobian> {
        let mut jacobian = Jacobian::zeros();
        for part in 0..point.len() {
            let nudge = Point::ith(part, NUDGE);
            let difference = self.step(&(point + nudge), 0)? - self.step(&(point - nudge), 0)?;
            jacobian.set_column(part, &(difference / (2.0 * NUDGE)));
        }
        Ok(jacobian)
    }

    /// Newton's method on everything but the depth, for a point that a step leaves as it is.
    fn trim(&mut self) -> Result<Point> {
        let fin_limit = self.start_space[self.start_indices[FIN]].high;
        let mut point = Point::zeros();
        point[Y] = -TRIM_DEPTH;
        point[VX] = self.start_space[self.start_indices[VX]].scale;
        ensure!(
            self.step(&point, 0)? == self.step(&point, 1)?,
            "this config draws the vehicle or the water at random, so it has no single trim"
        );
        for _ in 0..MOST_NEWTON_STEPS {
            let drift = self.step(&point, 0)? - point.fixed_rows::<6>(Y);
            let jacobian = self.jacobian(&point)?;
            let has_effect = jacobian.column(COMMAND).iter().any(|&slope| slope != 0.0);
            ensure!(has_effect, "an action has no effect within its step: linearize with no delay");
            let drift_slopes: Matrix6<f64> = (jacobian - Jacobian::identity()).fixed_columns::<6>(PITCH).into_owned();
            let Some(change) = drift_slopes.lu().solve(&-drift) else { break };
            let size = change.lp_norm(1);
            if size < 1e-9 {
                return Ok(point);
            }
            // A long step is cut to length 1, because the slopes hold only nearby.
            let mut unknowns = point.fixed_rows_mut::<6>(PITCH);
            unknowns += change / size.max(1.0);
            if !(point[FIN].abs() < fin_limit - NUDGE && point[PITCH].abs() < STEEPEST_TRIM) {
                break;
            }
        }
        bail!("found no level flight that this vehicle can hold within its fin limit")
    }
}
