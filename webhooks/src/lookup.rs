//! What admission needs to know about the cluster.

use std::{fmt, sync::Arc};

use fissile_crds::{Environment, Function, MessageQueueTrigger, retention::VersionUser, routes::RouteTable};
use k8s_openapi::api::authentication::v1::UserInfo;

/// Why the API server gave no answer.
pub type LookupError = String;

/// A kind that a reference can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    Environment,
    Package,
    Function,
    FunctionVersion,
    FunctionAlias,
    HttpTrigger,
    Secret,
    ConfigMap,
}

impl fmt::Display for Referent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HttpTrigger => f.write_str("HTTPTrigger"),
            other => fmt::Debug::fmt(other, f),
        }
    }
}

/// A resource as RBAC names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchedResource {
    pub group: String,
    /// A subresource follows after a slash.
    pub plural: String,
}

/// The plain methods read caches. The others may ask the API server, and must end in bounded time.
pub trait Lookup: Sync {
    /// Whether the caller has shown that it is the API server. Any other is told no name that it did not send.
    fn is_caller_known(&self) -> bool;

    fn serves(&self, namespace: &str) -> bool;

    fn namespace_label(&self, namespace: &str, key: &str) -> Option<String>;

    fn namespace_annotation(&self, namespace: &str, key: &str) -> Option<String>;

    fn environment(&self, namespace: &str, name: &str) -> Option<Arc<Environment>>;

    fn functions(&self, namespace: &str) -> Vec<Arc<Function>>;

    /// Those of all namespaces.
    fn queue_triggers(&self) -> Vec<Arc<MessageQueueTrigger>>;

    fn is_terminating(&self, namespace: &str) -> bool;

    /// The objects that call a version. One that the same command has just deleted or changed must not be among them.
    fn version_users(&self, namespace: &str, version: &str) -> impl Future<Output = Vec<VersionUser>> + Send;

    /// The routes that are served.
    fn routes(&self) -> Arc<RouteTable<()>>;

    /// A "no" must come from the API server: a cache may not have seen an object of the same `kubectl apply`.
    /// An alias is named as `FUNCTION:ALIAS`.
    fn exists(
        &self,
        kind: Referent,
        namespace: &str,
        name: &str,
    ) -> impl Future<Output = Result<bool, LookupError>> + Send;

    /// Whether a ServiceAccount exists and is open to functions. Here too a "no" must come from the API server.
    fn is_account_allowed(&self, namespace: &str, name: &str)
    -> impl Future<Output = Result<bool, LookupError>> + Send;

    /// False while a router of a release that ignores `spec.auth` is running.
    fn all_routers_check_auth(&self) -> impl Future<Output = bool> + Send;

    /// A Function as the API server has it now.
    fn current_function(
        &self,
        namespace: &str,
        name: &str,
    ) -> impl Future<Output = Result<Option<Function>, LookupError>> + Send;

    /// What a watch trigger's `type` names, if the cluster knows it.
    fn watched_resource(&self, text: &str)
    -> impl Future<Output = Result<Option<WatchedResource>, LookupError>> + Send;

    fn is_allowed(
        &self,
        user: &UserInfo,
        verb: &str,
        resource: &WatchedResource,
        namespace: &str,
    ) -> impl Future<Output = Result<bool, LookupError>> + Send;
}
