//! The first byte picks a kind of file and a task that reads it, and the rest is the file.
#![no_main]

use auv_fuzz::Checked;
use auv_proto::Config;
use serde_json::json;

const READERS: [(&str, &str); 9] = [
    ("AuvDepth-v0", "vehicle"),
    ("AuvNavigate3d-v0", "vehicle"),
    ("AuvFree-v0", "vehicle"),
    ("AuvSonar-v0", "obstacles"),
    ("AuvSonarSea-v0", "obstacles"),
    ("AuvNavigate3d-v0", "obstacles"),
    ("AuvTerrain-v0", "seabed"),
    ("AuvPath-v0", "path"),
    ("AuvTrack-v0", "trajectory"),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, text)) = bytes.split_first() else { return };
    let (id, key) = READERS[usize::from(choice) % READERS.len()];
    let file = json!({"file": "fuzzed", "text": String::from_utf8_lossy(text)});
    if let Some(mut pool) = Checked::start(id, &Config::from_iter([(key.into(), file)])) {
        pool.fly();
    }
});
