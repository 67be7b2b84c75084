//! How one process tells the router which function to call.

use std::fmt;

use crate::headers::function_path;

/// A whole reference to a function. Only the router resolves it to a set of pods.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Callee {
    pub namespace: String,
    pub name: String,
    /// An alias or a version. Without one, the Function's own spec is meant.
    pub qualifier: Option<String>,
}

impl Callee {
    pub fn function(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into(), qualifier: None }
    }

    /// Its path on the router's internal port.
    pub fn path(&self) -> String {
        function_path(&self.namespace, &self.qualified_name())
    }

    /// `name`, or `name:qualifier`.
    pub fn qualified_name(&self) -> String {
        match &self.qualifier {
            Some(qualifier) => format!("{}:{qualifier}", self.name),
            None => self.name.clone(),
        }
    }
}

/// `namespace/name`, or `namespace/name:qualifier`.
impl fmt::Display for Callee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.qualified_name())
    }
}
