//! Mistakes that other implementations made.

use super::*;
use crate::learn::ddpg::noise::{Noise, target_noise};

const STEP: Transition = Transition {
    observation: &[0.5; 3],
    action: &[1.0],
    reward: 1.0,
    next_observation: &[0.5; 3],
    terminated: false,
    truncated: false,
    set_point_moved: false,
    final_privileged: &[],
};

/// A learner that sees observations unscaled.
fn raw_learner(algorithm: &Algorithm) -> Box<dyn OffPolicy> {
    build(algorithm, &Problem { input_scales: None, ..problem_for(algorithm) }, 1, Backend::default()).unwrap()
}

fn stored(learner: &dyn OffPolicy, name: &str) -> Vec<f32> {
    learner.save().get(name).unwrap().to_vec()
}

#[test]
fn values_bootstrap_through_truncation_and_stop_at_termination() {
    let algorithms =
        [Algorithm::Ddpg(DdpgConfig { gamma: 0.5, ..ddpg() }), Algorithm::Dqn(DqnConfig { gamma: 0.5, ..dqn() })];
    for algorithm in algorithms {
        for (terminated, value) in [(false, 2.0), (true, 1.0)] {
            let mut learner = learner(&algorithm, 1);
            for index in 0..100 {
                let action = match algorithm {
                    Algorithm::Ddpg(_) => {
                        vec![1.0 + 4.0 * f64::from(index % 10) / 9.0, -3.0 + f64::from(index / 10) / 9.0]
                    }
                    Algorithm::Dqn(_) => vec![f64::from(index % 5)],
                };
                learner.remember(0, Transition { action: &action, terminated, truncated: true, ..STEP });
            }
            (0..800).for_each(|_| learner.update().unwrap());
            learner.take_metrics();
            learner.update().unwrap();
            let q = metric(learner.as_mut(), "mean_q");
            assert!((q - value).abs() < 0.1, "{q} is not {value}: {algorithm:?}");
        }
    }
}

#[test]
fn actions_are_clipped_after_the_noise_and_stored_as_executed() {
    let mut learner =
        raw_learner(&Algorithm::Ddpg(DdpgConfig { noise_sigma: 3.0, reward_scale: 0.25, gamma: 0.5, ..ddpg() }));
    let mut actions = [0.0; 6];
    let mut seen = Vec::new();
    for _ in 0..100 {
        learner.explore(&[0.0; 9], &mut actions);
        seen.extend(actions.chunks(2).map(|action| action[0]));
    }
    assert!(seen.iter().all(|action| (1.0..=5.0).contains(action)) && seen.contains(&1.0) && seen.contains(&5.0));
    learner.remember(0, Transition { action: &[4.0, -9.0], next_observation: &[7.0; 3], truncated: true, ..STEP });
    assert_eq!(stored(learner.as_ref(), "learner.replay.rows"), [0.5, 0.5, 0.5, 0.5, -1.0, 0.25, 0.5, 7.0, 7.0, 7.0]);
}

#[test]
fn noise_has_its_stated_spread_and_is_cleared_for_the_ended_environment_alone() {
    for (noise, spread) in [(NoiseKind::Gaussian, 0.2), (NoiseKind::Ou, 0.2 / (1.0f32 - 0.85 * 0.85).sqrt())] {
        let mut noise = Noise::new(&DdpgConfig { noise, ..ddpg() }, 1, 1);
        let mut rng = Pcg64Mcg::seed_from_u64(1);
        let variance = (0..50_000).map(|_| noise.step(&mut rng)[0].powi(2)).sum::<f32>() / 50_000.0;
        assert_close("spread", &[variance.sqrt()], &[spread], 0.03);
    }
    let mut learner = learner(&Algorithm::Ddpg(ddpg()), 1);
    learner.explore(&[0.0; 9], &mut [0.0; 6]);
    learner.remember(0, Transition { action: &[2.0, -2.5], ..STEP });
    learner.remember(1, Transition { action: &[2.0, -2.5], truncated: true, ..STEP });
    let cleared: Vec<bool> = stored(learner.as_ref(), "learner.noise").iter().map(|&value| value == 0.0).collect();
    assert_eq!(cleared, [false, false, true, true, false, false]);
}

#[test]
fn target_noise_is_clipped() {
    let noise = target_noise(&DdpgConfig { target_noise_clip: 0.3, ..td3() }, 200, &mut Pcg64Mcg::seed_from_u64(1));
    assert!(noise.iter().all(|value| value.abs() <= 0.3) && noise.contains(&0.3) && noise.contains(&-0.3));
    assert!(noise.windows(2).filter(|pair| pair[0] != pair[1]).count() > 180);
}

/// The target critic is the first action component and all else is zero, so the loss is the noise's mean square.
#[test]
fn each_row_of_a_batch_gets_its_own_target_noise() {
    let linear = DdpgConfig { actor_hidden: vec![], critic_hidden: vec![], gamma: 1.0, target_noise: 0.2, ..ddpg() };
    for seed in 0..5 {
        let config = DdpgConfig { batch_size: 2000, replay_capacity: 2000, target_noise_clip: 1.0, ..linear.clone() };
        let algorithm = Algorithm::Ddpg(config);
        let mut learner = learner(&algorithm, seed);
        let mut state = learner.save();
        state.insert("learner.actor.target", vec![0f32; 8]);
        state.insert("learner.critic0.online", vec![0f32; 6]);
        state.insert("learner.critic0.target", vec![0f32, 0.0, 0.0, 1.0, 0.0, 0.0]);
        learner.load(&state).unwrap();
        (0..2000).for_each(|_| learner.remember(0, Transition { action: &[2.0, -2.5], reward: 0.0, ..STEP }));
        learner.update().unwrap();
        assert_close("loss", &[metric(learner.as_mut(), "critic_loss") as f32], &[0.04], 0.1);
    }
}

#[test]
fn periods_count_updates_whatever_the_steps_between_them() {
    let mut q = learner(&Algorithm::Dqn(dqn()), 1);
    let mut td3 = learner(&Algorithm::Ddpg(td3()), 1);
    for step in 1..=120 {
        q.remember(0, STEP);
        td3.remember(0, Transition { action: &[2.0, -2.5], ..STEP });
        if step % 3 == 0 {
            let before = ["learner.actor.online", "learner.critic1.target"].map(|name| stored(td3.as_ref(), name));
            q.update().unwrap();
            td3.update().unwrap();
            assert_eq!(q.updates(), (step / 3u64).saturating_sub(9));
            let synced = stored(q.as_ref(), "learner.q.online") == stored(q.as_ref(), "learner.q.target");
            assert_eq!(synced, q.updates().is_multiple_of(7));
            let moves = td3.updates() > 0 && td3.updates().is_multiple_of(2);
            assert_eq!(stored(td3.as_ref(), "learner.actor.online") != before[0], moves);
            assert_eq!(stored(td3.as_ref(), "learner.critic1.target") != before[1], moves);
        }
    }
}

/// With networks that are constant, one update's loss shows its target.
#[test]
fn targets_take_the_smaller_twin_and_the_online_choice() {
    let loss = |algorithm: Algorithm, action: &[f64], biases: &[(&str, &[f32])], name| {
        let mut learner = learner(&algorithm, 1);
        let mut state = learner.save();
        for (network, biases) in biases {
            let mut parameters = vec![0.0; state.get::<f32>(network).unwrap().len() - biases.len()];
            parameters.extend(*biases);
            state.insert(network, parameters);
        }
        learner.load(&state).unwrap();
        (0..30).for_each(|_| learner.remember(0, Transition { action, ..STEP }));
        learner.update().unwrap();
        metric(learner.as_mut(), name)
    };
    let critics: [(&str, &[f32]); 4] = [
        ("learner.critic0.online", &[0.0]),
        ("learner.critic1.online", &[0.0]),
        ("learner.critic0.target", &[8.0]),
        ("learner.critic1.target", &[4.0]),
    ];
    assert_eq!(loss(Algorithm::Ddpg(DdpgConfig { gamma: 0.5, ..td3() }), &[2.0, -2.5], &critics, "critic_loss"), 9.0);
    let q: [(&str, &[f32]); 2] =
        [("learner.q.online", &[0.0, 0.0, 1.0, 0.0, 0.0]), ("learner.q.target", &[8.0, 0.0, 4.0, 0.0, 0.0])];
    for (double, expected) in [(false, 25.0), (true, 9.0)] {
        assert_eq!(loss(Algorithm::Dqn(DqnConfig { gamma: 0.5, double, ..dqn() }), &[1.0], &q, "loss"), expected);
    }
}

#[test]
fn n_step_returns_cross_no_episode_environment_or_write_position() {
    let mut learner =
        raw_learner(&Algorithm::Dqn(DqnConfig { n_step: 3, gamma: 0.5, batch_size: 1, replay_capacity: 6, ..dqn() }));
    for time in 0..7u8 {
        let observation = &[f32::from(time); 3];
        let next_observation = &[f32::from(time) + 0.5; 3];
        let reward = f64::from(time + 1);
        let truncated = time == 3;
        let terminated = time == 6;
        learner.remember(0, Transition { observation, next_observation, reward, truncated, terminated, ..STEP });
        if time == 1 {
            learner.remember(1, Transition { reward: 1000.0, ..STEP });
        }
    }
    let rows: Vec<_> =
        stored(learner.as_ref(), "learner.replay.rows").chunks(9).map(|row| [0, 4, 5, 6].map(|at| row[at])).collect();
    // Start, return, discount, end. The last row took the place of the first.
    let expected = [
        [6.0, 7.0, 0.0, 6.5],
        [1.0, 4.5, 0.125, 3.5],
        [2.0, 5.0, 0.25, 3.5],
        [3.0, 4.0, 0.5, 3.5],
        [4.0, 9.75, 0.0, 6.5],
        [5.0, 9.5, 0.0, 6.5],
    ];
    assert_eq!(rows, expected);
}

#[test]
fn priorities_come_from_the_unweighted_error() {
    let config = DqnConfig { replay: ReplayKind::Proportional, priority_alpha: 1.0, rate: 1e-9, ..dqn() };
    let mut learner = learner(&Algorithm::Dqn(config), 1);
    (0..30)
        .for_each(|index| learner.remember(0, Transition { reward: f64::from(index + 5), terminated: true, ..STEP }));
    (0..2000).for_each(|_| learner.update().unwrap());
    let state = learner.save();
    let priorities = state.get::<f64>("learner.replay.priorities").unwrap();
    assert!(priorities.windows(2).all(|pair| (pair[1] - pair[0] - 1.0).abs() < 0.01), "{priorities:?}");
}

/// Rare large rewards are drawn more often. Only weights that match their rows bring the value back to the mean.
#[test]
fn importance_weights_undo_the_bias_of_priorities() {
    let config =
        DqnConfig { replay: ReplayKind::Proportional, priority_alpha: 1.0, priority_beta: 1.0, rate: 1e-3, ..dqn() };
    let mut learner = learner(&Algorithm::Dqn(config), 1);
    (0..100).for_each(|index| {
        learner.remember(0, Transition { reward: f64::from(index % 10 == 0), terminated: true, ..STEP })
    });
    (0..1500).for_each(|_| learner.update().unwrap());
    let q = metric(learner.as_mut(), "mean_q");
    assert!((q - 0.1).abs() < 0.04, "{q}");
}

#[test]
fn the_greedy_chance_rises_as_the_thesis_states() {
    let mut learner = learner(&Algorithm::Dqn(DqnConfig { hidden: vec![], ..DqnConfig::default() }), 1);
    (0..500).for_each(|_| learner.remember(0, STEP));
    for (updates, greedy) in [(0, 0.0), (1, 0.0001), (4999, 0.5), (4000, 0.9), (500, 0.9)] {
        (0..updates).for_each(|_| learner.update().unwrap());
        learner.explore(&[0.0; 9], &mut [0.0; 3]);
        assert!((1.0 - metric(learner.as_mut(), "epsilon") - greedy).abs() < 1e-9);
    }
}

#[test]
fn rates_and_noise_fall_to_their_stated_fraction() {
    let falling = DdpgConfig { final_rate_fraction: 0.0, final_noise_fraction: 0.5, ..ddpg() };
    for algorithm in [Algorithm::Ddpg(falling), Algorithm::Dqn(DqnConfig { final_rate_fraction: 0.0, ..dqn() })] {
        let mut learner = learner(&algorithm, 1);
        let [nearly, ended, later] = [0..190, 190..200, 200..210].map(|rounds| {
            learner.take_metrics();
            drive(learner.as_mut(), &algorithm, rounds);
            learner.policy().to_bytes()
        });
        assert!(nearly != ended && ended == later);
        if let Algorithm::Ddpg(_) = algorithm {
            assert!((metric(learner.as_mut(), "noise_sigma") - 0.1).abs() < 1e-9);
        }
    }
}

#[test]
fn idle_moments_reach_zero_without_turning_subnormal() {
    let mut learner = raw_learner(&Algorithm::Dqn(DqnConfig { hidden: vec![], ..dqn() }));
    let mut state = learner.save();
    state.insert("learner.q.moments", [[1e-12f32; 20], [2e-36; 20]].concat());
    learner.load(&state).unwrap();
    (0..30).for_each(|_| learner.remember(0, STEP));
    (0..800).for_each(|_| learner.update().unwrap());
    // Action 0 is never taken, so its weights get no gradient.
    let moments = stored(learner.as_ref(), "learner.q.moments");
    assert_eq!([moments[0], moments[20]], [0.0; 2]);
}
