//! Listening sockets, and the connections that they accept.

use std::io;
use std::net::{TcpListener, TcpStream};
#[cfg(unix)]
use std::os::unix::net::{UnixListener, UnixStream};

use auv_client::Io;

/// A bound socket.
pub struct Listener {
    socket: Bound,
    address: String,
}

enum Bound {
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
            let socket = UnixListener::bind(path)?;
            socket.set_nonblocking(true)?;
            return Ok(Self { socket: Bound::Unix(socket.try_into()?, path.into()), address: address.into() });
        }
        let socket = TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        Ok(Self { address: socket.local_addr()?.to_string(), socket: Bound::Tcp(socket.try_into()?) })
    }

    /// What a client connects to.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub(crate) async fn accept(&self) -> io::Result<Accepted> {
        match &self.socket {
            Bound::Tcp(socket) => Ok(Accepted::Tcp(socket.accept().await?.0.into_std()?)),
            #[cfg(unix)]
            Bound::Unix(socket, _) => Ok(Accepted::Unix(socket.accept().await?.0.into_std()?)),
        }
    }
}

#[cfg(unix)]
impl Drop for Listener {
    fn drop(&mut self) {
        if let Bound::Unix(_, path) = &self.socket {
            _ = std::fs::remove_file(path);
        }
    }
}

impl Accepted {
    /// Hands the connection to the current runtime.
    pub fn register(self) -> io::Result<Box<dyn Io>> {
        Ok(match self {
            Self::Tcp(stream) => {
                stream.set_nodelay(true)?;
                Box::new(tokio::net::TcpStream::from_std(stream)?)
            }
            #[cfg(unix)]
            Self::Unix(stream) => Box::new(tokio::net::UnixStream::from_std(stream)?),
            Self::Memory(stream) => Box::new(stream),
        })
    }
}
