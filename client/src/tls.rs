//! The client's side of TLS.

use std::path::Path;
use std::sync::Arc;

use hyper::http::uri::Authority;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use tokio_rustls::rustls::{self, CertificateError, ClientConfig, RootCertStore};
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::Error;
use crate::socket::Socket;

pub struct Tls {
    connector: TlsConnector,
    name: ServerName<'static>,
}

impl Tls {
    /// Trusts the certificates in the file `ca`, or else the system's.
    pub fn new(authority: &Authority, ca: Option<&Path>) -> Result<Self, Error> {
        let host = authority.host().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(|error| Error::Usage(format!("{host}: {error}")))?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let mut config = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("ring supports them")
            .with_root_certificates(trusted(ca)?)
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Self { connector: Arc::new(config).into(), name })
    }

    pub async fn connect(self, socket: Socket, address: &str) -> Result<TlsStream<Socket>, Error> {
        self.connector.connect(self.name, socket).await.map_err(|error| {
            // Waiting mends a broken link, but not a wrong certificate.
            let advice = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                None => return Error::Unreachable { address: address.into(), cause: error.to_string() },
                Some(rustls::Error::InvalidCertificate(
                    CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
                )) => "Use one of its names, or make its credentials with --host for this one",
                Some(rustls::Error::InvalidCertificate(_)) => "Set AUV_CA to this server's cert.pem",
                Some(_) => "If it runs without credentials, unset AUV_CA or begin the address with http://",
            };
            Error::Usage(format!("no TLS with the server at {address}: {error}. {advice}"))
        })
    }
}

fn trusted(ca: Option<&Path>) -> Result<RootCertStore, Error> {
    let mut roots = RootCertStore::empty();
    let Some(path) = ca else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        return Ok(roots);
    };
    let unusable = |problem: String| Error::Usage(format!("cannot use {} as AUV_CA: {problem}", path.display()));
    let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    roots.add_parsable_certificates(certificates.map_err(|error| unusable(error.to_string()))?);
    if roots.is_empty() { Err(unusable("it holds no PEM certificate".into())) } else { Ok(roots) }
}
