//! Snapshots of every released format must keep restoring. The files in `tests/stored` are never edited or made anew.

use std::fs;
use std::path::Path;

use auv_client::{Client, PoolOptions};
use serde_json::Value;

use crate::support::Running;

#[track_caller]
fn assert_recorded<T: Copy + Into<f64>>(case: &Path, found: &[T], recorded: &Value) {
    let recorded: Vec<f64> = serde_json::from_value(recorded.clone()).unwrap();
    assert_eq!(found.len(), recorded.len(), "{case:?}");
    for (found, recorded) in found.iter().map(|&value| value.into()).zip(recorded) {
        assert!((found - recorded).abs() <= 1e-5 * (1.0 + recorded.abs()), "{case:?}: {found} is not {recorded}");
    }
}

/// Beside each snapshot stands a record of what the release that took it observed then, and eight steps later.
#[test]
fn a_stored_snapshot_continues_as_it_did_in_its_release() {
    let server = Running::start();
    let client = Client::new(&server.address).unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/stored/v1-snapshots");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files.filter(|path| path.extension().unwrap() == "snapshot").collect();
    assert_eq!(cases.len(), 11);
    for case in cases {
        let record: Value = serde_json::from_slice(&fs::read(case.with_extension("json")).unwrap()).unwrap();
        let config = record["config"].as_object().unwrap().clone();
        let options = PoolOptions { num_envs: 2, config, ..PoolOptions::default() };
        let mut pool = client.make(record["env_id"].as_str().unwrap(), &options).unwrap();
        assert_recorded(&case, &pool.restore(fs::read(&case).unwrap()).unwrap().observations, &record["observations"]);

        let actions: Vec<Vec<f64>> = serde_json::from_value(record["actions"].clone()).unwrap();
        let steps: Vec<_> = actions.into_iter().map(|action| pool.step(action).unwrap()).collect();
        let rewards: Vec<f64> = steps.iter().flat_map(|step| step.rewards.clone()).collect();
        assert_recorded(&case, &rewards, &record["rewards"]);
        let last = steps.last().unwrap();
        assert_recorded(&case, &last.observations, &record["last_observations"]);
        for (name, recorded) in record["last_infos"].as_object().unwrap() {
            assert_recorded(&case, &last.infos.iter().find(|column| column.name == *name).unwrap().values, recorded);
        }
    }
}
