//! The folder that holds SQLite's files: its lock, and its free space.

use std::{
    fs::{File, TryLockError},
    path::Path,
    time::Duration,
};

use sqlx::AnyConnection;

use crate::error::{Error, Result};

/// Kept free, since even to remove a row SQLite must first write to its log.
const RESERVE: i64 = 64 << 20;
const LOCK_POLL: Duration = Duration::from_millis(200);

pub struct Volume {
    lock: File,
}

impl Volume {
    pub async fn lock(directory: &Path) -> Result<Self> {
        let unusable = |error| {
            let folder = directory.display();
            Error::Unavailable(format!(
                "no writable volume is mounted at {folder} ({error}); give it one, or PostgreSQL"
            ))
        };
        let lock = File::create(directory.join("lock")).map_err(unusable)?;
        let mut has_waited = false;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { lock }),
                Err(TryLockError::Error(error)) => return Err(unusable(error)),
                Err(TryLockError::WouldBlock) if has_waited => tokio::time::sleep(LOCK_POLL).await,
                Err(TryLockError::WouldBlock) => {
                    tracing::warn!("waiting for another process to let go of the volume");
                    has_waited = true;
                }
            }
        }
    }

    pub fn size(&self) -> i64 {
        self.bytes(|space| space.f_blocks)
    }

    /// How much more the database may hold. Pages that it has freed count, though the file never shrinks.
    pub async fn room(&self, connection: &mut AnyConnection) -> sqlx::Result<i64> {
        let query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
        let reusable: i64 = sqlx::query_scalar(query).fetch_one(connection).await?;
        let free = self.bytes(|space| space.f_bavail);
        // The log cannot use those pages.
        Ok(if free < RESERVE / 4 { 0 } else { (free + reusable - RESERVE).max(0) })
    }

    /// A lower bound of [`room`](Self::room) that asks nothing of the database.
    pub fn least_room(&self) -> i64 {
        self.bytes(|space| space.f_bavail) - RESERVE
    }

    fn bytes(&self, blocks: impl Fn(&rustix::fs::StatVfs) -> u64) -> i64 {
        let bytes = rustix::fs::fstatvfs(&self.lock).map_or(0, |space| blocks(&space).saturating_mul(space.f_frsize));
        bytes.try_into().unwrap_or(i64::MAX)
    }
}
