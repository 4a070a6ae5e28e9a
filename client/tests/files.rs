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

#[test]
fn a_bare_word_is_a_built_in_vehicle_and_a_list_is_read_entry_by_entry() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("boat");
    fs::write(&path, "base = 'lauv'").unwrap();
    // Tests run in the package's folder, where `src` is a folder and so no vehicle file.
    let mut config: Config =
        serde_json::from_value(json!({"vehicle": "src", "vehicles": ["bluerov2-heavy", path, {"base": "lauv"}]}))
            .unwrap();
    inline_files(&mut config).unwrap();
    let vehicles = json!(["bluerov2-heavy", {"file": "boat", "text": "base = 'lauv'"}, {"base": "lauv"}]);
    assert_eq!(json!(config), json!({"vehicle": "src", "vehicles": vehicles}));

    for config in [json!({"vehicles": ["boat.toml"]}), json!({"seabed": "ridge"})] {
        let message = inline_files(&mut serde_json::from_value(config).unwrap()).unwrap_err().to_string();
        assert!(message.contains("cannot read"), "{message}");
    }
}
