//! A throwaway certificate authority, for the tests of programs.

use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{AUTHORITY_FILE, CERTIFICATE_FILE, Credentials, Identity, KEY_FILE, Pem};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Default for Authority {
    fn default() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }
}

impl Authority {
    pub fn credentials(&self, holder: &Identity) -> Credentials {
        Credentials::new(self.issue(holder)).unwrap()
    }

    /// Writes the files that a mounted Secret would have.
    pub fn write(&self, holder: &Identity, directory: &Path) {
        let Pem { certificate, key, authority } = self.issue(holder);
        for (name, bytes) in [(CERTIFICATE_FILE, certificate), (KEY_FILE, key), (AUTHORITY_FILE, authority)] {
            std::fs::write(directory.join(name), bytes).unwrap();
        }
    }

    fn issue(&self, holder: &Identity) -> Pem {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([holder.to_string()]).unwrap().signed_by(&key, &self.0).unwrap();
        Pem { certificate: certificate.pem().into(), key: key.serialize_pem().into(), authority: self.0.pem().into() }
    }
}
