//! What must hold for every registered id.

use auv_sim::{Autoreset, Error, Reset, Stepped, environment_ids};
use proptest::prelude::*;
use rand::SeedableRng;
use serde_json::{Value, json};

use crate::support::{Rng, *};

const MODES: [Autoreset; 3] = [Autoreset::NextStep, Autoreset::SameStep, Autoreset::Disabled];

/// Short episodes, and random starts where the task has them, so that lanes differ.
fn lively(id: &str) -> Value {
    let mut config = json!({"max_episode_steps": 30});
    if environment(id, json!({})).unwrap().config.contains_key("start_noise") {
        config["start_noise"] = json!(5);
    }
    config
}

/// The same, with the effects that keep a state and that no id switches on by itself.
fn troubled(id: &str) -> Value {
    let plain = environment(id, json!({})).unwrap();
    let sensor = &plain.spec().observations[0];
    let sensor = if sensor.group.is_empty() { &sensor.name } else { sensor.group };
    let mut effects = json!({
        "info_parameters": true, "size_scale": [0.9, 1.2], "drag_scale": [0.5, 2],
        "actuator_failure": 0.8, "actuator_failure_seconds": [0, 3], "battery_wh": 1, "battery_charge": [0.5, 1],
        "reward": "reward - previous_reward_fin_travel + exp(-time) + previous_time * previous_is_success",
        "sensor_rate": {sensor: 0.7}, "sensor_latency": {sensor: 0.5},
    });
    effects.as_object_mut().unwrap().retain(|key, _| plain.config.contains_key(key));
    with(lively(id), effects)
}

fn ended(stepped: &Stepped) -> Vec<bool> {
    stepped.terminated.iter().zip(&stepped.truncated).map(|(terminated, truncated)| terminated | truncated).collect()
}

/// A pool in any mode against single environments that the test resets by hand, as Gymnasium's `SyncVectorEnv` does.
#[test]
fn a_pool_gives_the_bits_of_single_environments_in_every_mode() {
    for (id, mode) in environment_ids().flat_map(|id| MODES.map(|mode| (id, mode))) {
        let config = if mode == Autoreset::SameStep { troubled(id) } else { lively(id) };
        let seeds: Vec<u64> = (0..19).collect();
        let mut batch = pool(id, config.clone(), seeds.len(), mode);
        let mut singles: Vec<_> = seeds.iter().map(|_| pool(id, config.clone(), 1, Autoreset::Disabled)).collect();
        let first = singles.iter_mut().zip(&seeds).flat_map(|(single, &seed)| reset(single, &[seed]).observations);
        assert_eq!(first.collect::<Vec<_>>(), reset(&mut batch, &seeds).observations);
        let (mut rng, mut waiting, mut endings) = (Rng::seed_from_u64(1), vec![false; seeds.len()], 0);
        for _ in 0..100 {
            let actions = random_actions(&batch, &mut rng);
            let stepped = step(&mut batch, &actions);
            let (mut observations, mut last_observations) = (Vec::new(), Vec::new());
            for (env, (single, action)) in
                singles.iter_mut().zip(actions.chunks(actions.len() / seeds.len())).enumerate()
            {
                let (mut observed, outcome) = if mode == Autoreset::NextStep && waiting[env] {
                    (reset(single, &[]), (0.0, false, false))
                } else {
                    let own = step(single, action);
                    (own.observed, (own.rewards[0], own.terminated[0], own.truncated[0]))
                };
                assert_eq!(outcome, (stepped.rewards[env], stepped.terminated[env], stepped.truncated[env]));
                if mode == Autoreset::SameStep && (outcome.1 || outcome.2) {
                    last_observations.extend(std::mem::replace(&mut observed, reset(single, &[])).observations);
                }
                assert!(observed.infos.iter().zip(&stepped.observed.infos).all(|(own, column)| own[0] == column[env]));
                observations.extend(observed.observations);
            }
            assert_eq!(observations, stepped.observed.observations, "{id} {mode:?}");
            assert_eq!(last_observations, stepped.last_observed.observations, "{id} {mode:?}");
            waiting = ended(&stepped);
            endings += waiting.iter().filter(|&&ended| ended).count();
            if mode == Autoreset::Disabled && waiting.contains(&true) {
                assert!(matches!(batch.step(&actions, || None), Err(Error::NeedsReset(_))));
                batch.reset(Reset { mask: &waiting, ..Reset::default() }, || None).unwrap();
                singles
                    .iter_mut()
                    .zip(&waiting)
                    .filter(|(_, ended)| **ended)
                    .for_each(|(single, _)| _ = reset(single, &[]));
            }
        }
        assert!(endings >= 3 * seeds.len());
    }
}

#[test]
fn threads_change_no_bit() {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for id in environment_ids() {
        let [mut alone, mut shared] = [(); 2].map(|()| pool(id, lively(id), 10_003, Autoreset::SameStep));
        assert_eq!(reset(&mut alone, &[]), shared.reset(Reset::default(), || Some(&threads)).unwrap());
        let (mut rng, mut asked) = (Rng::seed_from_u64(2), 0);
        for _ in 0..40 {
            let actions = random_actions(&alone, &mut rng);
            let lend = || {
                asked += 1;
                Some(&threads)
            };
            assert!(step(&mut alone, &actions) == shared.step(&actions, lend).unwrap(), "{id}");
        }
        assert_eq!(asked, 40);
    }
}

#[test]
fn observations_keep_their_bounds_and_nothing_is_nan() {
    for id in environment_ids() {
        let (mut pool, mut rng) = (pool(id, json!({}), 16, Autoreset::NextStep), Rng::seed_from_u64(3));
        let spec = pool.environment().spec().clone();
        assert!(spec.infos.iter().any(|key| key.name == "is_success" && key.is_flag));
        reset(&mut pool, &[]);
        for _ in 0..1100 {
            let actions = random_actions(&pool, &mut rng);
            let Stepped { observed, rewards, .. } = step(&mut pool, &actions);
            let mut values = observed.observations.iter().zip(spec.observations.iter().cycle());
            assert!(values.all(|(value, c)| (c.low as f32..=c.high as f32).contains(value)), "{id}");
            assert!(observed.infos.iter().flatten().chain(&rewards).all(|value| value.is_finite()), "{id}");
        }
    }
}

#[test]
fn a_restored_pool_continues_to_the_same_bits() {
    for (id, config) in environment_ids().flat_map(|id| [(id, lively(id)), (id, troubled(id))]) {
        let [mut first, mut second] = [(); 2].map(|()| pool(id, config.clone(), 11, Autoreset::NextStep));
        let mut rng = Rng::seed_from_u64(4);
        reset(&mut first, &[5; 11]);
        for tick in 0..100 {
            let actions = random_actions(&first, &mut rng);
            let stepped = step(&mut first, &actions);
            if tick == 29 || tick == 45 {
                assert_eq!(second.restore(&first.snapshot().unwrap()).unwrap(), stepped.observed);
            } else if tick > 29 {
                assert_eq!(step(&mut second, &actions), stepped);
            }
        }
    }
}

#[test]
fn seeds_restart_a_stream_and_unseeded_resets_continue_it() {
    let id = "AuvDepth-v0";
    let mut pool = pool(id, lively(id), 2, Autoreset::Disabled);
    let unseeded = reset(&mut pool, &[]).observations;
    assert_ne!(unseeded[..6], unseeded[6..]);
    let (seeded, continued) = (reset(&mut pool, &[0, u64::MAX]).observations, reset(&mut pool, &[]).observations);
    assert_ne!(seeded, continued);
    assert_eq!(reset(&mut pool, &[0, u64::MAX]).observations, seeded);
    let mixed = pool.reset(Reset { seeds: &[0, 0], seed_mask: &[true, false], ..Reset::default() }, || None).unwrap();
    assert_eq!(mixed.observations, [&seeded[..6], &continued[6..]].concat());
}

#[test]
fn mistakes_in_a_config_name_the_key() {
    assert!(refusal("AuvDepht-v0", json!({})).contains(r#"nearest is "AuvDepth-v0""#));
    assert!(refusal("AuvDepth-v0", json!({"target_dept": 3})).contains(r#"nearest is "target_depth""#));
    assert!(refusal("AuvDepth-v0", json!({"target_depth": -3})).contains(r#""target_depth": -3 is outside"#));
    assert!(refusal("AuvDepth-v0", json!({"target_depth": "deep"})).contains(r#""target_depth": expected a number"#));
    assert!(refusal("AuvSonar-v0", json!({"max_episode_steps": 0})).contains("max_episode_steps"));
}

fn any_value() -> impl Strategy<Value = Value> {
    let number = || prop_oneof![Just(0.0), Just(1e-300), Just(1e300), -2.0..2.0, -200.0..200.0];
    prop_oneof![
        number().prop_map(Value::from),
        (0..300u32).prop_map(Value::from),
        prop::collection::vec(number(), 0..4).prop_map(Value::from),
        Just(Value::Null),
        Just(json!("text")),
    ]
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_config_is_refused_or_runs_soundly(
        id in prop::sample::select(environment_ids().collect::<Vec<_>>()),
        changes in prop::collection::vec((any::<prop::sample::Index>(), any_value()), 1..3),
    ) {
        let keys: Vec<_> = environment(id, json!({})).unwrap().config.keys().cloned().collect();
        let config = Value::Object(changes.into_iter().map(|(key, value)| (key.get(&keys).clone(), value)).collect());
        if let Err(error) = environment(id, config.clone()) {
            prop_assert!(error.to_string().starts_with("config key"), "{error}");
            return Ok(());
        }
        let (mut pool, mut rng) = (pool(id, config, 3, Autoreset::SameStep), Rng::seed_from_u64(5));
        reset(&mut pool, &[]);
        for _ in 0..10 {
            let actions = random_actions(&pool, &mut rng);
            let stepped = step(&mut pool, &actions);
            prop_assert!(stepped.observed.observations.iter().all(|value| value.is_finite()));
            prop_assert!(stepped.observed.infos.iter().flatten().all(|value| value.is_finite()));
        }
    }
}

/// An export repeats these words to whoever wires a policy to a vehicle.
#[test]
fn every_reading_and_action_says_what_it_means() {
    for id in environment_ids() {
        let environment = environment(id, json!({})).unwrap();
        let spec = environment.spec();
        let actions = if let auv_sim::ActionSpace::Box(actions) = &spec.actions { &actions[..] } else { &[] };
        for component in spec.observations.iter().chain(actions).filter(|component| component.steps_ago == 0) {
            assert!(!component.meaning.is_empty(), "{id}: {} needs `with_meaning`", component.name);
        }
    }
}
