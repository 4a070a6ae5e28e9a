//! The first byte picks a vehicle's layout and options, and the rest is the log.
#![no_main]

use auv_trials::log::{CommandColumn, Layout, Log};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, text)) = bytes.split_first() else { return };
    let layout = Layout {
        actuators: vec![
            CommandColumn { name: "rudder".into(), is_mixed: choice & 1 == 1, fin_limit: Some(0.3), default: None },
            CommandColumn { name: "thrust".into(), is_mixed: false, fin_limit: None, default: Some(1.0) },
        ],
        mixed_axes: [choice & 1 == 1, false, false, false, false, false],
        assignments: ["z=-a", "yaw_deg=b"].iter().filter(|_| choice & 2 == 2).map(|it| it.parse().unwrap()).collect(),
        in_degrees: choice & 4 == 4,
    };
    let Ok(log) = Log::parse("fuzzed", &String::from_utf8_lossy(text), &layout) else { return };
    assert!(log.times.is_sorted_by(|earlier, later| earlier < later) && !log.unbroken.is_empty());
    for row in 0..log.times.len() {
        assert!(log.commands_at(row).iter().all(|command| command.abs() <= 1.0));
        assert!(log.estimate(row).iter().all(|value| !value.is_infinite()));
    }
});
