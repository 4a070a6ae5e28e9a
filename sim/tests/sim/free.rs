//! AuvFree-v0, and through it the general model, against published numbers and the laws of motion.

use std::f64::consts::{FRAC_PI_2, PI};

use auv_sim::{Autoreset, Error, Pool, Reset, built_in_vehicles};
use nalgebra::{Matrix6, Rotation3, Vector3, Vector6};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::reference::rows;
use crate::support::*;

const ID: &str = "AuvFree-v0";
const STATE: [&str; 12] = ["x", "y", "z", "roll", "pitch", "yaw", "u", "v", "w", "p", "q", "r"];

/// One vehicle with no time limit. A `start` that is too short is filled up with zeros.
pub fn free(config: Value, start: &[f64]) -> Pool {
    let config = with(json!({"max_episode_steps": null, "info_true_state": true}), config);
    let mut start = start.to_vec();
    if !start.is_empty() {
        start.resize(environment(ID, config.clone()).unwrap().spec().start.len(), 0.0);
    }
    single(ID, config, &start)
}

/// Holds an action, and returns the true state at the end.
pub fn hold(pool: &mut Pool, action: &[f64], steps: usize) -> [f64; 12] {
    let last = (0..steps).map(|_| step(pool, action)).last().unwrap();
    STATE.map(|name| info(pool, &last, &format!("true_{name}")))
}

#[test]
fn the_bluerov2_reproduces_the_reference_log() {
    let log = rows("bluerov2-thruster-steps.csv");
    assert_eq!(log.len(), 201);
    let mut pool = free(json!({"vehicle": "bluerov2-heavy", "step_seconds": 0.05}), &[0.0, 0.0, 20.0]);
    for pair in log.windows(2) {
        let commands: Vec<f64> =
            (1..=8).map(|number| pair[0][&format!("thruster_{number}")].parse().unwrap()).collect();
        for (name, found) in STATE.into_iter().zip(hold(&mut pool, &commands, 1)) {
            let error = found - pair[1][name].parse::<f64>().unwrap();
            // The log's yaw goes on past half a turn.
            assert_near(name, if name == "yaw" { (error + PI).rem_euclid(2.0 * PI) - PI } else { error }, 0.0, 0.002);
        }
    }
}

#[test]
fn the_bluerov2_reaches_its_measured_top_speeds_at_the_stated_forces() {
    // With a straight curve of 100 N, an axis command stands for a known force.
    let straight = json!({"curve": [[-1, -100, 0], [1, 100, 0]]});
    let thrusters: Value = (1..=8).map(|number| (format!("thruster_{number}"), straight.clone())).collect();
    let vehicle = json!({"base": "bluerov2-heavy", "thrusters": thrusters});
    let slanted = 400.0 * 0.5f64.sqrt();
    for (axis, force, full_force, measured) in
        [(0, 85.0, slanted, 0.72), (1, 85.0, slanted, 0.63), (2, 120.0, 400.0, 0.71)]
    {
        let mut held = vec!["surge", "sway", "heave", "roll", "pitch", "yaw"];
        held.remove(axis);
        let mut action = [0.0; 6];
        action[axis] = force / full_force;
        let state = hold(&mut free(json!({"vehicle": vehicle, "action": "axes", "hold": held}), &[]), &action, 200);
        assert_near("top speed", state[6 + axis], measured, 0.03 * measured);
        assert_eq!(state[6..].iter().filter(|&&velocity| velocity != 0.0).count(), 1);
    }
}

#[test]
fn the_lauv_gathers_way_to_its_published_speed_and_backs_when_told_to() {
    let mut pool = free(json!({"vehicle": "lauv", "hold": ["heave", "pitch"]}), &[0.0, 0.0, 100.0]);
    assert_near("ahead", hold(&mut pool, &[0.0, 0.0, 1.0], 600)[6], 1.43, 0.001);
    assert_near("astern", hold(&mut pool, &[0.0, 0.0, -1.0], 600)[6], -1.43, 0.001);
}

#[test]
fn with_no_damping_energy_and_momentum_are_kept() {
    let mass = 20.0;
    let centre = Vector3::new(0.03, -0.02, 0.05);
    let inertia = nalgebra::Matrix3::new(0.9, -0.05, 0.1, -0.05, 1.4, -0.07, 0.1, -0.07, 1.9);
    let added =
        Matrix6::from_fn(|i, j| if i == j { [4.0, 15.0, 25.0, 0.4, 0.9, 1.3][i] } else { 0.02 * (i + j) as f64 - 0.1 });
    let name = |i: usize, j: usize| format!("{}{}dot", &"XYZKMN"[i..=i], &"uvwpqr"[j..=j]);
    let derivatives: Value =
        (0..36).map(|entry| (name(entry / 6, entry % 6), -added[(entry / 6, entry % 6)])).collect();
    let vehicle = json!({
        "body": {
            "mass": mass, "weight": 196.2, "buoyancy": 196.2, "length": 1, "height": 0.4,
            "xg": centre.x, "yg": centre.y, "zg": centre.z, "xb": centre.x, "yb": centre.y, "zb": centre.z,
            "Ixx": 0.9, "Iyy": 1.4, "Izz": 1.9, "Ixy": 0.05, "Ixz": -0.1, "Iyz": 0.07,
        },
        "derivatives": derivatives,
        "propellers": {"thrust": {"thrust": 0, "lag": 0.1}},
    });
    let invariants = |state: [f64; 12]| {
        let velocity = Vector6::from_column_slice(&state[6..]);
        let [v, w] = [6, 9].map(|first| Vector3::from_column_slice(&state[first..first + 3]));
        let of_water = added * velocity;
        let linear = (v + w.cross(&centre)) * mass + of_water.fixed_rows::<3>(0);
        let angular = inertia * w + centre.cross(&v) * mass + of_water.fixed_rows::<3>(3);
        let attitude = Rotation3::from_euler_angles(state[3], state[4], state[5]);
        let offset = Vector3::new(state[0], state[1], state[2] - 500.0);
        let about_start = attitude * angular + offset.cross(&(attitude * linear));
        [&[(v.dot(&linear) + w.dot(&angular)) / 2.0], (attitude * linear).as_slice(), about_start.as_slice()].concat()
    };
    let start = [0.0, 0.0, 500.0, 0.3, -0.5, 1.0, 1.0, -0.4, 0.3, 0.8, -0.6, 0.5];
    let mut pool = free(json!({"vehicle": vehicle, "step_seconds": 0.005}), &start);
    for _ in 0..10 {
        let state = hold(&mut pool, &[0.0], 400);
        assert!((state[6] - start[6]).abs() > 1e-3, "it tumbles");
        for (found, kept) in invariants(state).into_iter().zip(invariants(start)) {
            assert_near("invariant", found, kept, 1e-4);
        }
    }
}

/// Each thruster's thrust once an action has settled.
fn settled_thrusts(vehicle: &Value, axes: [f64; 6]) -> Vec<f64> {
    let pool = free(json!({"vehicle": vehicle, "action": "axes"}), &[&[0.0; 12][..], &axes].concat());
    pool.scene(0).unwrap().actuators.iter().map(|actuator| actuator.actual).collect()
}

#[test]
fn axis_commands_are_mixed_and_scaled_down_together() {
    let heavy = json!("bluerov2-heavy");
    // Surge and yaw ask 2 of thrusters 2 and 4, so every command is halved: heave's 0.8 becomes 0.4.
    let expected = [0.0, -39.91, 0.0, 51.44, 12.54, 12.54, 12.54, 12.54];
    for (found, expected) in settled_thrusts(&heavy, [1.0, 0.0, 0.8, 0.0, 0.0, 1.0]).into_iter().zip(expected) {
        assert_near("thrust", found, expected, 1e-9);
    }
    let mut pool = free(json!({"vehicle": heavy, "action": "axes"}), &[]);
    let last = (0..20).map(|_| step(&mut pool, &[0.0, 0.0, 0.5, 0.0, 0.0, 0.0])).last().unwrap();
    assert_near("electrical energy", info(&pool, &last, "energy_j"), 4.0 * 73.3 * 2.0, 1e-6);
    assert_eq!(pool.scene(0).unwrap().polylines.len(), 8);
    assert!(refusal(ID, json!({"action": "axes"})).contains("has none"));
}

#[test]
fn without_a_mix_each_axis_command_pushes_along_that_axis_alone() {
    let mut vehicle = environment(ID, json!({"vehicle": "bluerov2-heavy"})).unwrap().config["vehicle"].clone();
    for thruster in vehicle["thrusters"].as_object_mut().unwrap().values_mut() {
        thruster.as_object_mut().unwrap().remove("mix");
        thruster["curve"] = json!([[-1, -40, 0], [1, 40, 0]]);
    }
    for axis in 0..6 {
        let mut action = [0.0; 6];
        action[axis] = 1.0;
        let mut wrench = Vector6::zeros();
        for (thruster, thrust) in
            vehicle["thrusters"].as_object().unwrap().values().zip(settled_thrusts(&vehicle, action))
        {
            let [position, direction] = ["position", "direction"]
                .map(|key| Vector3::from(serde_json::from_value::<[f64; 3]>(thruster[key].clone()).unwrap()));
            let force = direction.normalize() * thrust;
            wrench += Vector6::from_iterator(force.iter().chain(&position.cross(&force)).copied());
        }
        assert!(wrench[axis] > 10.0 && wrench.norm() - wrench[axis] < 1e-6, "{axis}: {wrench}");
    }
}

#[test]
fn a_vehicles_delay_shifts_its_commands_by_any_fraction_of_a_step() {
    let command = |tick: usize| [if tick < 100 { 0.6 } else { -0.3 }, 0.0, 0.4, 0.0, 0.0, 0.3];
    let late = json!({"vehicle": {"base": "bluerov2-heavy", "delay": 0.23}, "action": "axes"});
    let mut delayed = free(late, &[]);
    let found = (0..20).map(|tenth| hold(&mut delayed, &command(10 * tenth), 1)).last().unwrap();
    let mut prompt = free(json!({"vehicle": "bluerov2-heavy", "action": "axes", "step_seconds": 0.01}), &[]);
    hold(&mut prompt, &[0.0; 6], 23);
    let expected = (0..177).map(|tick| hold(&mut prompt, &command(tick), 1)).last().unwrap();
    for ((name, found), expected) in STATE.into_iter().zip(found).zip(expected) {
        assert_near(name, found, expected, 0.003);
    }
}

/// Its lift feeds its sideslip without bound.
fn runaway() -> Value {
    json!({"base": "lauv", "derivatives": {"Xvv": 1e6, "Yu|v|": 1e6, "Yuu": 1e3}})
}

#[test]
fn each_member_of_a_list_flies_as_it_does_alone_and_one_that_diverges_harms_no_other() {
    let heavy = json!({"base": "lauv", "delay": 0.15, "body": {"xg": 0.01, "yg": 0.002}, "derivatives": {"Xu": -5}});
    let members = [json!("lauv"), runaway(), heavy];
    let cruising = [0.0, 0.0, 50.0, 0.0, 0.0, 0.0, 1.4, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    let starts: Vec<f64> = (0..3).flat_map(|member| cruising.into_iter().chain([f64::from(member)])).collect();
    let together = |on_divergence: &str| {
        let config = json!({"vehicles": members, "on_divergence": on_divergence, "info_true_state": true});
        let mut pool = pool(ID, config, 3, Autoreset::NextStep);
        pool.reset(Reset { start_states: &starts, ..Reset::default() }, || None).unwrap();
        pool
    };
    let action = [0.3, -0.2, 1.0];

    let mut strict = together("error");
    let failure = (0..30).find_map(|_| strict.step(&action.repeat(3), || None).err());
    assert!(matches!(failure, Some(Error::Failed { env: 1, .. })), "{failure:?}");

    let mut tolerant = together("terminate");
    let steps: Vec<_> = (0..30).map(|_| step(&mut tolerant, &action.repeat(3))).collect();
    let ended = steps.iter().find(|stepped| stepped.terminated[1]).unwrap();
    assert_eq!(infos(&tolerant, &ended.observed, "diverged"), [0.0, 1.0, 0.0]);
    for member in [0, 2] {
        let alone = hold(&mut free(json!({"vehicle": members[member]}), &cruising), &action, 30);
        for (name, expected) in STATE.into_iter().zip(alone) {
            assert_near(name, infos(&tolerant, &steps[29].observed, &format!("true_{name}"))[member], expected, 1e-9);
        }
    }
    assert!(refusal(ID, json!({"vehicles": ["lauv", "bluerov2-heavy"]})).contains("vehicles[1]"));
    assert!(refusal(ID, json!({"vehicles": ["lauv"], "vehicle": "lauv"})).contains("only one"));
}

#[test]
fn every_effect_reaches_a_thruster_vehicle() {
    let flown = |changes: Value| {
        let mut pool = free(with(json!({"vehicle": "bluerov2-heavy", "start_depth": 3}), changes), &[]);
        let last = (0..20).map(|tick| step(&mut pool, &[0.02 * f64::from(tick); 8])).last().unwrap();
        (last.observed.observations, last.rewards)
    };
    for (key, value) in [
        ("current_speed", json!(0.3)),
        ("current_gust_vertical", json!(0.1)),
        ("wave_height", json!(1)),
        ("hydrodynamic_spread", json!(0.3)),
        ("net_buoyancy", json!([2, 4])),
        ("thrust_scale", json!([0.5, 0.8])),
        ("action_delay", json!(2)),
        ("action_history", json!(1)),
        ("fin_travel_penalty", json!(1)),
        ("sensor_noise", json!({"yaw": 0.1})),
        ("history", json!(2)),
    ] {
        assert_ne!(flown(json!({key: value})), flown(json!({})), "{key}");
    }
    assert!(refusal(ID, json!({"vehicle": "bluerov2-heavy", "fin_rate_limit_deg": 30})).contains("has none"));
}

proptest! {
    #![proptest_config(seeded(90))]

    #[test]
    fn no_attitude_gives_nan(
        vehicle in prop::sample::select(built_in_vehicles().collect::<Vec<_>>()),
        attitude in [-PI..PI, -FRAC_PI_2..FRAC_PI_2, -PI..PI],
        upright in prop::option::of(prop::sample::select(vec![FRAC_PI_2, -FRAC_PI_2])),
        velocities in prop_oneof![Just([0.0; 6]), prop::array::uniform6(-2.0..2.0)],
        command in -1.0..1.0,
    ) {
        let pose = [0.0, 0.0, 5.0, attitude[0], upright.unwrap_or(attitude[1]), attitude[2]];
        let mut pool = free(json!({"vehicle": vehicle}), &[pose, velocities].concat());
        let action = vec![command; pool.environment().spec().actions.size()];
        prop_assert!(hold(&mut pool, &action, 100).iter().all(|value| value.is_finite()));
    }
}

#[test]
fn going_astern_lift_still_damps_and_fins_act_the_other_way() {
    let nps = crate::files::file("vehicle", include_str!("../../../docs/examples/nps-auv-ii.toml"));
    let mut pool = free(with(nps, json!({"start_depth": 5000})), &[]);
    for _ in 0..100 {
        let [.., u, v, w, _, _, _] = hold(&mut pool, &[0.1, 0.0, -1.0, 0.0, 0.0], 50);
        assert!(Vector3::new(u, v, w).norm() < 3.0, "{u} {v} {w}");
    }
    let [ahead, astern] = [1.0, -1.0].map(|u| {
        let start = [0.0, 0.0, 50.0, 0.0, 0.0, 0.0, u];
        hold(&mut free(json!({"vehicle": "lauv"}), &start), &[0.0, 1.0, 0.0], 3)[11]
    });
    assert!(ahead < -0.01 && astern > 0.01, "{ahead} {astern}");
}

#[test]
fn angles_stay_true_straight_up_and_at_half_a_turn() {
    let upright = free(json!({}), &[0.0, 0.0, 50.0, 0.0, FRAC_PI_2, 1.0]).scene(0).unwrap().attitude;
    upright.into_iter().zip([0.0, FRAC_PI_2, FRAC_PI_2 - 1.0]).for_each(|(a, b)| assert_near("angle", a, b, 1e-7));

    let mut pool = pool(ID, json!({"sensor_noise": {"yaw": 0.1}}), 400, Autoreset::Disabled);
    let southward = [0.0, 0.0, 50.0, 0.0, 0.0, PI, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0].repeat(400);
    let observed = pool.reset(Reset { start_states: &southward, ..Reset::default() }, || None).unwrap();
    assert_near("noise", rms(column(&pool, &observed, "yaw").into_iter().map(f64::sin)), 0.1, 0.015);
}
