//! The names that processes use for objects and for loaded code.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The `metadata.uid` of a Kubernetes object.
pub type Uid = Arc<str>;

/// Names a set of pods that is scaled, rolled out and queued for as one.
///
/// It is the key in the fleet, in the routers' queues and in the agents. Users and runtimes never see it: they see the
/// Function's name and UID, so one Function can have several sets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PodSetId(Arc<str>);

impl PodSetId {
    /// The set that runs a Function's own spec.
    pub fn of_function(uid: &str) -> Self {
        Self(uid.into())
    }

    /// The set that runs the FunctionVersion with this UID.
    pub fn of_version(uid: &str) -> Self {
        Self(uid.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for PodSetId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

/// Names all that a pod was loaded with. No two pod sets share a revision.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub u64);

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Debug for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Revision {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Revision {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
