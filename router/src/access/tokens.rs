//! The tokens of OpenID providers.

use std::io::Write;

use fissile_wire::access::KeySource;
use jsonwebtoken::{Algorithm, DecodingKey, Validation, errors::ErrorKind};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value};

use super::{Identity, KnownKeys, shared_hash};

/// How far a provider's clock may be ahead of ours.
const CLOCK_SKEW_SECONDS: u64 = 5;
/// Bounds the work that a token with no key id can cause.
const KEYS_TRIED: usize = 4;
const ESCAPED_IN_SUBJECT: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

pub struct Provider {
    pub source: KeySource,
    rules: Validation,
}

pub(super) struct SigningKey {
    id: Option<String>,
    algorithms: Vec<Algorithm>,
    key: DecodingKey,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TokenError {
    /// The provider may have a key that the router has not heard of.
    #[error("no key of the route's provider has signed the token")]
    UnknownKey,
    #[error("the token {0}")]
    Invalid(&'static str),
}

impl SigningKey {
    /// The key alone decides which algorithms count, and never the token.
    pub fn new(jwk: &Value) -> Option<Self> {
        use Algorithm::{ES256, ES384, EdDSA, PS256, PS384, PS512, RS256, RS384, RS512};
        let member = |name| jwk.get(name).and_then(Value::as_str);
        let point = || Some(DecodingKey::from_ec_components(member("x")?, member("y")?));
        let (key, mut algorithms) = match (member("kty")?, member("crv")) {
            ("RSA", _) => (
                DecodingKey::from_rsa_components(member("n")?, member("e")?),
                vec![RS256, RS384, RS512, PS256, PS384, PS512],
            ),
            ("EC", Some("P-256")) => (point()?, vec![ES256]),
            ("EC", Some("P-384")) => (point()?, vec![ES384]),
            ("OKP", Some("Ed25519")) => (DecodingKey::from_ed_components(member("x")?), vec![EdDSA]),
            _ => return None,
        };
        if let Some(stated) = member("alg") {
            let stated: Algorithm = stated.parse().ok()?;
            algorithms.retain(|algorithm| *algorithm == stated);
        }
        Some(Self { id: member("kid").map(String::from), algorithms, key: key.ok()? })
    }
}

impl Provider {
    pub fn new(jwt: &fissile_crds::Jwt) -> Self {
        let mut rules = Validation::default();
        rules.set_issuer(&[&jwt.issuer]);
        rules.set_audience(&[&jwt.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        rules.validate_nbf = true;
        // The second takes the leeway back for `exp`, so no token outlives its time.
        (rules.leeway, rules.reject_tokens_expiring_in_less_than) = (CLOCK_SKEW_SECONDS, CLOCK_SKEW_SECONDS);
        Self { source: KeySource::of_provider(&jwt.issuer, &jwt.jwks_url), rules }
    }

    pub fn verify(&self, token: &[u8], keys: &KnownKeys) -> Result<Identity, TokenError> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| TokenError::Invalid("is not a signed JWT"))?;
        let rules = Validation { algorithms: vec![header.alg], ..self.rules.clone() };
        let named = keys.signing.iter().filter(|key| header.kid.is_none() || key.id.is_none() || key.id == header.kid);
        for key in named.filter(|key| key.algorithms.contains(&header.alg)).take(KEYS_TRIED) {
            let error = match jsonwebtoken::decode(token, &key.key, &rules) {
                Ok(verified) => return Ok(identity(verified.claims)),
                Err(error) => error,
            };
            return Err(TokenError::Invalid(match error.kind() {
                ErrorKind::InvalidSignature => continue,
                ErrorKind::ExpiredSignature => "has expired",
                ErrorKind::ImmatureSignature => "is not valid yet",
                ErrorKind::InvalidIssuer => "is of another issuer",
                ErrorKind::InvalidAudience => "is for another audience",
                ErrorKind::MissingRequiredClaim(_) => "lacks one of the claims exp, iss and aud",
                _ => "is malformed",
            }));
        }
        Err(TokenError::UnknownKey)
    }
}

fn identity(claims: Map<String, Value>) -> Identity {
    let mut header_lines = Vec::new();
    let claim = |name: &str| claims.get(name).and_then(Value::as_str);
    if let Some(subject) = claim("sub") {
        let _ = write!(header_lines, "X-Fissile-Subject: {}\r\n", utf8_percent_encode(subject, ESCAPED_IN_SUBJECT));
    }
    // A machine's token may name only its client.
    let bucket = shared_hash("subject", ["sub", "client_id", "azp"].into_iter().find_map(claim).unwrap_or_default());
    header_lines.extend(b"X-Fissile-Claims: ");
    // Servers disagree on the encoding of a header, so the JSON is kept to ASCII.
    for unit in Value::Object(claims).to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(printable @ b' '..=b'~') => header_lines.push(printable),
            _ => drop(write!(header_lines, "\\u{unit:04x}")),
        }
    }
    header_lines.extend(b"\r\n");
    Identity { header_lines, bucket }
}
