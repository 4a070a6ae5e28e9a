//! AuvTraffic-v0: that nothing but crossing the field pays, and the truth about its movers.

use auv_sim::scene::Scene;
use auv_sim::{Autoreset, Observed, Pool};
use serde_json::json;

use crate::support::*;

const ID: &str = "AuvTraffic-v0";
const AHEAD: f64 = 2.0;

/// The share of a straight way that lies inside circles, still or moving.
fn covered_share(scene: &Scene, from: [f64; 2], to: [f64; 2]) -> f64 {
    mean((0..=50).map(|mark| {
        let [x, y] = [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * f64::from(mark) / 50.0);
        f64::from(scene.obstacles.iter().any(|circle| (circle[0] - x).hypot(circle[1] - y) < circle[2]))
    }))
}

#[test]
fn the_arenas_edges_are_as_crowded_as_its_middle() {
    let mut pool = pool(ID, json!({}), 1000, Autoreset::Disabled);
    reset(&mut pool, &[]);
    let scenes: Vec<_> = (0..1000).map(|env| pool.scene(env).unwrap()).collect();
    let crowding = |from, to| mean(scenes.iter().map(|scene| covered_share(scene, from, to)));
    let middle = crowding([25.0, 25.0], [80.0, 80.0]);
    assert!(middle > 0.08, "{middle}");
    for (from, to) in [
        ([20.0, -20.0], [120.0, -20.0]),
        ([120.0, -20.0], [120.0, 80.0]),
        ([-20.0, 20.0], [-20.0, 120.0]),
        ([-20.0, 120.0], [80.0, 120.0]),
    ] {
        assert!(crowding(from, to) > 0.85 * middle, "{from:?}: {} against {middle}", crowding(from, to));
    }
}

/// The mean return of a policy that chooses each rudder level from the goal's bearing.
fn mean_return(choose: impl Fn(f64) -> f64) -> f64 {
    let mut pool = pool(ID, json!({}), 400, Autoreset::NextStep);
    let mut observed = reset(&mut pool, &[]);
    let mut is_flying = [true; 400];
    let mut total = 0.0;
    while is_flying.contains(&true) {
        let actions: Vec<_> = column(&pool, &observed, "goal_bearing").into_iter().map(&choose).collect();
        let stepped = step(&mut pool, &actions);
        for (env, is_flying) in is_flying.iter_mut().enumerate().filter(|(_, is_flying)| **is_flying) {
            total += stepped.rewards[env];
            *is_flying = !(stepped.terminated[env] || stepped.truncated[env]);
        }
        observed = stepped.observed;
    }
    total / 400.0
}

#[test]
fn even_a_blind_dash_for_the_goal_pays_better_than_circling() {
    let dash = mean_return(|bearing| AHEAD + (bearing * 20.0).round().clamp(-1.0, 1.0));
    for level in [0.0, 1.0, 3.0, 4.0] {
        let circling = mean_return(|_| level);
        assert!(circling < dash.min(0.0), "level {level}: {circling} against {dash}");
    }
}

/// The first environment's numbers for one of its nearest movers.
fn mover(pool: &Pool, observed: &Observed, rank: usize) -> [f64; 5] {
    ["ahead", "port", "v_ahead", "v_port", "radius"]
        .map(|part| infos(pool, observed, &format!("true_mover_{rank}_{part}"))[0])
}

#[test]
fn the_nearest_movers_are_those_of_the_scene() {
    // Over 64 circles are found through an index.
    let many = json!({"moving_count": 70, "obstacle_area": [-90, 190]});
    let mut compared = 0;
    for (seed, config) in (0..20).zip([json!({}), many].iter().cycle()) {
        let only_movers = json!({"info_true_state": true, "obstacle_count": 0, "start": [50, 50]});
        let mut pool = pool(ID, with(only_movers, config.clone()), 1, Autoreset::NextStep);
        reset(&mut pool, &[seed]);
        let observed = (0..10).map(|_| step(&mut pool, &[AHEAD])).collect::<Vec<_>>().pop().unwrap().observed;
        let scene = pool.scene(0).unwrap();
        let (sin, cos) = scene.attitude[2].sin_cos();
        let seen = |&[x, y, radius]: &[f64; 3]| {
            let east = x - scene.position[0];
            let north = y - scene.position[1];
            [east * cos + north * sin, north * cos - east * sin, radius]
        };
        let gap = |[ahead, port, radius]: &[f64; 3]| ahead.hypot(*port) - radius;
        let mut near: Vec<_> = scene.obstacles.iter().map(seen).filter(|mover| gap(mover) < 30.0).collect();
        near.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
        compared += near.len().min(4);
        near.resize(4, [-30.0, 0.0, 0.0]);
        for (rank, expected) in near.into_iter().enumerate() {
            let [ahead, port, _, _, radius] = mover(&pool, &observed, rank);
            (0..3).for_each(|part| assert_near("mover", [ahead, port, radius][part], expected[part], 1e-9));
        }
    }
    assert!(compared > 40, "{compared}");
}

#[test]
fn a_movers_velocity_is_the_rate_of_its_place_through_its_turns() {
    let map = json!([[15, -8, 2], {"x": 20, "y": 10, "radius": 2, "to_x": 23, "to_y": 14, "speed": 1}]);
    let config = json!({"obstacles": map, "info_true_state": true, "current_speed": 0.3, "current_direction_deg": 60});
    let mut pool = single(ID, with(calm(ID), config), &[0.0; 3]);
    let observed: Vec<_> = (0..30).map(|_| step(&mut pool, &[AHEAD]).observed).collect();
    let mut directions = Vec::new();
    for pair in observed.windows(2) {
        let [before, after] = [0, 1].map(|index| mover(&pool, &pair[index], 0));
        assert_eq!(mover(&pool, &pair[0], 1)[4], 0.0, "the circle that stands still is no mover");
        // It turns just as a step ends.
        for axis in 0..2 {
            assert_near("velocity", (after[axis] - before[axis]) / 0.5, before[2 + axis], 0.01);
        }
        directions.push(before[3] > 0.0);
    }
    assert!(directions.contains(&true) && directions.contains(&false));
}
