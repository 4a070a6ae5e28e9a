//! Lets gRPC's C library, and so Python's grpcio, call over a Unix socket.
//!
//! It names the server by the socket's path, percent-encoded: `:authority: tmp%2Fauv.sock`. RFC 3986 allows that, but the
//! `h2` crate resets such a stream before the server sees it. So each `%` of that header becomes `-` as it is read. The
//! library writes the header's name and value as plain literals, and keeping the length keeps HPACK's tables in step.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const FRAME_HEADER_BYTES: usize = 9;
const HEADERS_FRAME: u8 = 1;
/// The header's name after its length, as HPACK writes it without Huffman coding.
const NAME: &[u8] = b"\x0a:authority";
/// An HPACK length of this much or more continues in the next byte.
const LONG_LENGTH: u8 = 127;

/// The reading half of a socket, with the header mended.
pub struct AuthorityFix<R> {
    reader: R,
    place: Place,
}

/// Where in the client's bytes the next one stands.
enum Place {
    Preface {
        matched: usize,
    },
    NotHttp2,
    FrameHeader {
        header: [u8; FRAME_HEADER_BYTES],
        filled: usize,
    },
    /// `field` is None in a frame that holds no headers.
    Payload {
        left: usize,
        field: Option<FieldPlace>,
    },
}

#[derive(Clone, Copy)]
enum FieldPlace {
    Name { matched: usize },
    Length,
    RestOfLength,
    Value { left: usize },
}

const NEXT_FRAME: Place = Place::FrameHeader { header: [0; FRAME_HEADER_BYTES], filled: 0 };
const NEXT_FIELD: FieldPlace = FieldPlace::Name { matched: 0 };

impl<R> AuthorityFix<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, place: Place::Preface { matched: 0 } }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for AuthorityFix<R> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.reader).poll_read(cx, buffer))?;
        let mut fresh = &mut buffer.filled_mut()[start..];
        while !fresh.is_empty() {
            let passed = self.place.advance(fresh);
            fresh = &mut fresh[passed..];
        }
        Poll::Ready(Ok(()))
    }
}

impl Place {
    /// Passes over some of `bytes`, which are not empty, and returns how many.
    fn advance(&mut self, bytes: &mut [u8]) -> usize {
        match self {
            Self::NotHttp2 => return bytes.len(),
            Self::Preface { matched } if bytes[0] != PREFACE[*matched] => *self = Self::NotHttp2,
            Self::Preface { matched } if *matched + 1 == PREFACE.len() => *self = NEXT_FRAME,
            Self::Preface { matched } => *matched += 1,
            Self::FrameHeader { header, filled } => {
                header[*filled] = bytes[0];
                *filled += 1;
                if *filled == FRAME_HEADER_BYTES {
                    let [high, middle, low, frame_type, ..] = *header;
                    let left = u32::from_be_bytes([0, high, middle, low]) as usize;
                    *self = Self::Payload { left, field: (frame_type == HEADERS_FRAME).then_some(NEXT_FIELD) };
                }
            }
            Self::Payload { left, field } => {
                let count = bytes.len().min(*left);
                if let Some(field) = field {
                    bytes[..count].iter_mut().for_each(|byte| *field = field.after(byte));
                }
                *left -= count;
                if *left == 0 {
                    *self = NEXT_FRAME;
                }
                return count;
            }
        }
        1
    }
}

impl FieldPlace {
    fn after(self, byte: &mut u8) -> Self {
        match self {
            Self::Name { matched } if *byte != NAME[matched] => Self::Name { matched: usize::from(*byte == NAME[0]) },
            Self::Name { matched } if matched + 1 == NAME.len() => Self::Length,
            Self::Name { matched } => Self::Name { matched: matched + 1 },
            Self::Length => match *byte {
                1..LONG_LENGTH => Self::Value { left: usize::from(*byte) },
                LONG_LENGTH => Self::RestOfLength,
                // It is empty, or Huffman-coded.
                _ => NEXT_FIELD,
            },
            Self::RestOfLength if byte.is_ascii() => Self::Value { left: usize::from(LONG_LENGTH + *byte) },
            Self::RestOfLength => NEXT_FIELD,
            Self::Value { left } => {
                if *byte == b'%' {
                    *byte = b'-';
                }
                if left == 1 { NEXT_FIELD } else { Self::Value { left: left - 1 } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    fn frame(frame_type: u8, payload: &[u8]) -> Vec<u8> {
        [&(payload.len() as u32).to_be_bytes()[1..], &[frame_type, 0, 0, 0, 0, 1], payload].concat()
    }

    fn session(length: &[u8], authority: &str) -> Vec<u8> {
        let headers = |authority: &str| [b"\x40", NAME, length, authority.as_bytes(), b"\x40\x01a\x01%"].concat();
        let lookalike = headers(&authority.replace('-', "%"));
        [PREFACE, &frame(4, &[]), &frame(0, &lookalike), &frame(HEADERS_FRAME, &headers(authority))].concat()
    }

    #[tokio::test]
    async fn only_the_authority_changes_however_the_bytes_are_split() {
        for (length, authority) in [(&[7][..], "a%2Fb%2".to_owned()), (&[127, 5], "a%2F".repeat(33))] {
            let sent = session(length, &authority);
            for split in 0..sent.len() {
                let mut read = Vec::new();
                AuthorityFix::new((&sent[..split]).chain(&sent[split..])).read_to_end(&mut read).await.unwrap();
                assert_eq!(read, session(length, &authority.replace('%', "-")));
            }
        }
    }
}
