//! Sensors, actions, drawn vehicles, set points and the optional infos.

use auv_sim::{Autoreset, Observed, Pool, environment_ids};
use rand::SeedableRng;
use serde_json::{Value, json};

use crate::support::{Rng, *};

const ID: &str = "AuvDepth-v0";

/// What a seeded pool observes at its reset and in each step, under seeded actions.
pub fn flight(id: &str, config: Value, num_envs: usize, steps: usize) -> (Pool, Vec<Observed>) {
    let (mut pool, mut rng) = (pool(id, config, num_envs, Autoreset::NextStep), Rng::seed_from_u64(1));
    let mut frames = vec![reset(&mut pool, &(0..num_envs as u64).collect::<Vec<_>>())];
    for _ in 0..steps {
        let actions = random_actions(&pool, &mut rng);
        frames.push(step(&mut pool, &actions).observed);
    }
    (pool, frames)
}

/// Each frame's measured pitch less the true one.
fn pitch_errors(config: Value, num_envs: usize, steps: usize) -> Vec<Vec<f64>> {
    let (pool, frames) = flight(ID, with(config, json!({"info_true_state": true})), num_envs, steps);
    let errors = |frame| {
        column(&pool, frame, "pitch").iter().zip(infos(&pool, frame, "true_pitch")).map(|(a, b)| a - b).collect()
    };
    frames.iter().map(errors).collect()
}

#[test]
fn noise_is_white_and_gaussian_and_bias_is_constant() {
    let noise = pitch_errors(json!({"sensor_noise": {"pitch": 0.1}}), 1000, 40);
    let all = noise.concat();
    assert_near("mean", mean(all.clone()), 0.0, 0.002);
    assert_near("size", rms(all.clone()), 0.1, 0.002);
    assert_near("beyond two deviations", mean(all.iter().map(|error| f64::from(error.abs() > 0.2))), 0.0455, 0.004);
    for lag in [1, 1000] {
        assert_near("correlation", mean(all.iter().zip(&all[lag..]).map(|(a, b)| a * b)) / 0.01, 0.0, 0.02);
    }
    let bias = pitch_errors(json!({"sensor_bias": {"pitch": 0.1}}), 4000, 3);
    assert_near("spread", rms(bias[0].clone()), 0.1 / 3f64.sqrt(), 0.002);
    assert!(bias[0].iter().zip(&bias[3]).all(|(first, last)| (first - last).abs() < 1e-6 && first.abs() <= 0.1));
}

#[test]
fn a_dropout_repeats_the_last_reading() {
    let (pool, frames) = flight(ID, json!({"sensor_dropout": {"pitch": 0.3}}), 500, 40);
    let repeats = |name| {
        let all: Vec<_> = frames.iter().flat_map(|frame| column(&pool, frame, name)).collect();
        mean(all.iter().zip(&all[500..]).map(|(a, b)| f64::from(a == b)))
    };
    assert_near("pitch", repeats("pitch"), 0.3, 0.015);
    assert_near("pitch rate", repeats("pitch_rate"), 0.0, 0.001);
}

#[test]
fn beams_miss_and_invent_echoes_anew_in_each_episode_and_the_scene_stays_true() {
    let config = json!({"obstacles": [[15, 15, 6]], "sonar_miss": 0.2, "sonar_ghost": 0.1});
    let (mut pool, frames) = flight("AuvSonar-v0", config, 10_000, 0);
    let share = |name, test: fn(f64) -> bool| {
        mean(column(&pool, &frames[0], name).into_iter().map(|reading| f64::from(test(reading))))
    };
    assert_near("missed", share("sonar_3", |reading| reading == 1.0), 0.2, 0.015);
    assert_near("invented", share("sonar_3", |reading| reading < 0.53), 0.1, 0.01);
    assert_near("invented in open water", share("sonar_0", |reading| reading < 1.0), 0.1, 0.01);
    assert!((0..100).all(|env| pool.scene(env).unwrap().beams[3].echo));
    assert_ne!(reset(&mut pool, &[]), frames[0]);
}

#[test]
fn switching_one_effect_on_reshuffles_no_other() {
    let effects = [
        json!({"current_gust": 0.1}),
        json!({"wave_height": 0.5, "wave_direction_deg": 90}),
        json!({"hydrodynamic_spread": 0.2}),
        json!({"action_delay": [0, 3]}),
        json!({"sensor_bias": {"vx": 0.1}, "sensor_noise": {"vx": 0.1}, "sensor_dropout": {"vx": 0.1}}),
    ];
    // Short episodes, so that later resets count too.
    let base =
        json!({"max_episode_steps": 5, "target_depth": [5, 9], "start_at_target": true, "info_true_state": true});
    let all = effects.iter().cloned().fold(base.clone(), with);
    let history = |config: &Value, name| {
        let (pool, frames) = flight(ID, config.clone(), 9, 20);
        frames.iter().flat_map(|frame| infos(&pool, frame, name)).collect::<Vec<_>>()
    };
    for (effect, name) in [(0, "true_water_east"), (3, "true_fin")] {
        let (alone, together) = (history(&with(base.clone(), effects[effect].clone()), name), history(&all, name));
        assert!(rms(alone.clone()) > 0.01);
        alone.into_iter().zip(together).for_each(|(alone, together)| assert_near(name, alone, together, 1e-9));
    }
    let noise = json!({"sensor_noise": {"pitch": 0.1}});
    let [alone, together] =
        [base.clone(), all.clone()].map(|config| pitch_errors(with(config, noise.clone()), 9, 20).concat());
    alone.into_iter().zip(together).for_each(|(alone, together)| assert_near("noise", alone, together, 1e-6));
    let [calm, rough] = [base, all].map(|config| flight(ID, config, 9, 20).0.scene(8).unwrap().target);
    assert_eq!(calm, rough);
}

#[test]
fn actions_arrive_late_and_are_charged_and_observed_at_once() {
    let config = json!({"action_delay": 2, "action_history": 2, "fin_travel_penalty": 3, "info_reward_terms": true});
    let (mut late, mut prompt) = (single(ID, config, &[]), single(ID, json!({}), &[]));
    let actions = [0.0, 0.0, 0.5, -1.0, 0.25, 0.75, 0.0];
    for recent in actions.windows(3) {
        let stepped = step(&mut late, &recent[2..]);
        let charge = -3.0 * (recent[2] - recent[1]).abs();
        assert_eq!(stepped.rewards[0], step(&mut prompt, &recent[..1]).rewards[0] + charge);
        assert_eq!(late.scene(0), prompt.scene(0));
        assert_eq!(stepped.observed.observations[6..], [recent[2] as f32, recent[1] as f32]);
        assert_eq!(info(&late, &stepped, "reward_fin_travel"), charge);
    }
    let mut turning = single("AuvSonarSingle-v0", json!({"action_delay": 1}), &[]);
    let rates = [4.0, 0.0].map(|action| (step(&mut turning, &[action]), turning.scene(0).unwrap().rates[2]).1);
    assert_eq!(rates, [0.0, 20f64.to_radians()]);
}

#[test]
fn the_fin_keeps_to_its_rate_limit() {
    let mut pool = single(ID, json!({"fin_rate_limit_deg": 10}), &[]);
    for tick in 1..=30 {
        step(&mut pool, &[1.0]);
        let (fin, ramp) = (pool.scene(0).unwrap().actuators[0].actual.to_degrees(), f64::from(tick));
        assert_near("fin", fin, ramp.min(13.6), if tick <= 12 { 1e-9 } else { 0.5 });
    }
}

#[test]
fn the_history_holds_earlier_frames_and_the_integral_leaks() {
    let (pool, frames) =
        flight(ID, json!({"history": 3, "sensor_noise": {"pitch": 0.1}, "error_integral_seconds": 2}), 3, 10);
    for (tick, frame) in frames.iter().enumerate() {
        assert_eq!(column(&pool, frame, "pitch_lag2"), column(&pool, &frames[tick.saturating_sub(2)], "pitch"));
        // The error stays above its cap of 1 m.
        let sum = (0..tick).map(|age| 0.1 * (-0.05 * age as f64).exp()).sum();
        assert_near("integral", column(&pool, frame, "depth_error_integral")[0], sum, 1e-6);
    }
}

#[test]
fn drawn_vehicles_fill_their_ranges() {
    let speeds = |config| {
        let (pool, frames) = flight(ID, config, 2000, 0);
        let squares = column(&pool, &frames[0], "vx").into_iter().map(|speed| (speed / CRUISE).powi(2));
        squares.fold([f64::MAX, f64::MIN], |[low, high], square| [low.min(square), high.max(square)])
    };
    for (config, range) in [
        (json!({"thrust_scale": [0.8, 1.5]}), [0.8, 1.5]),
        (json!({"hydrodynamic_spread": 0.2}), [1.0 / 1.2, 1.0 / 0.8]),
    ] {
        speeds(config)
            .into_iter()
            .zip(range)
            .for_each(|(found, expected)| assert_near("speed", found, expected, 0.005));
    }
    let [light, heavy] = [3.0, -3.0].map(|force| {
        let mut pool = single(ID, json!({"net_buoyancy": force, "start_at_target": true}), &[]);
        step(&mut pool, &[0.0]).observed.observations[3]
    });
    assert!(light > 0.004 && (light + heavy).abs() < 1e-6);
}

#[test]
fn set_points_follow_a_schedule_or_move_at_random() {
    let mut pool = single(ID, json!({"target_schedule": [[0.3, 8], [0.7, 2]]}), &[]);
    let targets: Vec<_> =
        (0..9).map(|_| (step(&mut pool, &[0.0]), pool.scene(0).unwrap().target.unwrap().depth).1).collect();
    assert_eq!(targets, [5.0, 5.0, 5.0, 8.0, 8.0, 8.0, 8.0, 2.0, 2.0]);
    assert!(refusal(ID, json!({"target_schedule": [[5, 8], [5, 2]]})).contains("target_schedule[1]"));

    let (pool, frames) = flight("AuvDepthSea-v0", json!({}), 20, 600);
    for (tick, pair) in frames.windows(2).enumerate() {
        for (old, new) in
            column(&pool, &pair[0], "target_depth").into_iter().zip(column(&pool, &pair[1], "target_depth"))
        {
            assert_eq!(old != new, tick == 200 || tick == 400);
            assert!((3.0..=30.0).contains(&new) && (new - old).abs() <= 4.0);
        }
    }
}

#[test]
fn the_rewards_terms_add_up_and_the_true_state_is_the_scenes() {
    for id in environment_ids() {
        let config = json!({"info_reward_terms": true, "info_true_state": true});
        let [mut pool, mut plain] = [config, json!({})].map(|config| pool(id, config, 5, Autoreset::NextStep));
        let (keys, mut rng) = (pool.environment().spec().infos.clone(), Rng::seed_from_u64(2));
        assert_eq!(reset(&mut pool, &[]).observations, reset(&mut plain, &[]).observations);
        for _ in 0..300 {
            let actions = random_actions(&pool, &mut rng);
            let stepped = step(&mut pool, &actions);
            assert_eq!(stepped.rewards, step(&mut plain, &actions).rewards);
            let terms =
                keys.iter().filter(|key| key.name.starts_with("reward_")).map(|key| info(&pool, &stepped, &key.name));
            assert_near(id, terms.sum(), stepped.rewards[0], 1e-9);
            // AuvFree-v0 has the frame of a log, in which y is east.
            let east = if id == "AuvFree-v0" { "true_y" } else { "true_x" };
            assert_eq!(info(&pool, &stepped, east), pool.scene(0).unwrap().position[0]);
        }
    }
}

#[test]
fn a_resolved_config_resolves_to_itself() {
    for id in environment_ids() {
        for config in [json!({}), calm(id)] {
            let resolved = environment(id, config).unwrap().config;
            assert_eq!(environment(id, resolved.clone().into()).unwrap().config, resolved);
        }
    }
}

#[test]
fn sizes_past_their_limits_and_unknown_sensors_are_refused_by_name() {
    for (id, key, value, limit) in [
        (ID, "history", json!(65), "64"),
        (ID, "action_delay", json!(65), "64"),
        (ID, "action_history", json!(65), "64"),
        (ID, "wave_components", json!(65), "64"),
        (ID, "sensor_noise", json!({"pich": 1}), "nearest is \"pitch\""),
        ("AuvTerrain-v0", "beam_angles_deg", json!(vec![0; 1025]), "1024"),
        ("AuvSonarSea-v0", "polygon_count", json!(100_001), "100000"),
        ("AuvSonarSea-v0", "obstacles", json!(vec![[50, 50, 1]; 100_001]), "100000"),
        ("AuvNavigate3d-v0", "beam_rows", json!(147), "1024"),
        ("AuvNavigate3d-v0", "waypoint_count", json!(257), "256"),
    ] {
        let message = refusal(id, json!({key: value}));
        assert!(message.contains(key) && message.contains(limit), "{message}");
    }
}

#[test]
fn the_papers_tasks_take_under_a_kibibyte() {
    for id in environment_ids().take(4) {
        assert!(Pool::state_bytes(&environment(id, json!({})).unwrap(), 1024) < 1024 * 1024, "{id}");
    }
}
