//! The link between a router and an operator replica.
//!
//! A router keeps a link to every replica and follows one: the leader of the newest term, or any other while
//! no leader answers. A replica accepts links only once it knows what its pods hold. Each side sends
//! something every [`HEARTBEAT`], and drops the link once the other has been silent for longer than
//! [`SILENCE_LIMIT`], which also catches a frozen process.
//!
//! ```text
//!  router                              replica
//!    | -------------- Hello ------------> |
//!    | <------------- Role -------------- |
//!    | ------------- Follow ------------> |
//!    | <-- Keys, Pods and so on, Synced - |   all that the replica knows
//!    | ------------- Demand ------------> |   calls are waiting
//!    | <--------- Pods, or Fail --------- |
//! ```

use std::{net::SocketAddr, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

pub use crate::session::SILENCE_LIMIT;
use crate::{
    PodSetId, Revision, Uid,
    access::{CallingPod, KeySource, Keys},
    agent::LoadTimes,
    greeting::Password,
    session::AgentAddress,
};

/// What a router says in its `Hello`. From 1 on it checks the credentials of routes.
pub const PROTOCOL: u32 = 1;
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// How often a router repeats a [`Demand`] while calls wait.
pub const DEMAND_INTERVAL: Duration = Duration::from_millis(25);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToOperator {
    /// The first message. A router that sends none has protocol 0.
    Hello { protocol: u32 },
    /// Asks for every `Keys`, `Caller`, `Pods` and `Warm` that is not empty, then `Synced`, then every change.
    Follow,
    /// The router has turned to another replica. Its demands are forgotten.
    Unfollow,
    /// To the followed replica only.
    Demand(Demand),
    /// To every replica, each heartbeat, even if empty. It drives idle clocks and canaries.
    Usage(Vec<Usage>),
    /// To a replica that claims the lead, when another leads in this newer term.
    Superseded { term: u32 },
    /// To the followed replica, when a token fits none of a provider's keys. It is answered with `Keys`.
    RefreshKeys(KeySource),
}

/// Calls that wait at one router for one pod set.
///
/// Sent at once if the function has no pod or its pods are `once`; otherwise when a call has waited
/// for [`DEMAND_INTERVAL`], since a slot may only be on its way from another router. It is then
/// repeated, and ends with one of `waiting: 0`. The allocator turns demands into a number of pods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Demand {
    #[serde(rename = "function")]
    pub pod_set: PodSetId,
    pub waiting: u32,
    /// The recent mean time of a call, or, if longer, the time for which calls have waited
    /// without this router starting one. Time spent with no pod at all does not count.
    pub call_micros: u64,
    /// Calls completed since the previous demand.
    pub completed: u32,
}

/// A pod set that had calls running, waiting or ending since the previous heartbeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    #[serde(rename = "function")]
    pub pod_set: PodSetId,
    /// The pods that carried any byte of those calls, or still hold one.
    pub pods: Vec<Uid>,
    /// Only for routes with weights.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<RouteUsage>,
}

/// Calls through one HTTPTrigger that were answered or given up since the previous heartbeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RouteUsage {
    pub trigger: Uid,
    pub calls: u64,
    /// Answers with a status of 400 or more, the router's own among them, and calls whose caller left first.
    pub errors: u64,
    /// The age of the oldest call that has no answer yet.
    #[serde(default)]
    pub oldest_open_millis: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToRouter {
    /// The first message, each heartbeat, and whenever the lead changes.
    Role {
        leader: bool,
        /// Of two leaders, the one with the higher term is the true one.
        #[serde(default)]
        term: u32,
    },
    /// All pods that take new calls of a pod set, oldest first. Preferring early ones lets the
    /// others go idle. Calls on a pod that left the list run to their end, and its session
    /// stays until their slots are returned.
    Pods {
        #[serde(rename = "function")]
        pod_set: PodSetId,
        pods: Vec<Pod>,
    },
    /// The pods of one pool that will be loaded next. Open their sessions ahead of need.
    Warm { pool: String, agents: Vec<AgentAddress> },
    /// The keys of the routes that name this source. `None` once no route does.
    Keys { source: KeySource, keys: Option<Arc<Keys>> },
    /// Whose private calls come from a pod. `None` once it has ended.
    Caller { pod: Uid, caller: Option<Arc<CallingPod>> },
    /// Ends the answer to `Follow`. Pod sets and pools that it did not name have no pods, and other keys and callers are gone.
    Synced,
    /// No pod is coming: fail the calls that wait now. A later call asks again.
    Fail {
        #[serde(rename = "function")]
        pod_set: PodSetId,
        failure: ColdStartFailure,
    },
    /// For the traces of the calls that wait, so it is sent only while tracing is on. `Pods` or `Fail` follows.
    Loaded(Load),
}

/// A load that has just ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Load {
    pub pod_set: PodSetId,
    pub pod: Uid,
    pub pod_name: String,
    /// From the order to the agent until its report.
    pub micros: u64,
    /// `None` if it failed.
    pub times: Option<LoadTimes>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pod {
    pub uid: Uid,
    pub revision: Revision,
    /// Where calls go.
    pub runtime: SocketAddr,
    /// `None` for a `container` function, whose pods take any number of calls.
    pub agent: Option<AgentAddress>,
    /// Its slot is good for one call. Ask only as many such pods as there are calls waiting.
    #[serde(default)]
    pub once: bool,
    /// A load path of the Environment's own, to be guarded like the standard ones.
    #[serde(default)]
    pub load_path: Option<String>,
    /// Present if each connection must begin with a [greeting](Password::greet).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password: Option<Password>,
}

/// Why a function has no pod. The message is for its owner, and not for callers on the public port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColdStartFailure {
    /// The reason of the Function's `Ready` condition.
    pub reason: String,
    pub message: String,
}
