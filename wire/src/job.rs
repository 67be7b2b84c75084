//! What the operator tells the containers of a download or build pod, and what they report.
//!
//! A task is JSON in the variable [`TASK_VARIABLE`]. An [`Outcome`] is JSON in the container's termination message.
//! One that says what was stored is also the last line of the container's log.

use serde::{Deserialize, Serialize};

use crate::store::Sha256;

pub const TASK_VARIABLE: &str = "FISSILE_TASK";
pub const OUTCOME_FILE: &str = "/dev/termination-log";
/// The volume that all containers of the pod share.
pub const WORK_FOLDER: &str = "/packages";
/// Where [`Task::Install`] puts the agent, in [`WORK_FOLDER`].
pub const AGENT_FILE: &str = ".fissile-agent";
/// Holds each of [`Pull::pull_secrets`] in a folder that is named by its place in that list.
pub const PULL_SECRETS_FOLDER: &str = "/var/run/fissile-pull";
/// Holds [`ASSIGNMENT_FILE`] in a build pod that starts before its source is known.
pub const ASSIGNMENT_FOLDER: &str = "/var/run/fissile-assignment";
/// Empty at first, and later the digest of the source.
pub const ASSIGNMENT_FILE: &str = "source";
/// Tells a build command which folder is kept for the next build.
pub const BUILD_CACHE_VARIABLE: &str = "FISSILE_BUILD_CACHE";

/// The job of one container.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Task {
    /// Fetches a URL, checks what came, and stores it.
    Download(Download),
    /// Merges an image's layers, and stores the code in them as an archive.
    Pull(Pull),
    /// Copies the agent to the shared volume, since a builder image need not hold any program of ours.
    Install,
    /// Brings the source from the store, and takes the result of [`Task::Build`] there.
    /// It runs beside the build, so that the user's command never sees a key.
    Carry(Carry),
    /// Unpacks the source, runs the command and packs its output.
    Build(Build),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Store {
    /// A `host:port`.
    pub address: String,
    pub namespace: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub archive_bytes: u64,
    pub unpacked_bytes: u64,
    pub entries: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Download {
    pub store: Store,
    /// HTTP, HTTPS, or the [`url`](crate::store::url) of an uploaded archive, which is only checked.
    pub url: String,
    pub sha256: Option<Sha256>,
    /// Unless it is empty, only this part of the archive is stored.
    #[serde(default)]
    pub sub_path: String,
    pub limits: Limits,
    pub network: Network,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    pub store: Store,
    /// A host, with or without a port.
    pub registry: String,
    pub plain_http: bool,
    pub repository: String,
    pub tag: Option<String>,
    /// The digest of the image or its index.
    pub manifest: Option<Sha256>,
    pub sub_path: String,
    /// The names of Secrets, which are mounted in [`PULL_SECRETS_FOLDER`].
    pub pull_secrets: Vec<String>,
    pub limits: Limits,
    pub network: Network,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Network {
    /// Trusted beside the public roots, as PEM.
    pub authorities: String,
    pub proxy: Option<String>,
    pub no_proxy: String,
    /// How long a server may send nothing.
    pub stall_seconds: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Carry {
    pub store: Store,
    /// With none, the agent waits for [`ASSIGNMENT_FILE`] to name it.
    pub source: Option<Sha256>,
    pub build_cache: Option<Sha256>,
    /// The last build's archive, whose unchanged files need not be compressed again.
    pub last_output: Option<Sha256>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    /// Split at white space, and run without a shell.
    pub command: String,
    pub keep_archive: bool,
    pub deadline_seconds: u64,
    /// The most that the build cache may hold. With 0 there is none.
    #[serde(default)]
    pub cache_bytes: u64,
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// The container did its part, and stored nothing.
    Done,
    Stored {
        sha256: Sha256,
        size: u64,
        /// The digest of the image that the archive was made of.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        manifest: Option<Sha256>,
        /// The digest and size of the cache that a build left.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        build_cache: Option<(Sha256, u64)>,
    },
    Failed(TaskFailure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct TaskFailure {
    pub cause: Cause,
    pub message: String,
}

impl Outcome {
    pub fn stored(sha256: Sha256, size: u64) -> Self {
        Self::Stored { sha256, size, manifest: None, build_cache: None }
    }
}

impl TaskFailure {
    /// The kubelet shares 12 KiB among a pod's termination messages, and cuts what is longer.
    const MAX_MESSAGE_BYTES: usize = 900;

    pub fn new(cause: Cause, message: impl ToString) -> Self {
        let mut message = message.to_string().replace(char::is_control, " ");
        message.truncate(message.floor_char_boundary(Self::MAX_MESSAGE_BYTES));
        Self { cause, message }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Checksum,
    /// The archive is damaged, unsafe or over a limit.
    Archive,
    /// The URL did not deliver.
    Download,
    /// The registry wants a login, or accepted none.
    PullRefused,
    /// The user's command failed.
    Command,
    Deadline,
    /// The pod got no answer from the store. Whether the store or the network is at fault, it cannot tell.
    StoreUnreachable,
    /// The store, the disk or the node failed.
    #[serde(other)]
    Platform,
}
