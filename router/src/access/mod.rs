//! What the operator tells of callers: the keys that open routes, and the function that each pod runs.

mod callers;
mod keys;
mod tokens;

use aws_lc_rs::digest::{SHA256, digest};

pub use self::{
    callers::Callers,
    keys::{KeyRing, KnownKeys},
    tokens::{Provider, TokenError},
};

/// A caller who has shown a credential.
pub struct Identity {
    /// The headers that tell the function who it is, ready to send.
    pub header_lines: Vec<u8>,
    /// Its bucket under a rate limit.
    pub bucket: u64,
}

/// The same in every router, and such that nobody can choose a name with another's hash.
pub fn shared_hash(kind: &str, name: &str) -> u64 {
    let hash = digest(&SHA256, format!("{kind}:{name}").as_bytes());
    hash.as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes)
}
