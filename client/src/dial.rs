//! Finds a server and opens a socket to it.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::address::Address;
use crate::endpoint::{Endpoint, Route};
use crate::error::Error;
use crate::socket::{Activity, Socket};

const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// How long one of a name's several addresses may keep the others waiting.
const TIMEOUT_PER_ADDRESS: Duration = Duration::from_millis(1500);

/// Keeps trying for the `connect_timeout`. With `token_in_clear`, only this machine is tried.
pub async fn dial(endpoint: &Endpoint, token_in_clear: bool, activity: Activity) -> Result<Socket, Error> {
    let address = match &endpoint.route {
        Route::Custom(open) => {
            return Ok(Socket::over(open().map_err(|error| endpoint.unreachable(error))?, activity));
        }
        Route::Direct(_) => return Err(endpoint.unreachable("it takes no connections")),
        Route::Network(address) => address,
    };
    let mut last_failure = io::Error::from(io::ErrorKind::TimedOut);
    let retries = async {
        loop {
            let opened = match address {
                Address::Unix(path) => Socket::unix(path, activity.clone()).await,
                Address::Tcp { authority, .. } => match resolve(authority.to_string()).await {
                    Ok(found) if token_in_clear && !found.iter().all(|at| at.ip().to_canonical().is_loopback()) => {
                        return Err(Error::Usage(format!(
                            "refusing to send the token to {} in clear text: set AUV_CA to the server's cert.pem and \
                             leave http:// out of the address, or unset the token if the server runs with --insecure",
                            endpoint.name
                        )));
                    }
                    Ok(found) => connect_to_any(found, &activity).await,
                    Err(failure) => Err(failure),
                },
            };
            match opened {
                Ok(socket) => return Ok(socket),
                Err(failure) => last_failure = failure,
            }
            sleep(RETRY_PAUSE).await;
        }
    };
    let connect_timeout = endpoint.options.connect_timeout;
    timeout(connect_timeout, retries).await.unwrap_or_else(|_| {
        Err(endpoint
            .unreachable(format!("{last_failure}, after trying for {connect_timeout:?}. Is auv-server running there?")))
    })
}

async fn resolve(host_and_port: String) -> io::Result<Vec<SocketAddr>> {
    if let Ok(literal) = host_and_port.parse() {
        return Ok(vec![literal]);
    }
    // Not on tokio's blocking pool: dropping the runtime would wait for a name server that does not answer.
    let (sender, found) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || sender.send(host_and_port.to_socket_addrs().map(Vec::from_iter)))?;
    found.await.map_err(io::Error::other)?
}

/// In random order, which spreads pools over the replicas behind one name.
async fn connect_to_any(mut addresses: Vec<SocketAddr>, activity: &Activity) -> io::Result<Socket> {
    // Forked workers share the hasher's keys, so the process's id is hashed too.
    let hasher = RandomState::new();
    addresses.sort_by_key(|address| hasher.hash_one((address, std::process::id())));
    let time_allowed = if addresses.len() > 1 { TIMEOUT_PER_ADDRESS } else { Duration::MAX };
    let mut opened = Err(io::ErrorKind::NotFound.into());
    for address in addresses {
        opened =
            timeout(time_allowed, Socket::tcp(address, activity.clone())).await.unwrap_or_else(|late| Err(late.into()));
        if opened.is_ok() {
            break;
        }
    }
    opened
}
