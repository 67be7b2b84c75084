//! Mutual TLS between our processes. A certificate's DNS name says who its holder is.

#[cfg(feature = "testing")]
#[expect(clippy::unwrap_used, reason = "only tests use it")]
pub mod testing;

use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    client::Resumption,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::{NoServerSessionStorage, WebPkiClientVerifier},
    version::TLS13,
};
use tokio::{
    net::{TcpStream, ToSocketAddrs},
    time::{Instant, timeout},
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

pub type Stream = tokio_rustls::TlsStream<TcpStream>;

/// Where a pod finds its Secret of [`CERTIFICATE_FILE`], [`KEY_FILE`] and [`AUTHORITY_FILE`].
pub const DIRECTORY: &str = "/etc/fissile/tls";
pub const CERTIFICATE_FILE: &str = "tls.crt";
pub const KEY_FILE: &str = "tls.key";
pub const AUTHORITY_FILE: &str = "ca.crt";

const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);
const REREAD_AFTER: Duration = Duration::from_secs(5);

/// Who holds a certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    Operator,
    Router,
    State,
    Store,
    Agent { namespace: String },
}

impl Identity {
    fn from_dns_name(name: &str) -> Option<Self> {
        match name.strip_suffix(".fissile.internal")? {
            "operator" => Some(Self::Operator),
            "router" => Some(Self::Router),
            "state" => Some(Self::State),
            "store" => Some(Self::Store),
            other => Some(Self::Agent { namespace: other.strip_suffix(".agent")?.to_owned() }),
        }
    }
}

/// The DNS name in the holder's certificate.
impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operator => f.write_str("operator"),
            Self::Router => f.write_str("router"),
            Self::State => f.write_str("state"),
            Self::Store => f.write_str("store"),
            Self::Agent { namespace } => write!(f, "{namespace}.agent"),
        }?;
        f.write_str(".fissile.internal")
    }
}

/// A certificate, its key, and the authorities that peers' certificates must come from.
#[derive(Clone, PartialEq, Eq)]
pub struct Pem {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
    pub authority: Vec<u8>,
}

impl Pem {
    fn read(directory: &Path) -> io::Result<Self> {
        let read = |name| {
            let path = directory.join(name);
            std::fs::read(&path).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
        };
        Ok(Self { certificate: read(CERTIFICATE_FILE)?, key: read(KEY_FILE)?, authority: read(AUTHORITY_FILE)? })
    }
}

/// This process's side of every handshake. Clones share it, renewals included.
#[derive(Clone)]
pub struct Credentials {
    current: Arc<Mutex<Loaded>>,
    directory: Option<PathBuf>,
}

struct Loaded {
    pem: Pem,
    read_at: Instant,
    acceptor: TlsAcceptor,
    connector: TlsConnector,
}

impl Credentials {
    pub fn new(pem: Pem) -> io::Result<Self> {
        Ok(Self { current: Arc::new(Mutex::new(Loaded::new(pem)?)), directory: None })
    }

    /// Reads a mounted Secret, and again before later handshakes, so that a renewal needs no restart.
    pub fn from_directory(directory: impl Into<PathBuf>) -> io::Result<Self> {
        let directory = directory.into();
        Ok(Self { directory: Some(directory.clone()), ..Self::new(Pem::read(&directory)?)? })
    }

    /// Uses a renewed certificate from now on. Open connections stay.
    pub fn replace(&self, pem: Pem) -> io::Result<()> {
        *self.current.lock() = Loaded::new(pem)?;
        Ok(())
    }

    pub fn pem(&self) -> Pem {
        self.with_current(|loaded| loaded.pem.clone())
    }

    /// Connects to `address`, which must prove that it is `peer`.
    pub async fn connect(&self, address: impl ToSocketAddrs, peer: &Identity) -> io::Result<Stream> {
        self.connect_over(TcpStream::connect(address), peer).await
    }

    /// As [`connect`](Self::connect), over a connection that the caller opens.
    pub async fn connect_over(
        &self,
        socket: impl Future<Output = io::Result<TcpStream>>,
        peer: &Identity,
    ) -> io::Result<Stream> {
        let name = ServerName::try_from(peer.to_string()).map_err(io::Error::other)?;
        let connector = self.with_current(|loaded| loaded.connector.clone());
        let handshake = async {
            let socket = socket.await?;
            socket.set_nodelay(true)?;
            connector.connect(name, socket).await
        };
        Ok(timeout(HANDSHAKE_DEADLINE, handshake).await??.into())
    }

    /// Completes a caller's handshake, and says who the caller is.
    pub async fn accept(&self, socket: TcpStream) -> io::Result<(Stream, Identity)> {
        socket.set_nodelay(true)?;
        let acceptor = self.with_current(|loaded| loaded.acceptor.clone());
        let stream = timeout(HANDSHAKE_DEADLINE, acceptor.accept(socket)).await??;
        let identity = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).and_then(identity_in);
        Ok((
            stream.into(),
            identity.ok_or_else(|| io::Error::other("the caller's certificate names no part of Fissile"))?,
        ))
    }

    fn with_current<T>(&self, take: impl FnOnce(&Loaded) -> T) -> T {
        let mut current = self.current.lock();
        if let Some(directory) = &self.directory
            && current.read_at.elapsed() > REREAD_AFTER
        {
            current.read_at = Instant::now();
            let renewed =
                Pem::read(directory).and_then(|pem| (pem != current.pem).then(|| Loaded::new(pem)).transpose());
            match renewed {
                Ok(Some(renewed)) => *current = renewed,
                Ok(None) => {}
                Err(error) => tracing::warn!(%error, "keeping the previous certificate"),
            }
        }
        take(&current)
    }
}

impl Loaded {
    fn new(pem: Pem) -> io::Result<Self> {
        let (server, client) = configure(&pem).map_err(io::Error::other)?;
        Ok(Self { pem, read_at: Instant::now(), acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
    }
}

fn configure(pem: &Pem) -> Result<(ServerConfig, ClientConfig), Box<dyn std::error::Error + Send + Sync>> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let chain = CertificateDer::pem_slice_iter(&pem.certificate).collect::<Result<Vec<_>, _>>()?;
    let key = PrivateKeyDer::from_pem_slice(&pem.key)?;
    let mut roots = RootCertStore::empty();
    for authority in CertificateDer::pem_slice_iter(&pem.authority) {
        roots.add(authority?)?;
    }
    let roots = Arc::new(roots);

    let mut server = ServerConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&[&TLS13])?
        .with_client_cert_verifier(
            WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone()).build()?,
        )
        .with_single_cert(chain.clone(), key.clone_key())?;
    let mut client = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&TLS13])?
        .with_root_certificates(roots)
        .with_client_auth_cert(chain, key)?;
    // Connections are long-lived and many peers share one name, so tickets would only cost memory.
    server.session_storage = Arc::new(NoServerSessionStorage {});
    server.send_tls13_tickets = 0;
    client.resumption = Resumption::disabled();
    Ok((server, client))
}

fn identity_in(certificate: &CertificateDer<'_>) -> Option<Identity> {
    webpki::EndEntityCert::try_from(certificate).ok()?.valid_dns_names().find_map(Identity::from_dns_name)
}

/// Makes aws-lc-rs the provider of every library that uses rustls. Call it first in `main`.
pub fn install_provider() {
    // The only error is that it is installed already.
    let _ = aws_lc_rs::default_provider().install_default();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_named_like_a_component_is_still_only_an_agent() {
        let agent = |namespace: &str| Identity::Agent { namespace: namespace.into() };
        for identity in [Identity::Operator, Identity::Router, Identity::Store, agent("operator"), agent("agent")] {
            assert_eq!(Identity::from_dns_name(&identity.to_string()), Some(identity));
        }
        assert_eq!(Identity::from_dns_name("webhook.fission.svc"), None);
    }
}
