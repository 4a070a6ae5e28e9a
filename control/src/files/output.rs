//! Writes files so that neither a mistake nor a failure costs what was there before.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;

use super::input::input_at;
use super::run_files::is_stored_work;

/// Linux follows this many links in one path.
const MOST_LINKS: usize = 40;

enum Destination {
    /// The real path of a regular file, which need not exist yet.
    File(PathBuf),
    /// A pipe, a device, or the file behind standard output. A rename would take it from its reader.
    Stream,
}

/// Refuses now what writing would refuse later, and two outputs that are one file.
/// Call it once the inputs are read, and before any long work.
pub fn check_outputs(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let mut taken = Vec::new();
    for path in paths {
        let path = path.as_ref();
        if let Destination::File(real) = destination(path).with_context(|| cannot_write(path))? {
            ensure!(!taken.contains(&real), "{} is named for two outputs", path.display());
            taken.push(real);
        }
    }
    Ok(())
}

/// Writes a file that the user named, whole or not at all.
pub fn write_output(path: &Path, bytes: &[u8]) -> Result<()> {
    fill_output(path, |file| match file.write_all(bytes) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.with_context(|| cannot_write(path)),
    })
}

/// Like [`write_output`], for content that is made as it is written. An error of `fill` is passed on as it is.
pub fn fill_output<T>(path: &Path, fill: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    match destination(path).with_context(|| cannot_write(path))? {
        Destination::Stream => fill(&mut File::options().append(true).open(path).with_context(|| cannot_write(path))?),
        Destination::File(real) => {
            let (partial, file) = create_partial(&real).with_context(|| cannot_write(path))?;
            replace_through(&partial, file, &real, fill)
        }
    }
}

/// Fills `file`, which is open at `partial`, and renames it to `path`.
/// A crash leaves the old file or the whole new one.
pub fn replace_through<T>(
    partial: &Path,
    mut file: File,
    path: &Path,
    fill: impl FnOnce(&mut File) -> Result<T>,
) -> Result<T> {
    let outcome = fill(&mut file).and_then(|filled| {
        if let Ok(old) = fs::metadata(path) {
            // Some file systems have no permissions to keep.
            _ = file.set_permissions(old.permissions());
        }
        file.sync_all().and_then(|()| fs::rename(partial, path)).with_context(|| cannot_write(path))?;
        Ok(filled)
    });
    outcome.inspect_err(|_| _ = fs::remove_file(partial))
}

/// Whether an output went to a pipe whose reader, such as `head`, has all that it wants.
pub fn has_reader_left(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref().map(csv::Error::kind) {
        Some(csv::ErrorKind::Io(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn destination(path: &Path) -> Result<Destination> {
    if let Ok(existing) = fs::metadata(path) {
        ensure!(!existing.is_dir(), "it is a folder");
        if !existing.is_file() {
            return Ok(Destination::Stream);
        }
    }
    // A path's parts leave out a final separator, so `new/` would be the file `new`.
    let name = path.file_name().unwrap_or_default();
    ensure!(path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()), "it names a folder");
    let real = real_path(path)?;
    ensure!(!is_stored_work(&real), "{} belongs to a run, and is never overwritten", real.display());
    if let Some(input) = input_at(&real) {
        bail!("that would replace {}, which this command reads", input.display());
    }
    let is_this_file =
        |stream: io::Result<Handle>| matches!((stream, Handle::from_path(&real)), (Ok(a), Ok(b)) if a == b);
    let is_stream = is_this_file(Handle::stdout()) || is_this_file(Handle::stderr());
    Ok(if is_stream { Destination::Stream } else { Destination::File(real) })
}

/// The path with no link and no `..`. Unlike `canonicalize`, it follows a link to a file that does not exist yet.
fn real_path(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (folder, name) = path.parent().zip(path.file_name()).context("it names no file")?;
        let folder = fs::canonicalize(folder)?;
        match fs::read_link(folder.join(name)) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    bail!("its links run in a circle")
}

/// A new file beside `path`, which no other command shares. Its lock shows that its writer is alive.
fn create_partial(path: &Path) -> io::Result<(PathBuf, File)> {
    let mut attempt = 0;
    loop {
        attempt += 1;
        let partial = path.with_added_extension(format!("{attempt}.partial"));
        _ = remove_if_abandoned(&partial);
        let file = match File::create_new(&partial) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            created => created?,
        };
        // Until it is locked, another command can take it for abandoned. Where there are no locks, none does.
        let is_ours = match file.try_lock() {
            Ok(()) => is_at(&file, &partial)?,
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(_)) => true,
        };
        if is_ours {
            return Ok((partial, file));
        }
    }
}

fn remove_if_abandoned(partial: &Path) -> io::Result<()> {
    if fs::symlink_metadata(partial)?.is_file() && input_at(partial).is_none() {
        let file = File::options().write(true).open(partial)?;
        if file.try_lock().is_ok() && is_at(&file, partial)? {
            fs::remove_file(partial)?;
        }
    }
    Ok(())
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    match Handle::from_path(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        found => Ok(found? == Handle::from_file(file.try_clone()?)?),
    }
}
