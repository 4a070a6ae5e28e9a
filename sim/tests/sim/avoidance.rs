use std::f64::consts::PI;

use auv_sim::Autoreset;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const ID: &str = "AuvSonar-v0";
const STRAIGHT: f64 = 2.0;

/// The reward and the ending of one straight step.
fn one_step(config: Value, start: [f64; 3]) -> (f64, Vec<&'static str>) {
    let mut pool = single(ID, config, &start);
    let stepped = step(&mut pool, &[STRAIGHT]);
    let endings = ["is_success", "collision", "out_of_bounds"].into_iter();
    let endings: Vec<_> = endings.filter(|name| info(&pool, &stepped, name) == 1.0).collect();
    assert_eq!(stepped.terminated[0], !endings.is_empty());
    (stepped.rewards[0], endings)
}

#[test]
fn endings_take_effect_in_their_order() {
    assert_eq!(one_step(json!({"obstacles": []}), [89.5, 100.0, 0.0]), (100.0, vec!["is_success"]));
    assert_eq!(one_step(json!({"obstacles": []}), [-19.5, 0.0, PI]), (-50.0, vec!["out_of_bounds"]));
    assert_eq!(
        one_step(json!({"obstacles": [], "arena": [-20, 100]}), [99.5, 95.0, 0.0]),
        (-50.0, vec!["out_of_bounds"])
    );
    assert_eq!(one_step(json!({"obstacles": [[91, 100, 1]]}), [89.5, 100.0, 0.0]), (-50.0, vec!["collision"]));
    assert_eq!(one_step(json!({"obstacles": [[-21, 0, 1]]}), [-19.5, 0.0, PI]), (-50.0, vec!["collision"]));
}

#[test]
fn a_stride_cannot_jump_a_small_obstacle() {
    assert_eq!(one_step(json!({"obstacles": [[0.5, 0.05, 0.1]]}), [0.0; 3]).1, ["collision"]);
    assert!(one_step(json!({"obstacles": [[0.5, 0.15, 0.1]]}), [0.0; 3]).1.is_empty());
    assert_eq!(one_step(json!({"obstacles": [[10, 0, 0.1]], "speed": 50}), [0.0; 3]).1, ["collision"]);
}

#[test]
fn an_echo_at_whole_metres_is_not_rounded_further() {
    let mut pool = single(ID, json!({"obstacles": [[0, 16, 5]]}), &[0.0, 0.0, PI / 2.0]);
    assert_eq!(step(&mut pool, &[STRAIGHT]).observed.observations[3], (10.0f64 / 30.0) as f32);
}

#[test]
fn circling_is_truncated_after_400_steps() {
    let mut pool = single("AuvSonarSingle-v0", json!({}), &[]);
    for tick in 1..=400 {
        let stepped = step(&mut pool, &[4.0]);
        assert_eq!((stepped.terminated[0], stepped.truncated[0]), (false, tick == 400));
        assert_eq!(info(&pool, &stepped, "path_m"), f64::from(tick));
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn beams_match_marching_along_them(
        obstacles in prop::collection::vec((0.0..60.0, 0.0..60.0, 0.5..8.0), 0..20),
        start in (0.0..60.0, 0.0..60.0, -PI..PI),
        beams in 1..20usize,
    ) {
        let pool = single(ID, json!({"obstacles": obstacles, "beams": beams}), &[start.0, start.1, start.2]);
        let scene = pool.scene(0).unwrap();
        prop_assert_eq!(scene.beams.len(), beams);
        for beam in scene.beams {
            let (sin, cos) = (start.2 + beam.angle).sin_cos();
            let blocked = |d: &f64| obstacles.iter().any(|&(x, y, r): &(f64, f64, f64)| (start.0 + d * cos - x).hypot(start.1 + d * sin - y) <= r);
            let marched = (0..6000).map(|mark| f64::from(mark) * 0.005).find(blocked);
            prop_assert!((beam.distance - marched.unwrap_or(30.0)).abs() < 0.006, "{beam:?} against {marched:?}");
        }
    }

    #[test]
    fn random_maps_have_no_overlap(seed: u64, count in 0..=39usize) {
        let mut pool = pool(ID, json!({"obstacle_count": count}), 1, Autoreset::Disabled);
        reset(&mut pool, &[seed]);
        let obstacles = pool.scene(0).unwrap().obstacles;
        prop_assert_eq!(obstacles.len(), count);
        for (index, &[x, y, radius]) in obstacles.iter().enumerate() {
            prop_assert!((10.0..=90.0).contains(&x) && (10.0..=90.0).contains(&y) && radius == 5.0);
            prop_assert!(obstacles[..index].iter().all(|other| (x - other[0]).hypot(y - other[1]) >= 10.0));
        }
    }
}

#[test]
fn impossible_maps_are_refused() {
    assert!(refusal(ID, json!({"obstacle_count": 50})).contains("too dense"));
    assert!(refusal(ID, json!({"obstacle_count": 2, "obstacle_area": [0, 7]})).contains("too dense"));
    assert!(refusal(ID, json!({"obstacles": [[1, 2, 3], [1, 2, -3]]})).contains("obstacles[1]"));
    assert!(refusal(ID, json!({"obstacles": [[1, 2]]})).contains("obstacles[0]"));
    assert!(refusal("AuvSonarTen-v0", json!({"obstacle_count": 5})).contains("only to random maps"));
}

#[test]
fn a_start_heading_can_be_drawn() {
    let mut pool = pool("AuvSonar-v0", json!({"start_heading_deg": [-90, 0]}), 200, auv_sim::Autoreset::Disabled);
    reset(&mut pool, &[]);
    let headings: Vec<f64> = (0..200).map(|env| pool.scene(env).unwrap().attitude[2].to_degrees()).collect();
    assert!(headings.iter().all(|heading| (-90.0..=0.0).contains(heading)));
    assert_near("mean", mean(headings), -45.0, 6.0);
}
