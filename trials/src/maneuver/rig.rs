//! Flies one vehicle in deep, still water, with only some of its axes free.

use anyhow::Result;
use auv_client::Client;

use crate::free_pool::FreePool;
use crate::state::{AXES, State, YAW, difference, observed};
use crate::vehicle::Vehicle;

pub const SURGE: usize = 0;
pub const SWAY: usize = 1;
pub const HEAVE: usize = 2;
pub const TURN: usize = 5;
pub const ALL_AXES: [usize; 6] = [0, 1, 2, 3, 4, 5];
/// No run lasts longer, whatever its pilot waits for.
const MAX_SECONDS: f64 = 600.0;

pub struct Rig<'a> {
    pub client: &'a Client,
    pub vehicle: &'a Vehicle,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub time: f64,
    pub state: State,
    /// The change of heading since the start, with whole turns counted.
    pub turned: f64,
    /// Joules since the start.
    pub energy: f64,
}

impl Rig<'_> {
    pub fn pool(&self, num_envs: usize, step_seconds: f64, free_axes: &[usize]) -> Result<FreePool> {
        let held: Vec<_> = ALL_AXES.iter().filter(|axis| !free_axes.contains(axis)).map(|&axis| AXES[axis]).collect();
        let keys =
            [("vehicle", self.vehicle.table.0.clone()), ("step_seconds", step_seconds.into()), ("hold", held.into())];
        Ok(FreePool::new(self.client, num_envs, keys)?)
    }

    /// The state one step after each of these, with its commands settled and held.
    pub fn step_each(&self, step_seconds: f64, free_axes: &[usize], cases: &[(State, Vec<f64>)]) -> Result<Vec<State>> {
        let mut pool = self.pool(cases.len(), step_seconds, free_axes)?;
        pool.reset(
            &cases.iter().flat_map(|(state, commands)| state.iter().chain(commands)).copied().collect::<Vec<_>>(),
        )?;
        let reply = pool.step(cases.iter().flat_map(|(_, commands)| commands).copied().collect())?;
        Ok(reply.observations.chunks(pool.observation_size()).map(observed).collect())
    }

    /// Flies from `start`, where the actuators have settled at `settled`, for as long as `pilot` gives commands.
    pub fn run(
        &self,
        step_seconds: f64,
        free_axes: &[usize],
        start: State,
        settled: &[f64],
        mut pilot: impl FnMut(&[Sample]) -> Option<Vec<f64>>,
    ) -> Result<Vec<Sample>> {
        let mut pool = self.pool(1, step_seconds, free_axes)?;
        pool.reset(&[&start[..], settled].concat())?;
        let mut last = Sample { time: 0.0, state: start, turned: 0.0, energy: 0.0 };
        let mut samples = vec![last];
        while let Some(commands) = pilot(&samples).filter(|_| last.time < MAX_SECONDS) {
            let reply = pool.step(commands)?;
            let state = observed(&reply.observations);
            let energy = reply.infos.iter().find(|info| info.name == "energy_j").map_or(0.0, |info| info.number(0));
            last = Sample {
                time: samples.len() as f64 * step_seconds,
                state,
                turned: last.turned + difference(YAW, state[YAW], last.state[YAW]),
                energy,
            };
            samples.push(last);
        }
        Ok(samples)
    }
}
