//! Gives a YAML tree the types and spellings of an OpenAPI schema, as leniently as Fission's decoder does.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::prelude::*;
use serde_json::{Map, Value, json};

use super::values::{self, Filling};
use crate::json::Fields;
use crate::kind::{API_VERSION, Kind, KindExt};
use crate::yaml::{Fault, Member, Node, Shape};

/// What an exported object carries, and the cluster sets.
const SET_BY_THE_CLUSTER: [&str; 9] = [
    "status",
    "metadata.creationTimestamp",
    "metadata.finalizers",
    "metadata.generation",
    "metadata.managedFields",
    "metadata.ownerReferences",
    "metadata.resourceVersion",
    "metadata.selfLink",
    "metadata.uid",
];

pub static METADATA: LazyLock<Value> = LazyLock::new(|| {
    let (text, map) =
        (json!({"type": "string"}), json!({"type": "object", "additionalProperties": {"type": "string"}}));
    let properties = json!({"name": text, "namespace": text, "labels": map, "annotations": map});
    json!({"type": "object", "required": ["name"], "properties": properties})
});

/// What was noticed while one document was read.
pub struct Reading<'a> {
    filling: &'a Filling,
    /// Whether a number or a switch still waits for its value.
    pub has_gaps: bool,
    pub errors: Vec<Fault>,
    pub warnings: Vec<Fault>,
    /// By paths such as `spec.secrets[0].name`.
    pub lines: HashMap<String, usize>,
}

impl<'a> Reading<'a> {
    pub fn new(filling: &'a Filling) -> Self {
        Self { filling, has_gaps: false, errors: Vec::new(), warnings: Vec::new(), lines: HashMap::new() }
    }

    pub fn config_map(&mut self, root: &Node) -> Value {
        let map_of = |values: Value| json!({"type": "object", "additionalProperties": values});
        let (text, switch) = (json!({"type": "string"}), json!({"type": "boolean"}));
        let (data, bytes) = (map_of(text.clone()), map_of(json!({"type": "string", "format": "byte"})));
        let head = [("apiVersion", &text), ("kind", &text), ("metadata", &*METADATA)];
        let content = [("data", &data), ("binaryData", &bytes), ("immutable", &switch)];
        let mut object = self.record(root, &[head, content].concat(), &["metadata"]);
        // The API server keeps no empty map.
        crate::json::members(&mut object).retain(|_, field| *field != json!({}));
        object.set("apiVersion", "v1");
        object.set("kind", "ConfigMap");
        object
    }

    pub fn object(&mut self, kind: Kind, root: &Node) -> Value {
        let text = json!({"type": "string"});
        let parts = [("apiVersion", &text), ("kind", &text), ("metadata", &*METADATA), ("spec", kind.schema())];
        let mut object = self.record(root, &parts, &["metadata", "spec"]);
        object.set("apiVersion", API_VERSION);
        object.set("kind", kind.name());
        object
    }

    /// A document with these keys, each with its schema.
    pub fn record(&mut self, root: &Node, keys: &[(&str, &Value)], required: &[&str]) -> Value {
        self.lines.insert(String::new(), root.line);
        let Shape::Map(members) = &root.shape else { return self.wrong(root, "", "a map") };
        self.fields(members, keys, required, "")
    }

    /// Values are filled into the tree and not into the file's text, so that none can change its structure.
    fn value(&mut self, node: &Node, schema: &Value, path: &str) -> Value {
        match (node.text().filter(|text| text.contains("${")), self.filling) {
            (Some(text), Filling::With(values)) => match values::fill(text, values) {
                Ok(filled) if schema.text("type").is_empty() && schema["x-kubernetes-int-or-string"] != true => {
                    filled.into()
                }
                Ok(filled) => self.typed(&node.with_text(filled.into_owned()), schema, path),
                Err(why) => {
                    self.errors.push(Fault::new(node.line, format!("{path}: {why}")));
                    Value::Null
                }
            },
            (Some(text), Filling::Deferred) if ["integer", "number", "boolean"].contains(&schema.text("type")) => {
                self.has_gaps = true;
                text.into()
            }
            _ => self.typed(node, schema, path),
        }
    }

    fn typed(&mut self, node: &Node, schema: &Value, path: &str) -> Value {
        let is_either = schema["x-kubernetes-int-or-string"] == true;
        match (&node.shape, schema.text("type")) {
            (Shape::Null, _) => Value::Null,
            (Shape::Scalar { text, is_plain }, _) if is_either => {
                integer(text).filter(|_| *is_plain).map_or_else(|| text.as_str().into(), Value::from)
            }
            (Shape::Scalar { text, .. }, "string") => self.string(node, text, schema, path),
            (Shape::Scalar { text, .. }, "integer") => {
                let fits = |number: &i64| schema["format"] != "int32" || i32::try_from(*number).is_ok();
                integer(text)
                    .filter(fits)
                    .map_or_else(|| self.wrong(node, path, "a whole number in range"), Value::from)
            }
            (Shape::Scalar { text, .. }, "boolean") => {
                boolean(text).map_or_else(|| self.wrong(node, path, "true or false"), Value::from)
            }
            (Shape::Scalar { text, .. }, "number") => {
                let whole = integer(text).map(Value::from);
                let number = whole.or_else(|| serde_json::Number::from_f64(text.parse().ok()?).map(Value::from));
                number.unwrap_or_else(|| self.wrong(node, path, "a number"))
            }
            (Shape::Scalar { .. }, "") => node.to_json(),
            (Shape::List(items), "array" | "") if !is_either => {
                let present = items.iter().filter(|item| !matches!(item.shape, Shape::Null));
                let item = |(index, item): (usize, &std::rc::Rc<Node>)| {
                    let path = format!("{path}[{index}]");
                    self.lines.insert(path.clone(), item.line);
                    self.value(item, &schema["items"], &path)
                };
                present.enumerate().map(item).collect()
            }
            (Shape::Map(members), "object" | "") if schema["properties"].is_object() => {
                let keys: Vec<_> = schema.pairs("properties").map(|(key, schema)| (key.as_str(), schema)).collect();
                let required: Vec<_> = schema.items("required").iter().filter_map(Value::as_str).collect();
                self.fields(members, &keys, &required, path)
            }
            (Shape::Map(members), "object" | "") if !is_either => {
                let inner = &schema["additionalProperties"];
                let entry = |member: &Member| {
                    let path = joined(path, &member.key);
                    self.lines.insert(path.clone(), member.line);
                    match self.value(&member.value, inner, &path) {
                        Value::Null => (inner["type"] == "string").then(|| (member.key.clone(), "".into())),
                        value => Some((member.key.clone(), value)),
                    }
                };
                members.iter().filter_map(entry).collect::<Map<_, _>>().into()
            }
            (_, "object") => self.wrong(node, path, "a map"),
            (_, "array") => self.wrong(node, path, "a list"),
            _ => self.wrong(node, path, "a single value"),
        }
    }

    fn string(&mut self, node: &Node, text: &str, schema: &Value, path: &str) -> Value {
        if schema["format"] == "byte" || path.ends_with(".literal") {
            let joined: String = text.split_ascii_whitespace().collect();
            return if BASE64_STANDARD.decode(&joined).is_ok() {
                joined.into()
            } else {
                self.wrong(node, path, "base64")
            };
        }
        let choices = schema.items("enum");
        if choices.is_empty() || choices.iter().any(|choice| choice == text) {
            return text.into();
        }
        self.wrong(node, path, &format!("one of {}", schema["enum"]))
    }

    fn fields(&mut self, members: &[Member], keys: &[(&str, &Value)], required: &[&str], path: &str) -> Value {
        let (mut object, errors_before) = (Map::new(), self.errors.len());
        for member in members {
            let exact = keys.iter().find(|(key, _)| *key == member.key);
            let Some((key, schema)) =
                exact.or_else(|| keys.iter().find(|(key, _)| key.eq_ignore_ascii_case(&member.key)))
            else {
                self.unknown_key(member, keys, path);
                continue;
            };
            let path = joined(path, key);
            if let Some(first) = self.lines.insert(path.clone(), member.line) {
                self.errors.push(Fault::new(member.line, format!("{path}: line {first} gives this key already")));
            }
            let value = self.value(&member.value, schema, &path);
            object.extend((!value.is_null()).then(|| (key.to_string(), value)));
        }
        if self.errors.len() == errors_before {
            let line = self.lines.get(path).copied().unwrap_or(1);
            let missing = required.iter().filter(|key| !object.contains_key(**key));
            self.errors
                .extend(missing.map(|key| Fault::new(line, format!("{}: this key is required", joined(path, key)))));
        }
        object.into()
    }

    /// A key of a later release is passed over. A misspelt one would take a setting off the object.
    fn unknown_key(&mut self, member: &Member, keys: &[(&str, &Value)], parent: &str) {
        let path = joined(parent, &member.key);
        if SET_BY_THE_CLUSTER.iter().any(|known| known.eq_ignore_ascii_case(&path)) {
            return;
        }
        match resembled(&member.key, keys.iter().map(|(key, _)| *key)) {
            Some(known) => {
                let message = format!("{path}: this key is unknown; did you mean {}?", joined(parent, known));
                self.errors.push(Fault::new(member.line, message));
            }
            None => {
                self.warnings.push(Fault::new(member.line, format!("{path}: this key is unknown, and is left out")))
            }
        }
    }

    fn wrong(&mut self, node: &Node, path: &str, expected: &str) -> Value {
        let found = match &node.shape {
            Shape::Scalar { text, .. } => format!("{:?}", text.chars().take(40).collect::<String>()),
            Shape::List(_) => "a list".to_owned(),
            _ => "a map".to_owned(),
        };
        let place = if path.is_empty() { "the document" } else { path };
        self.errors.push(Fault::new(node.line, format!("{place}: expected {expected}, found {found}")));
        Value::Null
    }
}

/// The known key that is a slip of the fingers away, whatever the case and the separators.
fn resembled<'k>(key: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let plain = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    let key = plain(key);
    let slips = |other: &str| {
        let allowed = if other.len() < 8 { 1 } else { 2 };
        let is_comparable = key.len().abs_diff(other.len()) <= allowed;
        is_comparable.then(|| strsim::osa_distance(&key, &plain(other))).filter(|slips| *slips <= allowed)
    };
    known.filter_map(|other| Some((slips(other)?, other))).min().map(|(_, other)| other)
}

fn joined(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

/// As YAML 1.1 has it, which Kubernetes follows: `0644` is octal.
fn integer(text: &str) -> Option<i64> {
    let text = text.replace('_', "");
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)].into_iter();
    let mut in_a_base =
        prefixed.filter_map(|(prefix, base)| i64::from_str_radix(text.strip_prefix(prefix)?, base).ok());
    let whole_float = || text.parse::<f64>().ok().filter(|it| it.fract() == 0.0 && it.abs() < 1e15).map(|it| it as i64);
    in_a_base.next().or_else(|| text.parse().ok()).or_else(whole_float)
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        _ => None,
    }
}

/// Adds what the API server would, so that a spec can be compared with the stored one.
pub fn add_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| add_defaults(item, &schema["items"])),
        Value::Object(object) => {
            object.retain(|_, member| !member.is_null());
            for (key, inner) in schema.pairs("properties") {
                if !inner["default"].is_null() {
                    object.entry(key).or_insert_with(|| inner["default"].clone());
                }
                object.get_mut(key).into_iter().for_each(|member| add_defaults(member, inner));
            }
        }
        _ => {}
    }
}
