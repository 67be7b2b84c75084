//! Environment: a language runtime, its builder and its pool of warm pods.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::conditions::{self, Verdict};
use crate::encoding::{self, api_types, given};

const RUNTIME_PORT: u16 = 8888;

api_types! {
    /// A runtime image, an optional builder image, and the size of the warm pool.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "Environment", namespaced, status = "EnvironmentStatus")]
    #[kube(derive = "PartialEq", derive = "Default", doc = "A language runtime with a pool of warm pods.")]
    #[schemars(extend("required" = ["version", "runtime"]))]
    pub struct EnvironmentSpec {
        /// 1: the first load protocol, no builder. 2: the second protocol and a builder. 3: as 2, and poolsize counts.
        #[schemars(range(min = 1, max = 3))]
        #[schemars(extend("x-kubernetes-validations" = [{
            "rule": "self == oldSelf",
            "message": "spec.version cannot change; create a new Environment instead",
        }]))]
        pub version: i32,
        /// The server that loads and runs functions.
        pub runtime: Runtime,
        /// The image that turns source into runnable code.
        pub builder: Builder,
        /// Warm pods to keep. Always 3 below version 3. With 0, pods are made on demand.
        pub poolsize: i32,
        /// "single" (the default), or "infinite" for pods that each load many functions.
        pub allowed_functions_per_container: String,
        /// Resources of the runtime container.
        pub resources: ResourceRequirements,
        /// Seconds that an evicted pod has to finish its calls. From the default of 90 up, it has at least 960.
        #[schemars(extend("default" = 90))]
        pub termination_grace_period: Option<i64>,
        /// Leave zip archives packed.
        pub keeparchive: bool,
        /// A Secret for pulling the runtime and builder images.
        pub imagepullsecret: String,
        /// Turns Istio's sidecar injection off.
        pub allow_access_to_external_network: bool,
        /// A link for people; nothing reads it.
        pub documentationurl: String,
    }

    pub struct Runtime {
        /// The image of the runtime server.
        pub image: String,
        /// Merged over the runtime container.
        #[serde(deserialize_with = "encoding::read", serialize_with = "encoding::write")]
        pub container: Option<Box<Container>>,
        /// Merged over the pod, last: containers by name, scalars override, lists append.
        #[serde(deserialize_with = "encoding::read", serialize_with = "encoding::write")]
        pub podspec: Option<Box<PodSpec>>,
        /// The port that takes load requests. Default 8888.
        pub loadendpointport: i32,
        /// The path that takes load requests. Default /specialize, or /v2/specialize from version 2.
        pub loadendpointpath: String,
        /// The port that takes calls. Default 8888.
        pub functionendpointport: i32,
    }

    pub struct Builder {
        /// The builder image. Without one, the Environment builds nothing.
        pub image: String,
        /// The build command of Packages that name none.
        pub command: String,
        /// Merged over the build container.
        #[serde(deserialize_with = "encoding::read", serialize_with = "encoding::write")]
        pub container: Option<Box<Container>>,
        /// Merged over the build pod, last.
        #[serde(deserialize_with = "encoding::read", serialize_with = "encoding::write")]
        pub podspec: Option<Box<PodSpec>>,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvironmentStatus {
    pub conditions: Vec<Condition>,
    pub observed_generation: i64,
    /// Ready pods that hold no function yet.
    pub warm_pods: u32,
    /// Pods that hold a function.
    pub loaded_pods: u32,
}

/// How far the functions in a pod of an `infinite` Environment are kept apart. It is the reason of the condition
/// `Isolated`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum Isolation {
    ProcessPerFunction,
    NoLandlock,
    SharedProcess,
}

impl Isolation {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::ProcessPerFunction => Verdict::yes(self, "each function has a confined process of its own"),
            Self::NoLandlock => Verdict::no(
                self,
                "each function has a process, but a node cannot confine them, so a function with Secrets or variables \
                 gets a pod of its own; that takes Linux 6.12 with Landlock, and a seccomp profile that allows it",
            ),
            Self::SharedProcess => Verdict::no(
                self,
                "the runtime has no process for each function, so its functions share their files and Secrets; \
                 Fissile's Python and Node.js images have one",
            ),
        }
    }
}

impl Environment {
    /// As its pods last reported. `None` until one has, and unless it is `infinite`.
    pub fn isolation(&self) -> Option<Isolation> {
        let isolated = conditions::find(&self.status.as_ref()?.conditions, conditions::ISOLATED)?;
        isolated.reason.parse().ok().filter(|_| self.is_infinite())
    }

    pub fn pool_size(&self) -> u32 {
        if self.spec.version < 3 { 3 } else { u32::try_from(self.spec.poolsize).unwrap_or(0) }
    }

    /// Whether a pod loads many functions.
    pub fn is_infinite(&self) -> bool {
        self.spec.allowed_functions_per_container == "infinite"
    }

    pub fn termination_grace_period(&self) -> Duration {
        Duration::from_secs(self.spec.termination_grace_period.map_or(90, |seconds| seconds.max(0).unsigned_abs()))
    }

    /// The builder, if there is one: files made by a command line hold stubs even when there is none.
    pub fn builder(&self) -> Option<&Builder> {
        Some(&self.spec.builder).filter(|builder| self.spec.version >= 2 && !builder.image.is_empty())
    }

    pub fn image_pull_secret(&self) -> Option<&str> {
        given(&self.spec.imagepullsecret)
    }

    pub fn load_port(&self) -> u16 {
        port_or_default(self.spec.runtime.loadendpointport)
    }

    pub fn load_path(&self) -> &str {
        let default = if self.spec.version < 2 { "/specialize" } else { "/v2/specialize" };
        given(&self.spec.runtime.loadendpointpath).unwrap_or(default)
    }

    pub fn function_port(&self) -> u16 {
        port_or_default(self.spec.runtime.functionendpointport)
    }
}

fn port_or_default(port: i32) -> u16 {
    u16::try_from(port).ok().filter(|port| *port > 0).unwrap_or(RUNTIME_PORT)
}
