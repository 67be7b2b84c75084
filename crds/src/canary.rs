//! CanaryConfig: a gradual move of a route's calls from one function to another.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;

use crate::encoding::api_types;

/// The values of a CanaryConfig's `status.status`.
pub mod canary_status {
    pub const PENDING: &str = "pending";
    pub const SUCCEEDED: &str = "succeeded";
    pub const FAILED: &str = "failed";
    pub const ABORTED: &str = "aborted";
}

api_types! {
    /// Which route moves to which function, how fast, and when to turn back.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "CanaryConfig", namespaced, status = "CanaryConfigStatus")]
    #[kube(derive = "PartialEq", derive = "Default", doc = "Moves a route to a new function step by step.")]
    #[schemars(extend("required" = ["trigger", "newfunction", "oldfunction"]))]
    pub struct CanaryConfigSpec {
        /// An HTTPTrigger with function-weights, or one that calls an alias.
        pub trigger: String,
        /// The Function, or with an alias the version, that gains weight.
        pub newfunction: String,
        /// The Function or version that loses weight, and gets it all back on failure.
        pub oldfunction: String,
        /// Percentage points to move at each step.
        pub weightincrement: i32,
        /// Time between steps, such as 2m.
        pub duration: String,
        /// The highest percentage of the new function's calls that may answer 400 or above.
        pub failurethreshold: i32,
        /// "status-code", or empty.
        pub failure_type: String,
    }

    pub struct CanaryConfigStatus {
        pub conditions: Vec<Condition>,
        pub observed_generation: i64,
        /// pending, succeeded, failed or aborted.
        pub status: String,
        /// The new function's share of the calls, in percent.
        pub weight: Option<i32>,
    }
}

impl CanaryConfig {
    /// How it ended, unless its spec has been edited since, which starts it again.
    pub fn ending(&self) -> Option<&'static str> {
        use canary_status::{ABORTED, FAILED, SUCCEEDED};
        let status = self.status.as_ref()?;
        // Fission records no generation.
        let is_current =
            status.observed_generation == 0 || Some(status.observed_generation) == self.metadata.generation;
        [SUCCEEDED, FAILED, ABORTED].into_iter().find(|phase| is_current && status.status == *phase)
    }
}
