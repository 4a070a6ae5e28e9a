//! The byte stream under a connection.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Any two-way byte stream.
pub trait Io: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Io for T {}

/// Set whenever bytes move, which tells a slow link from a dead one.
pub type Activity = Arc<AtomicBool>;

pub struct Socket {
    /// Declared first, because it must be dropped before the socket closes.
    #[cfg(unix)]
    _closed_in_children: Option<crate::fork::ClosedInChildren>,
    io: Box<dyn Io>,
    activity: Activity,
}

impl Socket {
    pub fn over(io: Box<dyn Io>, activity: Activity) -> Self {
        Self {
            #[cfg(unix)]
            _closed_in_children: None,
            io,
            activity,
        }
    }

    pub async fn tcp(address: SocketAddr, activity: Activity) -> io::Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self {
            #[cfg(unix)]
            _closed_in_children: Some(crate::fork::ClosedInChildren::new(&stream)),
            io: Box::new(stream),
            activity,
        })
    }

    #[cfg(unix)]
    pub async fn unix(path: &Path, activity: Activity) -> io::Result<Self> {
        let stream = tokio::net::UnixStream::connect(path).await?;
        let listed = Some(crate::fork::ClosedInChildren::new(&stream));
        Ok(Self { _closed_in_children: listed, io: Box::new(stream), activity })
    }

    #[cfg(not(unix))]
    pub async fn unix(_: &Path, _: Activity) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn track_activity<T>(&mut self, operation: impl FnOnce(Pin<&mut dyn Io>) -> Poll<T>) -> Poll<T> {
        let poll = operation(Pin::new(&mut *self.io));
        if poll.is_ready() {
            self.activity.store(true, Ordering::Relaxed);
        }
        poll
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.track_activity(|io| io.poll_read(cx, buffer))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.track_activity(|io| io.poll_write(cx, bytes))
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        self.track_activity(|io| io.poll_write_vectored(cx, parts))
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
