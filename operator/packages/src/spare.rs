//! A spare is the pod of a Package's next build, started before the edit that calls for that build.
//!
//! ```text
//!  a build ends ──> waiting ── the source is edited ──> assigned ──> ends as any build's pod does
//!                      │       (an annotation names it)
//!                      └── it is too old, has failed, or no longer fits the Package ──> deleted
//! ```
//!
//! It fetches and unpacks the build cache while it waits. It builds once, so no build sees what another has left.

use fissile_crds::labels;
use fissile_wire::store::Sha256;
use k8s_openapi::{
    api::core::v1::Pod,
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
    jiff::{SignedDuration, Timestamp},
};
use kube::ResourceExt;

use crate::job::JobKind;

/// Shorter than the time that a pod has beyond its command's deadline, so a late build still has all of that.
pub const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(10);
/// The value of [`labels::JOB`] until the assignment, so that whoever selects builds finds none that only waits.
pub const WAITING_JOB: &str = "spare";
/// Marks a spare. The value is [`Recipe::fingerprint`](crate::job::Recipe::fingerprint).
pub const RECIPE_ANNOTATION: &str = "fission.io/spare-for";
/// The digest of the source to build. The kubelet writes it into a file that the pod's agent watches.
pub const SOURCE_ANNOTATION: &str = "fission.io/assigned-source";
const TIME_ANNOTATION: &str = "fission.io/assigned-at";

#[derive(Clone, Debug, PartialEq)]
pub enum Spare {
    Waiting { recipe: String, resource_version: String },
    Assigned { recipe: String, source: Sha256, at: Timestamp },
}

impl Spare {
    /// `None` for a pod that was started for its job.
    pub fn of(pod: &Pod) -> Option<Self> {
        let annotations = pod.annotations();
        let recipe = annotations.get(RECIPE_ANNOTATION)?.clone();
        let assignment = || {
            Some((annotations.get(SOURCE_ANNOTATION)?.parse().ok()?, annotations.get(TIME_ANNOTATION)?.parse().ok()?))
        };
        Some(match assignment() {
            Some((source, at)) => Self::Assigned { recipe, source, at },
            None => Self::Waiting { recipe, resource_version: pod.resource_version()? },
        })
    }
}

/// The patch that gives a spare its source. With the version that was seen, it cannot replace an earlier source.
pub fn assignment(source: &Sha256, resource_version: &str, now: Timestamp) -> Pod {
    let annotations = [(SOURCE_ANNOTATION.into(), source.to_string()), (TIME_ANNOTATION.into(), now.to_string())];
    let metadata = ObjectMeta {
        annotations: Some(annotations.into()),
        labels: Some([(labels::JOB.into(), JobKind::Build.name().into())].into()),
        resource_version: Some(resource_version.into()),
        ..ObjectMeta::default()
    };
    Pod { metadata, ..Pod::default() }
}
