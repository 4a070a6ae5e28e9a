//! Configs, problems and numbers that a learner must not go on with.

use super::*;

fn refusal(algorithm: &Algorithm, problem: &Problem) -> String {
    build(algorithm, problem, 1, Backend::default()).err().unwrap().to_string()
}

#[test]
fn configs_survive_toml_and_unknown_keys_are_refused() {
    for algorithm in variants() {
        match algorithm {
            Algorithm::Ddpg(config) => assert_eq!(config, toml::from_str(&toml::to_string(&config).unwrap()).unwrap()),
            Algorithm::Dqn(config) => assert_eq!(config, toml::from_str(&toml::to_string(&config).unwrap()).unwrap()),
        }
    }
    assert_eq!(toml::from_str::<DqnConfig>("gamma = 1").unwrap(), DqnConfig { gamma: 1.0, ..DqnConfig::default() });
    assert!(toml::from_str::<DdpgConfig>("gama = 0.9").unwrap_err().to_string().contains("gama"));
}

#[test]
fn every_bad_key_is_named_at_once() {
    let config = DdpgConfig { gamma: f64::NAN, actor_hidden: vec![4, usize::MAX], batch_size: 0, ..ddpg() };
    let algorithm = Algorithm::Ddpg(config);
    let keys = ["ddpg.gamma", "ddpg.actor_hidden[1]", "ddpg.batch_size"];
    assert!(keys.iter().all(|key| refusal(&algorithm, &problem_for(&algorithm)).contains(key)));
    let config = DqnConfig { replay: ReplayKind::Surprise, surprise_strata: 4, replay_capacity: usize::MAX, ..dqn() };
    let algorithm = Algorithm::Dqn(config);
    let keys = ["dqn.surprise_strata", "dqn.replay_capacity"];
    assert!(keys.iter().all(|key| refusal(&algorithm, &problem_for(&algorithm)).contains(key)));
}

#[test]
fn a_problem_that_cannot_be_served_is_explained() {
    let ddpg = Algorithm::Ddpg(ddpg());
    let dqn = Algorithm::Dqn(DqnConfig::default());
    assert!(refusal(&ddpg, &problem_for(&dqn)).contains("use DQN"));
    assert!(refusal(&dqn, &problem_for(&ddpg)).contains("use DDPG"));
    let actions = Actions::Box { low: vec![0.0], high: vec![f32::INFINITY] };
    assert!(refusal(&ddpg, &Problem { actions, ..problem_for(&ddpg) }).contains("bounds"));
    assert!(refusal(&dqn, &Problem { input_scales: Some(vec![1.0]), ..problem_for(&dqn) }).contains("input_scales"));
    assert!(
        refusal(&dqn, &Problem { observation_size: 60_000, input_scales: None, ..problem_for(&dqn) }).contains("GiB")
    );
}

#[test]
fn divergence_is_an_error() {
    for algorithm in variants() {
        for (observation, reward) in [(&[f32::NAN; 3], 0.0), (&[0.0; 3], 1e39), (&[0.0; 3], f64::NAN)] {
            let mut learner = learner(&algorithm, 1);
            let action = &vec![1.0; problem_for(&algorithm).actions.size()];
            let step = Transition {
                observation,
                action,
                reward,
                next_observation: observation,
                terminated: false,
                truncated: false,
                ..Transition::default()
            };
            (0..40).for_each(|_| learner.remember(0, step));
            assert!(matches!(learner.update(), Err(LearnError::Diverged { updates: 1 })), "{reward} {algorithm:?}");
        }
    }
}
