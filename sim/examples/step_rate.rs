//! Times every task on one thread, beside the costs that its spec states.
//!
//! `cargo run --release -p auv-sim --example step_rate -- [ID [CONFIG_JSON]]`
#![allow(clippy::disallowed_types)]

use std::hint::black_box;
use std::time::Instant;

use auv_sim::{ActionSpace, Autoreset, Environment, Pool, Reset, environment_ids};
use rand::{RngExt, SeedableRng};

/// The median of many short runs, which other programs disturb little, in nanoseconds for each environment.
fn time(num_envs: usize, runs: usize, mut call: impl FnMut(usize)) -> f64 {
    let calls = 100usize.div_ceil(num_envs);
    let run = |run: usize| {
        let start = Instant::now();
        (run * calls..(run + 1) * calls).for_each(&mut call);
        start.elapsed().as_secs_f64() * 1e9 / (calls * num_envs) as f64
    };
    let mut times: Vec<f64> = (0..runs).map(run).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let (only, config) = (arguments.next(), serde_json::from_str(&arguments.next().unwrap_or("{}".into()))?);
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(0);
    for id in environment_ids().filter(|id| only.as_ref().is_none_or(|only| only == id)) {
        for (num_envs, runs) in [(1, 100), (1024, 400)] {
            let mut pool = Pool::new(Environment::new(id, &config)?, num_envs, Autoreset::NextStep, 0);
            let spec = pool.environment().spec().clone();
            let size = num_envs * spec.actions.size();
            let draw = |_| match &spec.actions {
                ActionSpace::Box(_) => rng.random_range(-1.0..1.0),
                ActionSpace::Discrete(choices) => rng.random_range(0..choices.len()) as f64,
            };
            let actions: Vec<f64> = (0..size * 199).map(draw).collect();
            let reset = time(num_envs, 3, |_| _ = black_box(pool.reset(Reset::default(), || None)));
            let step = time(num_envs, runs, |call| {
                black_box(pool.step(&actions[call % 199 * size..][..size], || None).expect("the step is valid"));
            });
            let (step_cost, reset_cost) = (spec.step_cost, spec.reset_cost);
            println!("{id:18} x{num_envs:<5} step {step:6.1} ns ({step_cost})  reset {reset:6.1} ns ({reset_cost})");
        }
    }
    Ok(())
}
