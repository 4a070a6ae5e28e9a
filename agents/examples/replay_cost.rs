//! What a step and an update of the thesis's DQN cost with a full replay memory. `benches/run replay` calls it.
//!
//! `replay_cost KIND CAPACITY SECONDS` prints the microseconds for each. No environment is stepped.

use std::time::Instant;

use anyhow::{Result, bail};
use auv_agent::learn::dqn::DqnConfig;
use auv_agent::learn::{OffPolicy, Options, Problem, Transition};
use auv_control::policy::Actions;
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const OBSERVATION_SIZE: usize = 8;
const ACTIONS: usize = 5;

fn remember_random_step(learner: &mut dyn OffPolicy, rng: &mut impl Rng) {
    let [observation, next_observation] = &[(); 2].map(|()| rng.random::<[f32; OBSERVATION_SIZE]>());
    let action = &[rng.random_range(0..ACTIONS) as f64];
    let reward = rng.random();
    learner.remember(
        0,
        Transition {
            observation,
            action,
            reward,
            next_observation,
            terminated: false,
            truncated: false,
            ..Transition::default()
        },
    );
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [kind, capacity, seconds] = &arguments[..] else { bail!("usage: replay_cost KIND CAPACITY SECONDS") };
    let replay = serde_json::from_value(kind.as_str().into())?;
    let replay_capacity = capacity.parse()?;
    let config = DqnConfig { hidden: vec![32; 2], double: false, replay, replay_capacity, ..DqnConfig::default() };
    let problem = Problem {
        observation_size: OBSERVATION_SIZE,
        privileged_size: 0,
        input_scales: None,
        actions: Actions::Discrete(ACTIONS),
        num_envs: 1,
        total_steps: u64::MAX,
    };
    let mut learner = config.off_policy(&problem, Options::new(1))?;
    let mut rng = Pcg64Mcg::seed_from_u64(0);
    (0..replay_capacity).for_each(|_| remember_random_step(learner.as_mut(), &mut rng));

    let start = Instant::now();
    let seconds = seconds.parse()?;
    while start.elapsed().as_secs_f64() < seconds {
        remember_random_step(learner.as_mut(), &mut rng);
        learner.update()?;
    }
    println!("{}", start.elapsed().as_secs_f64() * 1e6 / learner.updates() as f64);
    Ok(())
}
