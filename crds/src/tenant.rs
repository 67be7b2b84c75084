//! FissionTenant: a namespace that a limited install serves.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;

use crate::encoding::api_types;

/// Says who made a tenant. The chart writes [`FROM_CHART`].
pub const TENANT_SOURCE: &str = "fission.io/managed-by";
pub const FROM_CHART: &str = "chart";

api_types! {
    /// A namespace whose functions are served.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "FissionTenant", status = "FissionTenantStatus")]
    #[kube(derive = "PartialEq", derive = "Default", doc = "Adds a namespace to an install that does not serve all.")]
    #[schemars(extend("required" = ["namespace"]))]
    pub struct FissionTenantSpec {
        /// The namespace. It need not exist yet.
        #[schemars(pattern(r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"))]
        pub namespace: String,
        /// Stored, but not used: pods run in their function's namespace.
        pub function_namespace: String,
        /// Stored, but not used: builds run in their Package's namespace.
        pub builder_namespace: String,
    }

    pub struct FissionTenantStatus {
        pub conditions: Vec<Condition>,
        pub observed_generation: i64,
    }
}

impl FissionTenant {
    /// `None` once it is being deleted.
    pub fn enrolled_namespace(&self) -> Option<&str> {
        self.metadata.deletion_timestamp.is_none().then_some(&self.spec.namespace)
    }

    pub fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}

/// The namespaces that an install serves besides those of its tenants. `None` stands for all.
pub fn listed_namespaces(setting: &[String], is_tenants_only: bool) -> Option<BTreeSet<&str>> {
    let names: BTreeSet<_> = setting.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    (is_tenants_only || !names.is_empty()).then_some(names)
}
