//! The ConfigMaps, owned by a trigger, that hold its index.

use std::hash::{BuildHasher, RandomState};

use fissile_crds::{KubernetesWatchTrigger, Verdict, labels};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, ObjectMeta, Patch, PatchParams},
};

use super::index::Index;
use crate::within_deadline;

/// Its value is the trigger's UID.
const INDEX_OF: &str = "fission.io/watch-index";
const KEY: &str = "index.json";
/// Room for millions of objects. A higher number in a name is not ours.
const MOST_SHARDS: usize = 1024;

pub struct IndexStore {
    api: Api<ConfigMap>,
    metadata: ObjectMeta,
    prefix: String,
    hasher: RandomState,
    /// A hash of what each ConfigMap holds, so that only what changed is written.
    saved: Vec<Option<u64>>,
}

impl IndexStore {
    pub async fn open(client: Client, trigger: &KubernetesWatchTrigger, scope: &str) -> Result<(Self, Index), Verdict> {
        let uid = trigger.uid().unwrap_or_default();
        let api = Api::<ConfigMap>::namespaced(client, &trigger.namespace().unwrap_or_default());
        let prefix = format!("fissile-watch-{uid}-");
        let selector = ListParams::default().labels(&format!("{INDEX_OF}={uid}"));
        let found = within_deadline(api.list(&selector)).await.map_err(|error| fault("read", &error))?;

        let mut shards = Vec::new();
        for map in found {
            let number = map.name_any().strip_prefix(&prefix).and_then(|number| number.parse::<usize>().ok());
            let Some(number) = number.filter(|number| *number < MOST_SHARDS) else { continue };
            shards.resize(shards.len().max(number + 1), None);
            shards[number] = map.data.and_then(|mut data| data.remove(KEY));
        }
        let hasher = RandomState::new();
        let saved = shards.iter().map(|text| text.as_ref().map(|text| hasher.hash_one(text))).collect();
        let metadata = ObjectMeta {
            labels: Some([(INDEX_OF.into(), uid), (labels::MANAGED_BY.into(), labels::FISSILE.into())].into()),
            owner_references: Some(vec![fissile_controller::controlled_by(trigger)]),
            ..ObjectMeta::default()
        };
        Ok((Self { api, metadata, prefix, hasher, saved }, Index::load(scope, &shards)))
    }

    pub fn len(&self) -> usize {
        self.saved.len()
    }

    /// Writes last to first, so that the version in the first never runs ahead of the entries.
    pub async fn save(&mut self, shards: Vec<String>) -> Result<(), Verdict> {
        self.saved.resize(shards.len(), None);
        for (number, text) in shards.into_iter().enumerate().rev() {
            let hash = Some(self.hasher.hash_one(&text));
            if self.saved[number] == hash {
                continue;
            }
            let name = format!("{}{number}", self.prefix);
            let map = ConfigMap {
                metadata: ObjectMeta { name: Some(name.clone()), ..self.metadata.clone() },
                data: Some([(KEY.into(), text)].into()),
                ..ConfigMap::default()
            };
            // A write that is cut short may or may not have happened.
            self.saved[number] = None;
            let (manager, patch) = (PatchParams::apply(fissile_controller::FIELD_MANAGER).force(), Patch::Apply(map));
            within_deadline(self.api.patch(&name, &manager, &patch)).await.map_err(|error| fault("write", &error))?;
            self.saved[number] = hash;
        }
        Ok(())
    }
}

fn fault(verb: &str, error: &kube::Error) -> Verdict {
    let cause = fissile_controller::explain(error);
    Verdict::no("IndexUnavailable", format!("cannot {verb} the ConfigMap that records what was delivered: {cause}"))
}
