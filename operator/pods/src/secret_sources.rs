//! Which Secret values a pod's containers can read.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{KeyToPath, PodSpec};

/// For each Secret's name, the keys that are used. `None` stands for all of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecretSources(BTreeMap<String, BTreeSet<Option<String>>>);

impl SecretSources {
    pub fn of_pod(spec: &PodSpec) -> Self {
        Self::default().and_of_pod(spec)
    }

    pub fn and_of_pod(self, spec: &PodSpec) -> Self {
        let mut sources = self;
        for container in spec.init_containers.iter().flatten().chain(&spec.containers) {
            let variables = container.env.iter().flatten();
            for reference in variables.filter_map(|variable| variable.value_from.as_ref()?.secret_key_ref.as_ref()) {
                sources.add(&reference.name, [&reference.key]);
            }
            for reference in container.env_from.iter().flatten().filter_map(|source| source.secret_ref.as_ref()) {
                sources.add(&reference.name, None);
            }
        }
        for volume in spec.volumes.iter().flatten() {
            if let Some(secret) = &volume.secret {
                sources.add(secret.secret_name.as_deref().unwrap_or_default(), keys(&secret.items));
            }
            let projections = volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten());
            for secret in projections.filter_map(|projection| projection.secret.as_ref()) {
                sources.add(&secret.name, keys(&secret.items));
            }
        }
        sources
    }

    /// With no key, the whole Secret is used.
    fn add<'a>(&mut self, name: &str, keys: impl IntoIterator<Item = &'a String>) {
        if name.is_empty() {
            return;
        }
        let mut keys: Vec<_> = keys.into_iter().cloned().map(Some).collect();
        if keys.is_empty() {
            keys.push(None);
        }
        self.0.entry(name.to_owned()).or_default().extend(keys);
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn uses(&self, secret: &str, key: &str) -> bool {
        self.0.get(secret).into_iter().flatten().any(|used| used.as_ref().is_none_or(|used| used == key))
    }
}

fn keys(items: &Option<Vec<KeyToPath>>) -> impl Iterator<Item = &String> {
    items.iter().flatten().map(|item| &item.key)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_way_to_hand_a_secret_to_a_container_is_seen() {
        let variable = json!({ "name": "A", "valueFrom": { "secretKeyRef": { "name": "variable", "key": "a" } } });
        let spec = json!({
            "initContainers": [{ "envFrom": [{ "secretRef": { "name": "all" } }, { "configMapRef": { "name": "no" } }] }],
            "containers": [{ "env": [variable, { "name": "B", "value": "plain" }] }],
            "volumes": [
                { "secret": { "secretName": "volume" } },
                { "projected": { "sources": [{ "secret": { "name": "projected", "items": [{ "key": "b" }] } }] } },
                { "emptyDir": {} },
            ],
        });
        let expected = [("all", None), ("projected", Some("b")), ("variable", Some("a")), ("volume", None)];
        let expected = expected.map(|(name, key)| (name.to_owned(), BTreeSet::from([key.map(str::to_owned)])));
        let sources = SecretSources::of_pod(&serde_json::from_value(spec).unwrap());
        assert_eq!(sources.0, BTreeMap::from(expected));
        assert!(sources.uses("all", "any") && sources.uses("variable", "a"));
        assert!(!sources.uses("variable", "b") && !sources.uses("no", "a"));
    }
}
