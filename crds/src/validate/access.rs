//! Credentials, rate limits, callers and accounts.

use std::ops::RangeInclusive;

use k8s_openapi::api::core::v1::PodSpec;

use super::Report;
use super::names::{is_label, is_object_name};
use crate::{Auth, Function, Jwt, LimitedBy, RateLimit, service_account_of};

const RATES: RangeInclusive<f64> = 0.001..=1_000_000.0;
const LARGEST_BURST: i32 = 1_000_000;
const CALLER_LIMIT: usize = 256;

impl Report<'_> {
    pub(super) fn auth(&mut self, auth: &Auth) {
        if *auth == Auth::default() {
            self.add("spec.auth", "it names no credentials; set apiKeys or jwt, or remove it to open the route");
        }
        if let Some(keys) = &auth.api_keys {
            self.object_name("spec.auth.apiKeys.secret", &keys.secret);
        }
        if let Some(jwt) = &auth.jwt {
            self.jwt(jwt);
        }
    }

    fn jwt(&mut self, jwt: &Jwt) {
        for (field, value, claim) in [("issuer", &jwt.issuer, "iss"), ("audience", &jwt.audience, "aud")] {
            if value.is_empty() || value.trim() != value {
                let message = format!("it is empty, or has white space around it; copy the {claim} claim of a token");
                self.add(format!("spec.auth.jwt.{field}"), message);
            }
        }
        if jwt.jwks_url.is_empty() && !is_web_url(&jwt.issuer) {
            self.add("spec.auth.jwt.jwksUrl", "the issuer is no URL that could be asked for it; set it");
        } else if !jwt.jwks_url.is_empty() && !is_web_url(&jwt.jwks_url) {
            self.add("spec.auth.jwt.jwksUrl", "it is not a URL; write one that starts with https:// or http://");
        }
    }

    pub(super) fn rate_limit(&mut self, limit: &RateLimit, has_auth: bool) {
        if !RATES.contains(&limit.per_second()) {
            let message = format!("it is out of range; write a number from {} to {}", RATES.start(), RATES.end());
            self.add("spec.rateLimit.perSecond", message);
        }
        self.within("spec.rateLimit.burst", limit.burst, 0..=LARGEST_BURST);
        self.one_of("spec.rateLimit.by", &limit.by, &["route", "address", "identity"]);
        if limit.by() == LimitedBy::Identity && !has_auth {
            self.add("spec.rateLimit.by", "a caller has an identity only with spec.auth; set that, or write address");
        }
    }

    pub(super) fn callers(&mut self, callers: &[String]) {
        if callers.len() > CALLER_LIMIT {
            let message = format!("there are too many; keep at most {CALLER_LIMIT}, or write NAMESPACE/*");
            return self.add("spec.allowCallers", message);
        }
        let is_caller = |entry: &str| match entry.split_once('/') {
            Some((namespace, name)) => is_label(namespace) && (name == "*" || is_object_name(name)),
            None => is_object_name(entry),
        };
        for (index, entry) in callers.iter().enumerate().filter(|(_, entry)| !is_caller(entry)) {
            let message = format!("{entry:?} is not a caller; write NAME, NAMESPACE/NAME or NAMESPACE/*");
            self.add(format!("spec.allowCallers[{index}]"), message);
        }
    }

    pub(super) fn own_account(&mut self, function: &Function) {
        let name = &function.spec.service_account_name;
        self.optional_object_name("spec.serviceAccountName", name);
        let of_pod = function.spec.podspec.as_deref().and_then(service_account_of);
        if !name.is_empty() && of_pod.is_some_and(|other| other != name) {
            self.add("spec.serviceAccountName", "it differs from spec.podspec's; remove one of the two");
        }
    }

    /// Whether the account has its label is for admission and the controller to say.
    pub(super) fn pod_account(&mut self, field: &str, pod: &PodSpec) {
        let Some(name) = service_account_of(pod) else { return };
        self.object_name(&format!("{field}.serviceAccountName"), name);
        if pod.service_account.as_ref().is_some_and(|old| !old.is_empty() && old != name) {
            self.add(format!("{field}.serviceAccount"), "it differs from serviceAccountName; remove it");
        }
    }
}

fn is_web_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| {
        ["https", "http"].iter().any(|known| known.eq_ignore_ascii_case(scheme))
            && rest.starts_with(|first| first != '/')
            && !rest.contains(|c: char| c.is_whitespace() || c.is_control())
    })
}
