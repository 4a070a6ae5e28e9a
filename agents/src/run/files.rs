//! Writing files so that no failure costs what was there before.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{CONFIG, Run};

pub(super) const PARTIAL: &str = "partial";

/// Leaves the old file or the whole new one, whatever happens. The temporary name is fixed, so that kills leave no pile.
pub(super) fn replace<T>(path: &Path, fill: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let partial = path.with_added_extension(PARTIAL);
    let write = || -> Result<T> {
        let mut file = File::create(&partial)?;
        let filled = fill(&mut file)?;
        file.sync_all()?;
        fs::rename(&partial, path)?;
        Ok(filled)
    };
    write().map_err(|error| {
        _ = fs::remove_file(&partial);
        if error.is::<auv_client::Error>() { error } else { error.context(format!("cannot write {}", path.display())) }
    })
}

/// Writes a file that the user named.
pub fn fill_output<T>(path: &Path, fill: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let Ok(existing) = path.symlink_metadata() else { return replace(path, fill) };
    let in_a_run = path.with_file_name(CONFIG).exists();
    ensure!(!(in_a_run && Run::owns(path)), "{} belongs to a run, and is never overwritten", path.display());
    if existing.is_file() {
        return replace(path, fill);
    }
    // A rename would replace the link, pipe or device itself.
    fill(&mut File::create(path).with_context(|| format!("cannot write {}", path.display()))?)
}

pub fn write_output(path: &Path, bytes: &[u8]) -> Result<()> {
    fill_output(path, |file| Ok(file.write_all(bytes)?))
}
