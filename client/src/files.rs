//! The server opens no file that a client names, so the client sends the content in its place.

use std::fs::File;
use std::io::{self, Read};

use auv_proto::Config;
use serde_json::{Value, json};

use crate::Error;

/// The config keys at which a string is a path.
const FILE_KEYS: [&str; 3] = ["vehicle", "obstacles", "seabed"];
const MAX_BYTES: u64 = 32 << 20;

/// Replaces each path in an environment's config by the file's name and content. [`Pool::make`](crate::Pool::make) does
/// this itself: call it to store a config that no longer depends on the files. Calling it again changes nothing.
pub fn inline_files(config: &mut Config) -> Result<(), Error> {
    for key in FILE_KEYS {
        if let Some(value) = config.get_mut(key)
            && let Value::String(path) = value
        {
            let text = read(path)
                .map_err(|cause| Error::Usage(format!("config key \"{key}\": cannot read {path:.200}: {cause}")))?;
            // The name is only for messages, and the server has no business with the folders.
            *value = json!({"file": path.rsplit(['/', '\\']).next(), "text": text});
        }
    }
    Ok(())
}

fn read(path: &str) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", MAX_BYTES >> 20)));
    }
    // A byte-order mark overrides the encoding, which covers a spreadsheet's UTF-16.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
