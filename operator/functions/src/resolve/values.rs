//! The values of Secrets and ConfigMaps, held once and only while a function refers to them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
};

use aws_lc_rs::digest;
use fissile_context::Context;
use fissile_wire::Blob;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use parking_lot::Mutex;

use super::{Kind, Reference};

#[derive(Debug)]
pub struct Data {
    pub resource_version: String,
    pub files: Arc<BTreeMap<String, Blob>>,
    /// Of the files alone, so that a new label on a Secret rolls nothing.
    pub digest: digest::Digest,
}

impl Data {
    pub fn new(resource_version: String, files: BTreeMap<String, Blob>) -> Self {
        let mut digest = digest::Context::new(&digest::SHA256);
        for part in files.iter().flat_map(|(name, value)| [name.as_bytes(), value]) {
            digest.update(&(part.len() as u64).to_be_bytes());
            digest.update(part);
        }
        Self { resource_version, files: Arc::new(files), digest: digest.finish() }
    }
}

#[derive(Default)]
pub struct Values(Mutex<HashMap<Reference, Weak<Data>>>);

impl Values {
    /// `None` if the object does not exist. It asks the API server only after a change.
    pub(super) async fn get(&self, context: &Context, reference: &Reference) -> anyhow::Result<Option<Arc<Data>>> {
        let (kind, key) = reference;
        let stamps = if *kind == Kind::Secret { &context.caches.secrets } else { &context.caches.config_maps };
        let Some(stamp) = stamps.get(key) else { return Ok(None) };
        let held =
            || self.0.lock().get(reference)?.upgrade().filter(|held| held.resource_version == stamp.resource_version);
        if let Some(held) = held() {
            return Ok(Some(held));
        }
        let files = match kind {
            Kind::Secret => context.cluster.api(&key.namespace).get_opt(&key.name).await?.map(secret_files),
            _ => context.cluster.api(&key.namespace).get_opt(&key.name).await?.map(config_map_files),
        };
        let Some(files) = files else { return Ok(None) };
        let data = held().unwrap_or_else(|| Arc::new(Data::new(stamp.resource_version.clone(), files)));

        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|_, data| data.strong_count() > 0);
        }
        all.insert(reference.clone(), Arc::downgrade(&data));
        Ok(Some(data))
    }
}

fn secret_files(secret: Secret) -> BTreeMap<String, Blob> {
    secret.data.into_iter().flatten().map(|(name, value)| (name, value.0.into())).collect()
}

fn config_map_files(config_map: ConfigMap) -> BTreeMap<String, Blob> {
    let binary = config_map.binary_data.into_iter().flatten().map(|(name, value)| (name, value.0));
    let text = config_map.data.into_iter().flatten().map(|(name, value)| (name, value.into_bytes()));
    binary.chain(text).map(|(name, bytes)| (name, bytes.into())).collect()
}
