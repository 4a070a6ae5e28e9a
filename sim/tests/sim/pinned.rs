//! Published results rest on the papers' ids, so only rounding may ever change what a seed gives.

use auv_sim::Autoreset;
use rand::SeedableRng;
use serde_json::{Value, json};

use crate::support::{Rng, *};

/// Sums of the observations, the rewards and the endings' steps, weighted so that a change of order shows.
fn digest(id: &str, config: Value) -> [f64; 3] {
    let (mut pool, mut rng) = (pool(id, config, 11, Autoreset::NextStep), Rng::seed_from_u64(6));
    reset(&mut pool, &(0..11).collect::<Vec<_>>());
    let mut sums = [0.0; 3];
    for tick in 0..600 {
        let actions = random_actions(&pool, &mut rng);
        let stepped = step(&mut pool, &actions);
        let observations = stepped.observed.observations.iter().map(|&value| f64::from(value)).collect();
        let endings = stepped.terminated.iter().map(|&ended| f64::from(ended)).collect();
        for (sum, values) in sums.iter_mut().zip([observations, stepped.rewards, endings]) {
            *sum += values.iter().zip(tick..).map(|(value, place)| value * f64::from(1 + place % 7)).sum::<f64>();
        }
    }
    sums
}

#[test]
fn the_papers_ids_give_their_recorded_results() {
    let noisy = json!({"start_noise": 2, "target_depth": [1, 9], "max_episode_steps": 70});
    for (id, config, recorded) in [
        ("AuvDepth-v0", json!({"max_episode_steps": 150}), [122671.71471508655, -134024.81777550088, 0.0]),
        ("AuvDepth-v0", noisy, [96055.55124585527, -104141.63108340114, 0.0]),
        ("AuvSonarSingle-v0", json!({}), [182972.06666407734, -33319.40501436153, 215.0]),
        ("AuvSonarTen-v0", json!({}), [161370.40014514327, -37206.35203960997, 330.0]),
        ("AuvSonar-v0", json!({}), [169574.73339498416, -37645.364130793576, 338.0]),
    ] {
        for (found, recorded) in digest(id, config).into_iter().zip(recorded) {
            assert_near(id, found, recorded, 1e-9 * f64::abs(recorded));
        }
    }
}
