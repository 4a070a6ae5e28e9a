//! The keys that draw a vehicle's design, and the infos that tell what was drawn.

use auv_sim::{Role, environment_ids};
use serde_json::{Value, json};

use crate::effects::flight;
use crate::free::{free, hold};
use crate::support::*;

const DEPTH: &str = "AuvDepth-v0";
const ROV: &str = "bluerov2-heavy";

/// The state of AuvFree-v0 after an action is held for 3 s.
fn manoeuvre(config: Value, action: &[f64]) -> [f64; 12] {
    hold(&mut free(with(json!({"step_seconds": 0.02}), config), &[]), action, 150)
}

/// The true state of AuvDepth-v0 after a dive of 5 s.
fn dive(config: Value) -> Vec<f64> {
    let mut pool = single(DEPTH, with(json!({"start_at_target": true, "info_true_state": true}), config), &[]);
    let last = (0..50).map(|_| step(&mut pool, &[0.8])).last().unwrap();
    ["true_x", "true_y", "true_pitch", "true_vx", "true_vy", "true_fin"].map(|name| info(&pool, &last, name)).into()
}

#[track_caller]
fn assert_alike(found: &[f64], expected: &[f64], tolerance: f64) {
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_near(&format!("entry {index}"), *found, *expected, tolerance);
    }
}

/// A vehicle's resolved table, with some of its numbers multiplied.
fn edited(vehicle: &str, factors: &[(&str, f64)]) -> Value {
    let mut table = environment("AuvFree-v0", json!({"vehicle": vehicle})).unwrap().config["vehicle"].clone();
    for (path, factor) in factors {
        let number = table.pointer_mut(path).unwrap_or_else(|| panic!("{vehicle} has no {path}"));
        *number = json!(number.as_f64().unwrap() * factor);
    }
    json!({"vehicle": table})
}

#[test]
fn a_vehicle_of_four_times_the_size_and_twice_the_speed_flies_the_same_path_by_froudes_law() {
    // The LAUV's linear drag belongs to a speed, which Froude's law does not keep.
    for (vehicle, action) in [("remus100", &[0.5, -0.7, 1.0][..]), (ROV, &[0.3, 0.1, -0.4, 0.2, 0.3, 0.1, -0.2, 0.4])] {
        let no_linear_drag = [("/derivatives/Xu", 0.0), ("/derivatives/Zw", 0.0), ("/derivatives/Mq", 0.0)];
        let base = edited(vehicle, if vehicle == ROV { &no_linear_drag } else { &[] });
        let base = with(base, json!({"start_depth": 100, "actuator_lag": 0.1}));
        let small = manoeuvre(base.clone(), action);
        let large = json!({"size_scale": 4, "thrust_scale": 4, "actuator_lag": 0.2, "step_seconds": 0.04});
        let [x, y, z, roll, pitch, yaw, u, v, w, p, q, r] = manoeuvre(with(base, large), action);
        let scaled_back = [x / 4.0, y / 4.0, 100.0 + (z - 100.0) / 4.0, roll, pitch, yaw];
        assert_alike(&scaled_back, &small, 1e-4);
        assert_alike(&[u / 2.0, v / 2.0, w / 2.0, p * 2.0, q * 2.0, r * 2.0], &small[6..], 1e-4);
    }
}

#[test]
fn each_key_gives_the_flight_of_the_file_that_it_stands_for() {
    let under = |section: &str, names: &str, factor: f64| -> Vec<(String, f64)> {
        names.split(' ').map(|name| (format!("/{section}/{name}"), factor)).collect()
    };
    let drag = "Xu Yv Yr Zw Zq Kp Mw Mq Nv Nr Xuu Yvv Yrr Zww Zqq Kpp Mww Mqq Nvv Nrr";
    for (key, factors) in [
        (json!({"drag_scale": 2}), under("derivatives", drag, 2.0)),
        (json!({"lift_scale": 2}), under("derivatives", "Yuv Yur Zuw Zuq Muw Muq Nuv Nur", 2.0)),
        (json!({"fin_scale": 2}), under("derivatives", "Yuudr Nuudr Zuuds Muuds", 2.0)),
        (json!({"added_mass_scale": 2}), under("derivatives", "Xudot Yvdot Zwdot Mqdot Nrdot", 2.0)),
        (json!({"fin_limit_deg": 15}), under("actuators", "fin_limit_deg", 0.5)),
        (json!({"actuator_lag": 0.4}), under("actuators", "fin_lag", 4.0)),
        (json!({"cruise_speed": 2}), under("actuators", "thrust", 14.4 / 8.34)),
        (json!({"buoyancy_share": -0.02}), under("body", "buoyancy", 0.98 * 18.0 * 9.81 / 177.58)),
    ] {
        let factors: Vec<_> = factors.iter().map(|(path, factor)| (path.as_str(), *factor)).collect();
        let by_file = edited("lauv", &factors);
        let by_key = with(json!({"vehicle": "lauv"}), key);
        assert_ne!(dive(by_key.clone()), dive(json!({"vehicle": "lauv"})));
        assert_alike(&dive(by_key.clone()), &dive(by_file.clone()), 1e-9);
        assert_alike(&manoeuvre(by_key, &[0.5, -0.7, 1.0]), &manoeuvre(by_file, &[0.5, -0.7, 1.0]), 1e-9);
    }
}

#[test]
fn the_keys_of_a_frame_give_the_flight_of_its_file() {
    let mut by_file = edited(ROV, &[("/body/zb", 3.0)]);
    for thruster in by_file["vehicle"]["thrusters"].as_object_mut().unwrap().values_mut() {
        thruster["position"][2] = json!(thruster["position"][2].as_f64().unwrap() - 0.07);
    }
    let derivatives = &mut by_file["vehicle"]["derivatives"];
    // At a rate of 0.2 / 0.23 rad/s the nose moves at 0.2 m/s.
    let turning = 0.2 / 0.23;
    for (linear, quadratic, velocity) in [
        ("Xu", "Xuu", 0.2),
        ("Yv", "Yvv", 0.2),
        ("Zw", "Zww", 0.2),
        ("Kp", "Kpp", turning),
        ("Mq", "Mqq", turning),
        ("Nr", "Nrr", turning),
    ] {
        let [own, quadratic] = [linear, quadratic].map(|name| derivatives[name].as_f64().unwrap());
        derivatives[linear] = json!(own + quadratic * velocity);
    }
    let by_key = json!({"vehicle": ROV, "stability_scale": 3, "thruster_shift_z": -0.07, "linear_drag_speed": 0.2});
    let action = [0.3, 0.1, -0.4, 0.2, 0.3, 0.1, -0.2, 0.4];
    assert_alike(&manoeuvre(by_key, &action), &manoeuvre(by_file, &action), 1e-9);
}

#[test]
fn a_trimmed_vehicle_hangs_at_that_pitch() {
    let mut pool = free(json!({"vehicle": ROV, "trim_deg": 10, "buoyancy_share": 0}), &[]);
    assert_near("pitch", hold(&mut pool, &[0.0; 8], 600)[4].to_degrees(), 10.0, 0.01);
}

#[test]
fn every_drawn_vehicle_cruises_at_the_speed_that_its_info_tells() {
    let config = json!({
        "cruise_speed": [0.5, 3], "size_scale": [0.5, 2], "drag_scale": [0.5, 2], "linear_drag_speed": [0, 1],
        "hydrodynamic_spread": 0.5, "buoyancy_share": 0, "start_at_target": true, "info_parameters": true,
    });
    let (mut pool, frames) = flight(DEPTH, config, 2000, 0);
    let told = infos(&pool, &frames[0], "parameter_cruise_speed");
    let later = (0..20).map(|_| step(&mut pool, &[0.0; 2000])).last().unwrap().observed;
    assert_alike(&column(&pool, &later, "vx"), &told, 1e-6);
    // Equal ratios are equally likely.
    assert_near("below 1", mean(told.iter().map(|&speed| f64::from(speed < 1.0))), 2f64.ln() / 6f64.ln(), 0.03);
    assert!(told.iter().all(|speed| (0.5..=3.0).contains(speed)));
}

#[test]
fn observations_have_room_for_the_widest_fins_and_the_strongest_propellers() {
    let config = json!({
        "cruise_speed": [1, 3], "size_scale": [1, 2], "drag_scale": [1, 2], "hydrodynamic_spread": 0.3,
        "fin_limit_deg": [20, 40], "info_true_state": true, "info_parameters": true, "start_depth": 100,
    });
    let (mut pool, _) = flight("AuvFree-v0", config, 500, 0);
    let later = (0..20).map(|_| step(&mut pool, &[1.0; 1500])).last().unwrap().observed;
    assert_alike(&column(&pool, &later, "rudder"), &infos(&pool, &later, "parameter_fin_limit"), 1e-6);
    assert_alike(&column(&pool, &later, "thrust"), &infos(&pool, &later, "true_thrust"), 1e-3);
}

fn parameter_names(id: &str, config: Value) -> Vec<String> {
    let environment = environment(id, with(config, json!({"info_parameters": true}))).unwrap();
    let privileged = environment.spec().infos.iter().filter(|key| key.role == Some(Role::Privileged));
    privileged.map(|key| key.name.strip_prefix("parameter_").unwrap().to_owned()).collect()
}

#[test]
fn the_parameters_are_those_that_the_config_draws() {
    assert!(parameter_names(DEPTH, json!({"thrust_scale": 2, "current_speed": 1, "action_delay": 2})).is_empty());
    assert_eq!(parameter_names(DEPTH, json!({"size_scale": [1, 2]})), ["size_scale"]);
    assert_eq!(parameter_names(DEPTH, json!({"fin_scale": [1, 2]})), ["stern_plane_heave", "stern_plane_pitch"]);
    let at_sea = "cruise_speed thrust_scale buoyancy_share Xudot Xuu Zwdot Zww Zuw Zuq Mqdot Mqq Muw Muq \
        stern_plane_heave stern_plane_pitch current_east current_north current_up \
        wave_amplitude wave_frequency wave_east wave_north bias_pitch bias_pitch_rate action_delay";
    assert_eq!(parameter_names("AuvDepthSea-v0", json!({})).join(" "), at_sea);
}

#[test]
fn the_parameters_tell_the_truth_and_change_nothing() {
    let config = json!({
        "info_parameters": true, "info_true_state": true, "sensor_bias": {"pitch": 0.1}, "thrust_scale": [0.5, 2],
        "hydrodynamic_spread": 0.3, "current_speed": [0, 1], "action_delay": [0, 3],
    });
    let (mut pool, frames) = flight(DEPTH, config, 50, 0);
    let told = |name: &str| infos(&pool, &frames[0], &format!("parameter_{name}"));
    assert_alike(&told("bias_pitch"), &column(&pool, &frames[0], "pitch"), 1e-6);
    assert_alike(&told("current_east"), &infos(&pool, &frames[0], "true_water_east"), 0.0);
    let speed = |(thrust, drag): (f64, f64)| CRUISE * (thrust / drag).sqrt();
    let speeds: Vec<_> = told("thrust_scale").into_iter().zip(told("Xuu")).map(speed).collect();
    assert_alike(&speeds, &column(&pool, &frames[0], "vx"), 1e-6);
    let delays = told("action_delay");
    for tick in 0..4 {
        let observed = step(&mut pool, &[1.0; 50]).observed;
        let mut fins = infos(&pool, &observed, "true_fin").into_iter().zip(&delays);
        assert!(fins.all(|(fin, &delay)| (fin > 0.0) == (delay <= f64::from(tick))));
    }
    for id in environment_ids() {
        let [told, plain] = [true, false].map(|is_on| flight(id, json!({"info_parameters": is_on}), 3, 5).1);
        assert_eq!(told[5].observations, plain[5].observations);
    }
}

#[test]
fn switching_one_draw_on_shifts_no_other() {
    let sizes = |others: Value| {
        let (pool, frames) = flight(DEPTH, with(others, json!({"size_scale": [1, 2], "info_parameters": true})), 9, 0);
        infos(&pool, &frames[0], "parameter_size_scale")
    };
    assert_eq!(sizes(json!({})), sizes(json!({"drag_scale": [1, 2], "cruise_speed": [1, 2], "thrust_scale": 1})));
}

#[test]
fn a_users_key_goes_over_its_rival_in_the_preset_and_a_key_with_no_meaning_is_refused() {
    let resolved = environment("AuvDepthSea-v0", json!({"cruise_speed": 1, "buoyancy_share": 0})).unwrap().config;
    assert_eq!([&resolved["thrust_scale"], &resolved["net_buoyancy"]], [&json!(1.0), &Value::Null]);
    assert_eq!(environment("AuvDepthSea-v0", resolved.clone().into()).unwrap().config, resolved);
    for (config, cause) in [
        (json!({"cruise_speed": 1, "thrust_scale": 2}), "both set the thrust"),
        (json!({"buoyancy_share": 0, "net_buoyancy": 2}), "both set the buoyancy"),
        (json!({"size_scale": 0.5, "net_buoyancy": 10}), "net_buoyancy"),
        (json!({"cruise_speed": 5}), "cruise_speed"),
        (json!({"size_scale": [2, 1]}), "size_scale"),
        (json!({"thruster_shift_z": 0.01}), "only to thrusters"),
        (json!({"vehicle": ROV, "fin_scale": 2}), "only to fins"),
        (json!({"vehicle": ROV, "lift_scale": 2}), "only to lift"),
        (json!({"vehicle": ROV, "cruise_speed": 1}), "needs a propeller"),
        (json!({"size_scale": [0.2, 1], "cruise_speed": 4, "fin_scale": 10, "step_seconds": 1}), "shorten the step"),
    ] {
        let message = refusal("AuvFree-v0", config);
        assert!(message.contains(cause), "{message}");
    }
}
