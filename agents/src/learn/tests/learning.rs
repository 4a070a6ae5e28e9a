//! Toy tasks that must be learnt.

use auv_control::nn::second_core::SecondCore;

use super::*;

#[test]
fn ddpg_and_td3_learn_a_best_action_within_asymmetric_bounds() {
    for (config, backend) in [ddpg(), td3()].into_iter().zip(backends().collect::<Vec<_>>().into_iter().cycle()) {
        let algorithm = Algorithm::Ddpg(DdpgConfig {
            replay_capacity: 2000,
            learning_starts: 500,
            random_warmup: true,
            final_rate_fraction: 0.1,
            ..config
        });
        let actions = Actions::Box { low: vec![1.0], high: vec![5.0] };
        let problem = Problem {
            observation_size: 1,
            privileged_size: 0,
            input_scales: None,
            actions,
            num_envs: 1,
            total_steps: 3000,
        };
        let mut learner = build(&algorithm, &problem, 1, backend).unwrap();
        for observation in random_values(3000, 0).chunks(1) {
            let mut action = [0.0];
            learner.explore(observation, &mut action);
            let reward = -(action[0] - 3.5 - 0.5 * f64::from(observation[0])).powi(2);
            let action = &action;
            let next_observation = observation;
            learner.remember(
                0,
                Transition {
                    observation,
                    action,
                    reward,
                    next_observation,
                    terminated: true,
                    truncated: false,
                    ..Transition::default()
                },
            );
            learner.update().unwrap();
        }
        let mut actions = [0.0; 3];
        learner.policy().act(&[-1.5, 0.0, 1.5], &mut [], &mut actions);
        assert!(actions.iter().zip([2.75, 3.5, 4.25]).all(|(action, best)| (action - best).abs() < 0.2), "{actions:?}");
    }
}

/// In a corridor of five cells, leaving on the left pays 0.2 and leaving on the right pays 1.
#[test]
fn every_dqn_variant_walks_past_a_small_reward_to_a_large_one() {
    let cell = |position: i32| [0, 1, 2, 3, 4].map(|index| f32::from(index == position));
    for algorithm in variants().into_iter().filter(|algorithm| matches!(algorithm, Algorithm::Dqn(_))) {
        let actions = Actions::Discrete(2);
        let problem = Problem {
            observation_size: 5,
            privileged_size: 0,
            input_scales: None,
            actions,
            num_envs: 1,
            total_steps: 3000,
        };
        let mut learner = build(&algorithm, &problem, 1, Backend::default()).unwrap();
        let mut position = 2;
        for step in 0..3000 {
            let mut action = [0.0];
            learner.explore(&cell(position), &mut action);
            let next = position + 2 * action[0] as i32 - 1;
            let reward = 0.2 * f64::from(next < 0) + f64::from(next > 4);
            let observation = &cell(position);
            let next_observation = &cell(next);
            let terminated = reward > 0.0;
            learner.remember(
                0,
                Transition {
                    observation,
                    action: &action,
                    reward,
                    next_observation,
                    terminated,
                    truncated: false,
                    ..Transition::default()
                },
            );
            learner.update().unwrap();
            position = if terminated { step % 5 } else { next };
        }
        let mut actions = [0.0; 5];
        learner.policy().act([0, 1, 2, 3, 4].map(cell).as_flattened(), &mut [], &mut actions);
        assert_eq!(actions, [1.0; 5], "{algorithm:?}");
    }
}

#[test]
fn one_seed_gives_one_result_and_another_seed_another() {
    for algorithm in variants() {
        let [first, again, other] = [1, 1, 2].map(|seed| {
            let mut learner = learner(&algorithm, seed);
            drive(learner.as_mut(), &algorithm, 0..50);
            learner.policy().to_bytes()
        });
        assert!(first == again && first != other, "{algorithm:?}");
    }
}

#[test]
fn a_second_core_changes_no_bit() {
    let wide = vec![203, 181];
    let batch_size = 67;
    let learning_starts = 0;
    let twins = DdpgConfig { actor_hidden: wide.clone(), critic_hidden: wide.clone(), batch_size, ..td3() };
    let values = DqnConfig { hidden: wide, batch_size, learning_starts, ..dqn() };
    for algorithm in [Algorithm::Ddpg(twins), Algorithm::Dqn(values)] {
        let [alone, helped] = [0, usize::MAX].map(|shareable| {
            let mut learner = learner(&algorithm, 1);
            SecondCore::default().help(shareable, || drive(learner.as_mut(), &algorithm, 0..40));
            assert!(learner.shareable_work() > 0);
            learner.save()
        });
        assert!(alone == helped, "{algorithm:?}");
    }
}

#[test]
fn without_noise_exploring_is_the_policy_and_a_row_acts_alike_in_any_batch() {
    let greedy = DqnConfig { epsilon_start: 0.0, epsilon_end: 0.0, dueling: true, ..dqn() };
    for algorithm in [Algorithm::Ddpg(DdpgConfig { noise_sigma: 0.0, ..ddpg() }), Algorithm::Dqn(greedy)] {
        let mut learner = learner(&algorithm, 1);
        drive(learner.as_mut(), &algorithm, 0..30);
        let policy = learner.policy();
        let observations = random_values(3 * 600, 9);
        let size = policy.actions().size();
        let [mut together, mut alone, mut explored] = [(); 3].map(|()| vec![0.0; 600 * size]);
        policy.act(&observations, &mut [], &mut together);
        observations.chunks(3).zip(alone.chunks_mut(size)).for_each(|(row, action)| policy.act(row, &mut [], action));
        observations
            .chunks(9)
            .zip(explored.chunks_mut(3 * size))
            .for_each(|(rows, actions)| learner.explore(rows, actions));
        assert!(together == alone && together == explored);
        assert!(together.chunks(size).any(|action| action != &together[..size]));
    }
}
