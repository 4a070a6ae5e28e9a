//! Listening sockets, and the connections that they accept.

use std::io;
use std::net::{TcpListener, TcpStream};
#[cfg(unix)]
use std::os::unix::net::{UnixListener, UnixStream};

use auv_client::Io;

#[cfg(unix)]
use crate::unix_authority::AuthorityFix;

/// Room for a cluster's clients to connect all at once.
const BACKLOG: i32 = 4096;

/// The name of any caller that does not come over TCP.
pub(crate) const LOCAL_PEER: &str = "local";

/// A bound socket.
pub struct Listener {
    socket: ListeningSocket,
    address: String,
}

enum ListeningSocket {
    Tcp(tokio::net::TcpListener),
    #[cfg(unix)]
    Unix(tokio::net::UnixListener, std::path::PathBuf),
}

/// A connection that belongs to no runtime yet.
pub enum Accepted {
    Tcp(TcpStream),
    #[cfg(unix)]
    Unix(UnixStream),
    Memory(tokio::io::DuplexStream),
}

impl Listener {
    /// Takes `host:port`, where port 0 picks a free one, or `unix:path`. Call it inside a tokio runtime.
    pub fn bind(address: &str) -> io::Result<Self> {
        #[cfg(unix)]
        if let Some(path) = address.strip_prefix("unix:") {
            let path = path.strip_prefix("//").unwrap_or(path);
            remove_if_abandoned(path)?;
            let socket = UnixListener::bind(path)?;
            socket.set_nonblocking(true)?;
            return Ok(Self {
                socket: ListeningSocket::Unix(socket.try_into()?, path.into()),
                address: address.into(),
            });
        }
        let socket = TcpListener::bind(address)?;
        socket2::SockRef::from(&socket).listen(BACKLOG)?;
        socket.set_nonblocking(true)?;
        Ok(Self { address: socket.local_addr()?.to_string(), socket: ListeningSocket::Tcp(socket.try_into()?) })
    }

    /// What a client connects to.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Whether only this machine can connect.
    pub(crate) fn is_local(&self) -> bool {
        match &self.socket {
            ListeningSocket::Tcp(socket) => socket.local_addr().is_ok_and(|own| own.ip().to_canonical().is_loopback()),
            #[cfg(unix)]
            ListeningSocket::Unix(..) => true,
        }
    }

    pub(crate) async fn accept(&self) -> io::Result<Accepted> {
        match &self.socket {
            ListeningSocket::Tcp(socket) => Ok(Accepted::Tcp(socket.accept().await?.0.into_std()?)),
            #[cfg(unix)]
            ListeningSocket::Unix(socket, _) => Ok(Accepted::Unix(socket.accept().await?.0.into_std()?)),
        }
    }
}

/// A killed server leaves its socket file behind.
#[cfg(unix)]
fn remove_if_abandoned(path: &str) -> io::Result<()> {
    use std::os::unix::fs::FileTypeExt;
    let is_socket = std::fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
    if is_socket && UnixStream::connect(path).is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
        std::fs::remove_file(path)?;
    }
    Ok(())
}

#[cfg(unix)]
impl Drop for Listener {
    fn drop(&mut self) {
        if let ListeningSocket::Unix(_, path) = &self.socket {
            _ = std::fs::remove_file(path);
        }
    }
}

impl Accepted {
    /// Who is at the other end, for logs and the live page.
    pub fn peer(&self) -> String {
        match self {
            Self::Tcp(stream) => stream.peer_addr().map_or_else(|_| "unknown".into(), |peer| peer.to_string()),
            _ => LOCAL_PEER.into(),
        }
    }

    pub fn tcp(&self) -> Option<&TcpStream> {
        if let Self::Tcp(stream) = self { Some(stream) } else { None }
    }

    /// Hands the connection to the current runtime.
    pub fn register(self) -> io::Result<Box<dyn Io>> {
        Ok(match self {
            Self::Tcp(stream) => {
                stream.set_nodelay(true)?;
                Box::new(tokio::net::TcpStream::from_std(stream)?)
            }
            #[cfg(unix)]
            Self::Unix(stream) => {
                let (reader, writer) = tokio::net::UnixStream::from_std(stream)?.into_split();
                Box::new(tokio::io::join(AuthorityFix::new(reader), writer))
            }
            Self::Memory(stream) => Box::new(stream),
        })
    }
}
