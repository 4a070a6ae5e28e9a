//! Reads files, and remembers which.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use auv_client::Config;
use serde_json::Value;

/// Above the size of a run's config that holds the largest maps.
const MAX_TEXT_BYTES: u64 = 256 << 20;

/// The real path of each regular file that this process has read.
static INPUTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Protects a file that is read by other means than this module's.
pub fn note_input(path: &Path) {
    if let Ok(real) = fs::canonicalize(path)
        && real.is_file()
    {
        INPUTS.lock().unwrap_or_else(PoisonError::into_inner).insert(real);
    }
}

/// The input that a regular file is, under any of its names.
pub(super) fn input_at(path: &Path) -> Option<PathBuf> {
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    inputs.iter().find(|input| same_file::is_same_file(input, path).unwrap_or(false)).cloned()
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    note_input(path);
    fs::read(path)
}

/// A text file, as [`decode_text`] takes it. The error does not name the path.
pub fn read_text(path: &Path) -> Result<String> {
    note_input(path);
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_TEXT_BYTES, "it is over the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    decode_text(&bytes)
}

/// UTF-8, unless a byte-order mark says otherwise. Stray bytes, as in a comment in a legacy encoding, become U+FFFD.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!text.contains('\0'), "it is not a text file in UTF-8, nor in UTF-16 with a byte-order mark");
    Ok(text.into_owned())
}

/// Replaces each path in an environment's config by the file's content, as [`auv_client::inline_files`] does.
pub fn inline_files(config: &mut Config) -> Result<(), auv_client::Error> {
    let before = config.clone();
    auv_client::inline_files(config)?;
    for (key, value) in &before {
        note_replaced_paths(value, config.get(key).unwrap_or_default());
    }
    Ok(())
}

/// The client alone knows which keys hold paths, so they are found by what it has replaced.
fn note_replaced_paths(before: &Value, after: &Value) {
    match before {
        Value::String(path) if before != after => note_input(Path::new(path)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| note_replaced_paths(item, &after[index]));
        }
        Value::Object(table) => table.iter().for_each(|(key, value)| note_replaced_paths(value, &after[key])),
        _ => {}
    }
}
