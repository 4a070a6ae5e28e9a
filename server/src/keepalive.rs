//! Tells a vanished client from a paused one.
//!
//! A paused trainer answers no HTTP/2 ping, but its kernel still answers TCP. `TCP_USER_TIMEOUT` would not do: it also
//! ends a connection whose peer is alive but has left a large reply unread.

use std::io;
use std::net::TcpStream;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

/// Watches whether a client's machine still answers.
pub struct PeerMonitor {
    #[cfg(target_os = "linux")]
    socket: std::os::fd::RawFd,
    timeout: Duration,
}

impl PeerMonitor {
    pub fn new(stream: &TcpStream, timeout: Duration) -> io::Result<Self> {
        let period = (timeout / 6).max(Duration::from_secs(1));
        // On Linux the kernel gets more probes than it needs, so that `vanished` notices first and can log the cause.
        let probes = if cfg!(target_os = "linux") { 12 } else { 5 };
        let keepalive = TcpKeepalive::new().with_time(period).with_interval(period).with_retries(probes);
        SockRef::from(stream).set_tcp_keepalive(&keepalive)?;
        Ok(Self {
            #[cfg(target_os = "linux")]
            socket: std::os::fd::AsRawFd::as_raw_fd(stream),
            timeout,
        })
    }

    /// Completes once the peer's machine has left us unanswered for too long. Poll it only while the socket is open.
    pub async fn vanished(self) {
        while !self.is_unanswered() {
            tokio::time::sleep(self.timeout / 10).await;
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
        // A peer with a full buffer is probed ever more rarely, so its silence counts only after we have sent something.
        let has_asked =
            info.tcpi_probes >= 2 || (info.tcpi_unacked > 0 && info.tcpi_last_data_sent < info.tcpi_last_ack_recv);
        has_asked && Duration::from_millis(info.tcpi_last_ack_recv.into()) >= self.timeout
    }

    #[cfg(not(target_os = "linux"))]
    fn is_unanswered(&self) -> bool {
        false
    }
}
