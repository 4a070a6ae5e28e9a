//! What a reset draws is as configured, or the config is refused.

use auv_sim::Autoreset;
use auv_sim::scene::Scene;
use serde_json::{Value, json};

use crate::support::*;

const SPATIAL: &str = "AuvNavigate3d-v0";

fn scenes(id: &str, config: Value) -> Vec<Scene> {
    let mut pool = pool(id, config, 300, Autoreset::Disabled);
    reset(&mut pool, &[]);
    (0..300).map(|env| pool.scene(env).unwrap()).collect()
}

#[test]
fn every_leg_has_its_length_and_slope() {
    let seamount = json!([{"x": 40, "y": 40, "depth": 15, "radius": 33}]);
    for (config, shortest, longest) in [
        (json!({"obstacles": seamount}), 40.0, 60.0),
        (json!({"leg_length": 110, "obstacles": []}), 110.0, 110.0),
        (json!({"start_depth": 3}), 40.0, 60.0),
    ] {
        for scene in scenes(SPATIAL, config) {
            let mut from = scene.position;
            for [x, y, z, _] in scene.waypoints {
                let length = (x - from[0]).hypot(y - from[1]);
                assert!((shortest - 1e-9..=longest + 1e-9).contains(&length), "{length}");
                assert!((z - from[2]).abs() <= 0.15 * length + 1e-9 && (8.0..=22.0).contains(&-z));
                from = [x, y, z];
            }
        }
    }
}

#[test]
fn a_first_leg_is_as_steep_as_it_must_be_to_reach_the_depths() {
    let deep = [0.0, 0.0, 40.0, 0.0, 0.0, 0.0, 1.5, 0.0, 0.0, 0.0, 0.0, 0.0];
    let mut drawn = scenes(SPATIAL, json!({"floor_depth": 60, "start_depth": 35}));
    drawn.push(single(SPATIAL, json!({"floor_depth": 60}), &deep).scene(0).unwrap());
    for scene in drawn {
        let [x, y, z, _] = scene.waypoints[0];
        assert!((40.0..=60.0).contains(&(x - scene.position[0]).hypot(y - scene.position[1])));
        assert_eq!(z, -22.0);
    }
    let shallow = scenes(SPATIAL, json!({"leg_length": [20, 30], "start_depth": 1}));
    assert!(shallow.iter().all(|scene| scene.waypoints[0][2] == -8.0));
}

#[test]
fn legs_that_cannot_fit_are_refused() {
    for config in [
        json!({"leg_length": 200, "waypoint_count": 1}),
        json!({"obstacles": [{"x": 45, "y": 45, "depth": 15, "radius": 50}]}),
    ] {
        assert!(refusal(SPATIAL, config).contains("find no room for waypoints"));
    }
}

#[test]
fn every_mover_moves() {
    let id = "AuvSonarSea-v0";
    let cramped =
        json!({"start": [30, 50], "goal": [70, 50], "patrol_length": 200, "obstacle_count": 0, "polygon_count": 0});
    assert!(scenes(id, cramped).iter().all(|scene| scene.patrols.len() == 3));
}

#[test]
fn no_random_obstacle_covers_the_start() {
    for scene in scenes("AuvSonar-v0", json!({"start": [50, 50]})) {
        assert!(scene.obstacles.iter().all(|&[x, y, radius]| (x - 50.0).hypot(y - 50.0) >= radius));
    }
}
