//! Tickets: how a user with only a kubeconfig proves a right to the operator's gateway.
//!
//! The API server's proxy does not say who is asking. So the user makes up a token, creates a ticket that is named
//! after the token's hash, and shows the token to the gateway. RBAC has decided by then.

use std::time::Duration;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A ticket is good once, and for this long after its creation.
pub const LIFETIME: Duration = Duration::from_secs(120);
pub const TOKEN_HEADER: &str = "x-fissile-token";
/// The request that shows the token is upgraded to this. It then carries one HTTP/1.1 exchange, out of the reach of
/// the API server's proxy, which would rewrite HTML and redirects and drop `Authorization`.
pub const TUNNEL_PROTOCOL: &str = "fissile-tunnel";
/// Followed by the ticket's namespace.
pub const TUNNEL_PATH: &str = "/v1/tunnel/";
/// The same, for a [`LogTicket`].
pub const LOG_TUNNEL_PATH: &str = "/v1/log-tunnel/";
pub const VERSION_PATH: &str = "/v1/version";

#[derive(Clone, Debug, PartialEq, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "fission.io", version = "v1", kind = "AccessTicket", namespaced)]
#[kube(doc = "Lets the command line call a function or move an archive, once. It writes these itself.")]
pub struct AccessTicketSpec {
    pub action: Action,
    /// The function's name, with :ALIAS or :VERSION if one is meant, or the archive's sha256, in the ticket's own namespace.
    #[serde(default)]
    pub target: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Action {
    CallFunction,
    UploadArchive,
    DownloadArchive,
    DeleteArchive,
    ListArchives,
    /// One request to the `state` service, about the ticket's namespace: calls, dead letters, topics or keys.
    UseState,
}

/// A kind of its own, so that people who may only look can have it. The webhook demands the right to read pods' logs.
#[derive(Clone, Debug, Default, PartialEq, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "fission.io", version = "v1", kind = "LogTicket", namespaced)]
#[kube(doc = "Lets the command line read a namespace's stored logs and calls, once. It writes these itself.")]
pub struct LogTicketSpec {}

/// The name of the ticket that `token` redeems.
pub fn name_for(token: &[u8]) -> String {
    crate::sha256_hex(token)
}
