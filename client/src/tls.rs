//! The client's side of TLS.

use std::path::Path;
use std::sync::Arc;

use hyper::http::uri::Authority;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::error::Error;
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
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier::new(ca, provider.clone())?;
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring supports them")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Self { connector: Arc::new(config).into(), name })
    }

    pub async fn connect(self, socket: Socket, address: &str) -> Result<TlsStream<Socket>, Error> {
        self.connector.connect(self.name, socket).await.map_err(|error| {
            // A broken link counts as unreachable, because waiting may mend it. Waiting mends no certificate.
            match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                None => Error::Unreachable { address: address.into(), cause: error.to_string() },
                Some(cause) => Error::Usage(format!("no TLS with the server at {address}: {error}. {}", advice(cause))),
            }
        })
    }
}

fn advice(cause: &rustls::Error) -> &'static str {
    use CertificateError::*;
    match cause {
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "Use one of its names, or make its credentials with --host for this one"
        }
        rustls::Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. },
        ) => "Check this machine's clock, or give the server a new certificate",
        rustls::Error::InvalidCertificate(_) => "Set AUV_CA to this server's cert.pem, or to that of its issuer",
        _ => "If it runs without credentials, unset AUV_CA or begin the address with http://",
    }
}

/// The usual checks, except that a certificate which is itself in `AUV_CA` may be marked as an authority's.
/// `openssl req -x509` marks its certificates so, and OpenSSL and gRPC accept them from a server.
#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    pinned: Vec<CertificateDer<'static>>,
}

impl Verifier {
    fn new(ca: Option<&Path>, provider: Arc<CryptoProvider>) -> Result<Self, Error> {
        let unusable = |problem: &dyn std::fmt::Display| match ca {
            Some(path) => Error::Usage(format!("cannot use {} as AUV_CA: {problem}", path.display())),
            None => Error::Usage("this system trusts no certificates. Set AUV_CA to the server's cert.pem".into()),
        };
        let read = |path| CertificateDer::pem_file_iter(path)?.collect();
        let pinned: Vec<_> = ca.map_or(Ok(Vec::new()), read).map_err(|error| unusable(&error))?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match ca {
            Some(_) => pinned.clone(),
            None => rustls_native_certs::load_native_certs().certs,
        });
        let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        Ok(Self { standard: standard.map_err(|_| unusable(&"it holds no PEM certificate"))?, pinned })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verdict = self.standard.verify_server_cert(certificate, intermediates, name, ocsp_response, now);
        // webpki checks a certificate's dates first, so they hold if this is its objection.
        let is_an_authority = matches!(&verdict, Err(rustls::Error::InvalidCertificate(CertificateError::Other(cause)))
            if matches!(cause.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)));
        if !(is_an_authority && self.pinned.contains(certificate)) {
            return verdict;
        }
        match verify_server_name(&ParsedCertificate::try_from(certificate)?, name) {
            // Plain `openssl req -x509` lists no names. That loses nothing: a trusted authority could sign for any.
            Err(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }))
                if presented.is_empty() => {}
            outcome => outcome?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
