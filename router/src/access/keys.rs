//! The keys of routes, by their source.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fissile_wire::access::{ApiKey, KeyDigest, KeySource, Keys, key_digest};
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::{Identity, shared_hash, tokens::SigningKey};

/// How long a call waits for keys that are on their way, and how rarely a provider's are asked for.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct KeyRing(watch::Sender<HashMap<KeySource, Entry>>);

#[derive(Default)]
struct Entry {
    /// `None` closes the routes.
    keys: Option<Arc<KnownKeys>>,
    asked_at: Option<Instant>,
    /// The operator is reading the source.
    is_awaited: bool,
}

/// One of the two kinds, and at least one key.
#[derive(Default)]
pub struct KnownKeys {
    api: HashMap<KeyDigest, Arc<Identity>>,
    pub(super) signing: Vec<SigningKey>,
}

impl KnownKeys {
    fn new(keys: &Keys) -> Option<Self> {
        let holder = |ApiKey { name, digest }: &ApiKey| {
            let header_lines = format!("X-Fissile-Key-Name: {name}\r\n").into_bytes();
            (*digest, Arc::new(Identity { header_lines, bucket: shared_hash("key", name) }))
        };
        let mut known = Self::default();
        match keys {
            Keys::Api(keys) => known.api.extend(keys.iter().map(holder)),
            Keys::Signing(keys) => known.signing.extend(keys.iter().filter_map(SigningKey::new)),
            Keys::Pending | Keys::Unavailable => {}
        }
        (!known.api.is_empty() || !known.signing.is_empty()).then_some(known)
    }

    /// The time that this takes depends on the key's digest, which gives no hint of any key.
    pub fn holder_of(&self, key: &[u8]) -> Option<Arc<Identity>> {
        self.api.get(&key_digest(key)).cloned()
    }
}

impl KeyRing {
    pub fn set(&self, source: KeySource, keys: Option<&Keys>) {
        let Some(keys) = keys else { return self.0.send_modify(|entries| drop(entries.remove(&source))) };
        let known = KnownKeys::new(keys).map(Arc::new);
        self.0.send_modify(|entries| {
            let entry = entries.entry(source).or_default();
            entry.is_awaited = *keys == Keys::Pending;
            match keys {
                Keys::Pending => entry.asked_at = Some(Instant::now()),
                Keys::Unavailable => {}
                Keys::Api(_) | Keys::Signing(_) => entry.keys = known,
            }
        });
    }

    pub fn retain(&self, keep: impl Fn(&KeySource) -> bool) {
        self.0.send_modify(|entries| entries.retain(|source, _| keep(source)));
    }

    pub fn get(&self, source: &KeySource) -> Option<Arc<KnownKeys>> {
        self.0.borrow().get(source)?.keys.clone()
    }

    /// Whether it is time to have a provider asked again. If so, its keys count as being on their way.
    pub fn begin_refresh(&self, source: &KeySource) -> bool {
        self.0.send_if_modified(|entries| {
            let is_due = |entry: &&mut Entry| entry.asked_at.is_none_or(|at| at.elapsed() >= PATIENCE);
            let due = entries.get_mut(source).filter(is_due);
            due.map(|entry| (entry.asked_at, entry.is_awaited) = (Some(Instant::now()), true)).is_some()
        })
    }

    /// As [`Self::get`], once any keys that are on their way have come. A new route can be ahead of its keys.
    pub async fn awaited(&self, source: &KeySource) -> Option<Arc<KnownKeys>> {
        let since = self.0.borrow().get(source).and_then(|entry| entry.asked_at).unwrap_or_else(Instant::now);
        let have_come = |entries: &HashMap<_, Entry>| entries.get(source).is_some_and(|entry| !entry.is_awaited);
        let _ = timeout_at(since + PATIENCE, self.0.subscribe().wait_for(have_come)).await;
        self.get(source)
    }
}
