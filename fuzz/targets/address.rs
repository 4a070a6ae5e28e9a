//! A server's address, as a user types it.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(auv_client::Client::new(text)));
