//! Who may call a route or a function and how often, and the account that a function's pods have.

use k8s_openapi::api::core::v1::PodSpec;

use crate::encoding::{api_types, given, positive_or};
use crate::{Environment, Executor, Function};

api_types! {
    /// The credentials that a route asks for. With both kinds, either opens it.
    pub struct Auth {
        pub api_keys: Option<ApiKeys>,
        pub jwt: Option<Jwt>,
    }

    /// Keys that callers send as Authorization: Bearer or as X-API-Key.
    pub struct ApiKeys {
        /// A Secret in the trigger's namespace. Each of its values is a key.
        pub secret: String,
    }

    /// Tokens of an OpenID provider, which callers send as Authorization: Bearer.
    pub struct Jwt {
        /// What a token's iss claim must be.
        pub issuer: String,
        /// What a token's aud claim must be or list.
        pub audience: String,
        /// Where the provider publishes its keys. Default: where the issuer's OpenID configuration says.
        pub jwks_url: String,
    }

    /// A token bucket, which all routers share.
    pub struct RateLimit {
        /// The lasting rate of calls, from 0.001 to 1000000.
        pub per_second: Option<serde_json::Number>,
        /// The calls that may come at once. Default: perSecond, rounded up.
        pub burst: i32,
        /// Who gets a bucket: the "route" (the default), each "address", or each "identity" that auth finds.
        pub by: String,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitedBy {
    Route,
    Address,
    Identity,
}

impl RateLimit {
    pub fn per_second(&self) -> f64 {
        self.per_second.as_ref().and_then(serde_json::Number::as_f64).unwrap_or_default()
    }

    pub fn burst(&self) -> u32 {
        positive_or(self.burst, self.per_second().ceil() as u32)
    }

    pub fn by(&self) -> LimitedBy {
        match self.by.as_str() {
            "address" => LimitedBy::Address,
            "identity" => LimitedBy::Identity,
            _ => LimitedBy::Route,
        }
    }
}

/// Whether an entry of `allowCallers`, on a Function of `own_namespace`, lists a caller.
pub fn lists_caller(entry: &str, own_namespace: &str, (namespace, name): (&str, &str)) -> bool {
    let (listed_namespace, listed_name) = entry.split_once('/').unwrap_or((own_namespace, entry));
    listed_namespace == namespace && (listed_name == name || listed_name == "*")
}

/// The account that a pod spec names, under either spelling of the field.
pub fn service_account_of(pod: &PodSpec) -> Option<&str> {
    [&pod.service_account_name, &pod.service_account].into_iter().find_map(|name| given(name.as_deref()?))
}

impl Environment {
    pub fn service_account(&self) -> Option<&str> {
        service_account_of(self.spec.runtime.podspec.as_deref()?)
    }
}

impl Function {
    /// The account that it names itself, which replaces its Environment's.
    pub fn service_account(&self) -> Option<&str> {
        let podspec = self.spec.podspec.as_deref().filter(|_| self.executor() == Executor::Container);
        given(&self.spec.service_account_name).or_else(|| service_account_of(podspec?))
    }
}
