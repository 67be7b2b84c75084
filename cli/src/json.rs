//! Reads and edits objects by dotted paths. Objects stay JSON, so that an update keeps the fields we do not know.

use serde_json::{Map, Value};

pub trait Fields {
    /// Null if it is absent.
    fn at(&self, path: &str) -> &Value;

    /// Makes the objects on the way to the field, and the field.
    fn entry(&mut self, path: &str) -> &mut Value;

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn pairs(&self, path: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(path).as_object().into_iter().flatten()
    }

    fn name(&self) -> &str {
        self.text("metadata.name")
    }

    fn namespace(&self) -> &str {
        self.text("metadata.namespace")
    }

    fn condition(&self, name: &str) -> &Value {
        let found = self.items("status.conditions").iter().find(|it| it.text("type").eq_ignore_ascii_case(name));
        found.unwrap_or(&Value::Null)
    }

    /// The condition, unless it speaks of an earlier spec.
    fn current_condition(&self, name: &str) -> &Value {
        let condition = self.condition(name);
        let observed = &condition["observedGeneration"];
        if observed.is_null() || observed == self.at("metadata.generation") { condition } else { &Value::Null }
    }

    fn set(&mut self, path: &str, value: impl Into<Value>) {
        *self.entry(path) = value.into();
    }

    /// Leaves the field alone if the flag was not given.
    fn set_given<T: Clone + Into<Value>>(&mut self, path: &str, flag: &Option<T>) {
        if let Some(value) = flag {
            self.set(path, value.clone());
        }
    }

    /// Replaces a list, unless the flag was not given.
    fn set_list<T: Into<Value>>(&mut self, path: &str, items: impl IntoIterator<Item = T>) {
        let items: Vec<Value> = items.into_iter().map(Into::into).collect();
        if !items.is_empty() {
            self.set(path, items);
        }
    }

    /// Adds to a map, whose keys may hold dots.
    fn merge(&mut self, path: &str, pairs: &[(String, String)]) {
        for (key, value) in pairs {
            members(self.entry(path)).insert(key.clone(), value.as_str().into());
        }
    }

    fn unset(&mut self, path: &str) {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        if !self.at(path).is_null() {
            members(self.entry(parent)).remove(key);
        }
    }
}

impl Fields for Value {
    fn at(&self, path: &str) -> &Value {
        path.split_terminator('.').fold(self, |value, key| &value[key])
    }

    fn entry(&mut self, path: &str) -> &mut Value {
        path.split_terminator('.').fold(self, |value, key| members(value).entry(key).or_insert(Value::Null))
    }
}

pub fn members(value: &mut Value) -> &mut Map<String, Value> {
    if !value.is_object() {
        *value = Map::new().into();
    }
    value.as_object_mut().expect("it was just made an object")
}

/// A scalar as a person would write it.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
