//! Updates a second of the fused learners against the plain ones, with no environment.
//!
//! `cargo run --release --example update_rate [FILTER]`

use std::time::{Duration, Instant};

use auv_agent::learn::{
    self, Actions, Algorithm, Backend, DdpgConfig, DqnConfig, LearnError, Learner, Problem, ReplayKind, Transition,
};
use auv_agent::plain;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_millis(100);

fn cases() -> Vec<(String, Algorithm)> {
    let sized = |width, batch_size| DdpgConfig {
        actor_hidden: vec![width; 2],
        critic_hidden: vec![width; 2],
        batch_size,
        ..DdpgConfig::default()
    };
    let td3 = |base| DdpgConfig { twin_critics: true, target_noise: 0.2, actor_period_updates: 2, ..base };
    let dqn = DqnConfig { hidden: vec![32; 2], double: false, replay_capacity: 500, ..DqnConfig::default() };
    let mut cases = vec![
        ("DDPG, paper's sizes, batch 64".into(), Algorithm::Ddpg(DdpgConfig::default())),
        ("TD3, paper's sizes, batch 64".into(), Algorithm::Ddpg(td3(DdpgConfig::default()))),
        ("TD3, 64x64, batch 100".into(), Algorithm::Ddpg(td3(sized(64, 100)))),
        ("DDPG, 256x256, batch 256".into(), Algorithm::Ddpg(sized(256, 256))),
        (
            "Double dueling DQN, 64x64, batch 32".into(),
            Algorithm::Dqn(DqnConfig { dueling: true, ..DqnConfig::default() }),
        ),
    ];
    for replay in [ReplayKind::Uniform, ReplayKind::Surprise, ReplayKind::Proportional] {
        for replay_capacity in [500, 10_000_000] {
            let config = DqnConfig { replay, replay_capacity, ..dqn.clone() };
            cases.push((format!("DQN, 32x32, batch 32, {replay:?} {replay_capacity}"), Algorithm::Dqn(config)));
        }
    }
    cases
}

/// Fills the replay memory with random steps.
fn fill(learner: &mut dyn Learner, problem: &Problem, steps: usize) {
    let mut rng = Pcg64Mcg::seed_from_u64(0);
    let mut both = vec![0.0; 2 * problem.observation_size];
    for _ in 0..steps {
        both.fill_with(|| rng.random_range(-1.0..1.0));
        let (observation, next_observation) = both.split_at(problem.observation_size);
        let action = &[match problem.actions {
            Actions::Discrete(count) => rng.random_range(0..count) as f64,
            Actions::Box { .. } => rng.random_range(-1.0..1.0),
        }];
        let reward = f64::from(observation[0]) * action[0];
        learner.remember(
            0,
            Transition { observation, action, reward, next_observation, terminated: false, truncated: false },
        );
    }
}

fn rate(learner: &mut dyn Learner) -> Result<f64, LearnError> {
    let (start, before) = (Instant::now(), learner.updates());
    while start.elapsed() < ROUND {
        (0..4).try_for_each(|_| learner.update())?;
    }
    Ok((learner.updates() - before) as f64 / start.elapsed().as_secs_f64())
}

fn main() -> Result<(), LearnError> {
    let filter = std::env::args().nth(1).unwrap_or_default();
    println!("{:<46}{:>12}{:>12}{:>8}{:>15}", "updates/s", "fused flex", "plain flex", "ratio", "fused ndarray");
    for (name, algorithm) in cases().into_iter().filter(|(name, _)| name.contains(&filter)) {
        let (observation_size, actions, capacity) = match &algorithm {
            Algorithm::Ddpg(config) => (4, Actions::Box { low: vec![-1.0], high: vec![1.0] }, config.replay_capacity),
            Algorithm::Dqn(config) => (8, Actions::Discrete(5), config.replay_capacity),
        };
        let problem = Problem { observation_size, input_scales: None, actions, num_envs: 1, total_steps: u64::MAX };
        let mut learners = [
            learn::build(&algorithm, &problem, 1, Backend::Flex)?,
            plain::build(&algorithm, &problem, 1, Backend::Flex)?,
            learn::build(&algorithm, &problem, 1, Backend::NdArray)?,
        ];
        learners.iter_mut().for_each(|learner| fill(learner.as_mut(), &problem, capacity));
        let mut rates = [[0.0; ROUNDS]; 3];
        for round in 0..ROUNDS {
            for (learner, rates) in learners.iter_mut().zip(&mut rates) {
                rates[round] = rate(learner.as_mut())?;
            }
        }
        let [fused, plain, ndarray] = rates.map(|mut rates| {
            rates.sort_by(f64::total_cmp);
            rates[ROUNDS / 2]
        });
        println!("{name:<46}{fused:>12.0}{plain:>12.0}{:>8.1}{ndarray:>15.0}", fused / plain);
    }
    Ok(())
}
