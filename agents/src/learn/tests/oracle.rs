//! The fused operations against plain burn.

use auv_control::nn::MlpShape;
use burn::tensor::Tensor;
use fearless_simd::Level;

use super::*;
use crate::nn::{Fused, Network, NetworkState, Plain, matrix, values};

/// Every instruction set that this CPU has.
fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [best.as_sse2().map(Level::Sse2), best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    lower.into_iter().flatten().chain([best]).collect()
}

#[test]
fn values_gradients_adam_and_targets_agree_at_any_size() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    let sizes = [1, 2, 3, 5, 8, 13, 16, 17, 32, 47, 100, 128];
    let settings: Vec<_> =
        backends().flat_map(|backend| levels().into_iter().map(move |level| (backend, level))).collect();
    for (case, &(backend, level)) in (0..160).zip(settings.iter().cycle()) {
        let device = backend.device().unwrap();
        let depth = rng.random_range(0..4);
        // The first cases are large enough for their passes to be cut in two.
        let extra = if case < 10 { 127 } else { 0 };
        let [inputs, outputs, batch, hidden @ ..] = [(); 6].map(|()| extra + sizes[rng.random_range(0..sizes.len())]);
        let shape = MlpShape::new(inputs, &hidden[..depth], outputs);
        let name = format!("{backend:?} {level:?} {inputs} {:?} {outputs} batch {batch}", &hidden[..depth]);
        let state = NetworkState::untrained(shape.initial_parameters(None, &mut rng));
        let mut fused = Fused::new(shape.clone(), state.clone(), &device).with_level(level);
        let mut plain = Plain::new(shape.clone(), state, &device);
        let input = matrix(random_values(inputs * batch, case), inputs, &device);
        // A transposed view is not contiguous.
        let seed = matrix(random_values(outputs * batch, case + 1), batch, &device).transpose();

        // A larger pass first leaves stale numbers in the tape.
        fused.forward(matrix(vec![f32::NAN; inputs * (batch + 40)], inputs, &device));
        assert_close(&name, &values(fused.forward(input.clone())), &values(plain.forward(input.clone())), 1e-4);

        let tracked = input.clone().autodiff().require_grad();
        let gradients = (plain.forward(tracked.clone()) * seed.clone()).sum().backward();
        let expected = values(tracked.grad(&gradients).unwrap());
        let first = inputs / 2;
        assert_close(&name, &values(fused.input_gradient(seed.clone(), first)), &expected[first * batch..], 1e-4);

        let gradient = values(fused.parameter_gradient(seed.clone()));
        fused.descend(seed.clone(), 1e-3);
        plain.minimise(input.clone(), 1e-3, |output: Tensor<2>| ((output.clone() * seed).sum(), output));
        fused.update_target(0.3);
        plain.update_target(0.3);
        let actual = fused.state();
        let expected = plain.state();
        // After one step, Adam's first moment is a tenth of the gradient.
        let expected_gradient: Vec<f32> =
            expected.moments[..gradient.len()].iter().map(|moment| moment * 10.0).collect();
        assert_close(&name, &gradient, &expected_gradient, 1e-4);
        assert_close(&name, &actual.moments, &expected.moments, 1e-4);
        assert_close(&name, &actual.online, &expected.online, 2e-4);
        assert_close(&name, &actual.target, &expected.target, 2e-4);
    }
}

#[test]
fn a_target_pass_leaves_the_gradient_of_the_online_pass() {
    let device = Backend::default().device().unwrap();
    let shape = MlpShape::new(3, &[8], 2);
    let state = NetworkState::untrained(shape.initial_parameters(None, &mut Pcg64Mcg::seed_from_u64(1)));
    let [undisturbed, disturbed] = [false, true].map(|with_target_pass| {
        let mut network = Fused::new(shape.clone(), state.clone(), &device);
        network.forward(matrix(random_values(15, 1), 3, &device));
        if with_target_pass {
            network.forward_target(matrix(random_values(15, 2), 3, &device));
        }
        network.descend(matrix(random_values(10, 3), 2, &device), 0.1);
        network.state()
    });
    assert!(undisturbed == disturbed && undisturbed != state);
}

#[test]
fn whole_updates_agree() {
    for backend in backends() {
        for algorithm in variants() {
            let [fused, plain] = [Networks::Fused, Networks::Plain].map(|networks| {
                let options = Options { backend, networks, ..Options::new(3) };
                let mut learner = build_with(&algorithm, &problem_for(&algorithm), options).unwrap();
                drive(learner.as_mut(), &algorithm, 0..18);
                assert!(learner.updates() >= 15);
                learner.save()
            });
            assert!(fused.names().eq(plain.names()));
            for name in fused.names().filter(|name| fused.get::<f32>(name).is_ok()) {
                let label = format!("{backend:?} {algorithm:?} {name}");
                assert_close(&label, fused.get(name).unwrap(), plain.get(name).unwrap(), 2e-4);
            }
        }
    }
}

#[test]
fn tanh_is_right_to_rounding_and_passes_nan_on() {
    let device = Backend::default().device().unwrap();
    let inputs: Vec<f32> = (-12_000..12_000).map(|x| x as f32 / 1000.0).chain([1e-20, 1e30, -f32::INFINITY]).collect();
    for (input, output) in inputs.iter().zip(values(Fused::tanh(matrix(inputs.clone(), 1, &device)))) {
        let exact = f64::from(*input).tanh();
        assert!((f64::from(output) - exact).abs() <= 7e-8 * exact.abs() && output.abs() <= 1.0, "{input}: {output}");
    }
    assert!(values(Fused::tanh(matrix(vec![f32::NAN], 1, &device)))[0].is_nan());
}
