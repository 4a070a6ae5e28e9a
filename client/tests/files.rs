use std::fs;
use std::path::Path;

use auv_client::{Config, inline_files};
use serde_json::json;

#[test]
fn paths_become_their_content_once_and_other_values_stay() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("utf-16.csv");
    let text = "distance\tdepth\r\n0\t30\r\n";
    fs::write(&path, format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let mut config: Config =
        serde_json::from_value(json!({"seabed": path, "obstacles": [], "action": "discrete"})).unwrap();
    let expected = json!({"seabed": {"file": "utf-16.csv", "text": text}, "obstacles": [], "action": "discrete"});
    for _ in 0..2 {
        inline_files(&mut config).unwrap();
        assert_eq!(json!(config), expected);
    }
}

#[test]
fn a_missing_file_is_named() {
    let mut config = Config::from_iter([("vehicle".into(), json!("no/such.toml"))]);
    let message = inline_files(&mut config).unwrap_err().to_string();
    assert!(message.starts_with("config key \"vehicle\": cannot read no/such.toml: "), "{message}");
}
