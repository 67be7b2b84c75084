//! The session between an operator replica and an agent.
//!
//! The agent answers no request directly. It sends its whole [`Report`] when the session opens and
//! after every change, so an operator that has just started knows as much as one that was there.
//!
//! Each revision in a pod goes through these [`Phase`]s:
//!
//! ```text
//!  Load --> Loading --+--> Serving --(Unload, Retire or SIGTERM)--> Draining --(last call ends)--> Drained
//!                     |       +-----(the call of a `once` pod)----> InUse
//!                     +--> Failed
//! ```
//!
//! Where each function has a [process](crate::supervisor), a drained revision then leaves the report.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Blob, PodSetId, Revision, greeting::Password, runtime::FunctionMetadata};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToAgent {
    /// Accepted if the pod holds nothing, or if it is shared and holds no revision of this function. Where each
    /// function has a process, only the same revision is in the way.
    Load(Arc<Load>),
    /// Has a pod that holds nothing unpack this archive, in place of any other, for a load that may follow.
    Prepare(Code),
    /// Recalls the slots of one revision, for good.
    Unload(Revision),
    /// Recalls every slot and refuses every load, for good.
    Retire,
    /// The pod is being deleted, and its successor is not loaded yet. It serves on after SIGTERM
    /// until it is retired, for [`HANDOVER_LIMIT`] at most.
    ServeOn,
}

/// How long a deleted pod takes new calls while its function waits for the next one.
pub const HANDOVER_LIMIT: Duration = Duration::from_secs(45);

/// The variables that configure an agent in a function's pod.
pub mod variables {
    pub const POD_UID: &str = "POD_UID";
    pub const LOAD_PORT: &str = "FISSILE_LOAD_PORT";
    pub const CALL_PORT: &str = "FISSILE_CALL_PORT";
    /// Set in a Deployment's pod, whose runtime is restarted empty when it ends.
    pub const RESTARTS: &str = "FISSILE_RUNTIME_RESTARTS";
}

/// Paths on [`AGENT_HTTP`](crate::ports::AGENT_HTTP) that the kubelet asks.
pub const READY_PATH: &str = "/readyz";
pub const DRAINED_PATH: &str = "/drained";

/// All that an agent needs to load a function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Load {
    pub pod_set: PodSetId,
    /// What the runtime is told.
    pub function: FunctionMetadata,
    pub revision: Revision,
    pub code: Code,
    pub keep_archive: bool,
    pub entry_point: String,
    pub environment_version: u8,
    pub load_path: String,
    /// The pod takes any number of functions.
    pub shared: bool,
    pub secrets: Vec<Folder>,
    pub config_maps: Vec<Folder>,
    /// Only for a function that gets a process of its own. Other functions have theirs in their pods' specs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<Variable>,
    /// It brings Secrets or variables to a pod that has other functions.
    #[serde(default)]
    pub needs_confinement: bool,
    /// The content of the file that lets the function use its keyspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_token: Option<Blob>,
    /// How many calls may run at once, over all routers.
    pub slots: u32,
    /// The pod serves one call in its life.
    pub once: bool,
    pub deadline_seconds: u64,
}

#[cfg(feature = "testing")]
impl Load {
    /// A load of no code with one slot, for simulations to adjust.
    pub fn empty(revision: Revision) -> Self {
        Self {
            pod_set: "empty".into(),
            function: FunctionMetadata::default(),
            revision,
            code: Code::Inline { bytes: Blob::default(), sha256: String::new() },
            keep_archive: false,
            entry_point: String::new(),
            environment_version: 3,
            load_path: String::new(),
            shared: false,
            secrets: Vec::new(),
            config_maps: Vec::new(),
            variables: Vec::new(),
            needs_confinement: false,
            state_token: None,
            slots: 1,
            once: false,
            deadline_seconds: 1,
        }
    }
}

/// A deployment archive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Code {
    Inline {
        bytes: Blob,
        sha256: String,
    },
    /// `store` is a `host:port`.
    Stored {
        store: String,
        namespace: String,
        sha256: String,
        size: u64,
    },
}

impl Code {
    pub fn sha256(&self) -> &str {
        let (Self::Inline { sha256, .. } | Self::Stored { sha256, .. }) = self;
        sha256
    }
}

/// The keys of one Secret or ConfigMap, as files under a relative `path`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    pub path: String,
    pub files: Arc<BTreeMap<String, Blob>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    pub name: String,
    pub value: Blob,
    pub is_secret: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Report {
    /// The runtime accepts connections.
    pub listening: bool,
    /// Why the pod takes no more loads or calls.
    pub retired: Option<Retirement>,
    pub holds: Vec<Holding>,
    /// The sha256 of the archive that it was last told to prepare.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepared: Option<Arc<str>>,
    /// Present if each function gets a process of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processes: Option<Processes>,
    /// The last few processes that ended unasked, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<Arc<Loss>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Processes {
    pub password: Password,
    /// They are kept from each other's files, memory and signals.
    pub confined: bool,
    /// How many fit into the pod, those that run included.
    pub capacity: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    /// Counts up within a pod.
    pub number: u64,
    pub pod_set: PodSetId,
    pub revision: Revision,
    pub ending: Ending,
}

/// How a function's process ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub cause: Cause,
    pub message: String,
    /// Its last lines, with no Secret masked.
    pub log: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    NotStarted,
    OutOfMemory,
    /// The pod had no room for it, which showed only as it loaded. It has had no call.
    CrowdedOut,
    TimedOut,
    #[serde(other)]
    Exited,
}

impl Report {
    pub fn holding(&self, revision: Revision) -> Option<&Holding> {
        self.holds.iter().find(|holding| holding.revision == revision)
    }

    /// The pod is retired and runs no call, so deleting it cuts nothing.
    pub fn is_drained(&self) -> bool {
        self.retired.is_some() && self.holds.iter().all(|holding| holding.phase != Phase::Draining)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Retirement {
    /// An operator asked.
    Asked,
    /// The pod is being deleted.
    Terminating,
    /// Its one call is over.
    Spent,
    /// The runtime did not answer a call in time.
    CallTimedOut,
    /// The runtime stopped listening.
    RuntimeGone,
    #[serde(other)]
    Other,
}

/// One revision in a pod.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holding {
    #[serde(rename = "function")]
    pub pod_set: PodSetId,
    pub revision: Revision,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    Loading,
    Serving(LoadTimes),
    /// The one call of a `once` pod is running.
    InUse,
    Failed(LoadFailure),
    /// Takes no new call; some still run.
    Draining,
    Drained,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LoadTimes {
    /// Fetching, verifying and writing the code and data.
    pub place_micros: u64,
    /// The runtime's answer to its load request.
    pub runtime_micros: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoadFailure {
    pub fault: Fault,
    pub message: String,
}

/// Whose fault a failed load is, which decides how soon it is tried again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fault {
    /// The archive is bad, or the runtime refused the code.
    Code,
    /// The runtime did not answer before the deadline.
    Timeout,
    /// The store or the disk failed, so the same code may load later.
    #[serde(other)]
    Platform,
}
