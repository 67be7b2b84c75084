//! Names, hosts and references.

use super::Report;
use crate::{FunctionReference, function_of_version};

/// Names go into label values, which hold no more than this.
pub const NAME_LIMIT: usize = 63;

pub fn is_label(text: &str) -> bool {
    let is_inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=NAME_LIMIT).contains(&text.len())
        && text.chars().all(is_inner)
        && !text.starts_with('-')
        && !text.ends_with('-')
}

/// A Kubernetes object's name. Unlike in DNS, a part may be longer than a label.
pub(super) fn is_object_name(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_edge) && part.ends_with(is_edge) && part.chars().all(|c| is_edge(c) || c == '-')
    };
    text.len() <= 253 && text.split('.').all(is_part)
}

pub(super) fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_label)
}

/// A DNS name in any letter case, with an optional port, as in a Host header.
pub fn is_host(text: &str) -> bool {
    let (name, port) = text.split_once(':').unwrap_or((text, "80"));
    is_dns_name(&name.to_ascii_lowercase()) && !port.starts_with('+') && port.parse::<u16>().is_ok()
}

pub(super) fn is_label_value(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.is_empty()
        || text.len() <= NAME_LIMIT
            && text.starts_with(is_edge)
            && text.ends_with(is_edge)
            && text.chars().all(|c| is_edge(c) || "-_.".contains(c))
}

/// The key of a label or an annotation.
pub(super) fn is_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("none", text));
    is_object_name(prefix) && !name.is_empty() && is_label_value(name)
}

/// The name of an HTTP header or method.
pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}

impl Report<'_> {
    /// For kinds whose names become label values.
    pub(super) fn own_name(&mut self) {
        let length = self.name.len();
        if length > NAME_LIMIT {
            self.add(
                "metadata.name",
                format!("it has {length} characters and must fit a label; shorten it to {NAME_LIMIT}"),
            );
        }
    }

    pub(super) fn object_name(&mut self, field: &str, name: &str) {
        if name.is_empty() {
            self.add(field, "it is empty; name the object");
        } else if !is_object_name(name) {
            self.add(field, format!("{name:?} is not a valid name; use lower-case letters, digits, \"-\" and \".\""));
        }
    }

    pub(super) fn optional_object_name(&mut self, field: &str, name: &str) {
        if !name.is_empty() {
            self.object_name(field, name);
        }
    }

    /// The name of an Environment, a Function or an HTTPTrigger.
    pub(super) fn short_name(&mut self, field: &str, name: &str) {
        if name.len() > NAME_LIMIT {
            self.add(field, format!("no such object can have a name of over {NAME_LIMIT} characters; correct it"));
        } else {
            self.object_name(field, name);
        }
    }

    pub(super) fn own_namespace(&mut self, field: &str, namespace: &str) {
        if !namespace.is_empty() && !self.namespace.is_empty() && namespace != self.namespace {
            let own = self.namespace;
            self.add(field, format!("{namespace:?} is another namespace, which a reference may not reach; leave it empty or write {own:?}"));
        }
    }

    pub(super) fn function_reference(&mut self, reference: &FunctionReference, allow_weights: bool) {
        match reference.r#type.as_str() {
            "" | FunctionReference::BY_NAME => self.short_name("spec.functionref.name", &reference.name),
            FunctionReference::BY_WEIGHTS if allow_weights => self.weights(reference),
            FunctionReference::BY_WEIGHTS => {
                self.add("spec.functionref.type", "only an HTTPTrigger can use function-weights; write \"name\"");
            }
            other => self.one_of(
                "spec.functionref.type",
                other,
                &[FunctionReference::BY_NAME, FunctionReference::BY_WEIGHTS],
            ),
        }
        if !reference.alias.is_empty() && !reference.version.is_empty() {
            self.add("spec.functionref.alias", "a reference cannot have both an alias and a version; remove one");
        } else if reference.is_weighted() && reference.qualifier().is_some() {
            self.add("spec.functionref.type", "an alias or a version belongs to one function; write \"name\"");
        } else if !reference.version.is_empty() {
            self.version_of("spec.functionref.version", &reference.version, &reference.name);
        } else if function_of_version(&reference.alias) == Some(&reference.name) {
            self.add("spec.functionref.alias", "it is the name of a version; put it in spec.functionref.version");
        } else {
            self.optional_object_name("spec.functionref.alias", &reference.alias);
        }
    }

    fn weights(&mut self, reference: &FunctionReference) {
        for (name, weight) in &reference.functionweights {
            let field = format!("spec.functionref.functionweights[{name}]");
            self.short_name(&field, name);
            self.not_negative(&field, *weight);
        }
        if reference.targets().next().is_none() {
            self.add("spec.functionref.functionweights", "no function would get a call; give one a weight above 0");
        }
    }
}
