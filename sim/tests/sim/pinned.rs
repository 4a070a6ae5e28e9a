//! Published results rest on what a seed gives. Only rounding may change it, or a fix that the changelog names.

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

fn assert_recorded(id: &str, config: Value, recorded: [f64; 3]) {
    for (found, recorded) in digest(id, config).into_iter().zip(recorded) {
        assert_near(id, found, recorded, 1e-9 * f64::abs(recorded));
    }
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
        assert_recorded(id, config, recorded);
    }
}

#[test]
fn the_sea_ids_give_their_recorded_results() {
    let drawn = json!({"hydrodynamic_spread": 0.3, "thrust_scale": [0.8, 1.3], "max_episode_steps": 40});
    let drawn_in_waves = with(drawn.clone(), json!({"wave_height": 0.5, "moving_count": 0}));
    for (id, config, recorded) in [
        ("AuvDepthSea-v0", json!({"max_episode_steps": 250}), [53244.10621860343, -187639.11893980295, 0.0]),
        ("AuvTerrain-v0", json!({"max_episode_steps": 150}), [127427.72797032328, -25907.78793911065, 351.0]),
        ("AuvSonarSea-v0", json!({"max_episode_steps": 100}), [7402115.642398427, -21897.784853669255, 269.0]),
        ("AuvSonarSea-v0", drawn_in_waves, [7681837.976753253, 2034.4598552812147, 79.0]),
        ("AuvNavigate3d-v0", json!({"max_episode_steps": 100}), [2435248.1894708425, -20353.210823459427, 192.0]),
        ("AuvNavigate3d-v0", drawn, [2262236.3251194414, -442.55418104756427, 48.0]),
    ] {
        assert_recorded(id, config, recorded);
    }
}
