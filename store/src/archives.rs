//! The stored format, and every operation on it.
//!
//! `v1/archives/NAMESPACE/SHA256` is an archive, byte for byte. `v1/unused/NAMESPACE/SHA256` is empty, and its time
//! says since when nothing has referred to that archive. Any other name is somebody else's.

use std::{collections::BTreeMap, io, sync::Arc, time::Duration};

use fissile_wire::store::{Chunks, Download, Key, Listed, Mismatch, causes, file_chunks, verified};
use futures::{StreamExt, TryStreamExt};
use object_store::{
    GetResultPayload, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, path::Path,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::{Mutex, Notify, Semaphore, SemaphorePermit},
    time::timeout,
};
use tokio_util::io::StreamReader;

use crate::{backend::Backend, metrics::Metrics};

pub const FORMAT: &str = "v1";
const ARCHIVES: &str = "archives";
const UNUSED: &str = "unused";

/// For the parts of all uploads together, which take turns part by part.
const BUFFER_BYTES: usize = 11 << 20;
/// A caller that sends more slowly than this would keep the others from their turns.
const PART_DEADLINE: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no such archive")]
    NotFound,
    #[error("the archive is larger than the limit of {0} bytes (FISSILE_MAX_ARCHIVE_BYTES)")]
    TooLarge(u64),
    #[error(transparent)]
    Checksum(Mismatch),
    #[error("the upload broke off: {0}")]
    Upload(io::Error),
    #[error("the archive is not marked as unused")]
    InUse,
    #[error("the store's volume is full; enlarge its claim, or delete Packages that are not needed")]
    Full,
    #[error("{0}")]
    Backend(String),
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        let first: &dyn std::error::Error = &error;
        let full = std::iter::successors(Some(first), |error| error.source())
            .filter_map(|error| error.downcast_ref::<io::Error>())
            .any(|error| matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded));
        if full { Self::Full } else { Self::Backend(causes(&error)) }
    }
}

/// Only a read or a delete can miss an object: on a write, S3 says the same of a missing bucket.
fn optional<T>(result: object_store::Result<T>) -> Result<Option<T>, Error> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn path(folder: &str, key: &Key) -> Path {
    Path::from(format!("{FORMAT}/{folder}/{key}"))
}

pub struct Archives {
    objects: Arc<dyn ObjectStore>,
    part_bytes: usize,
    max_bytes: u64,
    buffers: Semaphore,
    /// Orders "an upload clears the mark" against "remove it if it is marked".
    marks: Mutex<()>,
    metrics: Metrics,
    pub changed: Notify,
}

impl Archives {
    pub fn new(backend: Backend, max_bytes: u64, metrics: Metrics) -> Self {
        Self {
            objects: backend.objects,
            part_bytes: backend.part_bytes,
            max_bytes,
            buffers: Semaphore::new(BUFFER_BYTES),
            marks: Mutex::new(()),
            metrics,
            changed: Notify::new(),
        }
    }

    pub async fn size(&self, key: &Key) -> Result<u64, Error> {
        Ok(optional(self.objects.head(&path(ARCHIVES, key)).await)?.ok_or(Error::NotFound)?.size)
    }

    /// A damaged archive is cut short of its end and removed, so that the operator makes it again.
    pub async fn get(self: Arc<Self>, key: Key) -> Result<Download, Error> {
        let found = optional(self.objects.get(&path(ARCHIVES, &key)).await)?.ok_or(Error::NotFound)?;
        let chunks = match found.payload {
            GetResultPayload::File(file, _) => file_chunks(file),
            GetResultPayload::Stream(stream) => stream.map_err(io::Error::other).boxed(),
        };
        let sent = self.metrics.transferred.with_label_values(&["out"]);
        let chunks = verified(chunks, key.sha256().clone()).inspect_ok(move |chunk| sent.inc_by(chunk.len() as u64));
        let chunks = chunks.or_else(move |error| {
            let (archives, key) = (self.clone(), key.clone());
            async move {
                tracing::error!(archive = %key, %error, "cannot read an archive");
                if Mismatch::within(&error).is_some() {
                    archives.metrics.corrupt.inc();
                    archives.delete(&key).await.map_err(io::Error::other)?;
                }
                Err(error)
            }
        });
        Ok(Download { size: found.meta.size, chunks: chunks.boxed() })
    }

    /// The archive appears whole and verified, or not at all. The caller holds `chunks` to `size`.
    pub async fn put(&self, key: &Key, size: u64, chunks: Chunks) -> Result<(), Error> {
        if size > self.max_bytes {
            return Err(Error::TooLarge(self.max_bytes));
        }
        {
            let _ordered = self.marks.lock().await;
            self.clear_mark(key).await?;
        }
        let mut content = StreamReader::new(verified(chunks, key.sha256().clone()));
        if size < self.part_bytes as u64 {
            // Asking for one more byte reads on to the end, where the digest is checked.
            let (whole, _room) = self.read_part(&mut content, size as usize + 1).await?;
            self.objects.put(&path(ARCHIVES, key), whole).await?;
        } else {
            let mut upload = self.objects.put_multipart(&path(ARCHIVES, key)).await?;
            if let Err(error) = self.write_parts(upload.as_mut(), &mut content).await {
                if let Err(error) = upload.abort().await {
                    tracing::warn!(archive = %key, %error, "cannot remove an unfinished upload");
                }
                return Err(error);
            }
        }
        self.metrics.transferred.with_label_values(&["in"]).inc_by(size);
        self.changed.notify_one();
        Ok(())
    }

    async fn write_parts(
        &self,
        upload: &mut dyn MultipartUpload,
        content: &mut (impl AsyncRead + Unpin),
    ) -> Result<(), Error> {
        loop {
            let (part, _room) = self.read_part(content, self.part_bytes).await?;
            if part.content_length() == 0 {
                break;
            }
            upload.put_part(part).await?;
        }
        upload.complete().await?;
        Ok(())
    }

    /// Short only at the end of the content. Hold the permit for as long as the part.
    async fn read_part(
        &self,
        content: &mut (impl AsyncRead + Unpin),
        bytes: usize,
    ) -> Result<(PutPayload, SemaphorePermit<'_>), Error> {
        let room = self.buffers.acquire_many(bytes as u32).await.map_err(|error| Error::Backend(error.to_string()))?;
        let mut part = Vec::with_capacity(bytes);
        let read = timeout(PART_DEADLINE, content.take(bytes as u64).read_to_end(&mut part)).await;
        match read.map_err(io::Error::from).flatten() {
            Ok(_) => Ok((part.into(), room)),
            Err(error) => Err(Mismatch::within(&error).cloned().map_or(Error::Upload(error), Error::Checksum)),
        }
    }

    pub async fn delete(&self, key: &Key) -> Result<(), Error> {
        optional(self.objects.delete(&path(ARCHIVES, key)).await)?;
        self.changed.notify_one();
        self.clear_mark(key).await
    }

    pub async fn delete_if_unused(&self, key: &Key) -> Result<(), Error> {
        let _ordered = self.marks.lock().await;
        optional(self.objects.head(&path(UNUSED, key)).await)?.ok_or(Error::InUse)?;
        self.delete(key).await
    }

    pub async fn mark_unused(&self, key: &Key) -> Result<(), Error> {
        self.size(key).await?;
        self.objects.put(&path(UNUSED, key), PutPayload::new()).await?;
        Ok(())
    }

    pub async fn clear_mark(&self, key: &Key) -> Result<(), Error> {
        optional(self.objects.delete(&path(UNUSED, key)).await).map(drop)
    }

    pub async fn list(&self, namespace: Option<&str>) -> Result<Vec<Listed>, Error> {
        let marks = self.list_folder(UNUSED, namespace).await?;
        let listed = self.list_folder(ARCHIVES, namespace).await?.into_iter().map(|(key, archive)| Listed {
            size: archive.size,
            stored_at: archive.last_modified.timestamp(),
            unused_since: marks.get(&key).map(|mark| mark.last_modified.timestamp()),
            key,
        });
        Ok(listed.collect())
    }

    async fn list_folder(&self, folder: &str, namespace: Option<&str>) -> Result<BTreeMap<Key, ObjectMeta>, Error> {
        let prefix = format!("{FORMAT}/{folder}/");
        let mut objects = self.objects.list(Some(&format!("{prefix}{}", namespace.unwrap_or_default()).into()));
        let mut ours = BTreeMap::new();
        while let Some(object) = objects.try_next().await? {
            let key = object.location.as_ref().strip_prefix(&prefix).and_then(|key| key.parse().ok());
            if let Some(key) = key.filter(|key| path(folder, key) == object.location) {
                ours.insert(key, object);
            }
        }
        Ok(ours)
    }
}
