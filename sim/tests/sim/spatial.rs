//! The six-degree-of-freedom model.

use std::f64::consts::FRAC_PI_2;

use auv_sim::Pool;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::reference::rows;
use crate::support::*;

const ID: &str = "AuvNavigate3d-v0";

/// A start state that heads north at cruise speed.
pub fn level_at(depth: f64) -> [f64; 12] {
    [0.0, 0.0, depth, 0.0, 0.0, FRAC_PI_2, CRUISE, 0.0, 0.0, 0.0, 0.0, 0.0]
}

/// Calm and empty water, level at 50 m unless `start` says otherwise.
pub fn open_water(changes: Value, start: Option<&[f64]>) -> Pool {
    let room = json!({"obstacles": [], "arena": [-1e5, 1e5], "floor_depth": 1e4, "waypoints": [[9e4, 9e4, 50]], "step_seconds": 0.1});
    single(ID, with(with(calm(ID), room), changes), start.unwrap_or(&level_at(50.0)))
}

#[test]
fn it_follows_the_reference_fin_steps() {
    let (mut pool, rows) = (open_water(json!({}), None), rows("spatial-fin-steps.csv"));
    assert_eq!(rows.len(), 150);
    for row in rows {
        let expected = |column: &str| row[column].parse::<f64>().unwrap();
        step(&mut pool, &[expected("stern_action"), expected("rudder_action"), 0.0]);
        let scene = pool.scene(0).unwrap();
        let ([east, north, up], [roll, pitch, heading]) = (scene.position, scene.attitude);
        let ([u, port, top], [p, q, turn]) = (scene.velocity, scene.rates);
        let found = [north, east, -up, roll, pitch, FRAC_PI_2 - heading, u, -port, -top, p, q, -turn];
        for (column, found) in
            ["north", "east", "down", "roll", "pitch", "yaw", "u", "v", "w", "p", "q", "r"].into_iter().zip(found)
        {
            assert_near(column, found, expected(column), 0.005);
        }
        assert_near("stern", scene.actuators[0].actual, expected("stern"), 1e-6);
        assert_near("rudder", scene.actuators[1].actual, expected("rudder"), 1e-6);
    }
}

#[test]
fn it_agrees_with_the_vertical_plane_model_in_a_pure_dive() {
    let mut spatial = open_water(json!({"vehicle": {"base": "remus100", "actuators": {"propeller_torque": 0}}}), None);
    let mut vertical = single("AuvDepth-v0", json!({}), &[0.0, -50.0, 0.0, CRUISE, 0.0, 0.0, 0.0]);
    for _ in 0..100 {
        step(&mut spatial, &[0.3, 0.0, 0.0]);
        step(&mut vertical, &[0.3]);
        assert_near("z", spatial.scene(0).unwrap().position[2], vertical.scene(0).unwrap().position[2], 0.02);
    }
    assert_near("the dive", spatial.scene(0).unwrap().position[2], -54.84, 0.01);
}

#[test]
fn the_level_model_turns_as_the_whole_one_does_when_nothing_tips_it() {
    let upright = json!({"base": "remus100", "body": {"zg": 0, "buoyancy": 299}, "actuators": {"propeller_torque": 0}});
    let mut spatial = open_water(json!({"vehicle": upright}), None);
    let config = json!({"vehicle": upright, "obstacles": [], "action": "continuous", "step_seconds": 0.1});
    let mut level = single("AuvSonarSea-v0", with(calm("AuvSonarSea-v0"), config), &[0.0, 0.0, FRAC_PI_2]);
    for _ in 0..100 {
        step(&mut spatial, &[0.0, 0.8, 0.0]);
        step(&mut level, &[0.8]);
    }
    let [spatial, level] = [spatial, level].map(|pool| pool.scene(0).unwrap());
    assert!(level.position[0] < -3.0, "a positive rudder turns to port");
    (0..2).for_each(|axis| assert_near("position", level.position[axis], spatial.position[axis], 0.001));
}

#[test]
fn energy_is_the_work_of_the_thrust() {
    let balanced = json!({"base": "remus100", "body": {"buoyancy": 299}, "actuators": {"propeller_torque": 0}});
    let mut spatial = open_water(json!({"vehicle": balanced}), None);
    let mut vertical = single("AuvDepth-v0", json!({"vehicle": balanced}), &[0.0, -50.0, 0.0, CRUISE, 0.0, 0.0, 0.0]);
    for (pool, action) in [(&mut spatial, &[0.0; 3][..]), (&mut vertical, &[0.0][..])] {
        let last = (0..50).map(|_| step(pool, action)).last().unwrap();
        assert_near("energy", info(pool, &last, "energy_j"), 3.86 * CRUISE * 5.0, 1e-3);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn no_attitude_and_no_actions_give_nan(
        attitude in (-3.1..3.1f64, prop_oneof![Just(FRAC_PI_2), Just(-FRAC_PI_2), -FRAC_PI_2..FRAC_PI_2], -3.1..3.1f64),
        velocity in prop_oneof![Just([0.0; 3]), [-4.6..4.6f64, -4.6..4.6f64, -4.6..4.6f64]],
        rates in prop_oneof![Just([0.0; 3]), [-2.0..2.0f64, -2.0..2.0f64, -2.0..2.0f64]],
        holds in prop::collection::vec(([-1.5..1.5f64, -1.5..1.5f64, -1.5..1.5f64], 1..60), 6),
    ) {
        let start = [[0.0, 0.0, 500.0], attitude.into(), velocity, rates].concat();
        let mut pool = open_water(json!({"step_seconds": 0.5, "info_true_state": true}), Some(&start));
        prop_assert!((pool.scene(0).unwrap().attitude[1] - attitude.1).abs() < 1e-7);
        for (action, steps) in holds {
            for _ in 0..steps {
                let observed = step(&mut pool, &action).observed;
                prop_assert!(observed.observations.iter().all(|value| value.is_finite()));
                prop_assert!(observed.infos.iter().flatten().all(|value| value.is_finite()));
            }
        }
        prop_assert!(pool.scene(0).unwrap().velocity.iter().all(|speed| speed.abs() < 8.0));
    }
}
