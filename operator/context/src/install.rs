//! What tells this install from others that use the same brokers.

use fissile_crds::sha256_hex;
use k8s_openapi::jiff::Timestamp;

use crate::{Context, authority::AUTHORITY_SECRET};

impl Context {
    /// The same after Fissile is installed again in this namespace, and different in any other cluster.
    pub fn install_id(&self) -> String {
        let place = format!("{}/{}", self.caches.namespace("kube-system").uid, self.settings.namespace);
        sha256_hex(place.as_bytes())[..10].to_owned()
    }

    /// When an operator of this install first ran.
    pub fn installed_at(&self) -> Timestamp {
        let authority = self.caches.secrets.find(&self.settings.namespace, AUTHORITY_SECRET);
        authority.and_then(|secret| secret.created).unwrap_or_else(Timestamp::now)
    }
}
