//! Learns of a build's result from the log of its fetcher, at once.
//!
//! The pod's status gives the same result, but a kubelet looks for ended containers only once a second.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use fissile_controller::{Cluster, Queue};
use futures::{AsyncBufReadExt, TryStreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::LogParams};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::{
    job::JobKind,
    pod::FETCHER,
    progress::{JobPod, Progress, Stored},
};

/// By the UID of the pod.
#[derive(Default)]
pub struct EarlyResults(Mutex<HashMap<String, Reader>>);

struct Reader {
    result: Arc<OnceLock<Stored>>,
    /// Ends the reading when it is dropped.
    _task: JoinSet<()>,
}

impl EarlyResults {
    /// What a running build has stored. Until it has, its log is followed, and its Package is queued at the result.
    pub fn of(&self, pod: &JobPod, cluster: &Cluster, queue: &Queue) -> Option<Stored> {
        if pod.kind != JobKind::Build || pod.is_waiting() || !matches!(pod.progress, Progress::Running(_)) {
            return None;
        }
        let follow = || Reader::start(pod, cluster.api(&pod.package.namespace), queue.clone());
        self.0.lock().entry(pod.uid.clone()).or_insert_with(follow).result.get().cloned()
    }

    pub fn forget(&self, pod: &JobPod) {
        self.0.lock().remove(&pod.uid);
    }
}

impl Reader {
    fn start(pod: &JobPod, pods: Api<Pod>, queue: Queue) -> Self {
        let (result, mut task) = (Arc::new(OnceLock::new()), JoinSet::new());
        let (found, name, package) = (result.clone(), pod.name.clone(), pod.package.clone());
        task.spawn(async move {
            match read_result(&pods, &name).await {
                Ok(Some(stored)) => {
                    found.get_or_init(|| stored);
                    queue.add(package);
                }
                Ok(None) => {}
                Err(error) => tracing::debug!(pod = name, %error, "cannot follow the log of a build's fetcher"),
            }
        });
        Self { result, _task: task }
    }
}

async fn read_result(pods: &Api<Pod>, name: &str) -> anyhow::Result<Option<Stored>> {
    let params = LogParams {
        container: Some(FETCHER.into()),
        follow: true,
        limit_bytes: Some(64 << 10),
        ..LogParams::default()
    };
    let mut lines = std::pin::pin!(pods.log_stream(name, &params).await?.lines());
    while let Some(line) = lines.try_next().await? {
        if let Some(stored) = serde_json::from_str(&line).ok().and_then(Stored::of) {
            return Ok(Some(stored));
        }
    }
    Ok(None)
}
