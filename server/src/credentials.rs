//! The folder that holds a server's certificate, key and token.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use auv_client::Token;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject};
use tokio_rustls::rustls::{ServerConfig, client::verify_server_name, crypto, server::ParsedCertificate};

pub const CERTIFICATE: &str = "cert.pem";
pub const KEY: &str = "key.pem";
pub const TOKEN: &str = "token";
const GIT_IGNORE: &str = ".gitignore";
const SHORTEST_TOKEN: usize = 16;

pub struct Credentials {
    pub(crate) tls: TlsAcceptor,
    pub(crate) token: String,
}

impl Credentials {
    /// Writes a self-signed certificate for `hosts`, its key and a token. It overwrites nothing.
    pub fn create(folder: &Path, hosts: &[String]) -> anyhow::Result<()> {
        if let Some(host) = hosts.iter().find(|host| !is_host(host)) {
            bail!("{host:?} is not a host name or an IP address: leave out any scheme, port or brackets");
        }
        if let Some(name) = [CERTIFICATE, KEY, TOKEN].iter().find(|name| folder.join(name).exists()) {
            bail!(
                "{} exists, and clients may rely on it: delete the folder or name another",
                folder.join(name).display()
            );
        }
        let mut params = CertificateParams::new(hosts)?;
        // Some clients look a trusted certificate up by its subject, and would find only the first of several alike.
        params.distinguished_name.push(DnType::CommonName, format!("auv-server {:016x}", rand::random::<u64>()));
        // Whoever trusts it trusts this server alone, and nothing that its key might sign.
        params.is_ca = IsCa::ExplicitNoCa;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let token = format!("{:032x}{:032x}\n", rand::random::<u128>(), rand::random::<u128>());
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        hide_from_git(folder)?;
        write_new(&folder.join(KEY), &key.serialize_pem(), 0o600)?;
        write_new(&folder.join(TOKEN), &token, 0o600)?;
        write_new(&folder.join(CERTIFICATE), &params.self_signed(&key)?.pem(), 0o644)
    }

    /// Refuses a certificate that clients would reject under one of these names.
    pub fn check_hosts(folder: &Path, hosts: &[String]) -> anyhow::Result<()> {
        let path = folder.join(CERTIFICATE);
        let certificate = CertificateDer::from_pem_file(&path)?;
        let parsed = ParsedCertificate::try_from(&certificate)?;
        for host in hosts {
            ensure!(
                ServerName::try_from(host.as_str()).is_ok_and(|name| verify_server_name(&parsed, &name).is_ok()),
                "{} is not for {host}: to make new credentials, delete the folder (`docker compose down --volumes`)",
                path.display()
            );
        }
        Ok(())
    }

    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        let unreadable =
            |name| format!("cannot read {}, which `auv-server credentials` makes", folder.join(name).display());
        let chain = CertificateDer::pem_file_iter(folder.join(CERTIFICATE)).and_then(Iterator::collect);
        let chain = chain.with_context(|| unreadable(CERTIFICATE))?;
        let key = PrivateKeyDer::from_pem_file(folder.join(KEY)).with_context(|| unreadable(KEY))?;
        let token = Token::in_file(folder.join(TOKEN)).reveal()?;
        ensure!(
            token.len() >= SHORTEST_TOKEN,
            "{} is too easy to guess: it needs at least {SHORTEST_TOKEN} characters",
            folder.join(TOKEN).display()
        );
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let mut config = ServerConfig::builder_with_provider(crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .with_context(|| {
                format!("{CERTIFICATE} and {KEY} in {} are not a certificate and its key", folder.display())
            })?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Self { tls: Arc::new(config).into(), token })
    }
}

/// Whether a certificate can be for this name or address.
pub fn is_host(name: &str) -> bool {
    ServerName::try_from(name).is_ok()
}

/// Keeps `git add` from taking the secrets, in whatever repository the folder lies. An existing file keeps its rules.
fn hide_from_git(folder: &Path) -> anyhow::Result<()> {
    let path = folder.join(GIT_IGNORE);
    let file = std::fs::File::options().append(true).create(true).open(&path);
    let written = file.and_then(|mut file| write!(file, "\n# The secrets of auv-server\n/{KEY}\n/{TOKEN}\n"));
    written.with_context(|| format!("cannot write {}", path.display()))
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn write_new(path: &Path, text: &str, mode: u32) -> anyhow::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let written = options.write(true).create_new(true).open(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}
