use std::f64::consts::{PI, TAU};

use auv_sim::{Autoreset, Error, Pool, Reset};
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

const ID: &str = "AuvDepth-v0";

fn state(pool: &Pool) -> [f64; 6] {
    let scene = pool.scene(0).unwrap();
    [scene.position[0], scene.position[2], scene.attitude[1], scene.velocity[0], scene.velocity[2], scene.rates[1]]
}

fn any_start() -> impl Strategy<Value = Vec<f64>> {
    let spec = environment(ID, json!({})).unwrap().spec().clone();
    let mut ranges: Vec<_> = spec.start.iter().map(|component| component.low..=component.high).collect();
    // Near the surface, where buoyancy changes.
    ranges[1] = -3.0..=*ranges[1].end();
    ranges
}

/// The documented equations with the table's derivatives, written apart from the simulator's coefficients.
fn accelerations([_, y, theta, vx, vy, wz, de]: [f64; 7]) -> [f64; 3] {
    let (m, v, alpha) = (30.48, vx.hypot(vy), -vy.atan2(vx.abs()));
    let excess_weight = 299.0 - 302.3 * (1.0 - y / 0.191).clamp(0.0, 1.0);
    let (vy2, wz2) = (vy * vy.abs(), wz * wz.abs());
    let eta = -m * vx * wz + v * v * (28.6 * alpha + 9.64 * de) + 5.22 * v * wz - excess_weight * theta.cos();
    let mu = -299.0 * 0.0196 * theta.sin() + v * v * (24.0 * alpha - 6.15 * de) - 2.0 * v * wz;
    let (eta, mu) = (eta - 131.0 * vy2 + 0.632 * wz2, mu - 3.18 * vy2 - 188.0 * wz2);
    let (m11, m22, m26, m66) = (m + 0.93, m + 35.5, -1.93, 3.45 + 4.88);
    let surge = 3.86 - 1.62 * (vx * vx.abs() + vy * vy) - excess_weight * theta.sin() + m22 * vy * wz + m26 * wz * wz;
    let determinant = m22 * m66 - m26 * m26;
    [surge / m11, (m66 * eta - m26 * mu) / determinant, (m22 * mu - m26 * eta) / determinant]
}

/// One 0.1 s step by 2,000 midpoint steps.
fn fine_step(mut state: [f64; 7], action: f64) -> [f64; 7] {
    let slope = |state @ [_, _, theta, vx, vy, wz, de]: [f64; 7]| {
        let ([ax, ay, az], (sin, cos)) = (accelerations(state), theta.sin_cos());
        [vx * cos - vy * sin, vx * sin + vy * cos, wz, ax, ay, az, (action * 13.6f64.to_radians() - de) / 0.1]
    };
    let along = |state: [f64; 7], slope: [f64; 7], time: f64| std::array::from_fn(|i| state[i] + slope[i] * time);
    for _ in 0..2000 {
        state = along(state, slope(along(state, slope(state), 2.5e-5)), 5e-5);
    }
    state
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_second_from_any_start_matches_a_fine_integration(start in any_start(), actions in prop::collection::vec(-1.0..=1.0, 10)) {
        let mut pool = single(ID, json!({}), &start);
        let mut expected: [f64; 7] = start.try_into().unwrap();
        for action in actions {
            step(&mut pool, &[action]);
            expected = fine_step(expected, action);
        }
        let mut errors: Vec<_> = state(&pool).iter().zip(expected).map(|(found, expected)| found - expected).collect();
        errors[2] -= (errors[2] / TAU).round() * TAU;
        // Crossing the surface at speed puts a kink in the buoyancy, which costs RK4 its order.
        prop_assert!(errors.iter().all(|error| error.abs() < 0.02), "{errors:?}");
    }

    #[test]
    fn no_legal_start_and_actions_diverge(
        start in any_start(),
        holds in prop::collection::vec((prop_oneof![Just(-1.0), Just(1.0), -1.0..1.0], 1..200), 10),
        step_seconds in prop_oneof![Just(0.1), Just(1.0)],
    ) {
        let mut pool = single(ID, json!({"max_episode_steps": null, "step_seconds": step_seconds}), &start);
        for (action, steps) in holds {
            for _ in 0..steps {
                prop_assert!(step(&mut pool, &[action]).rewards[0].is_finite());
            }
        }
        prop_assert!(state(&pool)[3..].iter().all(|speed| speed.abs() < 10.0));
    }
}

#[test]
fn a_stiff_start_stays_within_a_millimetre() {
    for pitch_rate in [0.5, 1.5, 2.0] {
        let mut expected = [0.0, -20.0, 0.0, CRUISE, 0.0, pitch_rate, 0.0];
        let mut pool = single(ID, json!({}), &expected);
        for _ in 0..50 {
            step(&mut pool, &[0.0]);
            expected = fine_step(expected, 0.0);
        }
        assert_near("y", state(&pool)[1], expected[1], 0.001);
    }
}

/// The extremes of height and of the angle turned, over a long flight.
fn fly(start: [f64; 7], action: impl Fn(usize) -> f64) -> (f64, f64) {
    let mut pool = single(ID, json!({"max_episode_steps": null}), &start);
    let (mut highest, mut turned, mut most_turned) = (f64::MIN, 0.0, 0.0f64);
    for tick in 0..20_000 {
        let stepped = step(&mut pool, &[action(tick)]);
        let [_, y, theta, vx, vy, wz] = state(&pool);
        assert!(theta.abs() <= PI && vx.hypot(vy) < 6.0 && wz.abs() < 2.0 && stepped.rewards[0].is_finite());
        turned += wz * 0.1;
        (highest, most_turned) = (highest.max(y), most_turned.max(f64::abs(turned)));
    }
    (highest, most_turned)
}

#[test]
fn breaching_looping_and_slamming_the_fin_stay_bounded() {
    let (highest, _) = fly([0.0, -3.0, 1.4, 4.0, 0.0, 0.0, 0.0], |_| -1.0);
    assert!(highest > 0.191, "the hull left the water");
    let (_, turned) = fly([0.0, -500.0, 3.0, 4.5, 0.0, 2.0, 0.0], |_| -1.0);
    assert!(turned > 1.0, "the hull went over the top");
    for period in [1, 2, 7, 40, 300] {
        fly([0.0, 0.0, 0.0, CRUISE, 0.0, 0.0, 0.0], |tick| if tick / period % 2 == 0 { 1.0 } else { -1.0 });
    }
}

#[test]
fn the_band_pays_and_ten_seconds_in_it_are_a_success() {
    let mut pool = single(ID, json!({}), &[0.0, -5.0, 0.0, CRUISE, 0.0, 0.0, 0.0]);
    let mut action = 0.0;
    for tick in 1..=1000 {
        let stepped = step(&mut pool, &[action]);
        let [_, y, theta, _, _, wz] = state(&pool);
        assert_near("reward", stepped.rewards[0], 5.0 - (y + 5.0).abs() - 4.0 * theta.abs() - 2.0 * wz.abs(), 1e-12);
        assert_eq!(info(&pool, &stepped, "is_success") == 1.0, tick >= 100);
        assert_eq!((stepped.terminated[0], stepped.truncated[0]), (false, tick == 1000));
        action = 5.0 * (y + 5.0) + 10.0 * theta + 5.0 * wz;
    }
}

#[test]
fn starts_and_targets_fill_their_ranges() {
    let config = json!({"start_noise": 1, "target_depth": [2, 20], "observation": "paper"});
    let mut pool = pool(ID, config, 2000, Autoreset::Disabled);
    let observed = reset(&mut pool, &[]);
    let spread = |values: Vec<f64>, [low, high]: [f64; 2]| {
        assert_near("least", values.iter().copied().fold(f64::MAX, f64::min), low, (high - low) / 100.0);
        assert_near("most", values.iter().copied().fold(f64::MIN, f64::max), high, (high - low) / 100.0);
    };
    let tilt = 10f64.to_radians();
    let ranges = [[0.0, 0.0], [-2.0, 0.0], [-tilt, tilt], [0.8 * CRUISE, 1.2 * CRUISE], [0.0, 0.0], [-0.1, 0.1]];
    for (column, range) in ranges.into_iter().enumerate() {
        spread(observed.observations.chunks(6).map(|row| row[column].into()).collect(), range);
    }
    spread((0..2000).map(|env| pool.scene(env).unwrap().target.unwrap().depth).collect(), [2.0, 20.0]);
}

#[test]
fn actions_are_clipped_and_so_are_observations_but_not_the_state() {
    let start = [0.0, -1000.0, -1.0, CRUISE, 0.0, 0.0, 0.0];
    let [mut within, mut beyond] = [(); 2].map(|()| single(ID, json!({"observation": "paper"}), &start));
    let stepped = step(&mut within, &[1.0]);
    assert_eq!(stepped, step(&mut beyond, &[1e300]));
    assert_eq!(stepped.observed.observations[1], -1000.0);
    assert!(state(&within)[1] < -1000.1);
}

#[test]
fn a_start_out_of_range_is_refused_by_name() {
    let mut pool = pool(ID, json!({}), 1, Autoreset::Disabled);
    for wrong in [50.0, f64::NAN] {
        let request = Reset { start_states: &[0.0, 0.0, 0.0, 1.0, 0.0, wrong, 0.0], ..Reset::default() };
        let message = pool.reset(request, || None).unwrap_err().to_string();
        assert!(message.contains("environment 0 has pitch_rate"), "{message}");
    }
}

#[test]
fn a_diverging_simulation_says_so_until_it_is_reset() {
    let mut pool = pool(ID, json!({}), 3, Autoreset::NextStep);
    reset(&mut pool, &[]);
    let mut state = pool.snapshot().unwrap();
    let pitch_rate = state.layout.iter().position(|section| section.name == "vehicle.wz").unwrap();
    let size = state.values.len() / 3;
    state.values[2 * size + pitch_rate] = 1e9;
    pool.restore(&state).unwrap();
    assert_eq!(pool.step(&[0.0; 3], || None), Err(Error::Failed { env: 2, cause: "diverged".into() }));
    assert!(matches!(pool.step(&[0.0; 3], || None), Err(Error::NeedsReset(_))));
    reset(&mut pool, &[]);
    assert!(step(&mut pool, &[0.0; 3]).rewards.iter().all(|reward| reward.is_finite()));
}
