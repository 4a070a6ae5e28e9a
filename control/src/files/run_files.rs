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
pub const LOCK: &str = ".lock";

// Each picture is stored under its name with ".svg" and with ".png".
pub const LEARNING_CURVE: &str = "learning-curve";
pub const TRAJECTORY: &str = "trajectory";
pub const TIME_HISTORY: &str = "time-history";
pub const ACTUATORS: &str = "actuators";
pub const DEPTH_PROFILE: &str = "depth-profile";
const PICTURES: [&str; 5] = [LEARNING_CURVE, TRAJECTORY, TIME_HISTORY, ACTUATORS, DEPTH_PROFILE];

/// Whether a run has stored its work at this path, or will. The path's last part must be no link.
pub(super) fn is_stored_work(path: &Path) -> bool {
    // Names are compared in lower case, because some file systems take any case for the same file.
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let has_a_runs_name = name.ends_with(".safetensors")
        || name.starts_with(EVENTS)
        || name.strip_suffix(".png").or(name.strip_suffix(".svg")).is_some_and(|stem| PICTURES.contains(&stem))
        || [CONFIG, SUMMARY, EPISODES, VALIDATION, LOCK].contains(&name.as_str());
    let is_beside = |name: &str| path.with_file_name(name).exists();
    // Users have files named config.toml too, so that alone makes no run.
    has_a_runs_name && is_beside(CONFIG) && [LOCK, BEST_POLICY, CHECKPOINT, SUMMARY].into_iter().any(is_beside)
}
