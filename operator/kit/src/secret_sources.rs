//! Which Secret values a pod's containers can read.

use std::collections::{BTreeMap, BTreeSet};

use fissile_mask::Mask;
use k8s_openapi::api::core::v1::{KeyToPath, PodSpec, Secret};

use crate::Cluster;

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

    /// Reads the values. A Secret that does not exist has none.
    pub async fn mask(&self, cluster: &Cluster, namespace: &str) -> kube::Result<Mask> {
        let secrets = cluster.api::<Secret>(namespace);
        let mut mask = Mask::default();
        for (name, keys) in &self.0 {
            let data = secrets.get_opt(name).await?.and_then(|secret| secret.data).unwrap_or_default();
            let used = data.into_iter().filter(|(key, _)| keys.contains(&None) || keys.contains(&Some(key.clone())));
            mask.extend(used.map(|(_, value)| value.0));
        }
        Ok(mask)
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
        assert_eq!(SecretSources::of_pod(&serde_json::from_value(spec).unwrap()).0, BTreeMap::from(expected));
    }
}
