use auv_sim::Autoreset;
use auv_sim::scene::Scene;
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

const ID: &str = "AuvTerrain-v0";

fn seabed_height(scene: &Scene, x: f64) -> f64 {
    let east = scene.seabed.partition_point(|point| point[0] <= x);
    let ([x0, z0], [x1, z1]) = (scene.seabed[east - 1], scene.seabed[east]);
    z0 + (z1 - z0) * (x - x0) / (x1 - x0)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_altimeter_and_the_beams_match_marching_over_the_scene(
        pieces in prop::option::of(prop::collection::vec((0.5..15.0f64, 20.0..30.0f64), 2..20)),
        start in (-40.0..150.0f64, 0.5..12.0f64, -3.0..3.0f64),
    ) {
        let mut x = 0.0;
        let seabed = pieces.map(|pieces| pieces.into_iter().map(|(length, depth): (f64, f64)| { x += length; [x, depth] }).collect::<Vec<_>>());
        let mut pool = pool(ID, with(calm(ID), json!({"seabed": seabed})), 1, Autoreset::Disabled);
        let request = auv_sim::Reset { start_states: &[start.0, start.1, start.2, CRUISE, 0.0, 0.0, 0.0], ..Default::default() };
        let (observed, scene) = (pool.reset(request, || None).unwrap(), pool.scene(0).unwrap());
        assert_near("altimeter", infos(&pool, &observed, "altitude_error")[0], start.1 - 3.0, 1e-9);
        assert_near("altitude", scene.position[2] - seabed_height(&scene, start.0), start.1, 1e-9);
        for (index, beam) in scene.beams.iter().enumerate() {
            let (sin, cos) = (start.2 + beam.angle).sin_cos();
            let is_buried = |d: &f64| scene.position[2] + d * sin <= seabed_height(&scene, start.0 + d * cos);
            let marched = (0..6000).map(|mark| f64::from(mark) * 0.005).find(is_buried).unwrap_or(30.0);
            assert_near("beam", 30.0 * column(&pool, &observed, &format!("sonar_{index}"))[0], marched, 0.006);
        }
    }
}

#[test]
fn random_seabeds_have_their_depth_and_slope() {
    let mut pool = pool(ID, json!({"seabed_slope": 0.15}), 50, Autoreset::Disabled);
    reset(&mut pool, &[]);
    let seabeds: Vec<_> = (0..50).map(|env| pool.scene(env).unwrap().seabed).collect();
    assert_near("depth", mean(seabeds.iter().flatten().map(|point| -point[1])), 30.0, 0.1);
    let slopes = seabeds
        .iter()
        .flat_map(|points| points.windows(2).map(|pair| (pair[1][1] - pair[0][1]) / (pair[1][0] - pair[0][0])));
    assert_near("slope", rms(slopes), 0.15, 0.005);
}

#[test]
fn touching_ends_it_and_a_step_cannot_jump_a_spike() {
    for (seabed, action) in [(json!([[0, 30], [1, 30]]), 1.0), (json!([[2.0, 30], [2.001, 10], [2.002, 30]]), 0.0)] {
        let mut pool = single(ID, with(calm(ID), json!({"seabed": seabed})), &[0.0, 3.0, 0.0, CRUISE, 0.0, 0.0, 0.0]);
        for tick in 0.. {
            let stepped = step(&mut pool, &[action]);
            assert_eq!(info(&pool, &stepped, "collision") == 1.0, stepped.terminated[0]);
            if stepped.terminated[0] {
                assert_eq!((stepped.rewards[0], info(&pool, &stepped, "is_success")), (-100.0, 0.0));
                break;
            }
            assert!(stepped.rewards[0] > 0.0 && tick < if action == 0.0 { 7 } else { 50 });
        }
    }
}

#[test]
fn a_seabed_too_shallow_for_the_altitude_is_refused() {
    assert!(refusal(ID, json!({"seabed": [[0, 30], [100, 2]]})).contains("rise to a depth of 2.00 m"));
}
