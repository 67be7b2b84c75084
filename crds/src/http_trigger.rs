//! HTTPTrigger: a route to a function.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime};
use kube::CustomResource;

use crate::encoding::{api_types, given, nullable};
use crate::{Auth, FunctionReference, RateLimit};

api_types! {
    /// Which requests reach which function.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "HTTPTrigger", root = "HttpTrigger", plural = "httptriggers")]
    #[kube(namespaced, status = "HttpTriggerStatus")]
    #[kube(derive = "PartialEq", derive = "Default", doc = "An HTTP route to a function.")]
    #[schemars(extend("required" = ["functionref"]))]
    pub struct HttpTriggerSpec {
        pub functionref: FunctionReference,
        /// A whole path, which may hold {name} and {name:regex}. The function sees the path /, unless keepPrefix is set.
        pub relativeurl: String,
        /// A path and everything under it. It wins over relativeurl.
        pub prefix: String,
        /// Pass the whole path to the function, not only what follows the prefix.
        pub keep_prefix: bool,
        /// One more entry for methods.
        pub method: String,
        /// The methods that match, or ANY. There is no default.
        pub methods: Vec<String>,
        /// Match only this host; with no port, on any port. Default: the namespace's fission.io/default-host annotation, else any host.
        pub host: String,
        /// "async" stores every call, answers 202, and runs it later.
        pub invocation_mode: String,
        /// Publish the route through an Ingress.
        pub createingress: bool,
        /// The Ingress that createingress asks for.
        pub ingressconfig: IngressConfig,
        /// Publish the route through an Ingress or an HTTPRoute. It wins over createingress.
        pub route_config: Option<RouteConfig>,
        /// Have the router answer CORS preflights and add CORS headers.
        pub cors_config: Option<CorsConfig>,
        /// Let in only callers with an API key or a provider's token.
        pub auth: Option<Box<Auth>>,
        /// Answer 429 to calls above a rate.
        pub rate_limit: Option<Box<RateLimit>>,
    }

    pub struct IngressConfig {
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub annotations: BTreeMap<String, String>,
        pub path: String,
        /// A DNS name, *.domain, or * for any host.
        pub host: String,
        /// A Secret in the router's namespace.
        pub tls: String,
        /// The Ingress's class. Default: the install's, else the cluster's.
        pub ingress_class_name: String,
    }

    pub struct RouteConfig {
        /// "ingress" or "gateway".
        pub provider: String,
        pub hostnames: Vec<String>,
        pub path: String,
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub annotations: BTreeMap<String, String>,
        /// A Secret in the router's namespace, for an Ingress.
        pub tls: String,
        /// The Ingress's class. Default: the install's, else the cluster's.
        pub ingress_class_name: String,
        pub gateway: GatewayConfig,
    }

    pub struct GatewayConfig {
        /// The Gateways that the HTTPRoute attaches to.
        pub parent_refs: Vec<ParentReference>,
    }

    pub struct ParentReference {
        pub name: String,
        /// Default: the router's namespace.
        pub namespace: String,
        pub section_name: String,
        pub port: i32,
    }

    pub struct CorsConfig {
        /// Each is * or scheme://host[:port].
        pub allow_origins: Vec<String>,
        /// Default: the trigger's methods.
        pub allow_methods: Vec<String>,
        pub allow_headers: Vec<String>,
        pub expose_headers: Vec<String>,
        /// Not with the origin *.
        pub allow_credentials: bool,
        /// How long a browser may keep a preflight's answer, such as 10m.
        pub max_age: String,
    }

    pub struct HttpTriggerStatus {
        pub conditions: Vec<Condition>,
        pub observed_generation: i64,
        /// The methods, host and path that are matched, with defaults applied.
        pub route: String,
        /// Since when, to the microsecond, the trigger has had this host and path. Newer routes of other namespaces cannot take its calls.
        pub route_since: Option<MicroTime>,
    }
}

impl HttpTrigger {
    /// `method` and `methods` together; one may occur twice.
    pub fn methods(&self) -> impl Iterator<Item = &str> {
        given(&self.spec.method).into_iter().chain(self.spec.methods.iter().map(String::as_str))
    }

    /// The prefix, or else the relative URL, as written.
    pub fn path(&self) -> &str {
        given(&self.spec.prefix).unwrap_or(&self.spec.relativeurl)
    }

    pub fn is_prefix(&self) -> bool {
        !self.spec.prefix.is_empty()
    }
}
