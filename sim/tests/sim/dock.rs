//! AuvDock-v0.

use std::f64::consts::{FRAC_PI_2, PI};

use auv_sim::Autoreset;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::path::{at, drifting, idle_to_the_end};
use crate::support::*;

const ID: &str = "AuvDock-v0";

/// Drifts to the episode's end. Returns whether it docked and whether it collided, and its contact's speed, offset and angle.
fn drift(speed: f64, direction_deg: f64, start: [f64; 12], changes: Value) -> ([bool; 2], [f64; 3]) {
    let mut pool = single(ID, drifting(ID, speed, direction_deg, changes), &start);
    let (last, _) = idle_to_the_end(&mut pool, 2000);
    let flags = ["is_success", "collision", "out_of_bounds"].map(|name| info(&pool, &last, name) == 1.0);
    assert_eq!(flags.iter().filter(|&&flag| flag).count(), 1);
    ([flags[0], flags[1]], ["contact_speed", "contact_offset", "contact_angle"].map(|name| info(&pool, &last, name)))
}

const DOCKED: [bool; 2] = [true, false];
const COLLIDED: [bool; 2] = [false, true];
const MISSED: [bool; 2] = [false, false];

#[test]
fn each_limit_holds_on_both_of_its_sides() {
    // The BlueROV2's limits are 0.25 m/s, 0.138 m and 10 degrees, and its dock's radius is 0.328 m.
    for (speed, north, depth, heading_deg, expected) in [
        (0.24, 0.0, 20.0, 0.0, DOCKED),
        (0.26, 0.0, 20.0, 0.0, COLLIDED),
        (0.2, 0.09, 20.1, 0.0, DOCKED),
        (0.2, -0.1, 19.9, 0.0, COLLIDED),
        (0.2, 0.0, 20.0, -9.5, DOCKED),
        (0.2, 0.0, 20.0, 10.5, COLLIDED),
        (0.2, 0.0, 20.0, 180.0, COLLIDED),
        (0.2, 0.51, 20.0, 0.0, COLLIDED),
        (0.2, 0.53, 20.0, 0.0, MISSED),
    ] {
        let (ending, _) = drift(speed, 0.0, at(-1.0, north, depth, f64::to_radians(heading_deg)), json!({}));
        assert_eq!(ending, expected, "{speed} {north} {depth} {heading_deg}");
    }
}

#[test]
fn a_contact_is_measured_and_a_miss_is_not() {
    let (_, [speed, offset, angle]) = drift(0.2, 0.0, at(-1.0, 0.06, 20.08, 0.0), json!({}));
    assert_near("speed", speed, 0.2, 1e-6);
    assert_near("offset", offset, 0.1, 1e-6);
    assert_near("angle", angle, 0.0, 1e-6);
    assert_eq!(drift(0.5, 180.0, at(-1.0, 0.0, 20.0, 0.0), json!({})), (MISSED, [0.0; 3]));
}

#[test]
fn the_dock_cannot_be_entered_from_behind_or_from_the_side() {
    assert_eq!(drift(0.2, 180.0, at(2.0, 0.0, 20.0, 0.0), json!({})).0, COLLIDED);
    assert_eq!(drift(0.2, 90.0, at(0.2, -2.0, 20.0, 0.0), json!({})).0, COLLIDED);
}

#[test]
fn a_torpedos_tail_touches_too() {
    let stopped = json!({"vehicle": {"base": "remus100", "actuators": {"thrust": 1e-3, "propeller_torque": 0}}, "start_distance": 5});
    assert_eq!(drift(0.5, 0.0, at(-1.0, 1.1, 20.0, FRAC_PI_2), stopped.clone()).0, COLLIDED);
    assert_eq!(drift(0.5, 0.0, at(-1.0, 1.25, 20.0, FRAC_PI_2), stopped).0, MISSED);
}

#[test]
fn the_return_depends_on_where_the_vehicle_began_and_ended_and_on_its_time() {
    let mut pool = single(ID, drifting(ID, 0.1, 0.0, json!({"start_distance": 8})), &at(-1.035, 0.0, 20.0, 0.0));
    let (_, total) = idle_to_the_end(&mut pool, 100);
    assert_near("return", total, 100.0 + 40.0 * 0.995 / 8.0 - 100.0 * 0.05, 1e-3);
}

#[test]
fn the_fix_is_slow_late_and_sometimes_missing_and_the_depth_is_not() {
    let defaults = environment(ID, json!({})).unwrap().config;
    let timing = ["sensor_rate", "sensor_latency", "sensor_dropout"].map(|key| (key.into(), defaults[key].clone()));
    let config =
        drifting(ID, 0.1, 45.0, with(Value::Object(timing.into_iter().collect()), json!({"current_vertical": 0.02})));
    let mut pool = single(ID, config, &at(-9.0, 0.0, 20.0, 0.0));
    let mut ages = Vec::new();
    for tick in 1..=1000 {
        let stepped = step(&mut pool, &[0.0; 8]);
        let read = |name| column(&pool, &stepped.observed, name)[0];
        let now = 0.1 * f64::from(tick);
        let drifted = 0.1 * (PI / 4.0).cos() * (now - read("fix_age"));
        assert_near("to go", read("to_go"), 8.96 - drifted, 1e-3);
        assert_near("offset", read("offset_starboard"), -drifted, 1e-3);
        assert_near("depth", read("offset_down"), -0.02 * now, 1e-3);
        ages.push(read("fix_age"));
    }
    let arrivals: Vec<_> = ages[20..].array_windows().filter(|[before, now]| now < before).collect();
    assert!((65..92).contains(&arrivals.len()), "{}", arrivals.len());
    assert!(
        arrivals.iter().all(|[_, now]| (now - 0.8).abs() < 1e-4) && arrivals.iter().any(|[before, _]| *before > 2.0)
    );
}

#[test]
fn idling_never_docks_any_built_in_vehicle() {
    for vehicle in ["bluerov2-heavy", "remus100", "lauv"] {
        let mut pool = pool(ID, json!({"vehicle": vehicle}), 32, Autoreset::NextStep);
        let idle = vec![0.0; 32 * pool.environment().spec().actions.size()];
        reset(&mut pool, &[]);
        for _ in 0..600 {
            let stepped = step(&mut pool, &idle);
            assert!(!infos(&pool, &stepped.observed, "is_success").contains(&1.0), "{vehicle}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_long_step_gives_the_verdict_of_short_ones(north in -0.7..0.7, direction_deg in -20.0..20.0, speed in 0.1..1.0) {
        let [short, long] = [0.05, 1.0].map(|seconds| {
            let config = json!({"step_seconds": seconds, "start_distance": 1, "max_speed": 0.6});
            drift(speed, direction_deg, at(-1.0, north, 20.0, 0.0), config)
        });
        prop_assert_eq!(short.0, long.0);
        prop_assert!((short.1[1] - long.1[1]).abs() < 1e-6);
    }
}
