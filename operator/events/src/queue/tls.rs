//! TLS towards a broker, from the settings `ca`, `cert` and `key`.

use fissile_crds::Verdict;
use rustls::{
    ClientConfig, RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::options::{Options, invalid};

pub fn config(options: &Options) -> Result<ClientConfig, Verdict> {
    let certificates = |key, pem: &str| {
        let parsed: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem.as_bytes()).map(Result::ok).collect();
        parsed.filter(|all| !all.is_empty()).ok_or_else(|| invalid(key, "it is not a certificate in PEM"))
    };
    let mut roots = RootCertStore::empty();
    match options.get("ca") {
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(pem) => {
            for certificate in certificates("ca", pem)? {
                roots.add(certificate).map_err(|error| invalid("ca", error))?;
            }
        }
    }
    let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|error| invalid("tls", error))?
        .with_root_certificates(roots);
    let Some((chain, key)) = options.pair("cert", "key")? else { return Ok(config.with_no_client_auth()) };
    let key =
        PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| invalid("key", "it is not a private key in PEM"))?;
    config.with_client_auth_cert(certificates("cert", chain)?, key).map_err(|error| invalid("key", error))
}
