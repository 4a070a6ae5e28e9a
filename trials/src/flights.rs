//! Flies a population of vehicles through many stretches at once.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use auv_client::{Client, Code, Error};
use serde_json::Value;

use crate::commands::Timing;
use crate::free_pool::{FreePool, MAX_ENVS};
use crate::state::{STATE_SIZE, State, UNKNOWN, X, Y, Z, difference, observed};
use crate::stretch::{Stretch, usual_spacing};
use crate::vehicle::{Table, Vehicle};

const MAX_THREADS: usize = 8;

/// One vehicle of the population, from one start.
#[derive(Clone, Copy)]
pub struct Flight {
    pub vehicle: usize,
    pub start: State,
}

pub struct Simulator<'a> {
    client: &'a Client,
    /// The vehicle whose actuators all the others share.
    pub base: &'a Vehicle,
    step_seconds: f64,
}

impl<'a> Simulator<'a> {
    /// Chooses a step of at most `longest_step` that lands on the rows, if they are evenly spaced.
    pub fn new(client: &'a Client, base: &'a Vehicle, stretches: &[Stretch], longest_step: f64) -> Self {
        let spacing = usual_spacing(stretches);
        // Clocks jitter, and a spacing just past a multiple of the step is not worth one step more.
        let step_seconds = match spacing / (1.02 * longest_step) {
            steps if steps > 1.0 => spacing / steps.ceil(),
            steps => spacing * steps.recip().floor(),
        };
        Self { client, base, step_seconds }
    }

    /// Whether every row falls on a step, so that no command is averaged and no prediction interpolated.
    pub fn lands_on_rows(&self, stretches: &[Stretch]) -> bool {
        let steps = stretches
            .iter()
            .flat_map(|stretch| stretch.times().windows(2))
            .map(|pair| (pair[1] - pair[0]) / self.step_seconds);
        steps.map(|steps| (steps - steps.round()).abs()).all(|off| off < 0.01)
    }

    /// Gives the simulator's reason, if it refuses this vehicle.
    pub fn check(&self, table: &Table) -> Result<(), Error> {
        FreePool::new(self.client, 1, [("vehicle", table.0.clone()), ("step_seconds", self.step_seconds.into())])?;
        Ok(())
    }

    /// Flies the same number of `flights` through each stretch, and returns what `digest` makes of each stretch's
    /// predictions. Those are one state for each flight, row after row. A flight that diverges, or whose vehicle is
    /// refused, predicts NaN.
    pub fn fly<T: Send>(
        &self,
        vehicles: &[Table],
        stretches: &[Stretch],
        flights: impl Fn(usize) -> Vec<Flight> + Sync,
        digest: impl Fn(usize, &[State]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let fly = |is_refused| Population::new(self, vehicles, is_refused).fly(stretches, &flights, &digest);
        match fly(vec![false; vehicles.len()]) {
            Err(Error::Refused { code: Code::InvalidArgument, .. }) => {
                Ok(fly(vehicles.iter().map(|table| self.check(table).is_err()).collect())?)
            }
            outcome => Ok(outcome?),
        }
    }
}

struct Population<'a> {
    simulator: &'a Simulator<'a>,
    /// As the simulator gets them: with less than a step of delay. The rest is applied here, as it reaches back before a start.
    tables: Vec<Value>,
    timings: Vec<Timing>,
    is_refused: Vec<bool>,
}

/// The flights of one stretch, while they are in a pool.
struct Group<'a> {
    stretch: &'a Stretch<'a>,
    flights: Vec<Flight>,
    steps: usize,
    /// Observations are float32, so each stretch is flown near the origin, and moved back by this much.
    offset: [f64; 3],
    /// One for each delay among the flights, and the one that each flight takes.
    schedules: Vec<Vec<f64>>,
    schedule_of: Vec<usize>,
    /// The state of each flight, step after step.
    track: Vec<[f32; STATE_SIZE]>,
    has_failed: Vec<bool>,
}

impl<'a> Population<'a> {
    fn new(simulator: &'a Simulator, vehicles: &[Table], is_refused: Vec<bool>) -> Self {
        let timing = |table| Timing::of(table, &simulator.base.actuators, simulator.step_seconds);
        let timings: Vec<_> = vehicles.iter().map(timing).collect();
        let sent = |((table, timing), &is_refused): ((&Table, &Timing), &bool)| {
            let mut table = if is_refused { &simulator.base.table } else { table }.clone();
            table.set("/delay", timing.simulated_delay);
            table.0
        };
        Self {
            simulator,
            tables: vehicles.iter().zip(&timings).zip(&is_refused).map(sent).collect(),
            timings,
            is_refused,
        }
    }

    /// Shares the stretches among threads in batches, each of which fills a pool.
    fn fly<T: Send>(
        &self,
        stretches: &[Stretch],
        flights: &(impl Fn(usize) -> Vec<Flight> + Sync),
        digest: &(impl Fn(usize, &[State]) -> T + Sync),
    ) -> Result<Vec<T>, Error> {
        let mut order: Vec<usize> = (0..stretches.len()).collect();
        order.sort_by(|&a, &b| stretches[b].seconds().total_cmp(&stretches[a].seconds()));
        let Some(&longest) = order.first() else { return Ok(Vec::new()) };
        let flights_each = flights(longest).len();
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        // A pool steps until its longest stretch ends, so one long stretch must not drag many idle ones along.
        let in_lengths_of_longest = stretches.iter().map(Stretch::seconds).sum::<f64>() / stretches[longest].seconds();
        let batch_size = (MAX_ENVS / flights_each).min((in_lengths_of_longest / threads as f64).ceil() as usize).max(1);
        let batches: Vec<_> = order.chunks(batch_size).collect();

        let next_batch = AtomicUsize::new(0);
        let work = || -> Result<Vec<(usize, T)>, Error> {
            let keys = [
                ("vehicles", self.tables.clone().into()),
                ("step_seconds", self.simulator.step_seconds.into()),
                ("on_divergence", "terminate".into()),
            ];
            let mut pool = FreePool::new(self.simulator.client, batch_size * flights_each, keys)?;
            let mut digests = Vec::new();
            while let Some(batch) = batches.get(next_batch.fetch_add(1, Ordering::Relaxed)) {
                let mut groups: Vec<_> = batch.iter().map(|&at| self.group(&stretches[at], flights(at))).collect();
                self.fly_batch(&mut pool, &mut groups)?;
                for (&index, group) in batch.iter().zip(&groups) {
                    digests.push((index, digest(index, &group.predictions(self.simulator.step_seconds))));
                }
            }
            Ok(digests)
        };
        let shares: Result<Vec<_>, Error> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads.min(batches.len())).map(|_| scope.spawn(work)).collect();
            workers.into_iter().map(|worker| worker.join().expect("a worker does not panic")).collect()
        });
        let mut digests: Vec<_> = shares?.into_iter().flatten().collect();
        digests.sort_by_key(|&(index, _)| index);
        Ok(digests.into_iter().map(|(_, digest)| digest).collect())
    }

    fn group<'s>(&self, stretch: &'s Stretch, flights: Vec<Flight>) -> Group<'s> {
        let step_seconds = self.simulator.step_seconds;
        // Interpolation needs four states.
        let steps = ((stretch.seconds() / step_seconds - ON_A_STEP).ceil() as usize).max(3);
        let mut delays = Vec::new();
        let mut schedules = Vec::new();
        let mut schedule_of = Vec::new();
        for flight in &flights {
            let timing = &self.timings[flight.vehicle];
            if !delays.contains(&timing.delay) {
                delays.push(timing.delay);
                schedules.push(stretch.recording.commands.schedule(stretch.times()[0], steps, step_seconds, timing));
            }
            schedule_of.extend(delays.iter().position(|&delay| delay == timing.delay));
        }
        // Depth matters only near the surface. This leaves room to rise at 2 m/s.
        let safe_depth = 3.0 + 2.0 * stretch.seconds();
        let start = flights[0].start;
        Group {
            stretch,
            steps,
            offset: [start[X], start[Y], (start[Z] - safe_depth).max(0.0)],
            schedules,
            schedule_of,
            track: Vec::with_capacity((steps + 1) * flights.len()),
            has_failed: flights.iter().map(|flight| self.is_refused[flight.vehicle]).collect(),
            flights,
        }
    }

    fn start_states(&self, groups: &[Group]) -> Vec<f64> {
        let mut starts = Vec::new();
        for group in groups {
            let settle = |timing| group.stretch.recording.commands.settled(group.stretch.times()[0], timing);
            let usual_timing = &self.timings[group.flights[0].vehicle];
            let usual_commands = settle(usual_timing);
            for &Flight { vehicle, mut start } in &group.flights {
                start.iter_mut().zip(group.offset).for_each(|(position, offset)| *position -= offset);
                starts.extend(start);
                match &self.timings[vehicle] {
                    timing if timing == usual_timing => starts.extend(&usual_commands),
                    timing => starts.extend(settle(timing)),
                }
                starts.push(vehicle as f64);
            }
        }
        starts
    }

    fn fly_batch(&self, pool: &mut FreePool, groups: &mut [Group]) -> Result<(), Error> {
        let width = self.simulator.base.actuators.len();
        let flights_each = groups[0].flights.len();
        let observation_size = pool.observation_size();
        let observations = pool.reset(&self.start_states(groups))?;
        for (group, observations) in groups.iter_mut().zip(observations.chunks(flights_each * observation_size)) {
            group.record(observations);
        }
        for step in 0..groups.iter().map(|group| group.steps).max().unwrap_or(0) {
            let mut commands = Vec::with_capacity(pool.num_envs() * width);
            for group in groups.iter() {
                let row = step.min(group.steps - 1) * width;
                for &schedule in &group.schedule_of {
                    commands.extend_from_slice(&group.schedules[schedule][row..row + width]);
                }
            }
            commands.resize(pool.num_envs() * width, 0.0);
            let reply = pool.step(commands)?;
            for (index, group) in groups.iter_mut().enumerate().filter(|(_, group)| step < group.steps) {
                let first = index * flights_each;
                group.record(&reply.observations[first * observation_size..][..flights_each * observation_size]);
                // AuvFree-v0 terminates an episode for nothing but divergence.
                group.has_failed.iter_mut().zip(&reply.terminated[first..]).for_each(|(failed, now)| *failed |= now);
            }
        }
        Ok(())
    }
}

/// A row that is within this fraction of a step from one counts as on it.
const ON_A_STEP: f64 = 1e-4;

impl Group<'_> {
    fn record(&mut self, observations: &[f32]) {
        let each = observations.chunks(observations.len() / self.flights.len());
        self.track.extend(each.filter_map(|observation| observation.first_chunk()));
    }

    /// The states at the rows' times, from a cubic through the four nearest steps.
    fn predictions(&self, step_seconds: f64) -> Vec<State> {
        let times = self.stretch.times();
        let count = self.flights.len();
        let mut predictions = Vec::with_capacity(times.len() * count);
        for time in times {
            let place = (time - times[0]) / step_seconds;
            let nearest = (place.round() as usize).min(self.steps);
            let first = (place as usize).saturating_sub(1).min(self.steps - 3);
            let nodes = if (place - nearest as f64).abs() < ON_A_STEP { 0..0 } else { first..first + 4 };
            let lagrange_weight = |node: usize| -> f64 {
                let others = nodes.clone().filter(|&other| other != node).map(|other| other as f64);
                others.map(|other| (place - other) / (node as f64 - other)).product()
            };
            let neighbours: Vec<_> =
                nodes.clone().filter(|&node| node != nearest).map(|node| (node, lagrange_weight(node))).collect();
            for flight in 0..count {
                let centre = observed(&self.track[nearest * count + flight]);
                let mut state = centre;
                for &(node, weight) in &neighbours {
                    let neighbour = observed(&self.track[node * count + flight]);
                    for column in 0..STATE_SIZE {
                        state[column] += weight * difference(column, neighbour[column], centre[column]);
                    }
                }
                state.iter_mut().zip(self.offset).for_each(|(position, offset)| *position += offset);
                predictions.push(if self.has_failed[flight] { UNKNOWN } else { state });
            }
        }
        predictions
    }
}
