//! The crate as a Rust program uses it, against a real server inside the process.

use std::fs;
use std::path::Path;

use anyhow::Result;
use auv_client::Client;
use auv_control::controller::Controller;
use auv_control::environment::Environment;
use auv_control::evaluate::Evaluator;
use auv_control::export::Export;
use auv_control::files::{check_outputs, decode_text, fill_output, read_text, write_output};
use auv_control::load::{Choices, ControllerUnderTest};
use auv_control::nn::MlpShape;
use auv_control::policy::{Actions, Inputs, Interface, Policy};
use auv_control::settings::{Setting, from_toml};
use auv_control::tensors::Tensors;
use auv_server::{Limits, Server};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use serde_json::{Value, json};

fn client(limits: Limits) -> Client {
    Server::new(limits).into_private_client()
}

fn environment(id: &str, config: Value) -> Environment {
    Environment { id: id.into(), config: config.as_object().unwrap().clone() }
}

fn random_policy(client: &Client, environment: &Environment) -> Policy {
    let spec = environment.spec(client).unwrap();
    let scales = spec.observations().iter().map(|component| component.scale as f32).collect();
    let inputs = Inputs { size: spec.observations().len(), scales: Some(scales) };
    let actions = Actions::of(&spec).unwrap();
    let shape = MlpShape::new(inputs.size, &[16], actions.outputs());
    let parameters = shape.initial_parameters(Some(1.0), &mut rand_pcg::Pcg64Mcg::seed_from_u64(1));
    let policy = Policy::of(&shape, &parameters, &inputs, &actions);
    policy.with_interface(Interface::of(client, environment).unwrap()).unwrap()
}

#[test]
fn a_policy_fits_another_fan_but_not_other_choices_or_beams_in_another_order() {
    let client = client(Limits::default());
    let fits = |id: &str, trained: Value, flown: Value| {
        let interface = Interface::of(&client, &environment(id, trained)).unwrap();
        interface.check_fits(&environment(id, flown).spec(&client).unwrap()).is_ok()
    };
    assert!(fits("AuvSonar-v0", json!({}), json!({"field_of_view_deg": 150, "speed": 2})));
    assert!(!fits("AuvSonar-v0", json!({}), json!({"turns_deg": [20, 10, 0, -10, -20]})));
    assert!(!fits("AuvSonarSea-v0", json!({"rudder_levels": [-1, 0, 1]}), json!({"rudder_levels": [0, -1, 1]})));
    assert!(!fits("AuvTerrain-v0", json!({"beam_angles_deg": [-60, -30]}), json!({"beam_angles_deg": [-30, -60]})));
    assert!(!fits("AuvNavigate3d-v0", json!({"beams": 5, "beam_rows": 3}), json!({"beams": 3, "beam_rows": 5})));
}

#[test]
fn a_servers_limits_change_no_result() {
    let tight =
        [Limits { max_pool_envs: 7, ..Limits::default() }, Limits { max_envs: 10, max_pools: 1, ..Limits::default() }];
    let means = |limits| {
        let mut tested = ControllerUnderTest::open(&client(limits), "potential-field", &Choices::default()).unwrap();
        tested.evaluator.means(&mut *tested.controller, &Vec::from_iter(0..25)).unwrap()
    };
    let expected = means(Limits::default());
    tight.into_iter().for_each(|limits| assert_eq!(means(limits), expected));
}

#[test]
fn an_action_that_is_nan_is_an_error_even_where_it_is_discrete() {
    struct Broken;
    impl Controller for Broken {
        fn act(&mut self, _envs: &[usize], _observations: &[f32], actions: &mut [f64]) -> Result<()> {
            Actions::Discrete(3).decode(&[0.0, f32::NAN, -1.0], actions, |_| 0.0);
            Ok(())
        }
    }
    let evaluator = Evaluator::new(&client(Limits::default()), &environment("AuvSonar-v0", json!({}))).unwrap();
    assert!(
        evaluator.means(&mut Broken, &[5]).unwrap_err().to_string().contains("is NaN in the episode with the seed 5")
    );
}

#[cfg(unix)]
#[test]
fn no_name_of_an_input_or_of_a_runs_file_can_be_written() {
    use std::os::unix::fs::symlink;

    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("run")).unwrap();
    for name in ["input.csv", "other.csv", "run/config.toml", "run/policy.safetensors"] {
        fs::write(at(name), "kept").unwrap();
    }
    read_text(&at("input.csv")).unwrap();
    fs::hard_link(at("input.csv"), at("hard")).unwrap();
    fs::hard_link(at("run/policy.safetensors"), at("hard-policy")).unwrap();
    let links = [("soft", "input.csv"), ("policy", "run/policy.safetensors"), ("future", "run/summary.json")];
    for (link, target) in links.into_iter().chain([("chain", "policy"), ("folder", "run"), ("free", "other.csv")]) {
        symlink(target, at(link)).unwrap();
    }

    let refusal = |name: &str| format!("{:#}", write_output(&at(name), b"new").unwrap_err());
    for name in ["input.csv", "hard", "soft", "run/../input.csv"] {
        assert!(refusal(name).contains("which this command reads"), "{name}");
    }
    for name in ["policy", "chain", "future", "folder/config.toml", "run/../run/checkpoint.safetensors"] {
        assert!(refusal(name).contains("belongs to a run"), "{name}");
    }
    assert!(check_outputs([at("other.csv"), at("free")]).unwrap_err().to_string().contains("two outputs"));

    for name in ["hard-policy", "free", "run/policy.onnx"] {
        write_output(&at(name), b"new").unwrap();
    }
    let content = |name: &str| fs::read_to_string(at(name)).unwrap();
    assert_eq!(["input.csv", "run/policy.safetensors", "other.csv"].map(content), ["kept", "kept", "new"]);
}

#[test]
fn two_writers_of_one_output_never_mix_and_a_failure_leaves_the_old_file() {
    use std::io::Write;

    let folder = tempfile::tempdir().unwrap();
    let path: &Path = &folder.path().join("steps.csv");
    let slow_writer = |file: &mut fs::File| {
        file.write_all(b"slow ")?;
        write_output(path, b"a quick writer's longer text")?;
        Ok(file.write_all(b"writer")?)
    };
    fill_output(path, slow_writer).unwrap();
    assert!(fill_output(path, |_| -> Result<()> { anyhow::bail!("failed") }).is_err());
    assert_eq!(fs::read_to_string(path).unwrap(), "slow writer");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn an_abandoned_partial_file_is_removed_and_a_folders_name_makes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("steps.csv.1.partial"), "what an interrupted command left").unwrap();
    write_output(&folder.path().join("steps.csv"), b"new").unwrap();
    assert!(format!("{:#}", write_output(&folder.path().join("new/"), b"new").unwrap_err()).contains("a folder"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_stored_run_whose_map_is_refused_flies_on_another() {
    let client = client(Limits::default());
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/stored/v1-sonar-sea-finished");
    let folder = tempfile::tempdir().unwrap();
    fs::copy(stored.join("policy.safetensors"), folder.path().join("policy.safetensors")).unwrap();
    let config = fs::read_to_string(stored.join("config.toml")).unwrap();
    let far_map = r#"[env]
obstacles = { file = "far.csv", text = "x,y,r\n447050,104050,20" }"#;
    fs::write(folder.path().join("config.toml"), config.replacen("[env]", far_map, 1)).unwrap();

    let open = |choices| ControllerUnderTest::open(&client, folder.path().to_str().unwrap(), &choices);
    let message = format!("{:#}", open(Choices::default()).err().unwrap());
    assert!(message.contains("config.toml") && message.contains("no obstacle is in"), "{message}");
    let settings = vec![Setting::new("env.obstacles", json!([[50, 50, 5]]))];
    let mut tested = open(Choices { settings, ..Choices::default() }).unwrap();
    tested.evaluator.means(&mut *tested.controller, &[0]).unwrap();
}

#[test]
fn toml_reads_alike_however_windows_saved_it() {
    let text = "# 5 \u{b0}C\r\nsteps = 7\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows_1252: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    for bytes in [utf16, windows_1252, format!("\u{feff}{text}").into_bytes()] {
        assert_eq!(json!(from_toml(&decode_text(&bytes).unwrap()).unwrap()), json!({"steps": 7}));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_interface_with_any_index_is_refused_or_exported(place: prop::sample::Index, number in 0u64..40) {
        let policy = random_policy(&client(Limits::default()), &environment("AuvDepthSea-v0", json!({})));
        let mut interface = json!(policy.interface());
        let features = interface["observation"].as_array_mut().unwrap();
        let feature = place.get_mut(features).as_object_mut().unwrap();
        for value in feature.values_mut().filter(|value| value.is_u64()) {
            *value = number.into();
        }
        let mut file = Tensors::from_bytes(&policy.to_bytes()).unwrap();
        file.insert("interface", serde_json::to_vec(&interface).unwrap());
        match Policy::from_bytes(&file.to_bytes()) {
            Err(error) => prop_assert!(error.to_string().contains("`interface` does not fit")),
            Ok(policy) => {
                let export = Export::new(policy, String::new());
                prop_assert!(export.onboard_onnx().is_ok() && export.c_header().is_ok());
            }
        }
    }
}

#[test]
fn the_kernels_asinh_is_right_to_a_few_units_in_the_last_place() {
    let sizes = (-3000..1700).map(|exponent| 10f32.powf(exponent as f32 / 100.0));
    let inputs: Vec<f32> = sizes.flat_map(|size| [size, -size]).chain([0.0]).collect();
    let mut outputs = [&inputs[..], &[f32::NAN, f32::INFINITY]].concat();
    auv_control::nn::kernel::asinh(fearless_simd::Level::new(), &mut outputs);
    for (input, &output) in inputs.iter().zip(&outputs) {
        let exact = f64::from(*input).asinh();
        assert!((f64::from(output) - exact).abs() <= 4e-7 * exact.abs(), "{input}: {output}");
    }
    assert!(outputs[inputs.len()].is_nan() && outputs[inputs.len() + 1] > 40.0);
}
