//! Function: code, the Environment that runs it, and how it scales.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::autoscaling::v2::{
    HorizontalPodAutoscalerBehavior, MetricSpec, MetricTarget, ResourceMetricSource,
};
use k8s_openapi::api::core::v1::{Container, EnvFromSource, EnvVar, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::encoding::{self, api_types, given, is_unset, nullable, positive_or};
use crate::history::Release;
use crate::unserved::Tool;
use crate::{Archive, Checksum, Invocation, KeyedState, ObjectReference, PackageSpec, Versioning};

api_types! {
    /// What to run, and how many pods may run it.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "Function", namespaced, status = "FunctionStatus")]
    #[kube(shortname = "fn", derive = "PartialEq", derive = "Default", doc = "Code that runs when it is called.")]
    pub struct FunctionSpec {
        /// The Environment that runs the code. Empty for a container function.
        pub environment: ObjectReference,
        /// The code and its entry point.
        pub package: FunctionPackage,
        /// Secrets to place under /secrets.
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub secrets: Vec<DataReference>,
        /// ConfigMaps to place under /configs.
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub configmaps: Vec<DataReference>,
        /// Variables of the runtime container.
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub env: Vec<EnvVar>,
        /// Secrets and ConfigMaps whose keys become variables of the runtime container.
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub env_from: Vec<EnvFromSource>,
        /// Values other than zero override the Environment's.
        pub resources: ResourceRequirements,
        /// The executor and its scale.
        #[serde(rename = "InvokeStrategy")]
        pub invoke_strategy: InvokeStrategy,
        /// Seconds that a call may take. Default 60.
        pub function_timeout: i32,
        /// Seconds without a call after which a pod is removed. Default 120, or 60 for a container function.
        pub idletimeout: Option<i32>,
        /// The most pods that a poolmgr function may have. Default 500.
        pub concurrency: i32,
        /// Calls that one pod takes at once. Default 1.
        pub requests_per_pod: i32,
        /// Use a new pod for every call.
        pub once_only: bool,
        /// Loaded pods that are kept even when idle.
        pub retain_pods: i32,
        /// The pod of a container function.
        #[serde(deserialize_with = "encoding::read", serialize_with = "encoding::write")]
        pub podspec: Option<Box<PodSpec>>,
        /// Replaces functionTimeout with limits that suit a long response.
        pub streaming: Option<Streaming>,
        /// Pods that are loaded ahead of any call.
        pub provisioned_concurrency: Option<ProvisionedConcurrency>,
        /// Publishes and collects versions without being asked.
        pub versioning: Option<Versioning>,
        /// What becomes of asynchronous calls.
        pub invocation: Option<Box<Invocation>>,
        /// Gives the function a keyspace, and lets it publish to its namespace's topics.
        pub state: Option<Box<KeyedState>>,
        /// The functions that may call it through FISSILE_CALL_URL, each as NAME, NAMESPACE/NAME or NAMESPACE/*.
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub allow_callers: Vec<String>,
        /// The account of its pods, which must have the label fission.io/functions=allowed.
        pub service_account_name: String,
        /// Stored, but not served.
        pub tool: Option<Box<Tool>>,
        /// The 2017 spelling of environment.name.
        pub environment_name: String,
        /// Source to build, in place of a Package.
        pub source: Option<Box<InlineArchive>>,
        /// Code that is ready to run, in place of a Package.
        pub deployment: Option<Box<InlineArchive>>,
    }

    pub struct FunctionPackage {
        pub packageref: PackageReference,
        /// The entry point, passed to the runtime as it is.
        pub function_name: String,
    }

    pub struct PackageReference {
        /// Empty, or the Function's own namespace.
        pub namespace: String,
        pub name: String,
        /// Not read: the Package's current code is always served.
        pub resourceversion: String,
    }

    /// A Secret or a ConfigMap.
    pub struct DataReference {
        /// Empty, or the Function's own namespace.
        pub namespace: String,
        pub name: String,
        /// A relative path that replaces NAMESPACE/NAME.
        pub mount_path: String,
    }

    pub struct InlineArchive {
        pub r#type: String,
        #[schemars(with = "String", extend("format" = "byte"))]
        pub literal: Option<ByteString>,
        pub url: String,
        pub checksum: Checksum,
        /// The entry point, passed to the runtime as it is.
        pub entrypoint: String,
    }

    pub struct InvokeStrategy {
        /// "execution", or empty.
        #[serde(rename = "StrategyType")]
        pub strategy_type: String,
        /// Which executor runs the function, and at what scale.
        #[serde(rename = "ExecutionStrategy")]
        pub execution_strategy: ExecutionStrategy,
    }

    pub struct ExecutionStrategy {
        /// poolmgr (the default), newdeploy or container.
        #[serde(rename = "ExecutorType")]
        pub executor_type: String,
        /// The fewest pods of a newdeploy or container function.
        #[serde(rename = "MinScale")]
        pub min_scale: i32,
        /// The most pods of a newdeploy or container function.
        #[serde(rename = "MaxScale")]
        pub max_scale: i32,
        /// The autoscaler's target, from 1 to 99.
        #[serde(rename = "TargetCPUPercent")]
        pub target_cpu_percent: i32,
        /// Seconds that loading the code may take. At least 120.
        #[serde(rename = "SpecializationTimeout")]
        pub specialization_timeout: i32,
        /// Passed to the HorizontalPodAutoscaler.
        pub hpa_metrics: Vec<MetricSpec>,
        /// Passed to the HorizontalPodAutoscaler.
        pub hpa_behavior: Option<HorizontalPodAutoscalerBehavior>,
    }

    pub struct Streaming {
        /// auto, sse, chunked or websocket.
        #[schemars(extend("default" = "auto"))]
        pub protocol: String,
        /// Seconds without a byte after which the call ends. Default 60.
        pub idle_timeout_seconds: i32,
        /// Seconds after which the call ends in any case. Default: never.
        pub max_duration_seconds: i32,
    }

    pub struct ProvisionedConcurrency {
        /// Pods to keep loaded outside any window.
        pub target: i32,
        /// Times at which another target holds. At most 32.
        pub windows: Vec<ProvisionedWindow>,
    }

    pub struct ProvisionedWindow {
        pub name: String,
        /// A cron schedule.
        pub start: String,
        /// Such as 90m.
        pub duration: String,
        pub target: i32,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FunctionStatus {
    pub conditions: Vec<Condition>,
    pub observed_generation: i64,
    /// The generation of the Environment that this status reflects.
    #[serde(skip_serializing_if = "is_unset")]
    pub observed_environment_generation: i64,
    /// The resourceVersion of each ConfigMap that this status reflects.
    #[serde(skip_serializing_if = "is_unset")]
    pub observed_config_maps: BTreeMap<String, String>,
    /// The revision that calls reach: a hash of the code, entry point, pod template and mounted data.
    #[serde(skip_serializing_if = "is_unset")]
    pub revision: String,
    /// The newest revision, while calls still reach an older one.
    #[serde(skip_serializing_if = "is_unset")]
    pub pending_revision: String,
    /// The sha256 of the newest revision's code.
    #[serde(skip_serializing_if = "is_unset")]
    pub content_hash: String,
    /// A newer revision that could not start.
    #[serde(skip_serializing_if = "is_unset")]
    pub failed_revision: String,
    /// Pods that hold the function.
    pub pods: u32,
    /// Provisioned pods that are loaded.
    #[serde(skip_serializing_if = "is_unset")]
    pub provisioned_ready: u32,
    /// Provisioned pods wanted now, windows included.
    #[serde(skip_serializing_if = "is_unset")]
    pub provisioned_target: u32,
    /// Provisioned pods wanted outside any window.
    #[serde(skip_serializing_if = "is_unset")]
    pub provisioned_spec_target: u32,
    /// The last ten releases that loaded, newest last. The newest serves if a later one cannot.
    #[serde(skip_serializing_if = "is_unset")]
    pub history: Vec<Release>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Executor {
    PoolManager,
    NewDeploy,
    Container,
}

impl Executor {
    /// As in `ExecutorType` and in the `executorType` label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PoolManager => "poolmgr",
            Self::NewDeploy => "newdeploy",
            Self::Container => "container",
        }
    }
}

impl InlineArchive {
    pub fn to_archive(&self) -> Archive {
        let Self { r#type, literal, url, checksum, entrypoint: _ } = self.clone();
        Archive { r#type, literal, url, checksum, ..Archive::default() }
    }

    pub(crate) fn has_content(&self) -> bool {
        !self.url.is_empty() || self.literal.as_ref().is_some_and(|literal| !literal.0.is_empty())
    }
}

impl FunctionSpec {
    /// The ConfigMaps that it names as files or as variables.
    pub fn config_map_names(&self) -> impl Iterator<Item = &str> {
        let files = self.configmaps.iter().map(|it| &it.name);
        let keys = self.env.iter().filter_map(|it| Some(&it.value_from.as_ref()?.config_map_key_ref.as_ref()?.name));
        let whole = self.env_from.iter().filter_map(|it| Some(&it.config_map_ref.as_ref()?.name));
        files.chain(keys).chain(whole).map(String::as_str)
    }
}

impl Streaming {
    pub fn idle_timeout(&self) -> Duration {
        seconds(positive_or(self.idle_timeout_seconds, 60))
    }

    pub fn max_duration(&self) -> Option<Duration> {
        Some(seconds(positive_or(self.max_duration_seconds, 0))).filter(|limit| !limit.is_zero())
    }
}

/// The autoscaler's metric for a target of CPU use.
pub fn cpu_metric(percent: i32) -> MetricSpec {
    let target =
        MetricTarget { type_: "Utilization".into(), average_utilization: Some(percent), ..MetricTarget::default() };
    MetricSpec {
        type_: "Resource".into(),
        resource: Some(ResourceMetricSource { name: "cpu".into(), target }),
        ..MetricSpec::default()
    }
}

impl Function {
    pub fn strategy(&self) -> &ExecutionStrategy {
        &self.spec.invoke_strategy.execution_strategy
    }

    pub fn executor(&self) -> Executor {
        match self.strategy().executor_type.as_str() {
            "newdeploy" => Executor::NewDeploy,
            "container" => Executor::Container,
            _ => Executor::PoolManager,
        }
    }

    /// `None` for a container function.
    pub fn environment_name(&self) -> Option<&str> {
        let name = given(&self.spec.environment.name).or(given(&self.spec.environment_name));
        name.filter(|_| self.executor() != Executor::Container)
    }

    /// The Package that holds the code, which for inline code is one that the Function owns.
    /// `None` for a container function.
    pub fn package_name(&self) -> Option<Cow<'_, str>> {
        if self.has_inline_code() {
            return Some(format!("{}-inline", self.metadata.name.as_deref().unwrap_or_default()).into());
        }
        given(&self.spec.package.packageref.name).filter(|_| self.executor() != Executor::Container).map(Cow::from)
    }

    /// Whether the code is in the Function itself, as it was in 2017.
    pub fn has_inline_code(&self) -> bool {
        self.executor() != Executor::Container
            && self.spec.package.packageref.name.is_empty()
            && self.inline_archives().any(InlineArchive::has_content)
    }

    /// The spec of the Package that stands for inline code.
    pub fn inline_package(&self) -> Option<PackageSpec> {
        let archive = |inline: &Option<Box<InlineArchive>>| inline.as_deref().map(InlineArchive::to_archive);
        self.has_inline_code().then(|| PackageSpec {
            environment: ObjectReference {
                namespace: self.metadata.namespace.clone().unwrap_or_default(),
                name: self.environment_name().unwrap_or_default().to_owned(),
            },
            source: archive(&self.spec.source).unwrap_or_default(),
            deployment: archive(&self.spec.deployment).unwrap_or_default(),
            buildcmd: String::new(),
        })
    }

    pub(crate) fn inline_archives(&self) -> impl Iterator<Item = &InlineArchive> {
        [&self.spec.deployment, &self.spec.source].into_iter().flatten().map(Box::as_ref)
    }

    /// Empty if the runtime is to choose.
    pub fn entry_point(&self) -> &str {
        let inline = || self.inline_archives().find_map(|archive| given(&archive.entrypoint));
        given(&self.spec.package.function_name).or_else(inline).unwrap_or_default()
    }

    /// The container that takes a container function's calls: the one named after it, else the first.
    pub fn container(&self) -> Option<&Container> {
        let containers = &self.spec.podspec.as_ref()?.containers;
        containers.iter().find(|container| Some(&container.name) == self.metadata.name.as_ref()).or(containers.first())
    }

    pub fn container_port(&self) -> Option<u16> {
        self.container()?.ports.as_ref()?.first()?.container_port.try_into().ok()
    }

    pub fn function_timeout(&self) -> Duration {
        seconds(positive_or(self.spec.function_timeout, 60))
    }

    pub fn idle_timeout(&self) -> Duration {
        let default = if self.executor() == Executor::Container { 60 } else { 120 };
        seconds(self.spec.idletimeout.map_or(default, |given| positive_or(given, 0)))
    }

    pub fn specialization_timeout(&self) -> Duration {
        seconds(positive_or(self.strategy().specialization_timeout, 0).max(120))
    }

    /// The most pods of a poolmgr function.
    pub fn concurrency(&self) -> u32 {
        positive_or(self.spec.concurrency, 500)
    }

    pub fn requests_per_pod(&self) -> u32 {
        if self.spec.once_only { 1 } else { positive_or(self.spec.requests_per_pod, 1) }
    }

    pub fn retain_pods(&self) -> u32 {
        positive_or(self.spec.retain_pods, 0)
    }

    pub fn min_scale(&self) -> u32 {
        positive_or(self.strategy().min_scale, 0)
    }

    pub fn max_scale(&self) -> u32 {
        positive_or(self.strategy().max_scale, 1).max(self.min_scale())
    }

    /// The autoscaler's CPU target, which is 80 when there is no metric at all.
    pub fn target_cpu_percent(&self) -> Option<i32> {
        match self.strategy().target_cpu_percent {
            percent @ 1..=99 => Some(percent),
            _ => self.strategy().hpa_metrics.is_empty().then_some(80),
        }
    }
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
