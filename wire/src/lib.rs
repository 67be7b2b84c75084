//! What Fissile's processes say to each other, and how they prove who they are.
//!
//! A release talks to the one before it: add messages and `#[serde(default)]` fields, and never
//! rename or remove one. [`frame`] skips a message that it does not know.

pub mod access;
pub mod agent;
mod blob;
mod callee;
mod causes;
pub mod frame;
pub mod greeting;
pub mod headers;
mod id;
pub mod job;
pub mod limits;
pub mod link;
pub mod runtime;
pub mod session;
pub mod signing;
pub mod slots;
pub mod state;
pub mod store;
pub mod supervisor;
pub mod tls;

pub use blob::Blob;
pub use callee::Callee;
pub use causes::causes;
pub use id::{PodSetId, Revision, Uid};

/// The ports that our processes listen on.
pub mod ports {
    /// `/metrics`, `/healthz` and `/readyz` of the operator, the router, the store and the state service.
    pub const MONITOR: u16 = 8080;
    /// Where routers reach an operator replica.
    pub const LINK: u16 = 8443;
    /// The router's port for signed calls.
    pub const ROUTER_INTERNAL: u16 = 8889;
    /// Where functions call each other through a router.
    pub const PRIVATE_CALLS: u16 = 8890;
    /// Where routers reach each other.
    pub const ROUTER_PEERS: u16 = 8891;
    /// The store's archives.
    pub const STORE: u16 = 8443;
    /// The state service, for the router and the operator.
    pub const STATE: u16 = 8443;
    /// The state service's plain HTTP, for functions.
    pub const STATE_API: u16 = 8893;
    /// An agent's plain HTTP, for the kubelet. Agents share a pod with users' programs, so their ports are rare ones.
    pub const AGENT_HTTP: u16 = 18880;
    /// An agent's sessions with operators and routers.
    pub const AGENT_SESSIONS: u16 = 18881;
    /// Where Fission's runtimes announce WebSockets. An agent answers there only if the user leaves the port free.
    pub const WEBSOCKET_EVENTS: u16 = 8000;
    /// A runtime's load requests and calls, unless its Environment says otherwise.
    pub const RUNTIME: u16 = 8888;
}
