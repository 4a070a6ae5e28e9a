//! The names of the files in a run's folder.

use std::path::Path;

pub const CONFIG: &str = "config.toml";
pub const SUMMARY: &str = "summary.json";
pub const CHECKPOINT: &str = "checkpoint.safetensors";
pub const BEST_POLICY: &str = "policy.safetensors";
pub const EPISODES: &str = "episodes.csv";
pub const VALIDATION: &str = "validation.csv";
/// TensorBoard reads any file whose name holds "tfevents". A resumed run adds a number to this name.
pub const EVENTS: &str = "events.out.tfevents.auv";
pub const LEARNING_CURVE: &str = "learning-curve.png";
pub const TRAJECTORY: &str = "trajectory.png";
pub const LOCK: &str = ".lock";

/// Whether a run has stored its work at this path, or will. The path's last part must be no link.
pub(super) fn is_stored_work(path: &Path) -> bool {
    // Names are compared in lower case, because some file systems take any case for the same file.
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let has_a_runs_name = name.ends_with(".safetensors")
        || name.starts_with(EVENTS)
        || [CONFIG, SUMMARY, EPISODES, VALIDATION, LEARNING_CURVE, TRAJECTORY, LOCK].contains(&name.as_str());
    let is_beside = |name: &str| path.with_file_name(name).exists();
    // Users have files named config.toml too, so that alone makes no run.
    has_a_runs_name && is_beside(CONFIG) && [LOCK, BEST_POLICY, CHECKPOINT, SUMMARY].into_iter().any(is_beside)
}
