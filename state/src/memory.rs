//! A bound on the bodies that are in memory at once. One namespace may have half of it.

use std::{
    collections::HashMap,
    iter::once,
    sync::{Arc, Weak},
};

use bytes::Bytes;
use fissile_wire::state::MAX_BODY;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

const BYTES: usize = 4 * MAX_BODY;
const SHARE: usize = BYTES / 2;

#[derive(Clone)]
pub struct Memory {
    all: Arc<Semaphore>,
    shares: Arc<Mutex<HashMap<String, Weak<Semaphore>>>>,
    /// Set in the view of one namespace.
    share: Option<Arc<Semaphore>>,
}

/// Room for one body.
pub struct Room(Vec<OwnedSemaphorePermit>);

impl Default for Memory {
    fn default() -> Self {
        Self { all: Arc::new(Semaphore::new(BYTES)), shares: Arc::default(), share: None }
    }
}

impl Memory {
    pub fn of_namespace(&self, namespace: &str) -> Self {
        let mut shares = self.shares.lock();
        let share = shares.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            shares.retain(|_, share| share.strong_count() > 0);
            let share = Arc::new(Semaphore::new(SHARE));
            shares.insert(namespace.into(), Arc::downgrade(&share));
            share
        });
        Self { share: Some(share), ..self.clone() }
    }

    pub fn try_reserve(&self, bytes: usize) -> Result<Room> {
        let take = |limit: Arc<Semaphore>| limit.try_acquire_many_owned(bytes.min(SHARE) as u32);
        self.limits().into_iter().map(|limit| take(limit).map_err(|_| Error::Busy)).collect::<Result<_>>().map(Room)
    }

    pub async fn reserve(&self, bytes: usize) -> Room {
        let mut permits = Vec::new();
        for limit in self.limits() {
            permits.extend(limit.acquire_many_owned(bytes.min(SHARE) as u32).await);
        }
        Room(permits)
    }

    /// The share comes first, so that a namespace which waits for its own holds none of what is left to the others.
    fn limits(&self) -> Vec<Arc<Semaphore>> {
        self.share.iter().chain(once(&self.all)).cloned().collect()
    }
}

impl Room {
    /// The room is freed when the last part of the body is dropped.
    pub fn fill(self, body: impl Into<Bytes>) -> Bytes {
        struct Held {
            body: Bytes,
            _permits: Vec<OwnedSemaphorePermit>,
        }

        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.body
            }
        }

        Bytes::from_owner(Held { body: body.into(), _permits: self.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_namespace_leaves_room_for_another() {
        let memory = Memory::default();
        let reserve = |namespace| memory.of_namespace(namespace).try_reserve(MAX_BODY);
        let held = [reserve("shop"), reserve("shop")];
        assert!(held.iter().all(Result::is_ok) && reserve("shop").is_err() && reserve("other").is_ok());
        drop(held);
        assert!(reserve("shop").is_ok());
    }
}
