//! The first byte picks an id. In each part of the rest, the first byte picks a key, and what follows is its value:
//! JSON, or else a string.
#![no_main]

use auv_fuzz::{Checked, spec};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&id, rest)) = bytes.split_first() else { return };
    let defaults = spec(id).resolved_config();
    let keys = Vec::from_iter(defaults.keys());
    let changes = rest.split(|&byte| byte == 0xff).filter_map(<[u8]>::split_first).map(|(&key, text)| {
        let value = serde_json::from_slice(text).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(text)));
        (keys[usize::from(key) % keys.len()].clone(), value)
    });
    if let Some(mut pool) = Checked::start(&spec(id).id, &changes.collect()) {
        pool.fly();
    }
});
