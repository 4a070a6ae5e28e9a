//! The first byte picks an id, and the rest is a stream of requests to a pool of it.
#![no_main]

use auv_fuzz::{Checked, spec};
use auv_proto::v1::PlayRequest;
use prost::Message;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&id, mut rest)) = bytes.split_first() else { return };
    let mut pool = Checked::start(&spec(id).id, &Default::default()).expect("the default config is valid");
    for request in std::iter::from_fn(|| PlayRequest::decode_length_delimited(&mut rest).ok()).take(8) {
        pool.ask(request.request);
    }
    pool.fly();
});
