//! Users' vehicles. The samples are those of the manual.

use rand::SeedableRng;
use serde_json::{Value, json};

use crate::spatial::{level_at, open_water};
use crate::support::{Rng, *};

const REMUS: &str = include_str!("../../vehicles/remus100.toml");
const COEFFICIENTS: &str = include_str!("../../../docs/examples/remus100-coefficients.toml");
const SURVEY_AUV: &str = include_str!("../../../docs/examples/survey-auv.toml");

pub fn file(key: &str, text: &str) -> Value {
    json!({key: {"file": "mine", "text": text}})
}

pub fn resolved(id: &str, key: &str, text: &str) -> Value {
    environment(id, file(key, text)).unwrap_or_else(|error| panic!("{error} in\n{text}")).config[key].clone()
}

/// The depth after a dive and a climb.
pub fn manoeuvre(config: Value) -> f64 {
    let mut pool = single("AuvDepth-v0", config, &[]);
    (0..200).for_each(|tick| _ = step(&mut pool, &[if tick < 120 { 0.5 } else { -0.2 }]));
    -pool.scene(0).unwrap().position[2]
}

#[test]
fn both_forms_of_the_remus_fly_as_the_built_in_one() {
    let built_in = manoeuvre(json!({}));
    assert_eq!(manoeuvre(file("vehicle", REMUS)), built_in);
    assert_eq!(
        manoeuvre(file("vehicle", &format!("\u{feff}{}", REMUS.to_uppercase().replace('\n', "\r\n")))),
        built_in
    );
    assert_eq!(manoeuvre(json!({"vehicle": resolved("AuvDepth-v0", "vehicle", REMUS)})), built_in);
    assert_near("depth", manoeuvre(file("vehicle", COEFFICIENTS)), built_in, 0.001);
    assert!((manoeuvre(file("vehicle", SURVEY_AUV)) - built_in).abs() > 1.0);
}

#[test]
fn cross_terms_that_are_left_out_follow_from_the_added_masses() {
    let implied =
        ["Xwq", "Xqq", "Xvr", "Xrr", "Ywp", "Ypq", "Zvp", "Zrp", "Mvp", "Mrp", "Nwp", "Npq", "Mwdot", "Nvdot"];
    let short: Vec<_> = REMUS.lines().filter(|line| !implied.iter().any(|name| line.starts_with(name))).collect();
    let [whole, short] = [REMUS, &short.join("\n")].map(|text| {
        let mut pool = open_water(file("vehicle", text), None);
        (0..100).for_each(|_| _ = step(&mut pool, &[0.4, -0.6, 0.5]));
        pool.scene(0).unwrap().position
    });
    (0..3).for_each(|axis| assert_near("position", short[axis], whole[axis], 0.002));
}

#[test]
fn what_follows_from_a_changed_entry_is_not_inherited_from_the_base() {
    let changes = json!({"base": "remus100", "body": {"mass": 31}, "derivatives": {"Zwdot": -70, "Zqdot": -2.5}});
    let mut in_full = resolved("AuvDepth-v0", "vehicle", REMUS);
    in_full["body"]["mass"] = json!(31);
    in_full["body"]["weight"] = json!(31.0 * 9.81);
    for (name, value) in [("Zwdot", -70.0), ("Xwq", -70.0), ("Zqdot", -2.5), ("Mwdot", -2.5), ("Xqq", -2.5)] {
        in_full["derivatives"][name] = json!(value);
    }
    in_full["derivatives"]["Muw"] = json!(24.0 + 34.5);
    in_full["derivatives"]["Muq"] = json!(-2.0 + 0.57);
    assert_near("depth", manoeuvre(json!({"vehicle": changes})), manoeuvre(json!({"vehicle": in_full})), 1e-9);
}

#[test]
fn a_vehicle_that_is_not_physical_is_refused_with_its_line() {
    for (text, old, new, cause) in [
        (REMUS, "Zwdot = -35.5", "Zwdot = 35.5", "positive definite"),
        (REMUS, "Zqdot = -1.93", "Zqdot = -40", "positive definite"),
        (REMUS, "Ixx = 0.177", "Ixx = 0.01", "positive definite"),
        (REMUS, "Nvdot = 1.93", "Nvdot = -1.93", "symmetric"),
        (REMUS, "Mqq = -188.0", "Mqq = 188", "damping"),
        (REMUS, "Nur = -2.0", "Nur = 2", "damping"),
        (REMUS, "Xuu = -1.62", "Xuu = 1.62", "drag"),
        (REMUS, "mass = 30.48", "mass = -1", "positive"),
        (REMUS, "weight = 299.0", "weight = 30.48", "mass times g"),
        (REMUS, "Zuw = -28.6", "Zuw = nan", "finite"),
        (REMUS, "Zuw = -28.6", "Zuw = -28,6", "decimal point"),
        (REMUS, "Muuds = -6.15", "Muds = -6.15", "nearest is \"Muuds\""),
        (REMUS, "format = 2", "format = 3", "reads formats 1 to 2"),
        (COEFFICIENTS, "l22 = 35.5", "l22 = -35.5", "positive definite"),
        (COEFFICIENTS, "mz_w = -0.077033", "mz_w = 0.5", "damping"),
    ] {
        let message = refusal("AuvDepth-v0", file("vehicle", &text.replace(old, new)));
        let line = 1 + text.lines().position(|line| line.starts_with(old)).unwrap();
        let expected = [&*format!("mine, line {line}:"), new.split(' ').next().unwrap(), cause];
        assert!(expected.iter().all(|part| message.contains(part)), "{message}");
    }
    assert!(refusal("AuvNavigate3d-v0", file("vehicle", SURVEY_AUV)).contains("lacks Ixx, Izz, Yvdot"));
    assert!(refusal("AuvSonarSea-v0", file("vehicle", COEFFICIENTS)).contains("only the vertical plane"));
    assert!(refusal("AuvDepth-v0", json!({"vehicle": "remus.toml"})).contains("opens no files"));
    let stiff = json!({"base": "remus100", "derivatives": {"Mqq": -1e9}});
    assert!(refusal("AuvDepth-v0", json!({"vehicle": stiff})).contains("substeps"));
}

/// The REMUS with its lengths times `size` at the same speed, and its added masses times `added` besides.
fn scaled(size: f64, added: f64) -> Value {
    let mut vehicle = resolved("AuvDepth-v0", "vehicle", REMUS);
    for section in ["body", "actuators", "derivatives"] {
        for (name, value) in vehicle[section].as_object_mut().unwrap() {
            let count =
                |letters: &str| name.trim_end_matches("dr").matches(|c: char| letters.contains(c)).count() as i32;
            let power = match name.as_str() {
                "density" | "fin_limit_deg" | "fin_lag" => 0,
                "length" | "diameter" | "zg" => 1,
                "frontal_area" | "thrust" => 2,
                "mass" | "weight" | "buoyancy" | "propeller_torque" => 3,
                "Ixx" | "Iyy" | "Izz" => 5,
                _ => 2 + count("KMNpqr") + i32::from(name.ends_with("dot")),
            };
            *value =
                json!(value.as_f64().unwrap() * size.powi(power) * if name.ends_with("dot") { added } else { 1.0 });
        }
    }
    vehicle
}

#[test]
fn large_small_and_water_laden_vehicles_integrate_as_with_fine_steps() {
    for (size, added) in [(10.0, 1.0), (0.1, 1.0), (1.0, 10.0)] {
        let vehicle = scaled(size, added);
        let [coarse, fine] = [(0.5, 1), (0.01, 50)].map(|(step_seconds, repeats)| {
            let config = json!({"vehicle": vehicle, "step_seconds": step_seconds, "max_episode_steps": null});
            let mut vertical = single("AuvDepth-v0", config.clone(), &[0.0, -50.0, 0.0, CRUISE, 0.0, 0.0, 0.0]);
            let (mut spatial, mut rng) = (open_water(config, Some(&level_at(500.0))), Rng::seed_from_u64(1));
            // Open-loop flight is chaotic, so compare over no more than about twenty hull lengths.
            for _ in 0..(40.0 * f64::min(size, 1.0)) as usize {
                let actions = random_actions(&spatial, &mut rng);
                (0..repeats).for_each(|_| _ = (step(&mut spatial, &actions), step(&mut vertical, &actions[..1])));
            }
            let positions = [&spatial, &vertical].map(|pool| pool.scene(0).unwrap().position).concat();
            for _ in 0..200 {
                let actions = random_actions(&spatial, &mut rng);
                _ = (step(&mut spatial, &actions), step(&mut vertical, &actions[..1]));
            }
            assert!(
                [spatial, vertical]
                    .iter()
                    .flat_map(|pool| pool.scene(0).unwrap().velocity)
                    .all(|speed| speed.abs() < 8.0)
            );
            positions
        });
        coarse
            .into_iter()
            .zip(fine)
            .for_each(|(coarse, fine)| assert_near(&format!("size {size}"), coarse, fine, 0.05));
    }
}
