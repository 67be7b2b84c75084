//! How a pod has failed, by its status.

use fissile_controller::head;
use fissile_pods::status::{all_containers, condition};
use k8s_openapi::{
    api::core::v1::{ContainerStateTerminated, ContainerStatus, PodStatus},
    apimachinery::pkg::apis::meta::v1::Time,
};

use crate::{
    obstacle::{Obstacle, PodReason},
    template::AGENT_CONTAINER,
};

const DETAIL_LIMIT: usize = 1000;

/// The end of a container, or of a whole pod.
#[derive(Clone, Debug, PartialEq)]
pub struct Exit {
    pub cause: Obstacle,
    /// Tells one end from the next.
    at: Option<Time>,
}

pub(super) struct Containers<'a> {
    pub status: &'a PodStatus,
    pub runtime: &'a str,
    /// Nothing restarts a container in a pool's pod.
    pub in_pool: bool,
    pub terminating: bool,
}

impl Containers<'_> {
    /// Whether the pod will never serve again.
    pub fn have_ended(&self) -> bool {
        let stay_down = self.in_pool || self.terminating;
        matches!(self.status.phase.as_deref(), Some("Failed" | "Succeeded"))
            || (stay_down && self.ours().any(|container| termination(container).is_some()))
            || self.crashed_in_pool().next().is_some()
    }

    pub fn last_exit(&self, pod: &str) -> Option<Exit> {
        let ended = self.ours().chain(self.crashed_in_pool()).chain(self.failed_init_container());
        let last = ended.filter_map(|container| exit(container, pod)).max_by_key(|exit| exit.at.clone());
        last.or_else(|| self.rejection())
    }

    /// The runtime and the agent.
    fn ours(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status
            .container_statuses
            .iter()
            .flatten()
            .filter(|it| it.name == self.runtime || it.name == AGENT_CONTAINER)
    }

    fn crashed_in_pool(&self) -> impl Iterator<Item = &ContainerStatus> {
        let counts = self.in_pool && !self.terminating;
        self.status.container_statuses.iter().flatten().filter(move |container| counts && has_crashed(container))
    }

    fn failed_init_container(&self) -> Option<&ContainerStatus> {
        let never_started = self.ours().all(|it| it.state.as_ref().is_some_and(|state| state.waiting.is_some()));
        let crashed = self.status.init_container_statuses.iter().flatten().find(|container| has_crashed(container));
        crashed.filter(|_| self.has_failed() && never_started)
    }

    /// The kubelet refused or evicted the whole pod.
    fn rejection(&self) -> Option<Exit> {
        self.has_failed().then(|| {
            let message = format!("a pod failed: {} {}", text(&self.status.reason), text(&self.status.message));
            Exit { cause: Obstacle::new(PodReason::PodFailed, message), at: None }
        })
    }

    fn has_failed(&self) -> bool {
        self.status.phase.as_deref() == Some("Failed")
    }
}

/// Why the pod does not start, if waiting is unlikely to help.
pub(super) fn stuck(status: &PodStatus) -> Option<Obstacle> {
    match condition(status, "PodScheduled") {
        Some(scheduled) if text(&scheduled.reason) == "Unschedulable" => Some(Obstacle::new(
            PodReason::Unschedulable,
            format!("no node can take a pod: {}", text(&scheduled.message)),
        )),
        _ => all_containers(status).find_map(stuck_container),
    }
}

fn stuck_container(container: &ContainerStatus) -> Option<Obstacle> {
    let ContainerStatus { name, image, .. } = container;
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let detail = head(text(&waiting.message), DETAIL_LIMIT);
    Some(match text(&waiting.reason) {
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => Obstacle::new(
            PodReason::ImagePullFailed,
            format!("image {image} cannot be pulled; check its name and the pull Secret: {detail}"),
        ),
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
            Obstacle::new(PodReason::ContainerNotCreated, format!("container {name} cannot be started: {detail}"))
        }
        "CrashLoopBackOff" => {
            let how = previous_termination(container).map_or_else(|| "crashed".into(), |ended| how_it_ended(ended).1);
            Obstacle::new(PodReason::CrashLoop, format!("container {name} keeps ending; see its log. It last {how}"))
        }
        _ => return None,
    })
}

fn exit(container: &ContainerStatus, pod: &str) -> Option<Exit> {
    let ended = termination(container).or(previous_termination(container))?;
    let (reason, how) = how_it_ended(ended);
    let message = format!("container {} of pod {pod} {how}", container.name);
    Some(Exit { cause: Obstacle::new(reason, message), at: ended.finished_at.clone() })
}

fn how_it_ended(ended: &ContainerStateTerminated) -> (PodReason, String) {
    match text(&ended.reason) {
        "OOMKilled" => (PodReason::OutOfMemory, "ran out of memory (OOMKilled); raise resources.limits.memory".into()),
        reason => {
            let detail = head(text(&ended.message), DETAIL_LIMIT);
            let how = format!("crashed with exit code {} ({reason}) {detail}", ended.exit_code);
            (PodReason::RuntimeExited, how.trim_end().into())
        }
    }
}

fn termination(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    container.state.as_ref()?.terminated.as_ref()
}

fn previous_termination(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    container.last_state.as_ref()?.terminated.as_ref()
}

fn has_crashed(container: &ContainerStatus) -> bool {
    termination(container).is_some_and(|ended| ended.exit_code != 0)
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}
