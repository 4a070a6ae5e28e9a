//! The config key `reward`.

use auv_sim::{Autoreset, Error, Role, environment_ids};
use proptest::prelude::*;
use rand::SeedableRng;
use serde_json::json;

use crate::support::{Rng, *};

const ID: &str = "AuvDepth-v0";

/// The reward of the first step, or the message with which it fails.
fn first_reward(expression: &str) -> Result<f64, String> {
    let mut pool = single(ID, json!({"reward": expression}), &[]);
    pool.step(&[-0.25], || None).map(|stepped| stepped.rewards[0]).map_err(|error| error.to_string())
}

/// Flies both under the same random actions.
fn assert_same_rewards(id: &str, expression: &str) {
    let configs =
        [json!({"reward": expression}), json!({})].map(|config| with(config, json!({"max_episode_steps": 90})));
    let [mut written, mut own] = configs.map(|config| pool(id, config, 11, Autoreset::NextStep));
    assert_eq!(reset(&mut written, &[]), reset(&mut own, &[]));
    let mut rng = Rng::seed_from_u64(1);
    for _ in 0..200 {
        let actions = random_actions(&own, &mut rng);
        assert_eq!(step(&mut written, &actions), step(&mut own, &actions), "{id}: {expression}");
    }
}

#[test]
fn the_sum_of_each_tasks_terms_is_its_own_reward_to_the_bit() {
    for id in environment_ids() {
        let infos = environment(id, json!({"info_reward_terms": true})).unwrap().spec().infos.clone();
        let terms: Vec<_> =
            infos.into_iter().filter(|key| key.role == Some(Role::RewardTerm)).map(|key| key.name).collect();
        assert_same_rewards(id, &if terms.is_empty() { "reward".into() } else { terms.join(" + ") });
    }
}

#[test]
fn the_depth_rewards_can_be_written_from_the_state_and_the_actions() {
    assert_same_rewards(
        ID,
        "-abs(depth_error) - 4*abs(true_pitch) - 2*abs(true_pitch_rate) + 5*(abs(depth_error) <= 0.1)",
    );
    let travel = "abs(action_stern_plane - previous_action_stern_plane)";
    assert_same_rewards("AuvDepthSea-v0", &format!("-abs(depth_error) + 0.5*(abs(depth_error) <= 0.4) - 0.5*{travel}"));
}

#[test]
fn previous_values_begin_anew_with_each_episode() {
    let config = json!({"reward": "true_y - previous_true_y", "info_true_state": true, "start_noise": 2, "max_episode_steps": 4});
    let mut pool = pool(ID, config, 1, Autoreset::NextStep);
    let first = reset(&mut pool, &[]);
    let mut before = infos(&pool, &first, "true_y")[0];
    for tick in 1..=12 {
        let stepped = step(&mut pool, &[0.5]);
        let height = info(&pool, &stepped, "true_y");
        assert_eq!(stepped.rewards[0], if tick % 5 == 0 { 0.0 } else { height - before });
        before = height;
    }
}

#[test]
fn the_ending_the_time_and_a_discrete_action_are_variables() {
    let mut pool =
        single("AuvSonarSingle-v0", json!({"reward": "1000 * terminated + 100 * action + time / step_seconds"}), &[]);
    for tick in 1.. {
        let stepped = step(&mut pool, &[2.0]);
        assert_near(
            "reward",
            stepped.rewards[0],
            1000.0 * f64::from(stepped.terminated[0]) + 200.0 + f64::from(tick),
            1e-9,
        );
        if stepped.terminated[0] {
            break;
        }
    }
}

#[test]
fn operators_bind_as_in_python() {
    for (expression, value) in [
        ("1 - 2 - 3", -4.0),
        ("8 / 4 / 2", 1.0),
        ("1 + 2 * 3 ** 2", 19.0),
        ("-2 ^ 2", -4.0),
        ("2 ** -1 * 4", 2.0),
        ("2 ^ 3 ^ 2", 512.0),
        ("(-2) ^ 3", -8.0),
        ("1 - -+1", 2.0),
        ("1 + 1 < 3", 1.0),
        ("(1 >= 1) + (1 > 1) + 2 * (1 == 1) + 4 * (1 != 1)", 3.0),
        (" .5e1\n\t+ 1. ", 6.0),
        ("clip(action_stern_plane, -0.1, 1) + min(1, 2) + max (3, 4)", 4.9),
        ("wrap(2.5 * pi) / pi", 0.5),
        ("where(1 > 0, 7, log(-1)) + where(0, 1 / 0, 1)", 8.0),
        ("exp(log(0)) + tanh(1 / 0) + 0 ^ 0", 2.0),
    ] {
        assert_near(expression, first_reward(expression).unwrap(), value, 1e-12);
    }
}

#[test]
fn a_value_that_is_not_finite_is_an_error_that_names_its_cause() {
    for (expression, cause) in [
        (
            "1 + 2 * sqrt(action_stern_plane)",
            r#""sqrt(action_stern_plane)" gives NaN, where action_stern_plane is -0.25"#,
        ),
        ("reward + 1 / (time - 0.1)", r#""1 / (time - 0.1)" gives inf, where time is 0.1"#),
        ("where(0, log(0), exp(1000))", r#""exp(1000)" gives inf"#),
        ("clip(log(-1), 0, 1)", r#""log(-1)" gives NaN"#),
        ("min(0, log(-1))", r#""log(-1)" gives NaN"#),
    ] {
        let message = first_reward(expression).unwrap_err();
        assert!(message.contains("\"reward\" that is not finite") && message.contains(cause), "{message}");
    }
    let config = json!({"reward": "log(action_stern_plane)", "on_divergence": "terminate", "max_episode_steps": 1});
    let mut pool = pool(ID, config, 11, Autoreset::NextStep);
    reset(&mut pool, &[]);
    step(&mut pool, &[1.0; 11]);
    // This step only resets, and its actions do not count.
    step(&mut pool, &[-1.0; 11]);
    let actions: Vec<f64> = (0..11).map(|env| f64::from(env != 9)).collect();
    assert!(matches!(pool.step(&actions, || None), Err(Error::Failed { env: 9, .. })));
}

#[test]
fn mistakes_are_refused_with_their_place_or_the_nearest_name() {
    for (expression, cause) in [
        (json!("true_pich"), r#"nearest is "true_pitch""#),
        (json!("previous_energy"), r#"nearest is "energy_j""#),
        (json!("sqr(2)"), r#"nearest is "sqrt""#),
        (json!("min(1)"), "min takes 2 arguments, and not 1"),
        (json!("1 +"), "ends where"),
        (json!("abs(1"), "ends where"),
        (json!(""), "ends where"),
        (json!("2 true_x"), r#"character 3 on: "true_x""#),
        (json!("1 < 2 < 3"), "character 7"),
        (json!("0,5 * time"), "character 2"),
        (json!("1 \u{2212} 2"), "character 3"),
        (json!("1e999"), "too large"),
        (json!(["time"]), "as text"),
        (json!("(".repeat(4000)), "nested more than 32"),
        (json!("-".repeat(4000)), "nested more than 32"),
        (json!("2^".repeat(2000)), "nested more than 32"),
        (json!("time+".repeat(600) + "1"), "more than 512 operations"),
        (json!("1".repeat(5000)), "limit is 4096"),
    ] {
        let message = refusal(ID, json!({"reward": expression}));
        assert!(message.starts_with("config key \"reward\"") && message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn functions_match_the_standard_library(digits in -10.0..10.0f64, power in -8..8i32, y in -4.0..4.0f64) {
        let x = digits * 10f64.powi(power);
        let calls = [("sqrt", x.sqrt()), ("exp", x.exp()), ("log", x.ln()), ("sin", x.sin()), ("cos", x.cos()), ("tanh", x.tanh())];
        let calls = calls.map(|(name, value)| (format!("{name}({x:e})"), value));
        for (expression, expected) in calls.into_iter().chain([(format!("({x:e}) ^ {y}"), x.powf(y))]) {
            match first_reward(&expression) {
                Ok(found) => prop_assert!((found - expected).abs() <= 1e-10 * expected.abs().max(1.0), "{expression}: {found}"),
                Err(message) => prop_assert!(!expected.is_finite(), "{message}"),
            }
        }
    }

    #[test]
    fn any_text_is_refused_or_gives_a_finite_reward_or_its_cause(
        text in r"(time|true_vy|log\(|min\(|[-+*/^(),<= ]|[0-9]|e|\.|é){1,8}",
    ) {
        if environment(ID, json!({"reward": text})).is_ok() {
            match first_reward(&text) {
                Ok(reward) => prop_assert!(reward.is_finite()),
                Err(message) => prop_assert!(message.contains(" gives "), "{message}"),
            }
        }
    }
}
