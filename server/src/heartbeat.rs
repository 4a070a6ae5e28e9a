//! Empty replies that tell a waiting client that the server is busy, and not frozen.
//!
//! HTTP/2's pings cannot tell it that, because a proxy answers them itself.

use std::time::Duration;

use hyper::body::Bytes;
use hyper::header::HeaderMap;
use tokio::time::timeout;

use crate::framing::HEADER_BYTES;

/// An empty `PlayReply`, framed.
pub const HEARTBEAT: Bytes = Bytes::from_static(&[0; HEADER_BYTES]);
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

/// The period that a stream's metadata asks for. A client that does not ask gets none.
pub fn period(metadata: &HeaderMap) -> Option<Duration> {
    let milliseconds: u32 = metadata.get(auv_proto::HEARTBEAT_METADATA)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_millis(milliseconds.into()).max(SHORTEST_PERIOD))
}

/// Waits for `work`. Returns None when it is time for a heartbeat, and the caller should then wait again.
pub async fn wait<T>(period: Option<Duration>, work: impl Future<Output = T>) -> Option<T> {
    match period {
        Some(period) => timeout(period, work).await.ok(),
        None => Some(work.await),
    }
}
