//! Sensors that are slow or late.

use serde_json::{Value, json};

use crate::effects::flight;
use crate::support::*;

const ID: &str = "AuvDepth-v0";

/// For each environment, each step's value of one observation.
fn series(id: &str, config: Value, name: &str, num_envs: usize, steps: usize) -> Vec<Vec<f64>> {
    let (pool, frames) = flight(id, config, num_envs, steps);
    let columns: Vec<_> = frames.iter().map(|frame| column(&pool, frame, name)).collect();
    (0..num_envs).map(|env| columns.iter().map(|column| column[env]).collect()).collect()
}

/// The steps in which a reading changed.
fn arrivals(readings: &[f64]) -> Vec<usize> {
    (1..readings.len()).filter(|&tick| readings[tick] != readings[tick - 1]).collect()
}

#[test]
fn a_late_sensor_shows_the_truth_of_its_latency_ago_and_no_earlier_episodes() {
    let base = json!({"start_noise": 1, "max_episode_steps": 10});
    let late = with(base.clone(), json!({"sensor_latency": {"pitch": 0.3, "vx": 0.01}}));
    for (name, steps_late) in [("pitch", 3), ("vx", 1), ("vy", 0)] {
        let [truth, seen] = [&base, &late].map(|config| series(ID, config.clone(), name, 3, 32).concat());
        // An episode is a reset and ten steps.
        for (truth, seen) in truth.chunks(11).zip(seen.chunks(11)) {
            assert!((0..11usize).all(|tick| seen[tick] == truth[tick.saturating_sub(steps_late)]), "{name}");
        }
    }
    assert!(refusal(ID, json!({"sensor_latency": {"pitch": 6.5}})).contains("6.400 s"));
}

#[test]
fn a_slow_sensor_holds_each_reading_and_keeps_its_rate_from_a_drawn_moment() {
    let truth = series(ID, json!({}), "pitch", 200, 100);
    let slow = json!({"sensor_rate": {"pitch": 3}, "sensor_latency": {"pitch": 0.2}});
    let noisy = with(slow.clone(), json!({"sensor_noise": {"pitch": 0.1}}));
    let [seen, noisy] = [slow, noisy].map(|config| series(ID, config, "pitch", 200, 100));
    let mut first_arrivals = std::collections::BTreeSet::new();
    for env in 0..200 {
        let ticks = arrivals(&noisy[env]);
        assert_eq!(ticks.len(), 30);
        assert!(ticks.windows(2).all(|pair| (3..=4).contains(&(pair[1] - pair[0]))));
        assert!(ticks.iter().all(|&tick| seen[env][tick] == truth[env][tick.saturating_sub(2)]));
        first_arrivals.insert(ticks[0]);
    }
    assert_eq!(Vec::from_iter(first_arrivals), [1, 2, 3, 4]);
}

#[test]
fn a_dropout_loses_a_whole_reading_of_a_slow_sensor() {
    let config = json!({"sensor_rate": {"pitch": 2}, "sensor_dropout": {"pitch": 0.3}, "sensor_noise": {"pitch": 0.1}});
    let all: Vec<_> = series(ID, config, "pitch", 300, 100).iter().map(|readings| arrivals(readings)).collect();
    assert!(all.iter().all(|ticks| ticks.iter().all(|tick| tick % 5 == ticks[0] % 5)));
    assert_near("arrivals", mean(all.iter().map(|ticks| ticks.len() as f64)), 14.0, 0.4);
}

#[test]
fn the_beams_of_a_slow_sonar_arrive_together() {
    let config = with(calm("AuvTerrain-v0"), json!({"sensor_rate": {"sonar": 1}, "sensor_noise": {"sonar": 0.01}}));
    let (pool, _) = flight("AuvTerrain-v0", config.clone(), 1, 0);
    let beams = pool.environment().spec().observations.iter().filter(|component| component.group == "sonar");
    let each_beam: Vec<_> = beams.map(|beam| series("AuvTerrain-v0", config.clone(), &beam.name, 8, 20)).collect();
    for env in 0..8 {
        let ticks: Vec<usize> = each_beam.iter().flat_map(|beam| arrivals(&beam[env])).collect();
        let distinct = std::collections::BTreeSet::from_iter(&ticks).len();
        assert!(ticks.len() > distinct && distinct as f64 <= 20.0 * pool.environment().spec().step_seconds);
    }
}
