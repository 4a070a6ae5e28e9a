//! Writing a run's folder. `auv_control::run_folder` reads the parts that evaluation needs.

mod folder;
mod logs;
mod pictures;
mod tensorboard;

pub use folder::{Run, Summary};
pub use logs::{EpisodeRow, LogPosition, Logs};
pub use pictures::write_pictures;
