//! FunctionVersion: a Function, its code and its Environment, as they were at one time.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, OwnerReference, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::ObjectMeta;
use kube::{CustomResource, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::encoding::{self, any_object, api_types, given, is_unset};
use crate::{Artifact, Code, Environment, EnvironmentSpec, Function, FunctionSpec, conditions, labels, sha256_hex};

pub const DIGEST_PREFIX: &str = "sha256:";
/// How many versions are kept where nothing says otherwise.
pub const DEFAULT_RETAIN: u32 = 10;

api_types! {
    /// What was published. It cannot be changed.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "FunctionVersion", namespaced, status = "FunctionVersionStatus")]
    #[kube(derive = "PartialEq", derive = "Default", doc = "A Function and its code, as they were when published.")]
    #[schemars(extend("required" = ["functionName", "sequence", "snapshot", "packageDigest"]))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self == oldSelf",
        "message": "a version's spec cannot change; publish a new version instead",
    }]))]
    pub struct FunctionVersionSpec {
        pub function_name: String,
        #[serde(rename = "functionUID")]
        pub function_uid: String,
        pub function_generation: i64,
        /// Counts the function's versions, from 1.
        pub sequence: i64,
        /// The Function's spec, without versioning and allowCallers.
        #[serde(deserialize_with = "encoding::read_unpruned", serialize_with = "encoding::write")]
        #[schemars(schema_with = "any_object")]
        pub snapshot: Box<FunctionSpec>,
        /// "sha256:" and the checksum of the code.
        pub package_digest: String,
        /// The Environment's generation at that time.
        pub env_observed_generation: i64,
        /// The runtime image that the version runs.
        pub env_runtime_image: String,
        pub published_at: Option<Time>,
        /// What else the version's pods are made from. Without it, the snapshot's Package and today's Environment are.
        pub pinned: Option<Pinned>,
    }

    pub struct Pinned {
        /// The Function's labels and annotations.
        pub function: PinnedMetadata,
        /// The Environment's labels and annotations.
        pub environment: PinnedMetadata,
        #[serde(deserialize_with = "encoding::read_unpruned", serialize_with = "encoding::write")]
        #[schemars(schema_with = "any_object")]
        pub environment_spec: Box<EnvironmentSpec>,
        /// The code, if it was a literal.
        #[schemars(with = "String", extend("format" = "byte"))]
        pub literal: Option<ByteString>,
        /// The code, if it is in the store.
        pub artifact: Option<Artifact>,
    }

    pub struct PinnedMetadata {
        pub labels: BTreeMap<String, String>,
        pub annotations: BTreeMap<String, String>,
    }

    /// When versions are published and collected without being asked for.
    pub struct Versioning {
        /// "auto" publishes each change. With "manual", only `fn publish` does.
        #[schemars(extend("default" = "auto"))]
        pub mode: String,
        /// How many of the newest versions are kept, beside those in use. Default 10.
        pub retain: Option<i32>,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FunctionVersionStatus {
    pub conditions: Vec<Condition>,
    pub observed_generation: i64,
    /// The revision that calls reach.
    #[serde(skip_serializing_if = "is_unset")]
    pub revision: String,
    /// Pods that hold the version.
    pub pods: u32,
}

impl Versioning {
    pub fn is_automatic(&self) -> bool {
        self.mode != "manual"
    }

    pub fn retain(&self) -> u32 {
        encoding::positive_or(self.retain.unwrap_or_default(), DEFAULT_RETAIN)
    }
}

pub fn version_name(function: &str, sequence: i64) -> String {
    format!("{function}-v{sequence}")
}

/// The function that a version of this name belongs to. `None` if it is not the name of a version.
pub fn function_of_version(name: &str) -> Option<&str> {
    let (function, sequence) = name.rsplit_once("-v")?;
    (!sequence.is_empty() && sequence.bytes().all(|byte| byte.is_ascii_digit())).then_some(function)
}

impl PinnedMetadata {
    fn of(object: &impl Resource) -> Self {
        Self { labels: object.labels().clone(), annotations: labels::without_tool_annotations(object.annotations()) }
    }

    fn laid_over(&self, metadata: ObjectMeta) -> ObjectMeta {
        ObjectMeta { labels: Some(self.labels.clone()), annotations: Some(self.annotations.clone()), ..metadata }
    }
}

impl FunctionVersionSpec {
    /// A function as it runs now. A container function has neither an Environment nor code.
    pub fn capture(function: &Function, environment: Option<&Environment>, code: Option<Code<'_>>) -> Self {
        let mut snapshot = function.versioned_spec();
        // Inline code is pinned like any other, and so is not held twice.
        if let Some(package) = function.package_name().filter(|_| function.has_inline_code()) {
            snapshot.package.packageref.name = package.into_owned();
            snapshot.package.function_name = function.entry_point().to_owned();
        }
        (snapshot.source, snapshot.deployment) = (None, None);

        let mut pinned = Pinned { function: PinnedMetadata::of(function), ..Pinned::default() };
        if let Some(environment) = environment {
            pinned.environment = PinnedMetadata::of(environment);
            // No pod of the function depends on these.
            *pinned.environment_spec =
                EnvironmentSpec { builder: Default::default(), poolsize: 0, ..environment.spec.clone() };
        }
        match code {
            Some(Code::Literal(bytes)) => pinned.literal = Some(ByteString(bytes.to_vec())),
            Some(Code::Stored(artifact)) => pinned.artifact = Some(artifact.clone()),
            None => {}
        }
        let sha256 = code.map_or_else(|| image_digest(function), |code| code.sha256());
        Self {
            function_name: function.name_any(),
            function_uid: function.uid().unwrap_or_default(),
            function_generation: function.metadata.generation.unwrap_or_default(),
            sequence: 0,
            snapshot: snapshot.into(),
            package_digest: format!("{DIGEST_PREFIX}{sha256}"),
            env_observed_generation: environment.and_then(|it| it.metadata.generation).unwrap_or_default(),
            env_runtime_image: environment.map(|it| it.spec.runtime.image.clone()).unwrap_or_default(),
            published_at: None,
            pinned: Some(pinned),
        }
    }

    /// The Function as it was.
    pub fn function(&self, namespace: &str) -> Function {
        let mut metadata = ObjectMeta {
            name: Some(self.function_name.clone()),
            namespace: Some(namespace.to_owned()),
            uid: Some(self.function_uid.clone()),
            generation: Some(self.function_generation),
            ..ObjectMeta::default()
        };
        if let Some(pinned) = &self.pinned {
            metadata = pinned.function.laid_over(metadata);
        }
        Function { metadata, spec: FunctionSpec::clone(&self.snapshot), status: None }
    }

    /// The Environment as it was, under the identity that it has now.
    pub fn environment(&self, current: &Environment) -> Environment {
        match &self.pinned {
            Some(pinned) => Environment {
                metadata: pinned.environment.laid_over(current.metadata.clone()),
                spec: EnvironmentSpec::clone(&pinned.environment_spec),
                status: None,
            },
            None => {
                let mut environment = current.clone();
                if let Some(image) = given(&self.env_runtime_image) {
                    image.clone_into(&mut environment.spec.runtime.image);
                }
                environment
            }
        }
    }

    /// `None` for a container function, and where the code is left to the snapshot's Package.
    pub fn code(&self) -> Option<Code<'_>> {
        let pinned = self.pinned.as_ref()?;
        let literal = pinned.literal.as_ref().map(|literal| Code::Literal(&literal.0));
        literal.or(pinned.artifact.as_ref().map(Code::Stored))
    }

    /// Whether a caller could tell the two apart. The number of idle pods and the name of the Package do not count.
    pub fn behaves_like(&self, other: &Self) -> bool {
        let behaviour = |version: &Self| {
            let settings = FunctionSpec {
                idletimeout: None,
                retain_pods: 0,
                provisioned_concurrency: None,
                tool: None,
                ..version.function("").settings()
            };
            (settings, version.pinned.as_ref().map(|pinned| pinned.environment_spec.clone()))
        };
        self.package_digest == other.package_digest && behaviour(self) == behaviour(other)
    }
}

/// The digest that a container function's image names, or else that of the image's name.
fn image_digest(function: &Function) -> String {
    let image = function.container().and_then(|container| container.image.as_deref()).unwrap_or_default();
    image.split_once("@sha256:").map_or_else(|| sha256_hex(image.as_bytes()), |(_, digest)| digest.to_owned())
}

impl FunctionVersion {
    /// The version to create after `newest`, or `None` if that one is what `captured` would give.
    pub fn after(
        newest: Option<&Self>,
        captured: FunctionVersionSpec,
        function: &Function,
        now: Timestamp,
    ) -> Option<Self> {
        if newest.is_some_and(|newest| newest.spec.behaves_like(&captured)) {
            return None;
        }
        let sequence = newest.map_or(0, |newest| newest.spec.sequence).saturating_add(1);
        let owner = function.owner_ref(&()).map(|owner| vec![OwnerReference { controller: Some(true), ..owner }]);
        let metadata = ObjectMeta {
            name: Some(version_name(&captured.function_name, sequence)),
            namespace: function.namespace(),
            labels: Some(labels::map([
                (labels::OF_FUNCTION_NAME, &captured.function_name),
                (labels::OF_FUNCTION_UID, &captured.function_uid),
            ])),
            annotations: function.package_name().map(|package| labels::map([(labels::SOURCE_PACKAGE, &package)])),
            owner_references: owner,
            ..ObjectMeta::default()
        };
        let spec = FunctionVersionSpec { sequence, published_at: Some(conditions::time(now)), ..captured };
        Some(Self { metadata, spec, status: None })
    }

    /// The Function as it was.
    pub fn function(&self) -> Function {
        self.spec.function(self.metadata.namespace.as_deref().unwrap_or_default())
    }

    /// Whether the Environment has been edited since the version was published. `None` if there is nothing to compare.
    pub fn has_drifted(&self, environment: Option<&Environment>) -> Option<bool> {
        let recorded = Some(self.spec.env_observed_generation).filter(|generation| *generation > 0)?;
        Some(environment?.metadata.generation != Some(recorded))
    }
}
