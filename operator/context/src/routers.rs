//! What passes between the links to routers and the other parts of the operator.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use fissile_wire::access::{KeySource, Keys};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

/// A router is sent an entry again whenever its `Arc` is replaced.
pub type KeyTable = BTreeMap<KeySource, Arc<Keys>>;

#[derive(Default)]
pub struct Routers {
    /// The keys of all routes that ask for credentials.
    pub keys: watch::Sender<KeyTable>,
    /// Wakes the task that reads a source.
    pub key_readers: Mutex<HashMap<KeySource, Arc<Notify>>>,
    /// The linked routers that have not said that they check credentials.
    pub outdated: watch::Sender<usize>,
}

impl Routers {
    /// Has a source read again, and the routers told of the result even if nothing has changed.
    pub fn refresh_keys(&self, source: &KeySource) {
        if let Some(reader) = self.key_readers.lock().get(source) {
            reader.notify_one();
        }
    }
}
