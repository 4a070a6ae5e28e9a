//! Vehicles typed as they are published: conventions, bases, the prime system, lift surfaces and bow planes.

use auv_sim::{ActionSpace, Autoreset};
use serde_json::{Value, json};

use crate::files::{file, manoeuvre, resolved};
use crate::free::{free, hold};
use crate::support::*;

const LAUV: &str = include_str!("../../vehicles/lauv.toml");
const HEAVY: &str = include_str!("../../vehicles/bluerov2-heavy.toml");
const LRAUV: &str = include_str!("../../../docs/examples/lrauv.toml");
const NPS: &str = include_str!("../../../docs/examples/nps-auv-ii.toml");
const SIX_THRUSTERS: &str = include_str!("../../../docs/examples/bluerov2.toml");

fn derivative(vehicle: Value, name: &str) -> f64 {
    environment("AuvFree-v0", json!({"vehicle": vehicle})).unwrap().config["vehicle"]["derivatives"][name]
        .as_f64()
        .unwrap()
}

/// Where a diving turn ends.
fn spiral(vehicle: Value) -> [f64; 12] {
    hold(&mut free(json!({"vehicle": vehicle}), &[]), &[0.4, 0.5, 1.0], 100)
}

#[track_caller]
fn assert_same_flight(first: Value, second: Value) {
    assert_near("depth", manoeuvre(json!({"vehicle": first})), manoeuvre(json!({"vehicle": second})), 1e-6);
    spiral(first).into_iter().zip(spiral(second)).for_each(|(a, b)| assert_near("state", a, b, 1e-6));
}

#[test]
fn a_changed_added_mass_takes_its_munk_moment_along() {
    assert_near("Muw", derivative(json!({"base": "remus100", "derivatives": {"Zwdot": -71}}), "Muw"), 59.5, 1e-9);
    let changes = json!({"Xudot": -2.93, "Yvdot": -45.5, "Mwdot": -2.93, "Yrdot": 0.93});
    for (name, expected) in [("Muw", 22.0), ("Nuv", -32.0), ("Zuq", -3.22), ("Yur", 3.22), ("Muq", -1.0), ("Nur", -3.0)]
    {
        assert_near(name, derivative(json!({"base": "remus100", "derivatives": changes}), name), expected, 1e-9);
    }
    assert_eq!(derivative(json!({"base": "remus100", "derivatives": {"Zwdot": -71, "Muw": 30}}), "Muw"), 30.0);
    for twin in ["Zqdot", "Mwdot"] {
        assert_eq!(derivative(json!({"base": "remus100", "derivatives": {twin: -1.93, "Muq": 1}}), "Muq"), 1.0);
    }
}

#[test]
fn a_file_of_format_1_gains_no_moment_in_roll_from_its_added_mass() {
    let flat = json!({"base": "remus100", "derivatives": {"Zwdot": -71}});
    let stated = json!({"base": "remus100", "convention": "prestero", "derivatives": {"Zwdot": -71, "Kvw": 0}});
    assert_eq!(spiral(flat.clone()), spiral(stated));
    assert_ne!(spiral(flat.clone()), spiral(with(flat, json!({"format": 2}))));
}

#[test]
fn the_two_conventions_describe_one_vehicle() {
    // The LAUV's Munk moment is 15 u w, and its surge added mass gives 1 u q and -1 u r.
    let totals = json!({"Muw": 9, "Nuv": -9, "Zuq": -2.84, "Yur": 2.84});
    assert_same_flight(json!("lauv"), json!({"base": "lauv", "convention": "prestero", "derivatives": totals}));
    assert_same_flight(json!("lauv"), json!({"base": "lauv", "convention": "Prestero"}));
    assert_same_flight(
        json!("remus100"),
        json!({"base": "remus100", "convention": "fossen", "derivatives": {"Muw": -10.57}}),
    );
}

#[test]
fn a_file_that_could_be_in_either_convention_must_say_which() {
    let unstated = LAUV.replace("convention = \"fossen\"", "").replace("format = 2", "");
    let message = refusal("AuvDepth-v0", file("vehicle", &unstated));
    assert!(message.contains("Muw can mean two things") && message.contains("line"), "{message}");
    let with_linear_drag = |derivatives| json!({"vehicle": {"base": "remus100", "derivatives": derivatives}});
    assert!(refusal("AuvDepth-v0", with_linear_drag(json!({"Xu": -1, "Muw": 20}))).contains("convention"));
    assert!(environment("AuvDepth-v0", with_linear_drag(json!({"Xu": -1}))).is_ok());
}

#[test]
fn the_vertical_plane_tasks_ignore_no_entry_that_acts_in_their_plane() {
    let plain = manoeuvre(json!({}));
    let names = ["Xwq", "Xqq", "Xww", "Xu", "Zw", "Zq", "Zuu", "Mw", "Mq", "Muu", "Mw|q|", "Xuudsds", "Xuqds"];
    let derivatives = names.map(|name| json!({"derivatives": {name: -0.5}}));
    let others = [
        json!({"body": {"xg": 0.002}}),
        json!({"body": {"xb": 0.002}}),
        json!({"body": {"zb": -0.005}}),
        json!({"delay": 0.25}),
        json!({"propellers": {"thrust": {"position": [0, 0, 0.05]}}}),
        json!({"fins": {"stern_plane": {"limit_deg": 10}}}),
    ];
    for changes in derivatives.into_iter().chain(others) {
        let vehicle = with(json!({"base": "remus100"}), changes);
        assert!((manoeuvre(json!({"vehicle": vehicle})) - plain).abs() > 1e-5, "{vehicle}");
    }
    let coupled = json!({"vehicle": {"base": "remus100", "derivatives": {"Xqdot": -0.1}}});
    assert!(refusal("AuvDepth-v0", coupled).contains("Xqdot"));
}

#[test]
fn published_finned_vehicles_dive_alike_in_both_models() {
    for (text, fins) in [(LAUV, &[0.1][..]), (LRAUV, &[0.1]), (NPS, &[0.2, -0.5, -0.5])] {
        let config = with(file("vehicle", text), json!({"target_depth": 50, "start_at_target": true}));
        let mut vertical = single("AuvDepth-v0", config, &[]);
        (0..80).for_each(|_| _ = step(&mut vertical, fins));
        let found = vertical.scene(0).unwrap();

        let mut spatial = free(with(file("vehicle", text), json!({"start_depth": 50})), &[]);
        let [x, _, z, _, pitch, ..] = hold(&mut spatial, &[&[fins[0], 0.0, 1.0], &fins[1..]].concat(), 80);
        assert!(z > 50.2, "it dives");
        assert_near("depth", -found.position[2], z, 0.04 * (z - 50.0));
        assert_near("pitch", found.attitude[1], pitch, 0.04 * pitch.abs());
        assert_near("distance", found.position[0], x, 0.01 * x);
    }
}

#[test]
fn the_prime_system_is_made_dimensional() {
    let derivatives = &resolved("AuvFree-v0", "vehicle", NPS)["derivatives"];
    for (name, prime, power) in [
        ("Xudot", -7.6e-3, 3),
        ("Zqdot", -6.8e-3, 4),
        ("Nrdot", -3.4e-3, 5),
        ("Zuw", -3.0e-1, 2),
        ("Yur", 3.0e-2, 3),
        ("Kup", -1.1e-2, 4),
        ("Mrp", 5.0e-3, 5),
        ("Nuudr", -1.3e-2, 3),
        ("Xuqds", 2.5e-2, 3),
        ("Xuudsds", -1.0e-2, 2),
    ] {
        assert_near(name, derivatives[name].as_f64().unwrap() / (512.5 * 5.3f64.powi(power)), prime, 1e-12);
    }
    let mut pool = free(file("vehicle", NPS), &[0.0, 0.0, 100.0]);
    assert_near("speed", hold(&mut pool, &[0.0, 0.0, 1.0, 0.0, 0.0], 4000)[6], 1.885, 0.001);
}

#[test]
fn a_lift_surface_is_its_six_derivatives() {
    let mut by_hand = resolved("AuvFree-v0", "vehicle", LRAUV);
    for fin in by_hand["fins"].as_object_mut().unwrap().values_mut() {
        *fin = json!({"limit_deg": 15, "lag": 0.1});
    }
    let lift = 512.5 * 0.0244 * 4.13;
    let moment = lift * 1.05;
    let dive =
        json!({"Zuuds": -lift, "Muuds": -moment, "Zuw": -lift, "Muw": -moment, "Zuq": -moment, "Muq": -moment * 1.05});
    let turn =
        json!({"Yuudr": lift, "Nuudr": -moment, "Yuv": -lift, "Nuv": moment, "Yur": moment, "Nur": -moment * 1.05});
    by_hand["derivatives"] = with(with(by_hand["derivatives"].clone(), dive), turn);
    assert_same_flight(file("vehicle", LRAUV)["vehicle"].clone(), by_hand);
}

#[test]
fn each_task_offers_the_actuators_that_it_can_use() {
    let bow_planes = ["bow_plane_port", "bow_plane_starboard"];
    let thrusters = ["thruster_1", "thruster_2", "thruster_3", "thruster_4", "thruster_5", "thruster_6"];
    for (id, text, expected) in [
        ("AuvDepthSea-v0", NPS, [&["stern_plane"], &bow_planes[..]].concat()),
        ("AuvNavigate3d-v0", NPS, [&["stern_plane", "rudder", "thrust"], &bow_planes[..]].concat()),
        ("AuvNavigate3d-v0", SIX_THRUSTERS, thrusters.to_vec()),
        ("AuvTerrain-v0", LRAUV, vec!["stern_plane"]),
        ("AuvFree-v0", SIX_THRUSTERS, thrusters.to_vec()),
    ] {
        let mut pool = pool(id, file("vehicle", text), 1, Autoreset::NextStep);
        let ActionSpace::Box(actions) = pool.environment().spec().actions.clone() else { panic!() };
        assert_eq!(actions.iter().map(|action| &action.name).collect::<Vec<_>>(), expected);
        reset(&mut pool, &[1]);
        (0..5).for_each(|_| _ = step(&mut pool, &vec![1.0; actions.len()]));
        assert!(pool.scene(0).unwrap().actuators.iter().all(|actuator| actuator.actual > 0.0));
    }
    for id in ["AuvDepth-v0", "AuvTerrain-v0", "AuvSonarSea-v0", "AuvTraffic-v0"] {
        assert!(refusal(id, json!({"vehicle": "bluerov2-heavy"})).contains("steers with a fin"), "{id}");
    }
    let adrift = json!({"vehicle": {"base": "remus100", "actuators": {"thrust": 0}}});
    assert!(refusal("AuvDepth-v0", adrift).contains("need a propeller"));
}

#[test]
fn a_resolved_vehicle_is_a_file_that_resolves_to_itself() {
    for text in [LAUV, HEAVY, LRAUV, NPS, SIX_THRUSTERS] {
        let table = resolved("AuvFree-v0", "vehicle", text);
        assert_eq!(resolved("AuvFree-v0", "vehicle", &toml::to_string(&table).unwrap()), table);
    }
}

#[test]
fn mistakes_in_the_new_keys_are_refused_with_their_cause() {
    for (text, old, new, cause) in [
        (LAUV, "Zw = -23.0", "Zw = 23.0", "listed as sizes"),
        (LAUV, "Zw = -23.0", "Zwww = -23.0", "unknown key"),
        (LAUV, "Zw = -23.0", "Zuudx = -23.0", "symbol dx"),
        (LAUV, "Zw = -23.0", "Zwu = -23.0", "Zuw is given twice"),
        (LAUV, "zg = 0.01", "Ixy = 0.5\nzg = 0.01", "products of inertia"),
        (
            LAUV,
            "Kpdot = 0.0",
            "Kpdot = 0\nYwdot = -10\nXvdot = -3.5\nXwdot = 3.5",
            "couplings must be smaller together",
        ),
        (LAUV, "\"fossen\"", "\"gazebo\"", "\"fossen\" or \"prestero\""),
        (LAUV, "Mw = 3.1", "Mw = -300", "would run away"),
        (LAUV, "Mw = 3.1", "\"Zw|q|\" = 500", "feed the motion"),
        (HEAVY, "lag = 0.076", "lag = nan", "lag must be a finite number"),
        (HEAVY, "[derivatives]", "[fins.rudder]\nlimit_deg = 20\nlag = 0\n[derivatives]", "has no force"),
        (LAUV, "format = 2", "delay = 250", "0 to 2 s"),
        (HEAVY, "[0.156, 0.111, 0.085]", "[156, 111, 85]", "use metres"),
        (HEAVY, "direction = [-1, 1, 0]", "direction = [0, 0, 0]", "[thrusters.thruster_1]: direction"),
        (HEAVY, "direction = [-1, 1, 0]", "direction = [0, 1]", "length 2"),
        (HEAVY, "mix = [-1, 1, 0, 0, 0, 1]", "", "lacks mix"),
        (HEAVY, "\"t200-16v\"", "[[1100, -40, 390], [1900, 51, 380]]", "rise from -1 to 1"),
        (HEAVY, "thrusters.thruster_1", "thrusters.roll", "rename that actuator"),
        (HEAVY, "thrusters.thruster_1", "thrusters.\"<b>\"", "ASCII letters"),
        (NPS, "density = 1025.0", "", "needs the length and the density"),
        (NPS, "[fins.bow_plane_port]\nsymbol = \"db2\"", "[fins.bow_plane_port]", "has no force"),
        (SIX_THRUSTERS, "thruster_8", "thruster_9", "thruster_9"),
        (SIX_THRUSTERS, "base = \"bluerov2-heavy\"", "base = \"bluerov2\"", "nearest is \"bluerov2-heavy\""),
    ] {
        assert!(text.contains(old));
        let message = refusal("AuvFree-v0", file("vehicle", &text.replace(old, new)));
        assert!(message.contains(cause), "{message}");
    }
    let backwards = LRAUV.replace("[0, 0, -1]", "[0, 0, 1]");
    assert!(refusal("AuvDepth-v0", file("vehicle", &backwards)).contains("nose down"));
}
