use auv_control::tensors::FormatError;

/// Why a learner cannot start or go on. Trying again would fail in the same way.
#[derive(Debug, thiserror::Error)]
pub enum LearnError {
    /// Names each key that is out of range.
    #[error("{0}")]
    Config(String),
    /// The observations or actions are not ones that the algorithm can serve.
    #[error("{0}")]
    Problem(String),
    #[error("the {0} backend is not built in: build with `--features {0}`")]
    BackendMissing(&'static str),
    #[error(
        "learning diverged at update {updates}: the loss or a weight is not finite; lower the rates or `reward_scale`"
    )]
    Diverged { updates: u64 },
    #[error(transparent)]
    Stored(#[from] FormatError),
}
