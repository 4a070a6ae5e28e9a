//! Finds which actuators drive and steer a vehicle, by trying each. So X-tails and odd thrusters need no special case.

use anyhow::Result;
use auv_client::v1::Role;

use super::rig::{Rig, SURGE, TURN};
use crate::state::U;

pub struct Controls {
    /// Whether it cruises, as opposed to hovering.
    pub cruises: bool,
    /// The commands on the approach to each manoeuvre.
    pub ahead: Vec<f64>,
    /// What to add to them for a turning circle to starboard.
    pub helm: Vec<f64>,
    /// The same for a zigzag.
    pub zigzag_helm: Vec<f64>,
}

const ZIGZAG_FIN_DEGREES: f64 = 10.0;
/// A hovering vehicle manoeuvres at these parts of a full command, which leave it thrust to steer with.
const HOVERING_AHEAD: f64 = 0.5;
const HOVERING_HELM: f64 = 0.25;

impl Controls {
    pub fn find(rig: &Rig) -> Result<Self> {
        let vehicle = rig.vehicle;
        let cruises = vehicle.has(Role::Fin) || vehicle.has(Role::Propeller);
        let ahead = scaled(&full_thrust(rig, SURGE)?, if cruises { 1.0 } else { HOVERING_AHEAD });
        let rudders = full_command(rig, TURN, |role| role == Role::Fin)?;
        if is_idle(&rudders) {
            let helm = scaled(&full_thrust(rig, TURN)?, HOVERING_HELM);
            return Ok(Self { cruises, ahead, zigzag_helm: helm.clone(), helm });
        }
        let parts =
            vehicle.actuators.iter().map(|fin| (ZIGZAG_FIN_DEGREES.to_radians() / fin.largest_output()).min(1.0));
        let zigzag_helm = rudders.iter().zip(parts).map(|(sign, part)| sign * part).collect();
        Ok(Self { cruises, ahead, helm: rudders, zigzag_helm })
    }

    /// The commands for going ahead, with `side` times this helm.
    pub fn steering(&self, helm: &[f64], side: f64) -> Vec<f64> {
        self.ahead.iter().zip(helm).map(|(ahead, helm)| ahead + side * helm).collect()
    }
}

pub fn scaled(commands: &[f64], factor: f64) -> Vec<f64> {
    commands.iter().map(|command| command * factor).collect()
}

pub fn is_idle(commands: &[f64]) -> bool {
    commands.iter().all(|&command| command == 0.0)
}

pub fn full_thrust(rig: &Rig, axis: usize) -> Result<Vec<f64>> {
    full_command(rig, axis, |role| role != Role::Fin)
}

/// 1 or -1 for each such actuator that does much on this axis, so that all push the positive way, and 0 for the others.
fn full_command(rig: &Rig, axis: usize, is_wanted: impl Fn(Role) -> bool) -> Result<Vec<f64>> {
    let actuators = &rig.vehicle.actuators;
    let mut start = rig.vehicle.usual_state;
    // Fins need a flow.
    start[U] = 1.0;
    let alone =
        |actuator: usize, command: f64| (0..actuators.len()).map(|at| f64::from(at == actuator) * command).collect();
    let cases: Vec<_> = (0..actuators.len()).flat_map(|at| [0.5, -0.5].map(|it| (start, alone(at, it)))).collect();
    let ends = rig.step_each(0.05, &[SURGE, axis], &cases)?;
    let effects = ends.chunks(2).map(|pair| pair[0][U + axis] - pair[1][U + axis]);
    let effects: Vec<_> =
        effects.zip(actuators).map(|(effect, it)| if is_wanted(it.role) { effect } else { 0.0 }).collect();
    let least = effects.iter().map(|effect| 0.2 * effect.abs()).fold(1e-6, f64::max);
    Ok(effects.iter().map(|effect| if effect.abs() > least { effect.signum() } else { 0.0 }).collect())
}
