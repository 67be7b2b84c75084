//! The store's protocol: HTTP/1.1 over mutual TLS. An error's body is its message, in plain text.
//!
//! | Request | Who | Meaning |
//! |---|---|---|
//! | `PUT /v1/archives/NAMESPACE/SHA256` | operator, that namespace's agents | Stores the body if it has this digest. An agent's is derived, as is one with `?derived` |
//! | `GET`, `HEAD` the same | the same | The archive, or only its size |
//! | `DELETE` the same | operator | Removes it; with `?if-unused`, only while it is marked |
//! | `PUT`, `DELETE` the same plus `/unused` | operator | Marks it as unused from now on, or clears the mark |
//! | `GET /v1/archives[/NAMESPACE]` | operator | Every [`Listed`] archive, as a JSON array |
//! | `GET /v1/archives?space` | operator | The volume's [`Space`], or `null` |

mod client;
mod digest;

pub use client::{Client, Download, Error};
pub use digest::{Chunks, Hasher, Mismatch, Sha256, file_chunks, verified};
use serde::{Deserialize, Serialize};

pub const ARCHIVES_PATH: &str = "/v1/archives";
pub const UNUSED_SUFFIX: &str = "/unused";
pub const IF_UNUSED_QUERY: &str = "if-unused";
pub const DERIVED_QUERY: &str = "derived";
pub const SPACE_QUERY: &str = "space";

/// The default of `FISSILE_MAX_ARCHIVE_BYTES`.
pub const DEFAULT_MAX_ARCHIVE_BYTES: u64 = 2 << 30;

const URL_SCHEME: &str = "store://";

/// How a Package refers to an uploaded archive. It always means the Package's own namespace.
pub fn url(sha256: &Sha256) -> String {
    format!("{URL_SCHEME}{sha256}")
}

/// The reverse of [`url`].
pub fn parse_url(url: &str) -> Option<Sha256> {
    url.strip_prefix(URL_SCHEME)?.parse().ok()
}

/// Names one archive. Both parts are safe in a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    namespace: String,
    sha256: Sha256,
}

/// A namespace or digest that cannot be part of a [`Key`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum BadKey {
    #[error("{0:?} is not the name of a namespace")]
    Namespace(String),
    #[error("{0:?} is not a sha256 in 64 hexadecimal digits")]
    Digest(String),
}

impl Key {
    pub fn new(namespace: &str, sha256: &str) -> Result<Self, BadKey> {
        check_namespace(namespace)?;
        Ok(Self { namespace: namespace.to_owned(), sha256: sha256.parse()? })
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn sha256(&self) -> &Sha256 {
        &self.sha256
    }
}

/// `NAMESPACE/SHA256`.
impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.namespace, self.sha256)
    }
}

impl std::str::FromStr for Key {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        let (namespace, sha256) = text.split_once('/').unwrap_or((text, ""));
        Self::new(namespace, sha256)
    }
}

pub fn check_namespace(name: &str) -> Result<(), BadKey> {
    let valid = (1..=63).contains(&name.len()) && name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if valid { Ok(()) } else { Err(BadKey::Namespace(name.to_owned())) }
}

/// One archive in a listing. Times are Unix seconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    #[serde(flatten)]
    pub key: Key,
    pub size: u64,
    pub stored_at: i64,
    /// When it was marked as unused. An upload clears the mark.
    #[serde(default)]
    pub unused_since: Option<i64>,
    /// This install downloaded or built it, and so could do that again. Any other may be the only copy.
    #[serde(default)]
    pub is_derived: bool,
}

/// The bytes of a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Space {
    pub free: u64,
    pub total: u64,
    /// The size of the largest upload that was refused lately for lack of space.
    pub wanted: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_cannot_name_another_path() {
        let digest = Sha256::of(b"code");
        assert_eq!(format!("team-a/{digest}").parse::<Key>().unwrap().namespace(), "team-a");
        for bad in [format!("../{digest}"), format!("a/../b/{digest}"), format!("/{digest}"), format!("a/{digest}/")] {
            assert!(bad.parse::<Key>().is_err(), "{bad}");
        }
        assert_eq!(parse_url(&url(&digest)), Some(digest));
    }
}
