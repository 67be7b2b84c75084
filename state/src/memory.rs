//! A bound on the bodies that are in memory at once.

use std::sync::Arc;

use bytes::Bytes;
use fissile_wire::state::MAX_BODY;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

const BYTES: usize = 4 * MAX_BODY;

#[derive(Clone)]
pub struct Memory(Arc<Semaphore>);

/// Room for one body.
pub struct Room(Option<OwnedSemaphorePermit>);

impl Default for Memory {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BYTES)))
    }
}

impl Memory {
    pub fn try_reserve(&self, bytes: usize) -> Result<Room> {
        self.0.clone().try_acquire_many_owned(bytes.min(BYTES) as u32).map(Some).map(Room).map_err(|_| Error::Busy)
    }

    pub async fn reserve(&self, bytes: usize) -> Room {
        Room(self.0.clone().acquire_many_owned(bytes.min(BYTES) as u32).await.ok())
    }
}

impl Room {
    /// The room is freed when the last part of the body is dropped.
    pub fn fill(self, body: impl Into<Bytes>) -> Bytes {
        struct Held {
            body: Bytes,
            _permit: Option<OwnedSemaphorePermit>,
        }

        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.body
            }
        }

        Bytes::from_owner(Held { body: body.into(), _permit: self.0 })
    }
}
