//! AuvStation-v0 and AuvTrack-v0.

use std::f64::consts::{FRAC_PI_2, PI};

use auv_sim::scene::{Marker, Scene};
use auv_sim::{Autoreset, Observed, Pool};
use nalgebra::{UnitQuaternion, Vector3};
use rand::SeedableRng;
use serde_json::{Value, json};

use crate::files::file;
use crate::support::{Rng, *};

const STATION: &str = "AuvStation-v0";
const TRACK: &str = "AuvTrack-v0";
const AXES: [&str; 6] = ["surge", "sway", "heave", "roll", "pitch", "yaw"];
const IDLE: [f64; 8] = [0.0; 8];

/// A pose in north, east and down, from one as a scene gives it.
#[derive(Clone, Copy)]
struct Pose(Vector3<f64>, UnitQuaternion<f64>);

impl Pose {
    fn new([east, north, up]: [f64; 3], [roll, pitch, heading]: [f64; 3]) -> Self {
        Self(Vector3::new(north, east, -up), UnitQuaternion::from_euler_angles(roll, pitch, FRAC_PI_2 - heading))
    }

    /// The move and the turn from one pose to another, in this one's axes.
    fn sees(self, from: Self, to: Self) -> Vec<f64> {
        let parts = [to.0 - from.0, (to.1 * from.1.inverse()).scaled_axis()];
        parts.iter().flat_map(|part| <[f64; 3]>::from(self.1.inverse() * part)).collect()
    }
}

fn target(scene: &Scene) -> &Marker {
    scene.markers.iter().find(|marker| marker.label == "target").unwrap()
}

/// The vehicle's pose and the target's.
fn poses(pool: &Pool) -> [Pose; 2] {
    let scene = pool.scene(0).unwrap();
    [Pose::new(scene.position, scene.attitude), Pose::new(target(&scene).position, target(&scene).attitude)]
}

fn assert_observes(pool: &Pool, observed: &Observed, names: [String; 6], expected: &[f64]) {
    for (name, &expected) in names.iter().zip(expected) {
        assert_near(name, column(pool, observed, name)[0], expected, 1e-5);
    }
}

/// The target's marker at the start and after each step.
fn target_path(config: Value, seed: u64, steps: usize) -> Vec<Marker> {
    let mut pool = pool(TRACK, with(calm(TRACK), config), 1, Autoreset::Disabled);
    reset(&mut pool, &[seed]);
    let marker = |_| {
        let marker = target(&pool.scene(0).unwrap()).clone();
        step(&mut pool, &IDLE);
        marker
    };
    (0..=steps).map(marker).collect()
}

fn velocities(path: &[Marker]) -> Vec<Vector3<f64>> {
    path.array_windows().map(|[from, to]| (Vector3::from(to.position) - Vector3::from(from.position)) * 10.0).collect()
}

#[test]
fn errors_are_in_the_bodys_axes_with_the_documented_signs() {
    // The vehicle faces north, 1 m west of the target and 0.5 m above it. The target faces east.
    let start = [-1.0, 0.0, 4.5, 0.0, 0.0, FRAC_PI_2, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let config = json!({"target_heading_deg": 0, "current_speed": 0.2, "current_direction_deg": 90});
    let mut pool = single(STATION, with(calm(STATION), config), &start);
    let observed = pool.restore(&pool.snapshot().unwrap()).unwrap();
    assert_observes(&pool, &observed, AXES.map(|axis| format!("{axis}_error")), &[0.0, 1.0, 0.5, 0.0, 0.0, FRAC_PI_2]);
    assert_near("the drift", column(&pool, &observed, "ground_u")[0], 0.2, 1e-6);
}

#[test]
fn observations_and_rewards_follow_from_the_poses_however_the_vehicle_tumbles() {
    for seed in 0..8 {
        let config = json!({"start_tilt_deg": 180, "start_heading_deg": 180, "look_ahead_seconds": [0.3, 1.2]});
        let mut pool = pool(TRACK, with(calm(TRACK), config), 1, Autoreset::Disabled);
        let mut rng = Rng::seed_from_u64(seed);
        reset(&mut pool, &[seed]);
        let fly = |_| {
            let actions = random_actions(&pool, &mut rng);
            (step(&mut pool, &actions), poses(&pool))
        };
        let flown: Vec<_> = (0..60).map(fly).collect();
        for tick in 1..48 {
            let (stepped, [vehicle, target]) = &flown[tick];
            let after = |steps: usize| vehicle.sees(*target, flown[tick + steps].1[1]);
            let error = vehicle.sees(*vehicle, *target);
            let velocity: Vec<_> = after(1).iter().map(|change| change * 10.0).collect();
            let observed = &stepped.observed;
            assert_observes(&pool, observed, AXES.map(|axis| format!("{axis}_error")), &error);
            assert_observes(
                &pool,
                observed,
                ["u", "v", "w", "p", "q", "r"].map(|it| format!("reference_{it}")),
                &velocity,
            );
            assert_observes(&pool, observed, AXES.map(|axis| format!("ahead_1_{axis}")), &after(3));
            assert_observes(&pool, observed, AXES.map(|axis| format!("ahead_2_{axis}")), &after(12));

            let distance = (target.0 - vehicle.0).norm();
            let angle = vehicle.1.angle_to(&target.1);
            let joules = info(&pool, stepped, "energy_j") - info(&pool, &flown[tick - 1].0, "energy_j");
            let reward = -(1.0 + distance / 0.1).ln() - 0.5 * (1.0 + angle.to_degrees() / 6.0).ln() - 0.005 * joules;
            assert_near("the distance", info(&pool, stepped, "position_error"), distance, 1e-9);
            assert_near("the angle", info(&pool, stepped, "attitude_error"), angle, 1e-7);
            assert_near("the reward", stepped.rewards[0], reward, 1e-6);
        }
    }
}

#[test]
fn starts_fill_two_metres_and_every_heading_and_nothing_ends_early() {
    let mut pool = pool(STATION, json!({}), 256, Autoreset::Disabled);
    let first = reset(&mut pool, &[]);
    let largest = |name| infos(&pool, &first, name).into_iter().fold(0.0, f64::max);
    assert!((1.95..=2.0).contains(&largest("position_error")) && largest("attitude_error") > 3.1);
    for tick in 1..=300 {
        // Full thrust upwards takes each one through the surface.
        let stepped = step(&mut pool, &[0.0, 0.0, 0.0, 0.0, -1.0, -1.0, -1.0, -1.0].repeat(256));
        assert!(!stepped.terminated.contains(&true) && stepped.truncated == [tick == 300; 256]);
    }
}

#[test]
fn success_is_a_share_of_the_steps_inside_both_bands() {
    let succeeds = |x: f64, heading: f64| {
        let config = with(calm(STATION), json!({"target_heading_deg": 0, "net_buoyancy": 0}));
        let mut pool = single(STATION, config, &[x, 0.0, 5.0, 0.0, 0.0, heading, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        let stepped = step(&mut pool, &IDLE);
        info(&pool, &stepped, "is_success") == 1.0
    };
    assert_eq!([succeeds(0.09, 0.17), succeeds(0.11, 0.0), succeeds(0.0, 0.18)], [true, false, false]);
}

#[test]
fn each_shape_has_its_size_and_speed_and_faces_its_course() {
    for seed in 0..4 {
        let path = |shape| {
            let config = json!({"trajectory": shape, "trajectory_radius": 1.5, "trajectory_speed": 0.3, "helix_descent_deg": 30});
            target_path(config, seed, 900)
        };
        let level_reach = |marker: &Marker| marker.position[0].hypot(marker.position[1]);
        for (shape, reach, sinking) in [("circle", 1.5, 0.0), ("helix", 1.5, 0.15), ("lemniscate", 3.0, 0.0)] {
            let path = path(shape);
            let velocities = velocities(&path);
            assert_near(shape, path.iter().map(level_reach).fold(0.0, f64::max), reach, 1e-3);
            assert_near(shape, velocities.iter().map(Vector3::norm).fold(0.0, f64::max), 0.3, 1e-3);
            for (marker, velocity) in path.iter().zip(velocities) {
                assert_near(shape, -velocity.z, sinking, 1e-9);
                assert_near(shape, (marker.attitude[2] - velocity.y.atan2(velocity.x)).cos(), 1.0, 1e-3);
            }
        }
        let random = path("random");
        assert_near("random", rms(velocities(&random).iter().map(Vector3::norm)), 0.3, 0.05);
        assert!(random.iter().all(|marker| (marker.position[2] + 5.0).abs() <= 1.5));
        let steepest = random.iter().map(|marker| marker.attitude[1].abs().to_degrees()).fold(0.0, f64::max);
        assert!((8.0..=20.0).contains(&steepest), "{steepest}");
    }
}

#[test]
fn a_file_is_followed_the_short_way_round_and_then_held() {
    let text = "t,x,y,depth,pitch (deg),heading (deg)\n100,0,0,3,0,170\n102,2,1,4,20,-170\n103,2,2,4,20,-170\n";
    let path = target_path(file("trajectory", text), 0, 50);
    assert_eq!([path[10].position, path[50].position], [[1.0, 0.5, -3.5], [2.0, 2.0, -4.0]]);
    assert_near("the pitch", path[10].attitude[1].to_degrees(), 10.0, 1e-9);
    assert_near("the heading", path[10].attitude[2].abs(), PI, 1e-9);
    let late = target_path(with(file("trajectory", text), json!({"trajectory_start_seconds": 1})), 0, 0);
    assert_eq!(late[0], path[10]);
}

#[test]
fn with_no_heading_a_trajectory_faces_its_course_and_keeps_that_at_rest() {
    let rows = json!([[0, 0, 0, 3], [1, 0, 0, 3], [2, 0, 1, 3], [3, -1, 1, 3], [4, -1, 1, 3], [5, -1, 1, 4]]);
    let path = target_path(json!({"trajectory": rows}), 0, 50);
    for (tick, degrees) in [(0, 90.0), (20, 135.0), (30, 180.0), (50, 180.0)] {
        assert_near("the heading", path[tick].attitude[2].abs().to_degrees(), degrees, 1e-9);
    }
}

#[test]
fn what_cannot_be_flown_is_refused_with_its_cause() {
    assert!(refusal(STATION, json!({"vehicle": "remus100"})).contains("needs a vehicle with thrusters"));
    assert!(refusal(TRACK, json!({"trajectory": "helics"})).contains(r#"nearest is "helix""#));
    assert!(refusal(TRACK, json!({"trajectory_depth": 1})).contains("must stay submerged"));
    assert!(refusal(TRACK, json!({"trajectory_start_seconds": 5})).contains("trajectory_start_seconds"));
}

#[test]
fn an_episode_lasts_as_long_as_a_given_trajectory_unless_the_config_says() {
    let limit = |config| {
        let rows = json!({"trajectory": [[10, 0, 0, 3], [70.05, 5, 0, 3]]});
        environment(TRACK, with(rows, config)).unwrap().config["max_episode_steps"].as_u64()
    };
    assert_eq!([limit(json!({})), limit(json!({"max_episode_steps": 50}))], [Some(601), Some(50)]);
}

#[test]
fn each_error_has_its_own_clipped_integral() {
    let config = json!({"target_heading_deg": 0, "net_buoyancy": 0, "error_integral_seconds": 5});
    let start = [-1.0, 0.1, 5.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let mut pool = single(STATION, with(calm(STATION), config), &start);
    let observed = step(&mut pool, &IDLE).observed;
    let integrals = AXES.map(|axis| format!("{axis}_error_integral"));
    assert_observes(&pool, &observed, integrals, &[0.02, 0.01, 0.0, 0.0, 0.0, 0.0]);
}
