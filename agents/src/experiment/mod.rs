//! Many runs of one recipe: over seeds, and over the values of its keys.

mod jobs;
mod outputs;
mod results;
mod sweep;

pub use jobs::{Job, train_all};
pub use outputs::Outputs;
pub use results::REPORT;
pub use sweep::Sweep;
