//! A long step must give the verdict of many short ones.

use auv_sim::{Autoreset, Pool};
use serde_json::{Value, json};

use crate::spatial::open_water;
use crate::support::*;

const LEVEL: &str = "AuvSonarSea-v0";

/// When each environment first has the flag, while it holds one action.
fn first_times(pool: &mut Pool, action: &[f64], flag: &str, seconds: f64) -> Vec<Option<f64>> {
    let step_seconds = pool.environment().spec().step_seconds;
    let actions = action.repeat(pool.num_envs());
    let mut times = vec![None; pool.num_envs()];
    let mut is_over = vec![false; pool.num_envs()];
    for tick in 1..=(seconds / step_seconds).round() as u32 {
        let stepped = step(pool, &actions);
        for (env, value) in infos(pool, &stepped.observed, flag).into_iter().enumerate() {
            if value == 1.0 && !is_over[env] {
                times[env] = Some(f64::from(tick) * step_seconds);
            }
            is_over[env] |= stepped.terminated[env];
        }
    }
    times
}

fn level(changes: &Value, step_seconds: f64, num_envs: usize) -> Pool {
    let config = with(calm(LEVEL), json!({"action": "continuous", "step_seconds": step_seconds}));
    let mut pool = pool(LEVEL, with(config, changes.clone()), num_envs, Autoreset::NextStep);
    reset(&mut pool, &(0..num_envs as u64).collect::<Vec<_>>());
    pool
}

#[test]
fn a_mover_is_followed_through_the_step() {
    let mover = |x, y, to_y| json!([{"x": x, "y": y, "radius": 1, "to_x": x, "to_y": to_y, "speed": 10}]);
    for (map, collides) in [
        (mover(6.0, 37.5, -60.0), true),
        // It turns back on the hull, and is far from it at both ends of the step.
        (mover(4.6, 31.0, 1.0), true),
        // It crosses the vehicle's track after the vehicle has gone by.
        (mover(3.2, 40.0, -60.0), false),
    ] {
        for step_seconds in [0.02, 0.5, 2.0] {
            let mut pool = level(&json!({"obstacles": map, "start_heading_deg": 0}), step_seconds, 1);
            assert_eq!(
                first_times(&mut pool, &[0.0], "collision", 6.0)[0].is_some(),
                collides,
                "{map} at {step_seconds}"
            );
        }
    }
}

#[test]
fn random_maps_give_the_same_collisions_at_any_step() {
    for (speed, patrol_length, rudder) in [(0.5, 20.0, 0.0), (10.0, 20.0, 0.1), (10.0, 0.5, 0.0), (3.0, 5.0, 1.0)] {
        let map = json!({
            "start": [50, 50], "start_clearance": 2, "obstacle_area": [30, 70], "obstacle_radius": [0.3, 1.5], "obstacle_gap": 0,
            "moving_count": 20, "moving_speed": speed, "patrol_length": patrol_length, "beams": 1, "sonar_range": 1,
        });
        let collisions = |step_seconds| first_times(&mut level(&map, step_seconds, 200), &[rudder], "collision", 12.0);
        let fine = collisions(0.02);
        assert!(fine.iter().flatten().count() > 40);
        for step_seconds in [0.5, 2.0] {
            let in_steps = |time: &Option<f64>| time.map(|time| (time / step_seconds - 1e-9).ceil());
            let differing =
                collisions(step_seconds).iter().zip(&fine).filter(|(a, b)| in_steps(a) != in_steps(b)).count();
            // A graze may go either way, as the two flights differ by millimetres.
            assert!(differing <= 2, "{differing} differ at {step_seconds} s with {map}");
        }
    }
}

#[test]
fn what_lies_beyond_the_goal_is_not_met() {
    for beyond in [json!({"arena": [-20, 20]}), json!({"obstacles": [[21.7, 0, 0.5]]})] {
        let config =
            with(json!({"goal": [19.5, 0], "goal_radius": 0.5, "obstacles": [], "start_heading_deg": 0}), beyond);
        assert_eq!(first_times(&mut level(&config, 2.0, 1), &[0.0], "is_success", 20.0), [Some(14.0)], "{config}");
    }
}

#[test]
fn a_turn_that_leaves_the_arena_within_a_step_is_out_of_bounds() {
    let circling =
        |edge: f64| json!({"obstacles": [], "start_heading_deg": 0, "goal": [-90, -90], "arena": [-100, edge]});
    let mut pool = level(&circling(100.0), 2.0, 1);
    let mut furthest: f64 = 0.0;
    for _ in 0..8 {
        step(&mut pool, &[-1.0]);
        furthest = furthest.max(pool.scene(0).unwrap().position[0]);
    }
    for step_seconds in [0.02, 2.0] {
        let times =
            first_times(&mut level(&circling(furthest + 0.001), step_seconds, 1), &[-1.0], "out_of_bounds", 16.0);
        assert!(times[0].is_some(), "{step_seconds}");
    }
}

#[test]
fn one_step_can_pass_many_waypoints_in_their_order() {
    let reached = |norths: &[f64]| {
        let waypoints: Vec<_> = norths.iter().map(|north| [0.0, *north, 50.0]).chain([[0.0, 900.0, 50.0]]).collect();
        let config = json!({"waypoints": waypoints, "goal_radius": 0.4, "step_seconds": 2, "info_reward_terms": true});
        let mut pool = open_water(config, None);
        let stepped = step(&mut pool, &[0.0; 3]);
        [info(&pool, &stepped, "waypoints_reached"), info(&pool, &stepped, "reward_waypoint")]
    };
    assert_eq!(reached(&[0.8, 1.6, 2.4]), [3.0, 75.0]);
    assert_eq!(reached(&[2.4, 0.8]), [1.0, 25.0]);
}

#[test]
fn a_point_mass_cannot_jump_its_goal() {
    let config = json!({"obstacles": [], "speed": 30, "goal": [15, 0], "goal_half_width": 2});
    let mut pool = single("AuvSonar-v0", config, &[0.0; 3]);
    assert_eq!(step(&mut pool, &[2.0]).rewards, [100.0]);
}

#[test]
fn the_seabed_is_touched_alike_at_any_step() {
    let id = "AuvTerrain-v0";
    let ramp: Vec<_> = (0..100).map(|point| [0.1 * f64::from(point), 30.0 - 0.03 * f64::from(point)]).collect();
    for (seabed, [altitude, pitch], least, most) in [
        // A climb close above a slope passes points that are higher than where the step began.
        (json!({"seabed": ramp}), [0.6, 0.3], 0, 0),
        (json!({"seabed_wavelengths": [2, 3], "seabed_slope": 0.5}), [0.45, 0.0], 20, 180),
    ] {
        let [fine, coarse] = [0.01, 1.0].map(|step_seconds| {
            let config = with(with(calm(id), seabed.clone()), json!({"step_seconds": step_seconds, "sonar_range": 1}));
            let mut pool = pool(id, config, 200, Autoreset::NextStep);
            let seeds: Vec<_> = (0..200).collect();
            let start_states = [0.0, altitude, pitch, CRUISE, 0.0, 0.0, 0.0].repeat(200);
            pool.reset(auv_sim::Reset { seeds: &seeds, start_states: &start_states, ..Default::default() }, || None)
                .unwrap();
            first_times(&mut pool, &[0.0], "collision", 1.0)
        });
        assert!((least..=most).contains(&fine.iter().flatten().count()));
        assert!(fine.iter().zip(&coarse).filter(|(a, b)| a.is_some() != b.is_some()).count() <= 2, "{seabed}");
    }
}
