//! Overwrites parts of a real snapshot, and puts its checksum right so that the reader goes on.
#![no_main]

use auv_fuzz::{Checked, spec};
use auv_proto::v1::{RestoreRequest, play_reply::Reply, play_request::Request};

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u16, Vec<u8>)>)| {
    let (id, patches) = input;
    let mut pool = Checked::start(&spec(id).id, &Default::default()).expect("the default config is valid");
    let Reply::Snapshot(taken) = pool.ask(Some(Request::Snapshot(Default::default()))) else { panic!("no snapshot") };
    let mut snapshot = taken.snapshot;
    snapshot.truncate(snapshot.len() - 4);
    for (offset, bytes) in patches {
        let offset = usize::from(offset) % snapshot.len();
        snapshot[offset..].iter_mut().zip(bytes).for_each(|(old, new)| *old = new);
    }
    snapshot.extend(crc32fast::hash(&snapshot).to_le_bytes());
    pool.ask(Some(Request::Restore(RestoreRequest { snapshot, ..Default::default() })));
    pool.fly();
});
