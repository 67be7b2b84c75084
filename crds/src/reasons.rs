//! The reasons of conditions that another controller, or the command line, acts on.
//!
//! The name of a variant is the `reason` that users see in conditions and Events.

use std::str::FromStr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use strum::{EnumString, IntoStaticStr};

pub const INVALID_SPEC: &str = "InvalidSpec";
/// Of a timer whose schedule matches no date.
pub const NEVER_RUNS: &str = "NeverRuns";
/// Of an alias whose version cannot start until somebody acts.
pub const VERSION_FAILED: &str = "VersionFailed";
/// Of an alias whose version has a trouble that may pass.
pub const VERSION_NOT_READY: &str = "VersionNotReady";

/// A condition's reason, if it is one of the enum `R`.
pub fn of<R: FromStr>(condition: &Condition) -> Option<R> {
    condition.reason.parse().ok()
}

/// Whether a condition says that something is wrong, and not just that it is on its way.
pub fn is_trouble(condition: &Condition) -> bool {
    let is_on_its_way = of::<InProgress>(condition).is_some()
        || of(condition) == Some(ReferenceReason::PackageNotReady)
        || of(condition) == Some(PodReason::PodStarting);
    condition.status == "False" && !is_on_its_way
}

/// Work that will make an object Ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum InProgress {
    Building,
    Downloading,
    Loading,
    PoolWarming,
    Queued,
}

/// Why an object cannot use another that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum ReferenceReason {
    ConfigMapNotFound,
    EnvironmentInvalid,
    EnvironmentNotFound,
    FunctionNotFound,
    KeyNotFound,
    PackageBuildFailed,
    PackageEmpty,
    PackageInvalid,
    PackageNotFound,
    PackageNotReady,
    SecretNotFound,
}

impl ReferenceReason {
    pub fn is_absent(self) -> bool {
        match self {
            Self::ConfigMapNotFound
            | Self::EnvironmentNotFound
            | Self::FunctionNotFound
            | Self::KeyNotFound
            | Self::PackageNotFound
            | Self::SecretNotFound => true,
            Self::EnvironmentInvalid
            | Self::PackageBuildFailed
            | Self::PackageEmpty
            | Self::PackageInvalid
            | Self::PackageNotReady => false,
        }
    }

    pub fn is_about_package(self) -> bool {
        matches!(
            self,
            Self::PackageBuildFailed
                | Self::PackageEmpty
                | Self::PackageInvalid
                | Self::PackageNotFound
                | Self::PackageNotReady
        )
    }
}

/// Why a function gets no working pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum PodReason {
    AgentUnreachable,
    CallTimedOut,
    CodeUnavailable,
    ContainerNotCreated,
    CrashLoop,
    ImagePullFailed,
    LoadFailed,
    LoadTimedOut,
    NamespaceNotReady,
    NodeLost,
    OutOfMemory,
    PodFailed,
    PodNotReady,
    PodRefused,
    PodStarting,
    RuntimeExited,
    RuntimeNotListening,
    Unschedulable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// It may pass by itself, as when an autoscaler adds a node. Calls wait.
    Wait,
    /// The fault is the platform's. Calls fail, and another attempt follows soon, with or without a call.
    Soon,
    /// It probably lasts until the user changes something. Calls fail, and attempts become rare.
    Later,
}

impl PodReason {
    pub fn retry(self) -> Retry {
        match self {
            Self::AgentUnreachable
            | Self::NamespaceNotReady
            | Self::NodeLost
            | Self::PodNotReady
            | Self::PodStarting
            | Self::RuntimeNotListening
            | Self::Unschedulable => Retry::Wait,
            Self::CodeUnavailable => Retry::Soon,
            Self::CallTimedOut
            | Self::ContainerNotCreated
            | Self::CrashLoop
            | Self::ImagePullFailed
            | Self::LoadFailed
            | Self::LoadTimedOut
            | Self::OutOfMemory
            | Self::PodFailed
            | Self::PodRefused
            | Self::RuntimeExited => Retry::Later,
        }
    }

    pub fn is_lack_of_room(self) -> bool {
        matches!(self, Self::Unschedulable | Self::PodRefused)
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::Timestamp;

    use super::*;
    use crate::{Verdict, conditions};

    #[test]
    fn what_is_on_its_way_is_no_trouble_and_an_unknown_reason_is() {
        let is_trouble_with = |reason: &'static str| {
            let mut all = Vec::new();
            conditions::set(&mut all, conditions::READY, &Verdict::no(reason, ""), None, Timestamp::UNIX_EPOCH);
            is_trouble(&all[0])
        };
        for reason in ["Building", "Downloading", "Loading", "PackageNotReady", "PodStarting", "PoolWarming", "Queued"]
        {
            assert!(!is_trouble_with(reason), "{reason}");
        }
        assert!(["CrashLoop", "PackageNotFound", "OfANewerOperator"].into_iter().all(is_trouble_with));
    }
}
