//! What the operator keeps of a function's pod.

mod failure;
mod waiting;

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use fissile_context::PLACEMENT_GATE;
use fissile_controller::Key;
use fissile_crds::labels;
use fissile_pods::status::{all_containers, condition_with};
use fissile_wire::{PodSetId, Revision, Uid, greeting::Password, link, session::AgentAddress};
use k8s_openapi::api::core::v1::{Pod, PodSpec, PodStatus};
use kube::ResourceExt;

use self::failure::Containers;
pub use self::{failure::Exit, waiting::Waiting};
use crate::{
    desired::PoolId,
    obstacle::Obstacle,
    template::{
        ACCOUNT_ANNOTATION, AGENT_IMAGE_ANNOTATION, AGENT_PORT_ANNOTATION, CALL_PORT_ANNOTATION, LOAD_PATH_ANNOTATION,
        POOL_LABEL, RUNTIME_ANNOTATION, SHARED_ANNOTATION,
    },
};

/// That of pods from before an upgrade, which serve until they have been replaced.
const UNSTATED_AGENT_PORT: u16 = 8001;

#[derive(Clone, Debug, PartialEq)]
pub struct PodView {
    pub key: Key,
    pub uid: Uid,
    pub origin: Origin,
    pub environment_uid: Option<Uid>,
    pub revision: Option<Revision>,
    /// Its labels name a function.
    pub labelled: bool,
    pub shared: bool,
    /// Its agent is of another image than today's.
    pub outdated: bool,
    pub runtime: RuntimeContainer,
    pub load_path: Option<String>,
    /// The ServiceAccount that a user has given it.
    pub account: Option<String>,
    /// Where calls go, once it has an address.
    pub address: Option<SocketAddr>,
    pub agent_port: u16,
    pub node: Option<Arc<str>>,
    /// It waits for the operator to let it be scheduled.
    pub gated: bool,
    /// The nodes that its affinity excludes by name, while it has none.
    pub avoided_nodes: Vec<Arc<str>>,
    pub waiting: Option<Waiting>,
    /// The container that takes the calls has passed its startup probe.
    pub has_started: bool,
    pub ready: bool,
    pub terminating: bool,
    /// How long it has in all, once it is terminating.
    pub grace_period: Duration,
    /// It will never serve again.
    pub ended: bool,
    /// Why it does not start.
    pub stuck: Option<Obstacle>,
    /// The last end of one of its containers.
    pub exit: Option<Exit>,
}

/// The container that takes the calls.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuntimeContainer {
    pub name: String,
    /// Each restart has a new one.
    pub id: Option<Arc<str>>,
    pub previous_id: Option<Arc<str>>,
    pub runs: bool,
}

impl RuntimeContainer {
    fn of(name: &str, pod: &PodStatus) -> Self {
        let status = all_containers(pod).find(|container| container.name == name);
        let previous = status.and_then(|it| it.last_state.as_ref()?.terminated.as_ref()?.container_id.as_deref());
        Self {
            name: name.into(),
            id: status.and_then(|it| it.container_id.as_deref()).map(Arc::from),
            previous_id: previous.map(Arc::from),
            runs: status.and_then(|it| it.state.as_ref()).is_some_and(|state| state.running.is_some()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Pool {
        id: PoolId,
        environment: Key,
    },
    /// The Deployment of a `newdeploy` function.
    Deployment(PodSetId),
    /// The Deployment of a `container` function.
    Container(PodSetId),
}

impl Origin {
    fn of(pod: &Pod) -> Option<Self> {
        let label = |name: &str| pod.labels().get(name).map(String::as_str);
        // A pod that names no set belongs to its Function's own.
        let pod_set = || {
            let named = label(labels::POD_SET).map(PodSetId::from);
            named.or_else(|| label(labels::FUNCTION_UID).map(PodSetId::of_function))
        };
        Some(match label(labels::EXECUTOR_TYPE)? {
            "poolmgr" => Self::Pool {
                id: label(POOL_LABEL)?.into(),
                environment: Key::of(pod).sibling(label(labels::ENVIRONMENT_NAME)?),
            },
            "newdeploy" => Self::Deployment(pod_set()?),
            _ => Self::Container(pod_set()?),
        })
    }
}

impl PodView {
    /// `None` for a pod that is not a function's.
    pub fn read(mut pod: Pod, agent_image: &str) -> Option<Self> {
        let spec = pod.spec.take().unwrap_or_default();
        let status = pod.status.take().unwrap_or_default();
        let label = |name: &str| pod.labels().get(name).map(String::as_str);
        let annotation = |name: &str| pod.annotations().get(name).map(String::as_str);

        let key = Key::of(&pod);
        let origin = Origin::of(&pod)?;
        let runtime_container = annotation(RUNTIME_ANNOTATION)?;
        let call_port = annotation(CALL_PORT_ANNOTATION)?.parse().ok()?;
        let ip = status.pod_ip.as_ref().and_then(|ip| ip.parse::<IpAddr>().ok());
        let terminating = pod.metadata.deletion_timestamp.is_some();
        let containers = Containers {
            status: &status,
            runtime: runtime_container,
            in_pool: matches!(origin, Origin::Pool { .. }),
            terminating,
        };
        let has_agent = !matches!(origin, Origin::Container(_));
        Some(Self {
            uid: pod.uid()?.into(),
            environment_uid: label(labels::ENVIRONMENT_UID).map(Uid::from),
            revision: label(labels::REVISION).and_then(|revision| revision.parse().ok()),
            labelled: label(labels::FUNCTION_UID).is_some(),
            shared: annotation(SHARED_ANNOTATION).is_some(),
            outdated: has_agent && annotation(AGENT_IMAGE_ANNOTATION).is_some_and(|image| image != agent_image),
            runtime: RuntimeContainer::of(runtime_container, &status),
            load_path: annotation(LOAD_PATH_ANNOTATION).map(String::from),
            account: annotation(ACCOUNT_ANNOTATION).map(String::from),
            address: ip.map(|ip| SocketAddr::new(ip, call_port)),
            agent_port: annotation(AGENT_PORT_ANNOTATION)
                .and_then(|port| port.parse().ok())
                .unwrap_or(UNSTATED_AGENT_PORT),
            node: spec.node_name.as_deref().map(Arc::from),
            gated: spec.scheduling_gates.iter().flatten().any(|gate| gate.name == PLACEMENT_GATE),
            avoided_nodes: avoided_nodes(&spec).unwrap_or_default(),
            waiting: Waiting::of(&spec, &status, runtime_container),
            has_started: all_containers(&status).any(|it| it.name == runtime_container && it.started == Some(true)),
            ready: condition_with(&status, "Ready", "True").is_some(),
            terminating,
            grace_period: Duration::from_secs(pod.metadata.deletion_grace_period_seconds.unwrap_or(0).unsigned_abs()),
            ended: containers.have_ended(),
            stuck: failure::stuck(&status),
            exit: containers.last_exit(&key.name),
            origin,
            key,
        })
    }

    pub fn agent(&self) -> Option<AgentAddress> {
        let address = self.address.filter(|_| !matches!(self.origin, Origin::Container(_)))?;
        Some(AgentAddress {
            pod: self.uid.clone(),
            namespace: self.key.namespace.to_string(),
            address: SocketAddr::new(address.ip(), self.agent_port),
        })
    }

    /// The pod as routers are told of it.
    pub fn endpoint(&self, revision: Revision, once: bool, password: Option<Password>) -> Option<link::Pod> {
        Some(link::Pod {
            uid: self.uid.clone(),
            revision,
            runtime: self.address?,
            agent: self.agent(),
            once,
            load_path: self.load_path.clone(),
            password,
        })
    }
}

fn avoided_nodes(spec: &PodSpec) -> Option<Vec<Arc<str>>> {
    let affinity = spec.affinity.as_ref().filter(|_| spec.node_name.is_none())?.node_affinity.as_ref()?;
    let terms = &affinity.required_during_scheduling_ignored_during_execution.as_ref()?.node_selector_terms;
    let fields = terms.iter().flat_map(|term| term.match_fields.iter().flatten());
    let names = fields.filter(|field| field.operator == "NotIn").flat_map(|field| field.values.iter().flatten());
    Some(names.map(|name| name.as_str().into()).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::obstacle::PodReason;

    fn view(runtime_status: Value) -> PodView {
        let mut container = json!({ "name": "python", "image": "example/python" });
        fissile_pods::merge(&mut container, runtime_status);
        let labels = json!({ labels::EXECUTOR_TYPE: "poolmgr", labels::ENVIRONMENT_NAME: "python", POOL_LABEL: "1" });
        let annotations = json!({ RUNTIME_ANNOTATION: "python", CALL_PORT_ANNOTATION: "8888" });
        let pod = json!({
            "metadata": { "name": "p", "namespace": "n", "uid": "u", "labels": labels, "annotations": annotations },
            "status": { "phase": "Running", "podIP": "fd00::1", "containerStatuses": [container] },
        });
        PodView::read(serde_json::from_value(pod).unwrap(), "").unwrap()
    }

    #[test]
    fn a_pool_pod_is_over_when_its_runtime_is() {
        let view = view(json!({ "state": { "terminated": { "reason": "OOMKilled", "exitCode": 137 } } }));
        assert!(view.ended);
        assert_eq!(view.exit.unwrap().cause.reason, PodReason::OutOfMemory);
    }

    #[test]
    fn only_a_lasting_wait_counts_as_stuck() {
        let stuck = |reason| view(json!({ "state": { "waiting": { "reason": reason } } })).stuck;
        assert_eq!(stuck("ContainerCreating"), None);
        assert!(stuck("ImagePullBackOff").unwrap().message.contains("example/python"));
    }
}
