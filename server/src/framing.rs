//! gRPC's framing of messages in an HTTP/2 body: a flag for compression, a length of four bytes, and the message.
//!
//! The `Gym` service does not leave this to tonic, which allocates for a request before the service can refuse it, and
//! keeps buffers as large as a stream's largest messages for as long as the stream lasts.

use auv_proto::MAX_MESSAGE_BYTES;
use http_body_util::BodyExt;
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use prost::Message;
use prost::bytes::Buf;
use tonic::{Status, body::Body};

pub const HEADER_BYTES: usize = 5;

/// Reads the messages of a request's body. Each `next_length` is followed by one `read` or `skip`.
pub struct MessageReader {
    body: Incoming,
    /// What is left of the latest HTTP/2 frame.
    unread: Bytes,
}

impl MessageReader {
    pub fn new(body: Incoming) -> Self {
        Self { body, unread: Bytes::new() }
    }

    /// The length of the next message, or None at the end of the body.
    pub async fn next_length(&mut self) -> Result<Option<usize>, Status> {
        if !self.fill().await? {
            return Ok(None);
        }
        let header = self.read(HEADER_BYTES).await?;
        let mut header = &header[..];
        if header.get_u8() != 0 {
            return Err(no_compression());
        }
        let length = header.get_u32() as usize;
        if length > MAX_MESSAGE_BYTES {
            return Err(Status::out_of_range(format!(
                "request: has {length} bytes, and the limit is: {MAX_MESSAGE_BYTES} bytes (message size)"
            )));
        }
        Ok(Some(length))
    }

    /// As much of a message of `length` bytes as comes with its first frame, which stays unread.
    pub async fn peek(&mut self, length: usize) -> Result<&[u8], Status> {
        if length > 0 {
            self.fill().await?;
        }
        Ok(&self.unread[..length.min(self.unread.len())])
    }

    pub async fn read(&mut self, length: usize) -> Result<Bytes, Status> {
        if self.unread.len() >= length {
            return Ok(self.unread.split_to(length));
        }
        let mut message = Vec::with_capacity(length);
        self.consume(length, |part| message.extend_from_slice(part)).await?;
        Ok(message.into())
    }

    pub async fn skip(&mut self, length: usize) -> Result<(), Status> {
        self.consume(length, |_| ()).await
    }

    async fn consume(&mut self, mut length: usize, mut take: impl FnMut(&[u8])) -> Result<(), Status> {
        while length > 0 {
            if !self.fill().await? {
                return Err(Status::internal("request: ends in the middle of a message"));
            }
            let part = self.unread.split_to(length.min(self.unread.len()));
            length -= part.len();
            take(&part);
        }
        Ok(())
    }

    /// Waits for unread bytes. Returns false at the end of the body.
    async fn fill(&mut self) -> Result<bool, Status> {
        while self.unread.is_empty() {
            let Some(frame) = self.body.frame().await else { return Ok(false) };
            let frame = frame.map_err(|error| Status::from_error(error.into()))?;
            self.unread = frame.into_data().unwrap_or_default();
        }
        Ok(true)
    }
}

pub fn no_compression() -> Status {
    let mut status = Status::unimplemented("this server offers no compression: turn it off in the client");
    status.metadata_mut().insert("grpc-accept-encoding", "identity".parse().expect("it is ASCII"));
    status
}

pub fn frame_message(message: &impl Message) -> Vec<u8> {
    let length = message.encoded_len();
    let mut framed = Vec::with_capacity(HEADER_BYTES + length);
    framed.push(0);
    framed.extend((length as u32).to_be_bytes());
    message.encode_raw(&mut framed);
    framed
}

/// Bytes that keep `guard` alive until they have been written to the socket, or given up.
pub fn guarded(bytes: impl AsRef<[u8]> + Send + 'static, guard: impl Send + 'static) -> Bytes {
    struct Guarded<B, G> {
        bytes: B,
        _guard: G,
    }
    impl<B: AsRef<[u8]>, G> AsRef<[u8]> for Guarded<B, G> {
        fn as_ref(&self) -> &[u8] {
            self.bytes.as_ref()
        }
    }
    Bytes::from_owner(Guarded { bytes, _guard: guard })
}

/// The frame that ends a response's body.
pub fn trailers(status: &Status) -> Frame<Bytes> {
    let mut headers = HeaderMap::new();
    status.add_header(&mut headers).expect("a status's message is percent-encoded");
    Frame::trailers(headers)
}

pub fn grpc_response(body: Body) -> hyper::Response<Body> {
    let mut response = hyper::Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    response
}
