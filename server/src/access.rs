//! Who may use a server.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{AUTHORIZATION, HOST};
use hyper::http::uri::Authority;
use hyper::{Method, Request};
use subtle::ConstantTimeEq;
use tonic::Status;

use crate::credentials::Credentials;

#[derive(Default)]
pub enum Access {
    /// Anyone on this machine. The server will not listen beyond it.
    #[default]
    Local,
    /// Whoever has the token, over TLS.
    Token(Credentials),
    /// Anyone who can connect.
    Insecure,
}

impl Access {
    pub(crate) fn check<B>(&self, request: &Request<B>) -> Result<(), Status> {
        let is_page = [Method::GET, Method::HEAD].contains(request.method());
        match self {
            // A web site can point its own name at 127.0.0.1, and its scripts could then read our pages.
            Self::Local if is_page && !names_loopback(request) => {
                Err(Status::permission_denied("this server answers only to localhost and loopback addresses"))
            }
            Self::Local | Self::Insecure => Ok(()),
            Self::Token(credentials) => match presented_token(request, is_page) {
                Some(token) if token.as_bytes().ct_eq(credentials.token.as_bytes()).into() => Ok(()),
                Some(_) => Err(Status::unauthenticated("the token is wrong: AUV_TOKEN must hold this server's")),
                None => Err(Status::unauthenticated("this server needs its token: set AUV_TOKEN")),
            },
        }
    }
}

/// A bearer token, or for a page the password of basic authentication. A browser that has been given a password sends it
/// with any site's requests to this server, so a password must not be able to make calls.
fn presented_token<B>(request: &Request<B>, is_page: bool) -> Option<String> {
    let (scheme, value) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().into());
    }
    if !(is_page && scheme.eq_ignore_ascii_case("basic")) {
        return None;
    }
    let user_and_password = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
    Some(user_and_password.split_once(':')?.1.trim().into())
}

/// Whether the request calls this server `localhost`, or by a loopback address.
fn names_loopback<B>(request: &Request<B>) -> bool {
    let header = || Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok();
    request.uri().authority().cloned().or_else(header).is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
