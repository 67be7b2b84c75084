//! Reads how far a download or build has come from its pod's status.

use std::collections::BTreeMap;

use fissile_controller::Key;
use fissile_crds::{Artifact, labels};
use fissile_pods::{
    SecretSources,
    status::{all_containers, condition_with},
};
use fissile_wire::{job::Outcome, store::Sha256};
use k8s_openapi::{
    api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod, PodStatus},
    jiff::Timestamp,
};
use kube::ResourceExt;

use crate::{
    job::{JobFailure, JobKind, Reason},
    lost_nodes::Placement,
    pod::{BUILDER, FETCHER, INSTALLER},
    spare::{Spare, WAITING_JOB},
};

/// The kubelet's reasons for a container that waits because its start has failed.
const START_FAILURES: [&str; 12] = [
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImageInspectError",
    "ImagePullBackOff",
    "InvalidImageName",
    "PostStartHookError",
    "PreCreateHookError",
    "PreStartHookError",
    "RunContainerError",
];

/// All that is kept of a pod.
#[derive(Clone, Debug, PartialEq)]
pub struct JobPod {
    pub name: String,
    pub uid: String,
    pub package: Key,
    pub kind: JobKind,
    pub created: Timestamp,
    pub deleting: bool,
    pub progress: Progress,
    pub spare: Option<Spare>,
    pub placement: Placement,
    pub labels: BTreeMap<String, String>,
    pub secrets: SecretSources,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Starting(Wait),
    /// Since when.
    Running(Timestamp),
    Succeeded(Stored),
    Failed(JobFailure),
    /// Evicted, deleted or on a lost node, which says nothing about the job.
    Displaced(String),
}

/// What a job put into the store.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub artifact: Artifact,
    /// Empty unless the artifact was made of an image.
    pub image_digest: String,
    pub build_cache: Option<Artifact>,
}

impl Stored {
    pub fn of(outcome: Outcome) -> Option<Self> {
        let Outcome::Stored { sha256, size, manifest, build_cache } = outcome else { return None };
        let artifact = |(sha256, size): (Sha256, u64)| Artifact { sha256: sha256.to_string(), size };
        Some(Self {
            artifact: artifact((sha256, size)),
            image_digest: manifest.map(|sha256| format!("sha256:{sha256}")).unwrap_or_default(),
            build_cache: build_cache.map(artifact),
        })
    }
}

/// What a pod that is starting waits for.
#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    /// With the scheduler's words.
    Node(String),
    /// Its volumes and its network. Only the pod's Events tell if those fail.
    Sandbox,
    /// The same, with the kubelet's warning.
    FailingSandbox(String),
    /// One of the user's, by name.
    InitContainer(String),
    Containers,
}

impl JobPod {
    pub fn read(pod: &Pod) -> Option<Self> {
        let owner = pod.owner_references().iter().find(|owner| owner.kind == "Package")?;
        let job = pod.labels().get(labels::JOB)?;
        let kind = if job == WAITING_JOB {
            JobKind::Build
        } else {
            JobKind::ALL.into_iter().find(|kind| job == kind.name())?
        };
        let deleting = pod.metadata.deletion_timestamp.is_some();
        let mut progress = progress(pod.status.as_ref().unwrap_or(&PodStatus::default()), kind, deleting);
        if matches!(progress, Progress::Running(_)) && is_on_silent_node(pod) {
            progress = Progress::Displaced(format!("the {} pod is on a node that does not answer", kind.name()));
        }
        Some(Self {
            name: pod.name_any(),
            uid: pod.uid()?,
            package: Key::of(pod).sibling(&owner.name),
            kind,
            created: pod.creation_timestamp()?.0,
            deleting,
            progress,
            spare: Spare::of(pod),
            placement: Placement::of(pod),
            labels: pod.labels().clone(),
            secrets: pod.spec.as_ref().map(SecretSources::of_pod).unwrap_or_default(),
        })
    }

    pub fn is_alive(&self) -> bool {
        matches!(self.progress, Progress::Starting(_) | Progress::Running(_))
    }

    /// Whether it is a spare that has no source yet.
    pub fn is_waiting(&self) -> bool {
        matches!(self.spare, Some(Spare::Waiting { .. }))
    }

    pub fn is_at_work(&self) -> bool {
        self.is_alive() && !self.is_waiting()
    }

    /// When it got its job.
    pub fn began(&self) -> Timestamp {
        if let Some(Spare::Assigned { at, .. }) = self.spare { at } else { self.created }
    }
}

/// By our containers and not by the pod's phase, since a user's sidecar may never end.
fn progress(status: &PodStatus, kind: JobKind, deleting: bool) -> Progress {
    let named = |name: &str| all_containers(status).find(|container| container.name == name);
    let failed = |reason: Reason, message: String| Progress::Failed(reason.because(message));
    let pod = format!("the {} pod", kind.name());

    // Only the fetcher's word counts as a result: the user's command can write the builder's.
    if let Some(stored) = named(FETCHER).and_then(outcome).and_then(Stored::of) {
        return Progress::Succeeded(stored);
    }
    if let Some(disruption) = condition_with(status, "DisruptionTarget", "True") {
        let why = explained(disruption.reason.as_ref(), disruption.message.as_ref());
        return Progress::Displaced(format!("{pod} was evicted: {why}"));
    }
    if deleting {
        return Progress::Displaced(format!("{pod} was deleted"));
    }
    if status.phase.as_deref() == Some("Failed")
        && let Some(reason) = &status.reason
    {
        return failed(
            Reason::Interrupted,
            format!("{pod} was ended: {}", explained(Some(reason), status.message.as_ref())),
        );
    }
    for container in [INSTALLER, FETCHER, BUILDER].into_iter().filter_map(named) {
        let Some(end) = ending(container).filter(|end| end.exit_code != 0) else { continue };
        let what = format!("container {} of {pod}", container.name);
        let why = explained(end.reason.as_ref(), end.message.as_ref());
        return match (outcome(container), end.reason.as_deref()) {
            (_, Some("OOMKilled")) if container.name == BUILDER => failed(
                Reason::BuildFailed,
                "the build was killed for lack of memory; raise the limit in the Environment's builder.container"
                    .into(),
            ),
            (Some(Outcome::Failed(failure)), _) => Progress::Failed(failure.into()),
            (_, Some("StartError" | "ContainerCannotRun")) => {
                failed(Reason::PodCannotStart, format!("{what} cannot start: {why}"))
            }
            _ => failed(Reason::Interrupted, format!("{what} ended with status {}: {why}", end.exit_code)),
        };
    }
    for container in all_containers(status) {
        if let Some(waiting) = container.state.as_ref().and_then(|state| state.waiting.as_ref())
            && waiting.reason.as_deref().is_some_and(|reason| START_FAILURES.contains(&reason))
        {
            let why = explained(waiting.reason.as_ref(), waiting.message.as_ref());
            return failed(
                Reason::PodCannotStart,
                format!("container {} of {pod} cannot start: {why}", container.name),
            );
        }
    }
    if matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) {
        let culprit = all_containers(status).find_map(|container| {
            let end = ending(container).filter(|end| end.exit_code != 0)?;
            let why = explained(end.reason.as_ref(), end.message.as_ref());
            Some(format!(": container {} ended with status {}: {why}", container.name, end.exit_code))
        });
        return failed(Reason::Interrupted, format!("{pod} ended with no result{}", culprit.unwrap_or_default()));
    }
    let worker = named(if kind == JobKind::Build { BUILDER } else { FETCHER });
    worker.and_then(started).map_or_else(|| Progress::Starting(wait(status)), Progress::Running)
}

/// Kubernetes then turns `Ready` false, and leaves the rest of the status as the kubelet last wrote it.
fn is_on_silent_node(pod: &Pod) -> bool {
    let has = |kind, value| pod.status.as_ref().is_some_and(|status| condition_with(status, kind, value).is_some());
    let has_gates = pod.spec.as_ref().is_some_and(|spec| spec.readiness_gates.is_some());
    has("Ready", "False") && has("ContainersReady", "True") && !has_gates
}

fn wait(status: &PodStatus) -> Wait {
    if let Some(unscheduled) = condition_with(status, "PodScheduled", "False") {
        return Wait::Node(explained(unscheduled.reason.as_ref(), unscheduled.message.as_ref()));
    }
    // They start in order, so any before the last have ended or are sidecars.
    match status.init_container_statuses.iter().flatten().rfind(|container| started(container).is_some()) {
        Some(last) if last.name != INSTALLER && condition_with(status, "Initialized", "True").is_none() => {
            Wait::InitContainer(last.name.clone())
        }
        None if condition_with(status, "PodReadyToStartContainers", "True").is_none() => Wait::Sandbox,
        _ => Wait::Containers,
    }
}

fn started(container: &ContainerStatus) -> Option<Timestamp> {
    let state = container.state.as_ref()?;
    let time = match (&state.running, &state.terminated) {
        (Some(running), _) => &running.started_at,
        (None, ended) => &ended.as_ref()?.started_at,
    };
    Some(time.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0))
}

fn ending(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    container.state.as_ref()?.terminated.as_ref()
}

fn outcome(container: &ContainerStatus) -> Option<Outcome> {
    serde_json::from_str(ending(container)?.message.as_ref()?).ok()
}

fn explained(reason: Option<&String>, message: Option<&String>) -> String {
    reason.into_iter().chain(message).map(|text| text.trim()).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use fissile_wire::job::{Cause, TaskFailure};
    use serde_json::{Value, json};

    use super::*;

    fn container(name: &str, state: Value) -> Value {
        json!({ "name": name, "state": state, "image": "", "imageID": "", "ready": false, "restartCount": 0 })
    }

    fn build_with(fetcher: Value, builder: Value, mut status: Value) -> Progress {
        status["containerStatuses"] = json!([container(FETCHER, fetcher), container(BUILDER, builder)]);
        progress(&serde_json::from_value(status).unwrap(), JobKind::Build, false)
    }

    fn ended(code: i32, reason: &str, outcome: Option<Outcome>) -> Value {
        json!({ "terminated": { "exitCode": code, "reason": reason, "message": outcome.map(|it| json!(it).to_string()) } })
    }

    #[test]
    fn only_the_fetcher_can_report_a_result() {
        let stored = || ended(0, "Completed", Some(Outcome::stored(Sha256::of(b""), 1)));
        assert!(matches!(build_with(json!({ "running": {} }), stored(), json!({})), Progress::Running(_)));
        assert!(matches!(build_with(stored(), json!({ "running": {} }), json!({})), Progress::Succeeded(_)));
    }

    #[test]
    fn a_pod_that_is_starting_says_what_it_waits_for() {
        let (waiting, running) = (json!({ "waiting": { "reason": "PodInitializing" } }), json!({ "running": {} }));
        let done = ended(0, "Completed", None);
        for (states, expected) in [
            ([&waiting, &waiting, &waiting], Wait::Sandbox),
            ([&running, &waiting, &waiting], Wait::Containers),
            ([&done, &running, &waiting], Wait::InitContainer("proxy".into())),
            ([&done, &running, &running], Wait::InitContainer("migrate".into())),
        ] {
            let named = [INSTALLER, "proxy", "migrate"].into_iter().zip(states);
            let all = Value::from_iter(named.map(|(name, state)| container(name, state.clone())));
            let progress = build_with(waiting.clone(), waiting.clone(), json!({ "initContainerStatuses": all }));
            assert_eq!(progress, Progress::Starting(expected));
        }
    }

    #[test]
    fn a_pod_that_turns_unready_while_its_containers_are_ready_has_lost_its_node() {
        let is_silent = |ready: &str, containers_ready: &str, spec: Value| {
            let conditions = json!([{ "type": "Ready", "status": ready }, { "type": "ContainersReady", "status": containers_ready }]);
            is_on_silent_node(
                &serde_json::from_value(json!({ "spec": spec, "status": { "conditions": conditions } })).unwrap(),
            )
        };
        assert!(is_silent("False", "True", json!({})));
        assert!(!is_silent("True", "True", json!({})) && !is_silent("False", "False", json!({})));
        assert!(!is_silent("False", "True", json!({ "readinessGates": [{ "conditionType": "mesh" }] })));
    }

    #[test]
    fn a_build_that_an_eviction_kills_has_not_failed() {
        let killed = ended(1, "Error", Some(Outcome::Failed(TaskFailure::new(Cause::Command, "was killed"))));
        let evicted = json!({ "type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet" });
        let progress = build_with(json!({ "running": {} }), killed, json!({ "conditions": [evicted] }));
        assert_eq!(progress, Progress::Displaced("the build pod was evicted: TerminationByKubelet".into()));
    }

    #[test]
    fn the_users_faults_are_final_and_the_platforms_are_not() {
        let compile_error = Some(Outcome::Failed(TaskFailure::new(Cause::Command, "status 1")));
        for (builder, pod, expected) in [
            (ended(1, "Error", compile_error), json!({}), Reason::BuildFailed),
            (ended(137, "OOMKilled", None), json!({}), Reason::BuildFailed),
            (ended(137, "Error", None), json!({}), Reason::Interrupted),
            (ended(137, "Error", None), json!({ "phase": "Failed", "reason": "Evicted" }), Reason::Interrupted),
            (ended(128, "StartError", None), json!({}), Reason::PodCannotStart),
            (json!({ "waiting": { "reason": "ErrImagePull" } }), json!({}), Reason::PodCannotStart),
            (json!({ "waiting": { "reason": "CreateContainerConfigError" } }), json!({}), Reason::PodCannotStart),
            (json!({ "waiting": { "reason": "PodInitializing" } }), json!({ "phase": "Failed" }), Reason::Interrupted),
        ] {
            let progress = build_with(json!({ "running": {} }), builder, pod);
            assert!(
                matches!(&progress, Progress::Failed(job_failure) if job_failure.reason == expected),
                "{progress:?}"
            );
        }
    }
}
