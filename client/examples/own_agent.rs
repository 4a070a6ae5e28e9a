//! An agent of your own: it learns a linear depth controller by random search, trying 256 candidates in each pool.
//!
//! Start `auv-server`, then `cargo run --release --example own_agent`. `AUV_SERVER` names another server.

use auv_client::{Client, Error, PoolOptions};
use rand::{RngExt, SeedableRng};

const CANDIDATES: usize = 256;

fn main() -> Result<(), Error> {
    let options = PoolOptions { num_envs: CANDIDATES as u32, ..PoolOptions::default() };
    let mut pool = Client::from_env()?.make("AuvDepth-v0", &options)?;
    let scales: Vec<f64> = pool.spec().observations().iter().map(|component| component.scale).collect();
    let steps = pool.spec().max_episode_steps().unwrap_or(1000);
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    let mut best = vec![0.0; scales.len()];

    for round in 1..=10 {
        let mut nudged = || best.iter().map(|gain| gain + rng.random_range(-2.0..2.0) / f64::from(round)).collect();
        let mut candidates: Vec<Vec<f64>> = (1..CANDIDATES).map(|_| nudged()).collect();
        candidates.push(best);

        let mut returns = [0.0; CANDIDATES];
        let mut observations = pool.reset(Some(0))?.observations;
        for _ in 0..steps {
            let act = |(observation, gains): (&[f32], &Vec<f64>)| -> f64 {
                let inputs = observation.iter().zip(&scales).map(|(&value, scale)| (f64::from(value) / scale).asinh());
                inputs.zip(gains).map(|(input, gain)| input * gain).sum()
            };
            let actions: Vec<f64> = observations.chunks(scales.len()).zip(&candidates).map(act).collect();
            let step = pool.step(actions)?;
            returns.iter_mut().zip(step.rewards).for_each(|(total, reward)| *total += reward);
            observations = step.observations;
        }

        let winner = (0..CANDIDATES).max_by(|&a, &b| returns[a].total_cmp(&returns[b])).unwrap_or(0);
        println!("round {round}: best return {:.0}", returns[winner]);
        best = candidates.swap_remove(winner);
    }
    Ok(())
}
