//! Checkpoints and policy files.

use super::*;

fn trained(algorithm: &Algorithm, rounds: u64) -> Box<dyn OffPolicy> {
    let mut learner = learner(algorithm, 1);
    drive(learner.as_mut(), algorithm, 0..rounds);
    learner
}

#[test]
fn a_loaded_learner_continues_to_the_same_bits() {
    for algorithm in variants() {
        let unbroken = trained(&algorithm, 90).save();
        for stop in [0, 1, 20, 58] {
            let bytes = trained(&algorithm, stop).save().to_bytes();
            let mut resumed = learner(&algorithm, 99);
            resumed.load(&Tensors::from_bytes(&bytes).unwrap()).unwrap();
            drive(resumed.as_mut(), &algorithm, stop..90);
            assert!(resumed.save() == unbroken, "stopped at {stop}: {algorithm:?}");
        }
    }
}

#[test]
fn a_wrong_array_is_named() {
    for algorithm in variants() {
        let state = trained(&algorithm, 58).save();
        for name in state.names() {
            let len = state.shape(name).unwrap().iter().product::<usize>();
            let damages: [&dyn Fn(&mut Tensors); 3] = [
                &|state| state.insert(name, vec![f32::NAN; len.max(1)]),
                &|state| state.insert(name, vec![u64::MAX; len + 1]),
                &|state| state.insert(name, vec![1f32; len + 1]),
            ];
            for damage in damages {
                let mut state = state.clone();
                damage(&mut state);
                let error = learner(&algorithm, 1).load(&state).unwrap_err().to_string();
                assert!(error.contains(name), "{error}");
            }
        }
    }
}

#[test]
fn any_flipped_bit_is_noticed() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    for algorithm in variants() {
        let original = trained(&algorithm, 58);
        for bytes in [original.save().to_bytes(), original.policy().to_bytes()] {
            for _ in 0..400 {
                let mut damaged = bytes.clone();
                damaged[rng.random_range(0..bytes.len().min(4000))] ^= 1 << rng.random_range(0..8);
                assert!(Tensors::from_bytes(&damaged).is_err());
            }
        }
    }
}

#[test]
fn a_policy_file_acts_as_its_layers_say() {
    for algorithm in variants() {
        let original = trained(&algorithm, 30).policy();
        let observation = [0.3, -4.0, 9.0];
        let mut x: Vec<f32> =
            observation.iter().zip(original.input_scales().unwrap()).map(|(x, s)| (x / s).asinh()).collect();
        for (index, layer) in original.layers().iter().enumerate() {
            let input: Vec<f32> = x.iter().map(|&x| if index > 0 { x.max(0.0) } else { x }).collect();
            let rows = layer.weight.chunks(layer.inputs).zip(&layer.bias);
            x = rows.map(|(row, bias)| bias + row.iter().zip(&input).map(|(w, x)| w * x).sum::<f32>()).collect();
        }
        let expected = match algorithm {
            Algorithm::Ddpg(_) => vec![3.0 + 2.0 * x[0].tanh(), -2.5 + 0.5 * x[1].tanh()],
            Algorithm::Dqn(_) => vec![(0..x.len()).max_by(|&a, &b| x[a].total_cmp(&x[b])).unwrap() as f32],
        };
        let policy = Policy::from_bytes(&original.to_bytes()).unwrap();
        assert!(policy.to_bytes() == original.to_bytes());
        let mut actions = vec![0.0; expected.len()];
        policy.act(&observation, &mut [], &mut actions);
        assert_close("action", &actions.iter().map(|&action| action as f32).collect::<Vec<_>>(), &expected, 1e-5);
    }
}

#[test]
fn a_cut_newer_or_non_finite_policy_is_refused() {
    let bytes = trained(&Algorithm::Dqn(dqn()), 1).policy().to_bytes();
    let error = |bytes: &[u8]| Policy::from_bytes(bytes).unwrap_err().to_string();
    assert!(error(&bytes[..bytes.len() - 1]).contains("not a whole safetensors file"));
    assert!(error(b"").contains("not a whole safetensors file"));

    let marker = br#""auv_format":"1""#;
    let mut newer = bytes.clone();
    newer[bytes.windows(marker.len()).position(|window| window == marker).unwrap() + marker.len() - 2] = b'3';
    assert!(error(&newer).contains("format version 3"));

    let mut file = Tensors::from_bytes(&bytes).unwrap();
    file.insert("layers.2.bias", vec![f32::INFINITY; 5]);
    assert!(error(&file.to_bytes()).contains("`layers.2.bias` is not finite"));
}
