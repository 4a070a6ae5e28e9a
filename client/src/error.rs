use tonic::Code;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The server turned the request down. `gym.proto` explains the codes.
    #[error("{message}")]
    Refused { code: Code, message: String },
    #[error("cannot reach a server at {address}: {cause}")]
    Unreachable { address: String, cause: String },
    /// The pool is gone with its connection, and every later call fails the same way.
    #[error("lost the server at {address}: {cause}")]
    Lost { address: String, cause: String },
    /// `Options::interrupt` asked to stop waiting. The server may still carry the request out; its reply is discarded.
    #[error("interrupted while waiting for the server")]
    Interrupted,
    #[error("this pool belongs to the process that this one was forked from: make a new one here")]
    Forked,
    /// A wrong address, token file or certificate, or calls in a wrong order.
    #[error("{0}")]
    Usage(String),
    #[error("the server broke the protocol: {0}")]
    Protocol(&'static str),
}

impl Error {
    /// A server that never answered was not lost, but unreachable.
    pub(crate) fn before_contact(self) -> Self {
        match self {
            Self::Lost { address, cause } => Self::Unreachable { address, cause },
            other => other,
        }
    }
}

/// The innermost cause, which is the one that tells a person something.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
