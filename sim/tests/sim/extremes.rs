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
    fly_random_configs(&choices, proptest::test_runner::Config::default().cases);
}

#[test]
fn widely_drawn_and_failing_vehicles_do_not_diverge_under_extreme_actions() {
    let lrauv = file("vehicle", include_str!("../../../docs/examples/lrauv.toml"))["vehicle"].clone();
    let choices = json!({
        "vehicle": [null, null, "lauv", "bluerov2-heavy", "bluerov2-heavy", lrauv],
        "step_seconds": [0.05, 0.2, 0.5],
        "hydrodynamic_spread": [0, 0.6],
        "thrust_scale": [1],
        "net_buoyancy": [null],
        "size_scale": [1, [0.5, 2], [0.2, 5]],
        "cruise_speed": [null, null, [0.31, 3]],
        "buoyancy_share": [null, [-0.2, 0.2]],
        "stability_scale": [1, [0.05, 20]],
        "trim_deg": [0, [-45, 45]],
        "added_mass_scale": [1, [0.1, 20]],
        "drag_scale": [1, [0.05, 1], [0.05, 20]],
        "linear_drag_speed": [0, [0, 2]],
        "lift_scale": [1, [0.1, 10]],
        "fin_scale": [1, [0.1, 10]],
        "fin_limit_deg": [null, [1, 90]],
        "fin_rate_limit_deg": [null, [1, 1000]],
        "actuator_lag": [null, [0.001, 10]],
        "thruster_shift_z": [0, 0, [-0.19, 0.19]],
        "actuator_failure": [0, 1],
        "actuator_failure_seconds": [[0, 3]],
        "battery_wh": [null, 0.01],
    });
    fly_random_configs(&choices, proptest::test_runner::Config::default().cases / 2);
}

/// Flies this many legal configs, each with a random id and one of the `choices` for each key.
fn fly_random_configs(choices: &Value, cases: u32) {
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
