//! Whose log a pod's is.

use fissile_crds::Kind;
use fissile_wire::state::history::log_owner;
use tokio::time::Instant;

use crate::{fleet::Fleet, pod_view::Origin};

pub struct LogOwner {
    /// As the `state` service knows it.
    pub name: String,
    pub version: Option<String>,
    pub last_used: Instant,
    pub is_reachable: bool,
}

impl Fleet {
    /// `None` for a pod that has held no function, or whose function is gone.
    pub fn log_owner(&self, uid: &str) -> Option<LogOwner> {
        let pod = self.pods.get(uid)?;
        let pod_set = match &pod.view.origin {
            Origin::Pool { environment, .. } if pod.view.shared => {
                return Some(pod.owned_by(log_owner(Kind::Environment.name(), &environment.name), None));
            }
            Origin::Pool { .. } => &pod.last_held.as_ref()?.0,
            Origin::Deployment(pod_set) | Origin::Container(pod_set) => pod_set,
        };
        let desired = self.pod_sets.get(pod_set)?.desired.as_ref()?;
        let version = desired.version.as_ref().map(|version| version.name.to_string());
        Some(pod.owned_by(log_owner(Kind::Function.name(), &desired.key.name), version))
    }
}

impl super::Pod {
    fn owned_by(&self, name: String, version: Option<String>) -> LogOwner {
        LogOwner { name, version, last_used: self.last_used, is_reachable: !self.has_fallen_silent() }
    }
}
