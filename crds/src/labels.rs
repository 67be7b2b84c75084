//! Label and annotation keys. Those without a prefix are Fission's, and users' selectors rely on them.

use std::collections::BTreeMap;

pub const EXECUTOR_TYPE: &str = "executorType";
pub const ENVIRONMENT_NAME: &str = "environmentName";
pub const ENVIRONMENT_NAMESPACE: &str = "environmentNamespace";
pub const ENVIRONMENT_UID: &str = "environmentUid";
/// "true" on a warm pod, "false" once it holds a function.
pub const MANAGED: &str = "managed";
pub const FUNCTION_NAME: &str = "functionName";
pub const FUNCTION_NAMESPACE: &str = "functionNamespace";
pub const FUNCTION_UID: &str = "functionUid";
/// On the pods of a Deployment: the id of their pod set.
pub const POD_SET: &str = "fission.io/pod-set";
pub const FUNCTION_GENERATION: &str = "fission.io/function-generation";
pub const FUNCTION_VERSION: &str = "fission.io/function-version";
pub const SERVED: &str = "fission.io/served";
pub const REVISION: &str = "fission.io/revision";

/// On the versions and aliases of a function.
pub const OF_FUNCTION_NAME: &str = "fission.io/function-name";
pub const OF_FUNCTION_UID: &str = "fission.io/function-uid";
/// Annotations on a version.
pub const DESCRIPTION: &str = "fission.io/description";
pub const SOURCE_PACKAGE: &str = "fission.io/source-package";
/// An annotation on a Function or an alias: what rollbacks have left behind, so that the next one goes further.
pub const ROLLED_BACK: &str = "fission.io/rolled-back";
/// An annotation on an alias. A new value ends what a canary has done to it.
pub const MOVED_AT: &str = "fission.io/moved-at";

pub const BUILDER_ENVIRONMENT_NAME: &str = "envName";
pub const BUILDER_ENVIRONMENT_NAMESPACE: &str = "envNamespace";
/// "build", "download" or "spare", on the pods that work for a Package.
pub const JOB: &str = "fission.io/job";
pub const PACKAGE_UID: &str = "fission.io/package-uid";

pub const TRIGGER_NAME: &str = "triggerName";
pub const TRIGGER_NAMESPACE: &str = "triggerNamespace";

/// With the value [`FISSILE`], on every object that the operator creates.
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const FISSILE: &str = "fissile";
/// Selects the objects that the operator created.
pub const MANAGED_BY_FISSILE: &str = "app.kubernetes.io/managed-by=fissile";

/// With the value [`STRICT`] on a namespace, a reference to a missing object is denied.
pub const REFERENCES: &str = "fission.io/references";
pub const STRICT: &str = "strict";

/// Selects the ServiceAccounts that functions may have.
pub const FUNCTIONS_ALLOWED: &str = "fission.io/functions=allowed";

/// An annotation on a namespace: the host of its routes that name none.
pub const DEFAULT_HOST: &str = "fission.io/default-host";
/// An annotation on an HTTPTrigger: the namespaces whose newer routes may take its calls, separated by commas, or `*`.
pub const SHARED_WITH: &str = "fission.io/shared-with";

/// Deployment tools keep their records in these. On a pod they would mislead, and roll it for nothing.
const TOOL_ANNOTATIONS: [&str; 7] = [
    "argocd.argoproj.io/",
    "kapp.k14s.io/",
    "kubectl.kubernetes.io/last-applied-configuration",
    "meta.helm.sh/",
    "fission-name",
    "fission-uid",
    ROLLED_BACK,
];

pub fn without_tool_annotations(annotations: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut others = annotations.clone();
    others.retain(|key, _| !TOOL_ANNOTATIONS.iter().any(|start| key.starts_with(start)));
    others
}

/// What to tell the author of an object whose account lacks [`FUNCTIONS_ALLOWED`].
pub fn account_not_allowed(namespace: &str, name: &str) -> String {
    format!(
        "ServiceAccount {name} does not exist, or is not open to functions; \
         to open it, run: kubectl -n {namespace} label serviceaccount {name} {FUNCTIONS_ALLOWED}"
    )
}

/// Labels or annotations from pairs.
pub fn map<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}
