//! Trajectories that a separate program computed from the documented equations (DOP853, relative tolerance 1e-10).

use std::collections::HashMap;

use serde_json::json;

use crate::support::{assert_near, info, single, step};

pub fn rows(file: &str) -> Vec<HashMap<String, String>> {
    let path = format!("{}/tests/reference/{file}", env!("CARGO_MANIFEST_DIR"));
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
fn depth_follows_the_fin_steps() {
    let (mut pool, rows) = (single("AuvDepth-v0", json!({}), &[]), rows("depth-fin-steps.csv"));
    assert_eq!(rows.len(), 150);
    for row in rows {
        let expected = |column: &str| row[column].parse::<f64>().unwrap();
        let stepped = step(&mut pool, &[expected("action")]);
        let scene = pool.scene(0).unwrap();
        let observed = stepped.observed.observations.iter().map(|&value| f64::from(value));
        let columns = [("y", 5.0), ("pitch", 0.0), ("vx", 0.0), ("vy", 0.0), ("pitch_rate", 0.0), ("fin", 0.0)];
        for (found, (column, offset)) in observed.zip(columns) {
            assert_near(column, found, expected(column) + offset, 0.002);
        }
        assert_near("x", scene.position[0], expected("x"), 0.002);
        assert_near("y", scene.position[2], expected("y"), 0.002);
        assert_near("reward", stepped.rewards[0], expected("reward"), 0.002);
    }
}

#[test]
fn sonar_follows_both_runs() {
    for (file, length) in [("sonar-ten-straight.csv", 22), ("sonar-ten-steered.csv", 170)] {
        let (mut pool, rows) = (single("AuvSonarTen-v0", json!({}), &[]), rows(file));
        assert_eq!(rows.len(), length);
        for row in rows {
            let expected = |column: &str| row[column].parse::<f64>().unwrap();
            let stepped = step(&mut pool, &[expected("action")]);
            let readings = (0..7).map(|beam| (expected(&format!("d{beam}")) / 30.0) as f32);
            let observation: Vec<_> = readings.chain([(expected("bearing_deg") / 180.0) as f32]).collect();
            assert_eq!(stepped.observed.observations, observation, "{row:?}");
            let [x, y, _] = pool.scene(0).unwrap().position;
            assert_near("x", x, expected("x"), 0.001);
            assert_near("y", y, expected("y"), 0.001);
            assert_near("reward", stepped.rewards[0], expected("reward"), 0.001);
            assert_eq!(stepped.terminated[0], !row["outcome"].is_empty());
            assert_eq!(info(&pool, &stepped, "is_success") == 1.0, row["outcome"] == "goal");
            assert_eq!(info(&pool, &stepped, "collision") == 1.0, row["outcome"] == "collision");
        }
    }
}
