use std::path::PathBuf;
use std::str::FromStr;

use hyper::http::uri::Authority;

use crate::Error;

#[derive(Debug, Clone, PartialEq)]
pub enum Address {
    Tcp(Authority),
    Unix(PathBuf),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Some(path) = text.strip_prefix("unix:") {
            return Ok(Self::Unix(path.strip_prefix("//").unwrap_or(path).into()));
        }
        let host_and_port = text.strip_prefix("http://").unwrap_or(text).trim_end_matches('/');
        match host_and_port.parse::<Authority>() {
            Ok(authority) if authority.port_u16().is_some() && !authority.host().is_empty() => Ok(Self::Tcp(authority)),
            _ => Err(Error::Usage(format!(
                "{text:?} is not a server address: write host:port, [ipv6]:port, http://host:port or unix:path"
            ))),
        }
    }
}
