//! What routers must know to tell who calls: the keys of routes, and the pods of functions.

use std::net::IpAddr;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

/// The variable that holds the base URL of a function's private calls.
pub const CALL_URL_VARIABLE: &str = "FISSILE_CALL_URL";

/// Where a route's keys come from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum KeySource {
    Secret {
        namespace: String,
        name: String,
    },
    /// The URL of a JSON Web Key Set.
    KeySet(String),
    /// An issuer, whose OpenID configuration names that URL.
    Issuer(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Keys {
    /// They are being read for the first time. Keys that a router has from another replica stay in use.
    Pending,
    /// They have never been read, and the last attempt failed. Such keys stay in use here too.
    Unavailable,
    /// Empty if the Secret does not exist.
    Api(Vec<ApiKey>),
    /// Public JSON Web Keys.
    Signing(Vec<serde_json::Value>),
}

/// A key as routers know it, which is not enough to send it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApiKey {
    pub name: String,
    pub digest: KeyDigest,
}

pub type KeyDigest = [u8; 32];

/// The function that a pod runs, and the address that its calls come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallingPod {
    pub address: IpAddr,
    pub namespace: String,
    pub function: String,
}

impl KeySource {
    pub fn of_secret(namespace: &str, name: &str) -> Self {
        Self::Secret { namespace: namespace.into(), name: name.into() }
    }

    pub fn of_provider(issuer: &str, jwks_url: &str) -> Self {
        if jwks_url.is_empty() { Self::Issuer(issuer.into()) } else { Self::KeySet(jwks_url.into()) }
    }
}

impl Keys {
    /// A value that is blank is no key, or an empty header would open the route.
    pub fn of_secret(values: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let keys = values.into_iter().filter(|(_, value)| !value.trim_ascii().is_empty());
        Self::Api(keys.map(|(name, value)| ApiKey { name, digest: key_digest(&value) }).collect())
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Pending | Self::Unavailable => true,
            Self::Api(keys) => keys.is_empty(),
            Self::Signing(keys) => keys.is_empty(),
        }
    }
}

/// White space around a key does not count, since a file's last newline often ends up in a Secret.
pub fn key_digest(key: &[u8]) -> KeyDigest {
    let mut bytes = KeyDigest::default();
    bytes.copy_from_slice(digest(&SHA256, key.trim_ascii()).as_ref());
    bytes
}
