//! The server opens no file that a client names, so the client sends the content in its place.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use auv_proto::Config;
use serde_json::{Value, json};

use crate::Error;

const MAX_BYTES: u64 = 32 << 20;

/// Replaces each path in an environment's config by the file's name and content. [`Pool::make`](crate::Pool::make) does
/// this itself: call it to store a config that no longer depends on the files. Calling it again changes nothing.
pub fn inline_files(config: &mut Config) -> Result<(), Error> {
    for (key, value) in config {
        match (key.as_str(), value) {
            ("obstacles" | "seabed", value) => inline(key, value)?,
            ("vehicle" | "path" | "trajectory", value) => inline_unless_name(key, value)?,
            ("vehicles", Value::Array(list)) => list.iter_mut().try_for_each(|value| inline_unless_name(key, value))?,
            _ => {}
        }
    }
    Ok(())
}

/// A bare word that names no file stays as it is, for the server to find among its built-in vehicles or shapes.
fn inline_unless_name(key: &str, value: &mut Value) -> Result<(), Error> {
    let is_name = |word: &str| !word.contains(['/', '\\', '.']) && !Path::new(word).is_file();
    if value.as_str().is_some_and(is_name) { Ok(()) } else { inline(key, value) }
}

fn inline(key: &str, value: &mut Value) -> Result<(), Error> {
    if let Value::String(path) = value {
        let text = read(path)
            .map_err(|cause| Error::Usage(format!("config key \"{key}\": cannot read {path:.200}: {cause}")))?;
        // The name is only for messages, and the server has no business with the folders.
        *value = json!({"file": path.rsplit(['/', '\\']).next(), "text": text});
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
