//! Currents and waves.

use std::f64::consts::TAU;

use auv_sim::{Autoreset, Observed, Pool, environment_ids};
use rand::SeedableRng;
use serde_json::{Value, json};

use crate::support::{Rng, *};

const ID: &str = "AuvDepth-v0";

#[test]
fn a_steady_current_adds_only_its_drift() {
    for id in environment_ids() {
        let mut still = calm(id);
        let keys = environment(id, json!({})).unwrap().config;
        for (key, value) in [
            ("obstacles", json!([])),
            ("arena", json!([-500, 500])),
            ("target_altitude", json!(15)),
            ("start_at_target", json!(true)),
        ] {
            if keys.contains_key(key) {
                still[key] = value;
            }
        }
        let flowing = with(still.clone(), json!({"current_speed": 0.5, "current_direction_deg": 120}));
        let ([mut still, mut flowing], mut rng) =
            ([still, flowing].map(|config| single(id, config, &[])), Rng::seed_from_u64(1));
        for _ in 0..25 {
            let actions = random_actions(&still, &mut rng);
            step(&mut still, &actions);
            step(&mut flowing, &actions);
        }
        let [still, flowing] = [still, flowing].map(|pool| pool.scene(0).unwrap());
        assert_eq!(
            (still.attitude, still.velocity, still.rates),
            (flowing.attitude, flowing.velocity, flowing.rates),
            "{id}"
        );
        let north = if still.view == auv_sim::scene::View::Top { 0.75f64.sqrt() * 0.5 } else { 0.0 };
        for (axis, speed) in [-0.25, north, 0.0].into_iter().enumerate() {
            assert_near(id, flowing.water_velocity[axis], speed, 1e-12);
            assert_near(id, flowing.position[axis] - still.position[axis], speed * still.time, 1e-9);
        }
    }
}

/// Vehicles that fly level for ever, at this depth.
fn level_fleet(depth: f64, num_envs: usize, changes: Value) -> (Pool, Observed) {
    let config = json!({"net_buoyancy": 0, "target_depth": depth, "start_at_target": true, "info_true_state": true});
    let mut pool = pool(ID, with(config, changes), num_envs, Autoreset::Disabled);
    let observed = reset(&mut pool, &[]);
    (pool, observed)
}

fn after(pool: &mut Pool, steps: usize) -> Observed {
    (0..steps).map(|_| step(pool, &vec![0.0; pool.num_envs()]).observed).last().unwrap()
}

#[test]
fn gusts_have_their_size_and_their_memory() {
    let (mut pool, first) = level_fleet(
        100.0,
        8000,
        json!({"current_gust": 0.2, "current_gust_vertical": 0.05, "current_gust_seconds": 3}),
    );
    let later = after(&mut pool, 30);
    let [east, up] = [("true_water_east", 0.2), ("true_water_up", 0.05)].map(|(name, size)| {
        let (first, later) = (infos(&pool, &first, name), infos(&pool, &later, name));
        assert_near("mean", mean(later.clone()) / size, 0.0, 0.04);
        assert_near("size at the start", rms(first.clone()) / size, 1.0, 0.03);
        assert_near("size later", rms(later.clone()) / size, 1.0, 0.03);
        assert_near(
            "memory",
            mean(first.iter().zip(&later).map(|(a, b)| a * b)) / (size * size),
            (-1.0f64).exp(),
            0.04,
        );
        later
    });
    assert_near("correlation", mean(east.iter().zip(up).map(|(a, b)| a * b)) / 0.01, 0.0, 0.04);
}

#[test]
fn a_regular_wave_fades_with_depth_and_is_met_at_the_encounter_frequency() {
    let (frequency, wavenumber) = (TAU / 8.0, (TAU / 8.0).powi(2) / 9.81);
    for (depth, direction, toward) in [(4.0, 180, 1.0), (20.0, 0, -1.0), (10.0, 90, 0.0)] {
        let (mut pool, _) =
            level_fleet(depth, 1, json!({"wave_height": 0.1, "wave_components": 1, "wave_direction_deg": direction}));
        let heights: Vec<f64> = (0..900)
            .map(|_| {
                let observed = after(&mut pool, 1);
                infos(&pool, &observed, "true_y")[0]
            })
            .collect();
        let crests: Vec<_> =
            (1..899).filter(|&i| heights[i] > heights[i - 1] && heights[i] >= heights[i + 1]).collect();
        let period = 0.1 * (crests[crests.len() - 1] - crests[0]) as f64 / (crests.len() - 1) as f64;
        let encounter = frequency + toward * wavenumber * CRUISE;
        assert_near("period", period, TAU / encounter, 0.03);
        let swing = heights.iter().copied().fold(f64::MIN, f64::max) - heights.iter().copied().fold(f64::MAX, f64::min);
        assert_near("heave", swing / (0.1 * (-wavenumber * depth).exp() * frequency / encounter), 1.0, 0.02);
    }
}

#[test]
fn an_irregular_sea_has_its_significant_height_and_its_spectrum() {
    let (mut pool, _) = level_fleet(10.0, 2000, json!({"wave_height": 1.0, "wave_period": 8, "wave_components": 32}));
    let observed = after(&mut pool, 5);
    assert_near("height", 4.0 * rms((0..2000).map(|env| pool.scene(env).unwrap().surface[100][1])), 1.0, 0.05);
    // The Pierson-Moskowitz density, times the square of the orbital speed at 10 m for a unit amplitude.
    let peak = TAU / 8.0;
    let density = |w: f64| 5.0 / 16.0 * peak.powi(4) / w.powi(5) * (-1.25 * (peak / w).powi(4)).exp();
    let variance: f64 = (1..5000)
        .map(|i| f64::from(i) * 0.001)
        .map(|w| 0.001 * density(w) * (w * (-w * w / 9.81 * 10.0).exp()).powi(2))
        .sum();
    for name in ["true_water_east", "true_water_up"] {
        assert_near(name, rms(infos(&pool, &observed, name)) / variance.sqrt(), 1.0, 0.05);
    }
}

#[test]
fn impossible_seas_are_refused() {
    assert!(refusal(ID, json!({"wave_height": 3, "wave_period": 3})).contains("breaks"));
    assert!(refusal(ID, json!({"wave_height": 1, "wave_period": 6, "step_seconds": 1})).contains("wave_period"));
    assert!(refusal("AuvSonar-v0", json!({"wave_height": 1})).contains("unknown config key"));
}

/// The largest horizontal and vertical speeds of the water that a vehicle meets at the start of many episodes.
fn strongest_flow(id: &str, config: Value, start: &[f64]) -> [f64; 2] {
    let wave = json!({"wave_height": 2, "wave_period": 10, "wave_components": 1, "info_true_state": true});
    let mut pool = pool(id, with(with(calm(id), wave), config), 2000, Autoreset::Disabled);
    let start_states = start.repeat(2000);
    let observed = pool.reset(auv_sim::Reset { start_states: &start_states, ..Default::default() }, || None).unwrap();
    ["true_water_east", "true_water_up"].map(|name| infos(&pool, &observed, name).into_iter().fold(0.0, f64::max))
}

#[test]
fn waves_do_not_flow_through_a_floor() {
    let seabed = json!({"seabed": [[0, 10], [1000, 10]]});
    let floor = json!({"floor_depth": 10, "start_depth": 5, "depths": [4, 6], "obstacles": []});
    // Linear theory for a wave of 2 m and 10 s in 10 m of water, where its wavenumber is 0.06802 per metre.
    for (altitude, expected) in [(1.5, [0.8606, 0.0875]), (0.0, [0.8561, 0.0]), (10.0, [1.0619, 0.6283])] {
        let over_seabed = [0.0, altitude, 0.0, CRUISE, 0.0, 0.0, 0.0];
        let over_floor = crate::spatial::level_at(10.0 - altitude);
        for flow in [
            strongest_flow("AuvTerrain-v0", seabed.clone(), &over_seabed),
            strongest_flow("AuvNavigate3d-v0", floor.clone(), &over_floor),
        ] {
            assert_near("horizontal", flow[0], expected[0], 0.001);
            assert_near("vertical", flow[1], expected[1], 0.001);
        }
    }
}
