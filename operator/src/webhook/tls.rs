//! The webhook's certificate, taken up again whenever it is renewed.

use std::{path::PathBuf, sync::Arc};

use anyhow::Context as _;
use fissile_wire::tls::{CERTIFICATE_FILE, Credentials, KEY_FILE};
use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

/// A certificate chain and its key, in PEM.
type Pair = (Vec<u8>, Vec<u8>);
type Source = Box<dyn Fn() -> anyhow::Result<Pair> + Send + Sync>;

pub struct Certificate {
    source: Source,
    current: Mutex<(Pair, TlsAcceptor)>,
}

impl Certificate {
    pub fn own(credentials: Credentials) -> anyhow::Result<Self> {
        Self::new(Box::new(move || {
            let pem = credentials.pem();
            Ok((pem.certificate, pem.key))
        }))
    }

    pub fn mounted(folder: PathBuf) -> anyhow::Result<Self> {
        let read = move |name| {
            let path = folder.join(name);
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        Self::new(Box::new(move || Ok((read(CERTIFICATE_FILE)?, read(KEY_FILE)?))))
    }

    fn new(source: Source) -> anyhow::Result<Self> {
        let pair = source()?;
        let acceptor = configure(&pair).context("the webhook's certificate is unusable")?;
        Ok(Self { source, current: Mutex::new((pair, acceptor)) })
    }

    /// For one new connection. The API server opens few, so the source is read each time.
    pub fn acceptor(&self) -> TlsAcceptor {
        let mut current = self.current.lock();
        match (self.source)().and_then(|pair| (pair != current.0).then(|| Ok((configure(&pair)?, pair))).transpose()) {
            Ok(Some((acceptor, pair))) => *current = (pair, acceptor),
            Ok(None) => {}
            Err(error) => tracing::warn!(error = format!("{error:#}"), "keeping the webhook's previous certificate"),
        }
        current.1.clone()
    }
}

fn configure((chain, key): &Pair) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key)?)?;
    Ok(Arc::new(config).into())
}
