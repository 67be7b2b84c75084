//! Fission's signature on requests to the router's internal port, and the other keys that come from its secret.

use std::{
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use aws_lc_rs::{constant_time::verify_slices_are_equal, digest, hkdf, hmac};
use http::{HeaderMap, HeaderValue, Method};

use crate::headers::{AUTH_SIGNATURE, AUTH_TIMESTAMP};

/// The Secret, in the install namespace, and its key.
pub const SECRET_NAME: &str = "fission-internal-auth";
pub const SECRET_KEY: &str = "secret";

const ALLOWED_SKEW_SECONDS: u64 = 60;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SignatureError {
    #[error("the request is not signed")]
    Unsigned,
    #[error("the signature's timestamp is more than {ALLOWED_SKEW_SECONDS} s from the router's clock")]
    Stale,
    #[error("the signature does not match")]
    Wrong,
}

/// The part of a signature that covers the body, which may come in pieces.
pub struct BodyDigest(digest::Context);

impl Default for BodyDigest {
    fn default() -> Self {
        Self(digest::Context::new(&digest::SHA256))
    }
}

impl BodyDigest {
    pub fn add(&mut self, piece: &[u8]) {
        self.0.update(piece);
    }

    pub fn of(body: &[u8]) -> Self {
        let mut digest = Self::default();
        digest.add(body);
        digest
    }
}

#[derive(Clone)]
pub struct Signer {
    secret: Arc<hkdf::Prk>,
    key: hmac::Key,
}

impl Signer {
    /// For the router's internal port.
    pub fn new(secret: &[u8]) -> Self {
        let secret = Arc::new(hkdf::Salt::new(hkdf::HKDF_SHA256, &[]).extract(secret));
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, &derive(&secret, "router-internal")), secret }
    }

    /// For the requests that Fission's command line makes of keyed state.
    pub fn for_state_api(&self) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, &derive(&self.secret, "stateapi")), secret: self.secret.clone() }
    }

    /// For reading the archives of Fission's `storagesvc`.
    pub fn for_fission_storage(&self) -> Self {
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, &derive(&self.secret, "storagesvc")),
            secret: self.secret.clone(),
        }
    }

    /// What a function shows to use a keyspace.
    pub fn keyspace_token(&self, namespace: &str, keyspace: &str) -> String {
        hex::encode(derive(&self.secret, &format!("stateapi:{namespace}:{keyspace}")))
    }

    pub fn is_keyspace_token(&self, namespace: &str, keyspace: &str, token: &str) -> bool {
        verify_slices_are_equal(self.keyspace_token(namespace, keyspace).as_bytes(), token.as_bytes()).is_ok()
    }

    /// Adds the two headers. `uri` is the path and query as sent.
    pub fn sign(&self, method: &Method, uri: &str, body: &[u8], now: SystemTime, headers: &mut HeaderMap) {
        let timestamp = unix_seconds(now);
        let text = signed_text(method, uri, BodyDigest::of(body), timestamp);
        let signature = hex::encode(hmac::sign(&self.key, text.as_bytes()));
        headers.insert(AUTH_TIMESTAMP, timestamp.into());
        headers.insert(AUTH_SIGNATURE, HeaderValue::try_from(signature).expect("hex is a header value"));
    }

    pub fn verify_digest(
        &self,
        method: &Method,
        uri: &str,
        body: BodyDigest,
        now: SystemTime,
        headers: &HeaderMap,
    ) -> Result<(), SignatureError> {
        let (timestamp, signature) = claimed(headers, now)?;
        hmac::verify(&self.key, signed_text(method, uri, body, timestamp).as_bytes(), &signature)
            .map_err(|_| SignatureError::Wrong)
    }
}

fn derive(secret: &hkdf::Prk, purpose: &str) -> [u8; 32] {
    let (mut key, info) = ([0; 32], [b"fission-internal-v1:", purpose.as_bytes()]);
    secret.expand(&info, hkdf::HKDF_SHA256).and_then(|block| block.fill(&mut key)).expect("HKDF can give one block");
    key
}

/// Refuses what can be refused before the body is read.
pub fn check_headers(headers: &HeaderMap, now: SystemTime) -> Result<(), SignatureError> {
    claimed(headers, now).map(drop)
}

fn claimed(headers: &HeaderMap, now: SystemTime) -> Result<(u64, Vec<u8>), SignatureError> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).ok_or(SignatureError::Unsigned);
    let timestamp: u64 = text(AUTH_TIMESTAMP)?.parse().map_err(|_| SignatureError::Unsigned)?;
    if timestamp.abs_diff(unix_seconds(now)) > ALLOWED_SKEW_SECONDS {
        return Err(SignatureError::Stale);
    }
    Ok((timestamp, hex::decode(text(AUTH_SIGNATURE)?).map_err(|_| SignatureError::Wrong)?))
}

fn signed_text(method: &Method, uri: &str, body: BodyDigest, timestamp: u64) -> String {
    let body = hex::encode(body.0.finish());
    format!("{method}\n{uri}\n{body}\n{}", timestamp - timestamp % 60)
}

fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_signature_is_fissions_and_covers_the_body_and_the_time() {
        let (signer, now) = (Signer::new(b"s3cret"), UNIX_EPOCH + Duration::from_secs(1_700_000_030));
        let mut headers = HeaderMap::new();
        signer.sign(&Method::POST, "/fission-function/f?a=b", b"hi", now, &mut headers);
        // Computed apart from this code, with Python's hmac module.
        assert_eq!(headers[AUTH_SIGNATURE], "ffeb3c6f2d9378a8fed68b0268e038385abde35f21bee3802900b93325aef1e6");

        let verify = |body: &[u8], now| {
            signer.verify_digest(&Method::POST, "/fission-function/f?a=b", BodyDigest::of(body), now, &headers)
        };
        assert_eq!(verify(b"hi", now + Duration::from_secs(60)), Ok(()));
        assert_eq!(verify(b"ho", now), Err(SignatureError::Wrong));
        assert_eq!(verify(b"hi", now + Duration::from_secs(61)), Err(SignatureError::Stale));
        assert_eq!(check_headers(&HeaderMap::new(), now), Err(SignatureError::Unsigned));
    }
}
