//! AuvSonarSea-v0 and AuvNavigate3d-v0.

use std::f64::consts::PI;

use auv_sim::scene::Scene;
use auv_sim::{Autoreset, Pool, Stepped};
use proptest::prelude::*;
use rand::SeedableRng;
use serde_json::{Value, json};

use crate::spatial::{level_at, open_water};
use crate::support::{Rng, *};

const LEVEL: &str = "AuvSonarSea-v0";
const SPATIAL: &str = "AuvNavigate3d-v0";

/// Points all over the outlines of a level scene's obstacles, no more than 1 cm apart.
fn outlines(scene: &Scene) -> Vec<[f64; 2]> {
    let shares = || (0..5000).map(|mark| f64::from(mark) / 5000.0);
    let circles = scene
        .obstacles
        .iter()
        .flat_map(|&[x, y, r]| shares().map(move |s| [x + r * (2.0 * PI * s).cos(), y + r * (2.0 * PI * s).sin()]));
    let walls = scene.polygons.iter().flat_map(|corners| corners.iter().zip(corners.iter().cycle().skip(1)));
    circles.chain(walls.flat_map(|(a, b)| shares().map(move |s| [0, 1].map(|i| a[i] + (b[i] - a[i]) * s)))).collect()
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn level_beams_read_the_nearest_point_in_their_wedge(
        seed: u64, width in 3.0..60.0f64, field in 90.0..360.0f64, steps in 0..15usize, many: bool,
    ) {
        let mut config = json!({"beam_width_deg": width, "field_of_view_deg": field, "start": [50, 50], "start_clearance": 9, "start_heading_deg": [-180, 180]});
        if many {
            config = with(config, json!({"obstacle_count": 60, "moving_count": 10, "polygon_count": 20, "obstacle_area": [-90, 190]}));
        }
        let mut pool = pool(LEVEL, with(config, json!({"obstacle_gap": 0})), 1, Autoreset::NextStep);
        reset(&mut pool, &[seed]);
        let is_over = (0..steps).any(|_| step(&mut pool, &[2.0]).terminated[0]);
        let scene = pool.scene(0).unwrap();
        let offsets = outlines(&scene).into_iter().map(|[x, y]| [x - scene.position[0], y - scene.position[1]]);
        let polar: Vec<_> = offsets.map(|[x, y]| (x.hypot(y), [x, y])).filter(|(distance, _)| *distance < 30.0).collect();
        for beam in scene.beams.iter().filter(|_| !is_over) {
            let (sin, cos) = (scene.attitude[2] + beam.angle).sin_cos();
            let inside = polar.iter().filter(|(distance, [x, y])| x * cos + y * sin >= distance * (beam.width / 2.0).cos());
            assert_near("beam", beam.distance, inside.map(|(distance, _)| *distance).fold(30.0, f64::min), 0.02);
        }
    }

    #[test]
    fn spatial_beams_read_the_nearest_point_in_their_cone(
        spheres in prop::collection::vec((-25.0..25.0f64, -25.0..25.0f64, 30.0..70.0f64, 2.0..6.0f64), 12),
        attitude in (-3.0..3.0f64, -1.5..1.5f64, -3.0..3.0f64),
    ) {
        let spheres = spheres.into_iter().filter(|&(x, y, _, r): &(f64, f64, f64, f64)| x.hypot(y) > r + 2.0);
        let map: Vec<_> = spheres.map(|(x, y, depth, radius)| json!({"x": x, "y": y, "depth": depth, "radius": radius})).collect();
        let start = [[0.0, 0.0, 50.0], attitude.into(), [0.0; 3], [0.0; 3]].concat();
        let scene = open_water(json!({"obstacles": map}), Some(&start)).scene(0).unwrap();
        let turn = |(a, b): (f64, f64), angle: f64| (a * angle.cos() - b * angle.sin(), a * angle.sin() + b * angle.cos());
        for beam in &scene.beams {
            let (level, up) = turn((1.0, 0.0), beam.elevation);
            let (forward, port) = turn((level, 0.0), beam.angle);
            let (port, up) = turn((port, up), attitude.0);
            let (forward, up) = turn((forward, up), attitude.1);
            let (east, north) = turn((forward, port), attitude.2);
            // The nearest point of a ball within a cone, by the law of cosines along the cone's side.
            let echo = |&[x, y, z, radius]: &[f64; 4]| {
                let distance = x.hypot(y).hypot(z + 50.0);
                let off = (((x * east + y * north + (z + 50.0) * up) / distance).acos() - beam.width / 2.0).max(0.0);
                (off < PI / 2.0).then(|| distance * off.cos() - (radius * radius - (distance * off.sin()).powi(2)).sqrt())
            };
            assert_near("beam", beam.distance, scene.spheres.iter().filter_map(echo).fold(25.0, f64::min), 1e-6);
        }
    }
}

/// Flies one action to the end, and returns the last step.
fn hold(pool: &mut Pool, action: &[f64]) -> Stepped {
    (0..2000).map(|_| step(pool, action)).find(|stepped| stepped.terminated[0]).unwrap()
}

fn straight_east(changes: Value) -> (Vec<&'static str>, f64) {
    let config = with(with(calm(LEVEL), json!({"goal": [100, 0], "obstacles": []})), changes);
    let mut pool = single(LEVEL, config, &[0.0; 3]);
    let last = hold(&mut pool, &[2.0]);
    let endings =
        ["is_success", "collision", "out_of_bounds"].into_iter().filter(|name| info(&pool, &last, name) == 1.0);
    (endings.collect(), info(&pool, &last, "path_m"))
}

#[test]
fn a_level_passage_ends_where_it_should() {
    let wall = json!([{"polygon": [[40, -9], [40.01, -9], [40.01, 9], [40, 9]]}]);
    let crossing = |speed| json!([{"x": 50, "y": -16, "radius": 2, "to_x": 50, "to_y": 20, "speed": speed}]);
    for (changes, ending, [least, most]) in [
        (json!({}), "is_success", [92.0, 92.8]),
        (json!({"goal": [100, 50]}), "out_of_bounds", [120.0, 120.8]),
        (json!({"obstacles": [[30, 2.6, 2]]}), "collision", [29.0, 30.5]),
        (json!({"obstacles": [[30, 2.7, 2]]}), "is_success", [92.0, 92.8]),
        (json!({"obstacles": wall}), "collision", [39.3, 40.2]),
        (
            json!({"obstacles": wall, "step_seconds": 2, "current_speed": 8, "current_direction_deg": 0}),
            "collision",
            [40.0, 60.0],
        ),
        (json!({"obstacles": crossing(0.5)}), "collision", [47.0, 49.0]),
        (json!({"obstacles": crossing(0.2)}), "is_success", [92.0, 92.8]),
    ] {
        let (endings, path) = straight_east(changes.clone());
        assert!(endings == [ending] && (least..=most).contains(&path), "{changes}: {endings:?} after {path} m");
    }
}

#[test]
fn waypoints_count_in_order_and_the_surface_is_a_bound() {
    let balanced = json!({"base": "remus100", "body": {"buoyancy": 299}, "actuators": {"propeller_torque": 0}});
    let mut pool = open_water(json!({"vehicle": balanced, "waypoints": [[0, 20, 52], [1, 40, 50]]}), None);
    let rewards: Vec<_> =
        (0..300).map(|_| step(&mut pool, &[0.0; 3]).rewards[0]).take_while(|&reward| reward < 99.0).collect();
    assert_eq!(rewards.iter().filter(|&&reward| reward > 24.0).count(), 1);
    assert_eq!(pool.scene(0).unwrap().waypoints_reached, 2);

    let mut pool = open_water(json!({"waypoints": [[0, 900, 50], [0, 6, 2]]}), Some(&level_at(2.0)));
    let last = hold(&mut pool, &[-1.0, 0.0, 0.0]);
    assert_eq!([info(&pool, &last, "out_of_bounds"), info(&pool, &last, "waypoints_reached")], [1.0, 0.0]);
}

/// The BlueROV2's thrusters under commands for surge, heave (down), roll, pitch and yaw (to starboard).
fn bluerov2_thrusters([surge, heave, roll, pitch, yaw]: [f64; 5]) -> [f64; 8] {
    let level = [yaw - surge, -yaw - surge, surge - yaw, surge + yaw];
    let upright = [heave + roll - pitch, heave - roll - pitch, heave + roll + pitch, heave - roll + pitch];
    [level, upright].as_flattened().try_into().unwrap()
}

#[test]
fn a_crude_pursuit_law_brings_a_thruster_vehicle_through_most_routes_and_is_paid_for_it() {
    let mut pool = pool(SPATIAL, json!({"vehicle": "bluerov2-heavy", "obstacles": []}), 16, Autoreset::NextStep);
    let mut observed = reset(&mut pool, &[]);
    let mut returns = [0.0; 16];
    let mut has_ended = [false; 16];
    let mut arrivals = 0.0;
    while has_ended.contains(&false) {
        let [bearing, turn_rate, height, roll, pitch] =
            ["goal_bearing", "turn_rate", "goal_height", "roll", "pitch"].map(|name| column(&pool, &observed, name));
        let [roll_rate, pitch_rate] = ["roll_rate", "pitch_rate"].map(|name| column(&pool, &observed, name));
        let steer = |env: usize| {
            let yaw = (0.02 * turn_rate[env] - 0.3 * bearing[env]).clamp(-0.1, 0.1);
            let heave = (-0.1 * height[env]).clamp(-0.25, 0.25);
            let roll = -0.05 * roll[env] - 0.03 * roll_rate[env];
            // Its level thrusters lie low and lift the nose, so the pitch needs a trim.
            let pitch = -0.36 - 0.25 * pitch[env] - 0.06 * pitch_rate[env];
            bluerov2_thrusters([0.57, heave, roll, pitch, yaw])
        };
        let stepped = step(&mut pool, &(0..16).flat_map(steer).collect::<Vec<_>>());
        let successes = infos(&pool, &stepped.observed, "is_success");
        for env in 0..16 {
            if !has_ended[env] {
                returns[env] += stepped.rewards[env];
                has_ended[env] = stepped.terminated[env] || stepped.truncated[env];
                arrivals += successes[env];
            }
        }
        observed = stepped.observed;
    }
    assert!(arrivals >= 14.0 && mean(returns) > 200.0, "{arrivals} arrivals: {returns:?}");
}

#[test]
fn the_defaults_follow_the_vehicle_and_the_users_keys_win() {
    let rov = json!({"vehicle": "bluerov2-heavy"});
    let resolved = environment(SPATIAL, with(rov.clone(), json!({"energy_penalty": 0.005}))).unwrap().config;
    assert_eq!([&resolved["energy_penalty"], &resolved["max_episode_steps"]], [&json!(0.005), &json!(2400)]);
    assert_eq!(environment(SPATIAL, resolved.clone().into()).unwrap().config, resolved);
    for key in ["fin_rate_limit_deg", "rudder_penalty"] {
        assert!(refusal(SPATIAL, with(rov.clone(), json!({key: 1}))).contains("this vehicle has none"), "{key}");
    }
    let adrift = json!({"vehicle": {"base": "remus100", "actuators": {"thrust": 0}}});
    assert!(refusal(SPATIAL, adrift).contains("need a propeller"));
}

#[test]
fn random_starts_and_waypoints_are_clear_of_obstacles() {
    for id in [LEVEL, SPATIAL] {
        let mut pool = pool(id, json!({}), 1000, Autoreset::Disabled);
        reset(&mut pool, &[]);
        for scene in (0..1000).map(|env| pool.scene(env).unwrap()) {
            let corners = scene.polygons.iter().flatten().map(|&[x, y]| [x, y, 0.0]);
            let balls: Vec<_> = scene
                .spheres
                .iter()
                .map(|&[x, y, _, r]| [x, y, r])
                .chain(scene.obstacles.clone())
                .chain(corners)
                .collect();
            assert_eq!(balls.len(), if id == LEVEL { 7 + 16 } else { 30 });
            for [x, y, _, room] in scene.waypoints.into_iter().chain([[0.0, 0.0, 0.0, 15.0]]) {
                assert!(balls.iter().all(|ball| (ball[0] - x).hypot(ball[1] - y) >= ball[2] + room));
            }
        }
    }
    let around_start = json!([{"polygon": [[-9, -9], [9, -9], [9, 9], [-9, 9]]}]);
    assert!(refusal(LEVEL, json!({"obstacles": around_start})).contains("\"start\": (0, 0) is inside"));
    assert!(refusal(LEVEL, json!({"obstacles": [[100, 104, 3]]})).contains("\"goal\""));
}

/// Putting a crash off by a step gains a hundredth of its cost at a discount of 0.99, and more at a lower one.
#[test]
fn no_step_costs_as_much_as_putting_a_crash_off_gains() {
    let remus = [LEVEL, SPATIAL, "AuvTerrain-v0", "AuvTraffic-v0"].map(|id| (id, "remus100"));
    for (id, vehicle) in remus.into_iter().chain([(SPATIAL, "bluerov2-heavy")]) {
        let mut pool = pool(id, json!({"info_reward_terms": true, "vehicle": vehicle}), 64, Autoreset::NextStep);
        let mut rng = Rng::seed_from_u64(1);
        let gain = -0.01 * pool.environment().config["collision_reward"].as_f64().unwrap();
        let keys = pool.environment().spec().infos.clone();
        let names = keys.iter().map(|key| key.name.as_str());
        let running: Vec<_> = names
            .filter(|name| name.starts_with("reward_") && !["reward_progress", "reward_ending"].contains(name))
            .collect();
        reset(&mut pool, &[]);
        for _ in 0..500 {
            let actions = random_actions(&pool, &mut rng);
            let observed = step(&mut pool, &actions).observed;
            let terms: Vec<_> = running.iter().map(|name| infos(&pool, &observed, name)).collect();
            assert!((0..64).all(|env| -terms.iter().map(|term| term[env]).sum::<f64>() < gain), "{id}");
        }
    }
}

#[test]
fn an_index_finds_what_a_scan_would_on_the_papers_maps() {
    let config = json!({"obstacle_count": 400, "obstacle_area": [-300, 300], "arena": [-300, 300], "beams": 32, "field_of_view_deg": 350});
    let mut drawn = single("AuvSonar-v0", config, &[]);
    let all = drawn.scene(0).unwrap().obstacles;
    let near: Vec<_> = all.iter().filter(|circle| circle[0].hypot(circle[1]) < 45.0).collect();
    assert!(near.len() > 2 && near.len() <= 16);
    let mut fixed = [json!(all), json!(near)]
        .map(|map| single("AuvSonar-v0", json!({"obstacles": map, "beams": 32, "field_of_view_deg": 350}), &[]));
    for _ in 0..9 {
        let stepped = step(&mut drawn, &[4.0]);
        fixed.iter_mut().for_each(|pool| assert_eq!(step(pool, &[4.0]), stepped));
        if stepped.terminated[0] {
            break;
        }
    }
}
