//! The objects that a `newdeploy` or `container` function gets. They all have one name.

use std::collections::BTreeMap;

use fissile_controller::Key;
use fissile_crds::{Executor, Function, FunctionVersion, cpu_metric, labels};
use fissile_pods::Template;
use fissile_wire::state::TOKEN_FILE;
use k8s_openapi::{
    ByteString,
    api::{
        apps::v1::{Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment},
        autoscaling::v2::{CrossVersionObjectReference, HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec},
        core::v1::{Secret, Service, ServicePort, ServiceSpec},
        networking::v1::{NetworkPolicy, NetworkPolicySpec},
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::{ResourceExt, api::ObjectMeta};
use serde::Serialize;

use crate::{
    controllers::owned,
    template::{CALL_PORT_ANNOTATION, DEPLOYED_LABEL, function_labels, version_labels},
};

pub struct Workload<'a> {
    pub key: &'a Key,
    pub function: &'a Function,
    pub version: Option<&'a FunctionVersion>,
    pub pod: &'a Template,
}

impl Workload<'_> {
    /// A Deployment's selector cannot be changed, so neither can this without replacing every Deployment.
    pub fn selector(&self) -> BTreeMap<String, String> {
        match self.version {
            None => labels::map([
                (labels::FUNCTION_UID, &self.function.uid().unwrap_or_default()),
                (DEPLOYED_LABEL, "true"),
            ]),
            Some(_) => labels::map([(labels::POD_SET, self.pod.label(labels::POD_SET).unwrap_or_default())]),
        }
    }

    /// It counts as changed only with its revision, since the autoscaler changes `replicas`.
    pub fn deployment(&self, replicas: u32) -> Deployment {
        let mut own_labels = self.labels();
        if self.function.executor() == Executor::NewDeploy {
            let environment = self.pod.label(labels::ENVIRONMENT_UID).unwrap_or_default();
            own_labels.insert(labels::ENVIRONMENT_UID.into(), environment.into());
        }
        let with_no_gap = RollingUpdateDeployment {
            max_unavailable: Some(IntOrString::Int(0)),
            max_surge: Some(IntOrString::String("100%".into())),
        };
        let spec = DeploymentSpec {
            replicas: Some(count(replicas)),
            selector: LabelSelector { match_labels: Some(self.selector()), match_expressions: None },
            strategy: Some(DeploymentStrategy {
                type_: Some("RollingUpdate".into()),
                rolling_update: Some(with_no_gap),
            }),
            revision_history_limit: Some(0),
            template: self.pod.clone().into(),
            ..DeploymentSpec::default()
        };
        let metadata = self.labelled_metadata(own_labels, &self.pod.label(labels::REVISION));
        Deployment { metadata, spec: Some(spec), status: None }
    }

    pub fn service(&self) -> Service {
        let call_port = self.pod.annotation(CALL_PORT_ANNOTATION).and_then(|port| port.parse().ok());
        let port = ServicePort {
            name: Some("http".into()),
            port: 80,
            target_port: call_port.map(IntOrString::Int),
            ..ServicePort::default()
        };
        let spec = ServiceSpec { selector: Some(self.selector()), ports: Some(vec![port]), ..ServiceSpec::default() };
        Service { metadata: self.metadata(&spec), spec: Some(spec), status: None }
    }

    pub fn autoscaler(&self, floor: u32) -> HorizontalPodAutoscaler {
        let strategy = self.function.strategy();
        let cpu = self.function.target_cpu_percent().map(cpu_metric);
        let spec = HorizontalPodAutoscalerSpec {
            scale_target_ref: CrossVersionObjectReference {
                api_version: Some("apps/v1".into()),
                kind: "Deployment".into(),
                name: self.key.name.to_string(),
            },
            min_replicas: Some(count(floor.max(1))),
            max_replicas: count(self.function.max_scale()),
            metrics: Some(cpu.into_iter().chain(strategy.hpa_metrics.iter().cloned()).collect()),
            behavior: strategy.hpa_behavior.clone(),
        };
        HorizontalPodAutoscaler { metadata: self.metadata(&spec), spec: Some(spec), status: None }
    }

    pub fn network_policy(&self, spec: NetworkPolicySpec) -> NetworkPolicy {
        NetworkPolicy { metadata: self.metadata(&spec), spec: Some(spec) }
    }

    /// The one object here with a name of its own, since two revisions may have different keyspaces.
    pub fn state_token(&self, key: &Key, token: &[u8]) -> Secret {
        let data = [(TOKEN_FILE.to_owned(), ByteString(token.to_vec()))].into();
        Secret { metadata: Workload { key, ..*self }.metadata(&()), data: Some(data), ..Secret::default() }
    }

    fn metadata(&self, spec: &impl Serialize) -> ObjectMeta {
        self.labelled_metadata(self.labels(), spec)
    }

    fn labelled_metadata(&self, own_labels: BTreeMap<String, String>, content: &impl Serialize) -> ObjectMeta {
        match self.version {
            None => owned::metadata(self.key, self.function, own_labels, content),
            Some(version) => owned::metadata(self.key, version, own_labels, content),
        }
    }

    fn labels(&self) -> BTreeMap<String, String> {
        let mut own_labels = function_labels(self.function);
        own_labels.insert(labels::EXECUTOR_TYPE.into(), self.function.executor().as_str().into());
        own_labels.extend(self.version.into_iter().flat_map(version_labels));
        own_labels
    }
}

fn count(number: u32) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}
