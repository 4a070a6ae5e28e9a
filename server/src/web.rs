//! The plain HTTP side of the server's port: metrics, and the live page if it was asked for.

use hyper::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use hyper::{Response, StatusCode};
use tonic::{Code, Status, body::Body};

use crate::pools::Pools;
use crate::{live, metrics};

pub fn page(path: &str, pools: &Pools, has_live_page: bool) -> Response<Body> {
    let content = match path {
        "/metrics" => Ok((metrics::CONTENT_TYPE, metrics::encode(pools))),
        _ if has_live_page => live::content(path, pools),
        _ => Err(Status::not_found("there is only /metrics here: start auv-server with --live for the live page")),
    };
    content.map_or_else(|status| refusal(&status), |(kind, body)| response(StatusCode::OK, kind, body))
}

pub fn refusal(status: &Status) -> Response<Body> {
    let code = match status.code() {
        Code::Unauthenticated => {
            let mut response =
                text(StatusCode::UNAUTHORIZED, "give this server's token as the password, with any user name");
            response
                .headers_mut()
                .insert(WWW_AUTHENTICATE, r#"Basic realm="auv-server""#.parse().expect("it is ASCII"));
            return response;
        }
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound | Code::InvalidArgument => StatusCode::NOT_FOUND,
        Code::FailedPrecondition => StatusCode::CONFLICT,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    };
    text(code, status.message())
}

pub fn text(code: StatusCode, message: &str) -> Response<Body> {
    response(code, "text/plain; charset=utf-8", format!("{message}\n"))
}

fn response(code: StatusCode, kind: &str, body: String) -> Response<Body> {
    Response::builder()
        .status(code)
        .header(CONTENT_TYPE, kind)
        .header(CACHE_CONTROL, "no-store")
        .header(X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:; frame-ancestors 'none'")
        .body(Body::new(body))
        .expect("the headers are ASCII")
}
