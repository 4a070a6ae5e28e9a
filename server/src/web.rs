//! The plain HTTP side of the server's port: metrics, and the live page if it was asked for.

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use hyper::{Response, StatusCode};
use tonic::{Code, Status, body::Body};

use crate::framing::guarded;
use crate::memory::Account;
use crate::pools::Pools;
use crate::{live, prometheus};

pub fn page(path: &str, pools: &Pools, account: &Account, has_live_page: bool) -> Response<Body> {
    let content = match path {
        "/metrics" => Ok((prometheus::CONTENT_TYPE, prometheus::encode(pools))),
        _ if has_live_page => live::content(path, pools, account),
        _ => Err(Status::not_found("there is only /metrics here: start auv-server with --live for the live page")),
    };
    let charged = content.and_then(|(content_type, text)| {
        let charge = account.charge("the page", text.capacity(), None)?;
        Ok(response(StatusCode::OK, content_type, guarded(text, charge)))
    });
    charged.unwrap_or_else(|status| refusal(&status))
}

pub fn refusal(status: &Status) -> Response<Body> {
    let code = match status.code() {
        Code::Unauthenticated => return password_prompt(),
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound | Code::InvalidArgument => StatusCode::NOT_FOUND,
        Code::FailedPrecondition => StatusCode::CONFLICT,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    };
    text(code, status.message())
}

fn password_prompt() -> Response<Body> {
    let mut response = text(StatusCode::UNAUTHORIZED, "give this server's token as the password, with any user name");
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static(r#"Basic realm="auv-server""#));
    response
}

pub fn text(code: StatusCode, message: &str) -> Response<Body> {
    response(code, "text/plain; charset=utf-8", format!("{message}\n").into())
}

/// The answer to a HEAD request. hyper leaves the body out by itself only under HTTP/1.
pub fn without_body(response: Response<Body>) -> Response<Body> {
    response.map(|_| Body::empty())
}

fn response(code: StatusCode, content_type: &str, content: Bytes) -> Response<Body> {
    Response::builder()
        .status(code)
        .header(CONTENT_TYPE, content_type)
        .header(CONTENT_LENGTH, content.len())
        .header(CACHE_CONTROL, "no-store")
        .header(X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:; frame-ancestors 'none'")
        .body(Body::new(Full::new(content)))
        .expect("the headers are ASCII")
}
