use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::token::Token;

/// How a client connects and waits.
#[derive(Clone)]
pub struct Options {
    /// How long to keep trying a server that may still be starting.
    pub connect_timeout: Duration,
    /// How long a call waits with no byte moving before it gives the server up.
    pub silence_timeout: Duration,
    /// Polled ten times a second while a call blocks. Returning true ends it with [`Error::Interrupted`](crate::Error::Interrupted).
    pub interrupt: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// Sent only over TLS, to a loopback address or through a Unix socket.
    pub token: Option<Token>,
    /// A PEM file of the certificates to trust. It turns TLS on for addresses that have no scheme.
    pub ca: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(5),
            silence_timeout: Duration::from_secs(12),
            interrupt: None,
            token: None,
            ca: None,
        }
    }
}

impl Options {
    /// The defaults, with the token from `AUV_TOKEN` or the file `AUV_TOKEN_FILE`, and the certificates from `AUV_CA`.
    pub fn from_env() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let token = variable("AUV_TOKEN").map(|token| Token::new(token.to_string_lossy()));
        let token = token.or_else(|| variable("AUV_TOKEN_FILE").map(Token::in_file));
        Self { token, ca: variable("AUV_CA").map(PathBuf::from), ..Self::default() }
    }
}
