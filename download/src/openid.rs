//! The public keys of an OpenID provider.

use std::time::Duration;

use fissile_wire::access::KeySource;
use reqwest::{StatusCode, Url};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::time::timeout;

use crate::{Client, Unfinished, without_secrets};

const DEADLINE: Duration = Duration::from_secs(10);
const LARGEST_DOCUMENT: u64 = 256 << 10;
const MOST_KEYS: usize = 64;
/// All that checking a signature needs. A certificate chain would be most of a key's size.
const KEPT_MEMBERS: [&str; 8] = ["kty", "kid", "alg", "crv", "n", "e", "x", "y"];

#[derive(Deserialize)]
struct Configuration {
    jwks_uri: String,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<serde_json::Map<String, Value>>,
}

impl Client {
    /// The keys with which a provider signs its tokens, or why they cannot be had.
    pub async fn signing_keys(&self, source: &KeySource) -> Result<Vec<Value>, String> {
        let url = match source {
            KeySource::KeySet(url) => url.clone(),
            KeySource::Issuer(issuer) => {
                let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
                self.document::<Configuration>(&url, "an OpenID configuration").await?.jwks_uri
            }
            KeySource::Secret { .. } => return Err("a Secret is no provider".into()),
        };
        Ok(for_signatures(self.document(&url, "a JSON Web Key Set").await?))
    }

    async fn document<T: DeserializeOwned>(&self, url: &str, expected: &str) -> Result<T, String> {
        let url = Url::parse(url).map_err(|error| format!("the URL of {expected} is malformed: {error}"))?;
        let body = timeout(DEADLINE, self.body(url.clone())).await;
        let body = body.unwrap_or_else(|_| Err(format!("it took over {} s", DEADLINE.as_secs())));
        // The parser's words could quote a page that the route's author has no right to read.
        let parsed = body.and_then(|body| serde_json::from_slice(&body).map_err(|_| format!("it is not {expected}")));
        parsed.map_err(|why| format!("cannot read {}: {why}", without_secrets(&url)))
    }

    async fn body(&self, url: Url) -> Result<Vec<u8>, String> {
        let (scheme, mut body) = (url.scheme().to_owned(), Vec::new());
        let response = self.get(url, |request| request).await.map_err(|error| error.message)?;
        if response.status() != StatusCode::OK {
            return Err(format!("the server answered {}", response.status()));
        }
        if scheme == "https" && response.url().scheme() != scheme {
            return Err("it redirects to plain HTTP, where anybody could change the keys".into());
        }
        match self.receive(response, LARGEST_DOCUMENT, &mut body).await {
            Ok(_) => Ok(body),
            Err(Unfinished::TooLarge) => Err(format!("it is over the limit of {} KiB", LARGEST_DOCUMENT >> 10)),
            Err(Unfinished::Network(why)) => Err(why),
            Err(Unfinished::Output(error)) => Err(error.to_string()),
        }
    }
}

/// A symmetric key is left out, since whoever can read the set could sign with it.
fn for_signatures(set: KeySet) -> Vec<Value> {
    let usable = set.keys.into_iter().filter(|key| {
        let member = |name| key.get(name).and_then(Value::as_str);
        matches!(member("kty"), Some("RSA" | "EC" | "OKP")) && matches!(member("use"), None | Some("sig"))
    });
    let trimmed = usable.map(|key| key.into_iter().filter(|(name, _)| KEPT_MEMBERS.contains(&name.as_str())).collect());
    trimmed.take(MOST_KEYS).map(Value::Object).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_public_parts_of_signing_keys_are_kept() {
        let set = json!({"keys": [
            {"kty": "oct", "k": "c2VjcmV0"},
            {"kty": "RSA", "use": "enc", "n": "AA", "e": "AQAB"},
            {"kty": "RSA", "use": "sig", "kid": "a", "n": "AA", "e": "AQAB", "d": "private", "x5c": ["chain"]},
        ]});
        let kept = for_signatures(serde_json::from_value(set).unwrap());
        assert_eq!(kept, [json!({"kty": "RSA", "kid": "a", "n": "AA", "e": "AQAB"})]);
    }
}
