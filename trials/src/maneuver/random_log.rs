//! A simulated log, of the kind that is good to identify a vehicle from: each actuator steps at random times.

use std::io::Write;

use anyhow::Result;
use auv_client::v1::Role;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use super::rig::{ALL_AXES, Rig};
use crate::state::{STATE_NAMES, STATE_SIZE, observed};

const ROWS_A_SECOND: f64 = 10.0;
const STEPS_A_ROW: usize = 5;
/// The standard deviations of the sensors' noise: for positions, angles, velocities and rates.
const NOISE: [f64; 4] = [0.01, 0.005, 0.01, 0.01];

/// `noise` multiplies the usual noise.
pub fn write_random_log(rig: &Rig, seconds: f64, noise: f64, seed: u64, out: impl Write) -> Result<()> {
    let actuators = &rig.vehicle.actuators;
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut commands: Vec<f64> = actuators.iter().map(|it| f64::from(it.role == Role::Propeller)).collect();
    let mut next_changes = vec![1.0; actuators.len()];
    let mut pool = rig.pool(1, 1.0 / (ROWS_A_SECOND * STEPS_A_ROW as f64), &ALL_AXES)?;
    let mut state = observed(&pool.reset(&[&rig.vehicle.usual_state[..], &commands].concat())?);

    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(["t"].into_iter().chain(actuators.iter().map(|it| it.name.as_str())).chain(STATE_NAMES))?;
    for row in 0..=(seconds * ROWS_A_SECOND).round() as usize {
        let time = row as f64 / ROWS_A_SECOND;
        for (at, actuator) in actuators.iter().enumerate() {
            let (command_range, hold_seconds) = match actuator.role {
                Role::Fin => (-1.0..1.0, 0.5..3.0),
                Role::Propeller => (0.1..1.0, 5.0..15.0),
                _ => (-0.6..0.6, 0.5..3.0),
            };
            if time >= next_changes[at] {
                commands[at] = (rng.random_range::<f64, _>(command_range) * 100.0).round() / 100.0;
                next_changes[at] = time + rng.random_range::<f64, _>(hold_seconds);
            }
        }
        let readings = (0..STATE_SIZE).map(|column| {
            let reading = state[column] + noise * NOISE[column / 3] * rng.sample::<f64, _>(StandardNormal);
            format!("{reading:.5}")
        });
        csv.write_record([time].iter().chain(&commands).map(f64::to_string).chain(readings))?;
        for _ in 0..STEPS_A_ROW {
            state = observed(&pool.step(commands.clone())?.observations);
        }
    }
    Ok(csv.flush()?)
}
