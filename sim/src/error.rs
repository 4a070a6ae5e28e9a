/// Why a request failed. Each message names the field or config key, and the environment where there is one.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The request is wrong in itself. Nothing moved.
    #[error("{0}")]
    Invalid(String),
    /// The request would be right after a reset. Nothing moved.
    #[error("{0}")]
    NeedsReset(String),
    /// The simulation could not go on, and the step is lost.
    #[error("environment {env} {cause}; reset the whole pool to go on")]
    Failed { env: usize, cause: String },
}
