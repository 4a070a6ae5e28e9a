use std::fmt;
use std::path::PathBuf;

use hyper::header::HeaderValue;

use crate::error::Error;

/// A server's secret. It never prints.
#[derive(Clone)]
pub struct Token(Source);

#[derive(Clone)]
enum Source {
    Text(String),
    File(PathBuf),
}

impl Token {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Source::Text(text.into()))
    }

    /// The file is read for each new connection.
    pub fn in_file(path: impl Into<PathBuf>) -> Self {
        Self(Source::File(path.into()))
    }

    /// The secret itself, without the white space around it.
    pub fn reveal(&self) -> Result<String, Error> {
        let origin = match &self.0 {
            Source::Text(_) => "the token".into(),
            Source::File(path) => format!("the token file {}", path.display()),
        };
        let text = match &self.0 {
            Source::Text(text) => text.clone(),
            Source::File(path) => {
                let bytes =
                    std::fs::read(path).map_err(|error| Error::Usage(format!("cannot read {origin}: {error}")))?;
                // A byte-order mark overrides the encoding, which covers the UTF-16 that PowerShell's `>` writes.
                encoding_rs::UTF_8.decode(&bytes).0.into_owned()
            }
        };
        let token = text.trim_start_matches('\u{feff}').trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Usage(format!("{origin} must be one word of printable ASCII")));
        }
        Ok(token.into())
    }

    pub(crate) fn header(&self) -> Result<HeaderValue, Error> {
        let mut header = HeaderValue::try_from(format!("Bearer {}", self.reveal()?)).expect("it is printable ASCII");
        header.set_sensitive(true);
        Ok(header)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Token(..)")
    }
}
