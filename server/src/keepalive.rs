//! Tells a vanished client from a paused one.
//!
//! A paused trainer answers no HTTP/2 ping, but its kernel still answers TCP. `TCP_USER_TIMEOUT` would not do: it also
//! ends a connection whose peer is alive but has left a large reply unread.

use std::io;
use std::net::TcpStream;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

pub struct Link {
    #[cfg(target_os = "linux")]
    socket: std::os::fd::RawFd,
    patience: Duration,
}

impl Link {
    pub fn new(stream: &TcpStream, patience: Duration) -> io::Result<Self> {
        let period = (patience / 6).max(Duration::from_secs(1));
        // On Linux, `broken` notices first, and so can say what happened.
        let probes = if cfg!(target_os = "linux") { 12 } else { 5 };
        let keepalive = TcpKeepalive::new().with_time(period).with_interval(period).with_retries(probes);
        SockRef::from(stream).set_tcp_keepalive(&keepalive)?;
        Ok(Self {
            #[cfg(target_os = "linux")]
            socket: std::os::fd::AsRawFd::as_raw_fd(stream),
            patience,
        })
    }

    /// Completes once the peer's machine has left us unanswered for too long. Poll it only while the socket is open.
    pub async fn broken(self) {
        while !self.is_unanswered() {
            tokio::time::sleep(self.patience / 10).await;
        }
    }

    /// Keepalive alone covers only an idle link. With a reply on its way, Linux would retry for a quarter of an hour.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    fn is_unanswered(&self) -> bool {
        let mut size = size_of::<libc::tcp_info>() as libc::socklen_t;
        // SAFETY: `tcp_info` is plain integers, and the kernel writes at most `size` bytes of it. A failure leaves zeros.
        let info = unsafe {
            let mut info: libc::tcp_info = std::mem::zeroed();
            libc::getsockopt(self.socket, libc::IPPROTO_TCP, libc::TCP_INFO, (&raw mut info).cast(), &mut size);
            info
        };
        // A full receiver is probed ever more rarely, so silence counts only if we have asked since we last heard.
        let has_asked =
            info.tcpi_probes >= 2 || (info.tcpi_unacked > 0 && info.tcpi_last_data_sent < info.tcpi_last_ack_recv);
        has_asked && Duration::from_millis(info.tcpi_last_ack_recv.into()) >= self.patience
    }

    #[cfg(not(target_os = "linux"))]
    fn is_unanswered(&self) -> bool {
        false
    }
}
