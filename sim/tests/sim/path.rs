//! AuvPath-v0.

use std::f64::consts::{FRAC_PI_2, TAU};

use auv_sim::{Autoreset, Pool, Stepped};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const ID: &str = "AuvPath-v0";

/// A BlueROV2 that weighs what it displaces, so that with no thrust it goes exactly where the current goes.
pub fn drifting(id: &str, speed: f64, direction_deg: f64, changes: Value) -> Value {
    let adrift = json!({
        "vehicle": "bluerov2-heavy", "net_buoyancy": 0, "current_speed": speed, "current_direction_deg": direction_deg,
    });
    let step = if id == ID { json!({"step_seconds": 0.25}) } else { json!({}) };
    with(with(with(calm(id), adrift), step), changes)
}

/// Level and at rest in the water.
pub fn at(x: f64, y: f64, depth: f64, heading: f64) -> [f64; 12] {
    [x, y, depth, 0.0, 0.0, heading, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
}

/// Idles to the episode's end. Returns the last step and the return.
pub fn idle_to_the_end(pool: &mut Pool, most_steps: usize) -> (Stepped, f64) {
    let idle = vec![0.0; pool.environment().spec().actions.size()];
    let mut total = 0.0;
    for _ in 0..most_steps {
        let stepped = step(pool, &idle);
        total += stepped.rewards[0];
        if stepped.terminated[0] {
            return (stepped, total);
        }
    }
    panic!("the episode goes on after {most_steps} steps");
}

fn first_readings(path: Value, start: [f64; 12]) -> impl Fn(&str) -> f64 {
    let mut pool = single(ID, drifting(ID, 0.0, 0.0, json!({"path": path, "usual_speed": 1})), &start);
    let stepped = step(&mut pool, &[0.0; 8]);
    move |name| column(&pool, &stepped.observed, name)[0]
}

#[test]
fn the_readings_have_the_manuals_signs() {
    // The path runs north, and after 4 m turns east and climbs at 1 in 4.
    let read = first_readings(json!([[0, 0, 20], [0, 4, 20], [40, 4, 10]]), at(0.3, 0.0, 20.2, FRAC_PI_2 - 0.1));
    let climb = 0.25f64.atan();
    for (name, expected) in [
        ("offset_starboard", 0.3),
        ("offset_down", 0.2),
        ("yaw", 0.1),
        ("path_climb", 0.0),
        ("ahead_2_turn", 0.0),
        ("ahead_3_turn", climb.cos().atan()),
        ("ahead_4_turn", FRAC_PI_2),
        ("ahead_4_climb", climb),
    ] {
        assert_near(name, read(name), expected, 0.006);
    }
}

#[test]
fn a_vertical_stretch_keeps_the_course_and_measures_square_to_itself() {
    let read = first_readings(json!([[0, 0, 10], [0, 0, 30]]), at(0.2, -0.3, 10.0, 0.0));
    for (name, expected) in [("offset_starboard", 0.3), ("offset_down", -0.2), ("ahead_1_turn", 0.0), ("yaw", 0.0)] {
        assert_near(name, read(name), expected, 1e-3);
    }
    assert_near("climb", read("path_climb"), -FRAC_PI_2, 1e-6);
}

#[test]
fn the_reward_and_the_endings_are_the_manuals() {
    let line = json!({"path": [[0, 0, 20], [9.95, 0, 20]]});
    let mut pool = single(ID, drifting(ID, 0.5, 0.0, line.clone()), &at(0.0, 0.4, 20.0, 0.0));
    let (last, total) = idle_to_the_end(&mut pool, 80);
    assert_eq!([info(&pool, &last, "is_success"), info(&pool, &last, "remaining_m")], [1.0, 0.0]);
    assert_near("error", info(&pool, &last, "cross_track_error"), 0.4, 1e-6);
    assert_near("return", total, 100.0 + 80.0 * (0.2 - 0.08 - 0.15 * (0.4f64 * 6.0).ln_1p()), 1e-3);

    let mut pool = single(ID, drifting(ID, 0.5, 90.0, line), &at(0.0, 0.05, 20.0, 0.0));
    let (last, _) = idle_to_the_end(&mut pool, 28);
    assert_eq!([info(&pool, &last, "is_success"), info(&pool, &last, "out_of_bounds")], [0.0, 1.0]);
    assert!(last.rewards[0] < -1000.0);
}

#[test]
fn cutting_a_corner_moves_on_to_the_next_leg_and_earns_only_the_way_travelled() {
    let corner = json!({"path": [[0, 0, 20], [2, 0, 20], [2, 20, 20]], "info_reward_terms": true});
    let mut pool = single(ID, drifting(ID, 0.5, 60.0, corner), &at(1.0, 0.0, 20.0, 0.0));
    let mut remaining = 21.0;
    let mut longest_jump = 0f64;
    for _ in 0..16 {
        let stepped = step(&mut pool, &[0.0; 8]);
        assert!(info(&pool, &stepped, "reward_progress") <= 0.2 + 1e-6);
        longest_jump = longest_jump.max(remaining - info(&pool, &stepped, "remaining_m"));
        remaining = info(&pool, &stepped, "remaining_m");
    }
    assert!(longest_jump > 1.0);
    assert_near("remaining", remaining, 20.0 - 3f64.sqrt(), 1e-3);
}

#[test]
fn a_path_that_comes_back_to_its_start_must_be_flown() {
    let circle = (0..=100).map(|point| TAU * f64::from(point) / 100.0).map(|turn| [turn.sin(), 1.0 - turn.cos(), 20.0]);
    for path in [json!(circle.collect::<Vec<_>>()), json!([[0, 0, 20], [5, 0, 20], [0, 0, 20]])] {
        let mut pool = single(ID, drifting(ID, 0.0, 0.0, json!({"path": path})), &at(-0.1, 0.0, 20.0, 0.0));
        let stepped = (0..50).map(|_| step(&mut pool, &[0.0; 8])).last().unwrap();
        assert!(info(&pool, &stepped, "remaining_m") > 6.0);
    }
}

/// The points of each environment's path, as its scene shows them.
fn drawn(config: Value) -> Vec<Vec<[f64; 3]>> {
    let mut pool = pool(ID, config, 40, Autoreset::Disabled);
    reset(&mut pool, &[]);
    (0..40).map(|env| pool.scene(env).unwrap().polylines.pop().unwrap().points).collect()
}

#[test]
fn drawn_paths_keep_to_their_keys() {
    let keys = json!({"leg_length": [30, 40], "line_spacing": 24, "leg_slope": 0.2, "start_depth": 10, "turn_deg": 45});
    for path in drawn(with(keys.clone(), json!({"path": "survey"}))) {
        assert_near("width", path.last().unwrap()[1].abs(), 48.0, 1e-9);
        assert!((30.0..=40.0).contains(&path[1][0]) && path[1][1] == 0.0);
    }
    for path in drawn(with(keys, json!({"path": "waypoints"}))) {
        assert_eq!(path.len(), 6);
        let legs: Vec<_> = path.array_windows().map(|[a, b]| [b[0] - a[0], b[1] - a[1], b[2] - a[2]]).collect();
        let length = |leg: &[f64; 3]| leg[0].hypot(leg[1]);
        assert!(legs.iter().all(|leg| (30.0..=40.0).contains(&length(leg)) && leg[2].abs() <= 0.2 * length(leg)));
        assert!(legs.array_windows().all(|[a, b]| a[0] * b[0] + a[1] * b[1] >= 0.707 * length(a) * length(b)));
        assert!(path.iter().all(|point| (-15.0..=-5.0).contains(&point[2])));
    }
    let surveys = drawn(json!({})).iter().filter(|path| path.len() > 6).count();
    assert!((10..=30).contains(&surveys), "{surveys}");
}

#[test]
fn a_long_path_on_a_national_grid_can_be_entered_anywhere_and_shows_only_what_is_near() {
    let point = |index: i32| [447_000.0 + f64::from(index), 6_104_000.0 + 30.0 * (f64::from(index) / 50.0).sin(), 20.0];
    let config = json!({"path": (0..100_000).map(point).collect::<Vec<_>>(), "start_share": [0, 1]});
    let mut pool = pool(ID, config, 16, Autoreset::Disabled);
    reset(&mut pool, &[]);
    let stepped = step(&mut pool, &[0.0; 48]);
    assert!(infos(&pool, &stepped.observed, "cross_track_error").iter().all(|&error| error < 1.5));
    assert!(rms(infos(&pool, &stepped.observed, "remaining_m")) > 30_000.0);
    let scene = pool.scene(3).unwrap();
    let shown = &scene.polylines[0].points;
    assert!(shown.len() <= 2000 && (shown[0][0]..shown[shown.len() - 1][0]).contains(&scene.position[0]));
}

proptest! {
    #![proptest_config(seeded(40))]

    /// Points that are added along a path's legs, however unevenly, change nothing.
    #[test]
    fn a_flight_does_not_depend_on_how_densely_its_path_is_given(
        corners in prop::collection::vec((2.0..8.0, -3.0..3.0, 19.0..21.0), 2..5),
        points_a_leg in prop::collection::vec(1..300, 4),
    ) {
        let mut sparse = vec![[0.0, 0.0, 20.0]];
        let mut dense = sparse.clone();
        for (&(east, y, depth), &count) in corners.iter().zip(&points_a_leg) {
            let from: [f64; 3] = sparse[sparse.len() - 1];
            let to = [from[0] + east, y, depth];
            sparse.push(to);
            let between = |share: f64| [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * share);
            dense.extend((1..=count).map(|point| between(f64::from(point) / f64::from(count))));
        }
        let [mut sparse, mut dense] = [sparse, dense].map(|path| {
            single(ID, drifting(ID, 0.5, 0.0, json!({"path": path, "max_cross_track": 50})), &at(0.01, 0.1, 20.0, 0.0))
        });
        for _ in 0..25 {
            let [a, b] = [&mut sparse, &mut dense].map(|pool| step(pool, &[0.0; 8]));
            prop_assert!(a.observed.observations.iter().zip(&b.observed.observations).all(|(a, b)| (a - b).abs() < 1e-4));
            prop_assert!((a.rewards[0] - b.rewards[0]).abs() < 1e-6);
            if a.terminated[0] {
                break;
            }
        }
    }
}
