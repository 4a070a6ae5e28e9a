//! The first byte picks an id, and the rest is its reward expression.
#![no_main]

use auv_fuzz::{Checked, spec};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&id, text)) = bytes.split_first() else { return };
    let config = [("reward".into(), String::from_utf8_lossy(text).into())];
    if let Some(mut pool) = Checked::start(&spec(id).id, &config.into_iter().collect()) {
        pool.fly();
    }
});
