//! What the command line reads and writes whole: our own kinds, and the ConfigMaps of a spec directory.

use std::fmt;

use anyhow::{Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::kind::{API_VERSION, Kind};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// In the order in which they can be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    ConfigMap,
    Own(Kind),
}

impl From<Kind> for Resource {
    fn from(kind: Kind) -> Self {
        Self::Own(kind)
    }
}

impl PartialEq<Kind> for Resource {
    fn eq(&self, kind: &Kind) -> bool {
        *self == Self::Own(*kind)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Resource {
    /// Those that spec directories hold, in the order of an apply. Versions are published, and not written.
    pub fn in_specs() -> impl Iterator<Item = Self> {
        let own = Kind::ALL.iter().copied().filter(|kind| match kind {
            Kind::FunctionVersion => false,
            Kind::Environment | Kind::Package | Kind::Function | Kind::FunctionAlias | Kind::CanaryConfig => true,
            Kind::HttpTrigger | Kind::KubernetesWatchTrigger | Kind::TimeTrigger | Kind::MessageQueueTrigger => true,
        });
        [Self::ConfigMap].into_iter().chain(own.map(Self::Own))
    }

    pub fn own(self) -> Option<Kind> {
        match self {
            Self::ConfigMap => None,
            Self::Own(kind) => Some(kind),
        }
    }

    pub fn name(self) -> &'static str {
        self.own().map_or("ConfigMap", Kind::name)
    }

    /// The API's path for its objects in a namespace, or with `None` in all.
    pub fn collection(self, namespace: Option<&str>) -> String {
        let scope = namespace.map(|namespace| format!("namespaces/{}/", escaped(namespace))).unwrap_or_default();
        match self {
            Self::ConfigMap => format!("/api/v1/{scope}configmaps"),
            Self::Own(kind) => format!("/apis/{API_VERSION}/{scope}{}", kind.plural()),
        }
    }

    pub fn path(self, namespace: &str, name: &str) -> Result<String> {
        // Any of these would name the collection, and deleting that deletes everything.
        ensure!(!name.trim_matches('.').is_empty(), "'{name}' is not the name of a {self}");
        Ok(format!("{}/{}", self.collection(Some(namespace)), escaped(name)))
    }
}

/// `text` as one segment of a path, or one value of a query.
pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
