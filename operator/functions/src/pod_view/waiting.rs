//! What a pod that has not failed still waits for, by its status.

use std::fmt;

use fissile_pods::status::{all_containers, condition_with};
use k8s_openapi::api::core::v1::{Container, ContainerState, PodSpec, PodStatus};

use crate::template::AGENT_CONTAINER;

/// The stages of a pod's start, in order. A running pod can fall back to the last three.
#[derive(Clone, Debug, PartialEq)]
pub enum Waiting {
    Scheduler,
    /// It has a node, whose kubelet has not said a word about it.
    Kubelet,
    /// Volumes, network and images.
    Creation,
    InitContainer(String),
    /// A container beside the runtime and the agent.
    OtherContainer(String),
    /// The startup or readiness probe of the container that takes the calls.
    RuntimeProbe,
    ReadinessGate(String),
}

impl Waiting {
    pub fn of(spec: &PodSpec, status: &PodStatus, runtime: &str) -> Option<Self> {
        if spec.node_name.as_ref().is_none_or(String::is_empty) {
            return Some(Self::Scheduler);
        }
        if status.start_time.is_none() {
            return Some(Self::Kubelet);
        }
        let init_containers = spec.init_containers.iter().flatten();
        if condition_with(status, "Initialized", "False").is_some()
            && let Some(init) = init_containers.clone().find(|init| !is_ready_or_done(status, init))
        {
            let is_running = state(status, init).is_some_and(|state| state.running.is_some());
            return Some(if is_running { Self::InitContainer(init.name.clone()) } else { Self::Creation });
        }
        if spec.containers.iter().filter_map(|container| state(status, container)).any(|state| state.waiting.is_some())
        {
            return Some(Self::Creation);
        }

        let sidecars = init_containers.filter(|container| container.restart_policy.as_deref() == Some("Always"));
        let mut unready =
            spec.containers.iter().chain(sidecars).filter(|container| !is_ready_or_done(status, container));
        if let Some(other) = unready.clone().find(|it| it.name != runtime && it.name != AGENT_CONTAINER) {
            return Some(Self::OtherContainer(other.name.clone()));
        }
        if unready.any(|it| it.name == runtime && (it.startup_probe.is_some() || it.readiness_probe.is_some())) {
            return Some(Self::RuntimeProbe);
        }
        let mut gates = spec.readiness_gates.iter().flatten().map(|gate| &gate.condition_type);
        let closed = gates.find(|gate| condition_with(status, gate, "True").is_none())?;
        Some(Self::ReadinessGate(closed.clone()))
    }

    /// Whether the kubelet explains a delay at this stage in an Event.
    pub fn has_warnings(&self) -> bool {
        matches!(self, Self::Creation | Self::OtherContainer(_) | Self::RuntimeProbe)
    }
}

fn state<'a>(status: &'a PodStatus, container: &Container) -> Option<&'a ContainerState> {
    all_containers(status).find(|status| status.name == container.name)?.state.as_ref()
}

fn is_ready_or_done(status: &PodStatus, container: &Container) -> bool {
    let ended = state(status, container).and_then(|state| state.terminated.as_ref());
    ended.is_some_and(|ended| ended.exit_code == 0)
        || all_containers(status).any(|status| status.name == container.name && status.ready)
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scheduler => write!(f, "the scheduler"),
            Self::Kubelet => write!(f, "its node to start it"),
            Self::Creation => write!(f, "its volumes, network or images"),
            Self::InitContainer(name) => write!(f, "its init container {name}"),
            Self::OtherContainer(name) => write!(f, "its container {name} to become ready"),
            Self::RuntimeProbe => write!(f, "the startup or readiness probe of its main container"),
            Self::ReadinessGate(name) => write!(f, "its readiness gate {name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn each_stage_of_a_start_is_told_apart() {
        let mut spec = json!({
            "initContainers": [{ "name": "migrate" }],
            "containers": [{ "name": "python", "readinessProbe": {} }, { "name": AGENT_CONTAINER }, { "name": "proxy" }],
            "readinessGates": [{ "conditionType": "balancer" }],
        });
        let read = |spec: &Value, status: &Value| {
            Waiting::of(&PodSpec::deserialize(spec).unwrap(), &PodStatus::deserialize(status).unwrap(), "python")
        };
        assert_eq!(read(&spec, &json!({})), Some(Waiting::Scheduler));
        spec["nodeName"] = "a".into();
        let waiting = |status: &Value| read(&spec, status);
        assert_eq!(waiting(&json!({})), Some(Waiting::Kubelet));

        let running = |name: &str, ready: bool| json!({ "name": name, "ready": ready, "state": { "running": {} } });
        let mut status = json!({ "startTime": "2026-01-05T09:00:00Z", "conditions": [{ "type": "Initialized", "status": "False" }] });
        assert_eq!(waiting(&status), Some(Waiting::Creation));
        status["initContainerStatuses"] = json!([running("migrate", false)]);
        assert_eq!(waiting(&status), Some(Waiting::InitContainer("migrate".into())));

        status["conditions"] = json!([]);
        status["containerStatuses"] =
            json!([running("python", false), running(AGENT_CONTAINER, false), running("proxy", false)]);
        assert_eq!(waiting(&status), Some(Waiting::OtherContainer("proxy".into())));
        status["containerStatuses"][2] = running("proxy", true);
        assert_eq!(waiting(&status), Some(Waiting::RuntimeProbe));
        status["containerStatuses"][0] = running("python", true);
        assert_eq!(waiting(&status), Some(Waiting::ReadinessGate("balancer".into())));
        status["conditions"] = json!([{ "type": "balancer", "status": "True" }]);
        assert_eq!(waiting(&status), None);
    }
}
