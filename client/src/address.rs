use std::path::PathBuf;
use std::str::FromStr;

use hyper::http::uri::Authority;

use crate::error::Error;

#[derive(Debug, Clone, PartialEq)]
pub enum Address {
    /// `tls` is what the scheme says, if there is one.
    Tcp {
        authority: Authority,
        tls: Option<bool>,
    },
    Unix(PathBuf),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Some(path) = text.strip_prefix("unix:") {
            return Ok(Self::Unix(path.strip_prefix("//").unwrap_or(path).into()));
        }
        let (tls, host_and_port) = match text.split_once("://") {
            Some(("http", rest)) => (Some(false), rest),
            Some(("https", rest)) => (Some(true), rest),
            _ => (None, text),
        };
        if host_and_port.contains('@') {
            // Not echoed: what stands before the @ may be a token.
            return Err(Error::Usage("a server address holds no user or token: put the token in AUV_TOKEN".into()));
        }
        match host_and_port.trim_end_matches('/').parse::<Authority>() {
            Ok(authority) if authority.port_u16().is_some() && !authority.host().is_empty() => {
                Ok(Self::Tcp { authority, tls })
            }
            _ => Err(Error::Usage(format!(
                "{text:?} is not a server address: write host:port, [ipv6]:port, http://host:port, https://host:port or unix:path"
            ))),
        }
    }
}
