use std::fmt;
use std::path::PathBuf;

use hyper::header::HeaderValue;

use crate::Error;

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
        let (text, origin) = match &self.0 {
            Source::Text(text) => (Ok(text.clone()), "the token".into()),
            Source::File(path) => (std::fs::read_to_string(path), format!("the token file {}", path.display())),
        };
        let text = text.map_err(|error| Error::Usage(format!("cannot read {origin}: {error}")))?;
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
