//! No legal config diverges, however it is flown.

use auv_sim::{ActionSpace, Autoreset, environment_ids};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::files::file;
use crate::support::{Rng, *};

/// Holds each action at one of its ends for a while, and fails if an environment diverges.
fn fly_hard(id: &str, config: &Value, rng: &mut Rng, steps: usize) {
    let mut pool = pool(id, config.clone(), 16, Autoreset::NextStep);
    let [low, high] = match &pool.environment().spec().actions {
        ActionSpace::Box(_) => [-1.0, 1.0],
        ActionSpace::Discrete(choices) => [0.0, choices.len() as f64 - 1.0],
    };
    let mut actions = vec![high; 16 * pool.environment().spec().actions.size()];
    reset(&mut pool, &std::array::from_fn::<u64, 16, _>(|_| rng.random()));
    for tick in 0..steps {
        for action in actions.iter_mut().filter(|_| rng.random_bool(0.1)) {
            *action = low + high - *action;
        }
        if let Err(error) = pool.step(&actions, || None) {
            panic!("{id} {config} at step {tick}: {error}");
        }
    }
}

#[test]
fn long_steps_in_rough_water_do_not_diverge() {
    let mut rng = Rng::seed_from_u64(1);
    fly_hard("AuvDepth-v0", &json!({"step_seconds": 1, "current_gust_vertical": 1}), &mut rng, 2000);
    fly_hard("AuvTerrain-v0", &json!({"step_seconds": 1, "wave_height": 5}), &mut rng, 2000);
}

#[test]
fn the_nps_auv_survives_extreme_actions_in_each_tasks_own_water() {
    let nps = file("vehicle", include_str!("../../../docs/examples/nps-auv-ii.toml"));
    for id in ["AuvFree-v0", "AuvDepthSea-v0", "AuvSonarSea-v0", "AuvNavigate3d-v0"] {
        fly_hard(id, &nps, &mut Rng::seed_from_u64(3), 2000);
    }
}

#[test]
fn random_legal_configs_do_not_diverge_under_extreme_actions() {
    let lrauv = file("vehicle", include_str!("../../../docs/examples/lrauv.toml"))["vehicle"].clone();
    let choices = json!({
        "vehicle": [null, null, null, "lauv", "bluerov2-heavy", lrauv],
        "step_seconds": [0.05, 0.3, 1, 1, 2],
        "current_speed": [0, 1, 10],
        "current_vertical": [0, 0, 0.5, [-10, 10]],
        "current_gust": [0, 1, 10],
        "current_gust_vertical": [0, 1, 10],
        "current_gust_seconds": [0.01, 5, 100],
        "wave_height": [0, 2, 20],
        "wave_period": [10, 16, 100],
        "hydrodynamic_spread": [0, 0.3, 0.6],
        "net_buoyancy": [null, [-25, 25], [-59, 59]],
        "thrust_scale": [1, [0.1, 10], 10],
        "fin_rate_limit_deg": [null, 1, 1000],
        "start_noise": [0, 5],
        "start_depth": [0, 10],
        "thrust_range": [0.6, 1],
    });
    // PROPTEST_CASES sets a longer run.
    let cases = proptest::test_runner::Config::default().cases;
    let ids: Vec<_> = environment_ids().collect();
    let mut rng = Rng::seed_from_u64(2);
    let mut flown = 0;
    while flown < cases {
        let id = ids.choose(&mut rng).unwrap();
        let known = environment(id, json!({})).unwrap().config;
        let keys = choices.as_object().unwrap().iter().filter(|(key, _)| known.contains_key(*key));
        let config: Value =
            keys.map(|(key, values)| (key, values.as_array().unwrap().choose(&mut rng).unwrap().clone())).collect();
        if environment(id, config.clone()).is_ok() {
            fly_hard(id, &config, &mut rng, 100);
            flown += 1;
        }
    }
}
