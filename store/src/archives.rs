//! The stored format, and every operation on it.
//!
//! `v1/archives/NAMESPACE/SHA256` is an archive, byte for byte. `v1/unused/NAMESPACE/SHA256` is empty, and its time
//! says since when nothing has referred to that archive. `v1/derived/NAMESPACE/SHA256/INSTALL` is empty too, and
//! says that this install made the archive from something else. Any other name is somebody else's.
//!
//! Only a derived archive is pruned for its age, and only when the last install that made it has let it go.

use std::{collections::BTreeMap, io, path::PathBuf, sync::Arc, time::Duration};

use fissile_wire::{
    causes,
    store::{Chunks, Download, Key, Listed, Mismatch, Space, file_chunks, verified},
};
use futures::{StreamExt, TryStreamExt};
use object_store::{
    GetResultPayload, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, path::Path,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::{Mutex, Notify, Semaphore, SemaphorePermit},
    time::{Instant, timeout},
};
use tokio_util::io::StreamReader;

use crate::{
    backend::{Backend, FORMAT},
    metrics::Metrics,
};

const ARCHIVES: &str = "archives";
const UNUSED: &str = "unused";
const DERIVED: &str = "derived";
/// How long a refused upload counts as a wish for space.
const WANT_LIFETIME: Duration = Duration::from_secs(60);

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
    #[error(
        "the store's volume is full; try again in a minute, enlarge its PVC, or delete Packages that are not needed"
    )]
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

/// Where an archive comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// A user's. The store may have the only copy.
    Upload,
    /// A download, a build, or a copy of a Package's literal.
    Derived,
}

pub struct Archives {
    install: String,
    volume: Option<PathBuf>,
    refused: Mutex<Option<(Instant, u64)>>,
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
            install: backend.install,
            volume: backend.volume,
            refused: Mutex::default(),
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
    pub async fn put(&self, key: &Key, origin: Origin, size: u64, chunks: Chunks) -> Result<(), Error> {
        if size > self.max_bytes {
            return Err(Error::TooLarge(self.max_bytes));
        }
        let stored = self.write(key, origin, size, chunks).await;
        if matches!(stored, Err(Error::Full)) {
            *self.refused.lock().await = Some((Instant::now(), size));
        }
        stored
    }

    /// `None` for a bucket.
    pub async fn space(&self) -> Option<Space> {
        let space = rustix::fs::statvfs(self.volume.as_ref()?).ok()?;
        let refused = self.refused.lock().await.filter(|(when, _)| when.elapsed() < WANT_LIFETIME);
        Some(Space {
            free: space.f_bavail.saturating_mul(space.f_frsize),
            total: space.f_blocks.saturating_mul(space.f_frsize),
            wanted: refused.map_or(0, |(_, size)| size),
        })
    }

    async fn write(&self, key: &Key, origin: Origin, size: u64, chunks: Chunks) -> Result<(), Error> {
        let is_upload = {
            let _ordered = self.marks.lock().await;
            self.clear_mark(key).await?;
            match origin {
                Origin::Upload => self.forget_makers(key).await.map(|()| true)?,
                // An upload stays one when a build happens to give the same bytes.
                Origin::Derived => self.makers(key).await?.is_empty() && self.exists(key).await?,
            }
        };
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
        if !is_upload {
            self.objects.put(&self.own_mark(key), PutPayload::new()).await?;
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
        self.forget_makers(key).await?;
        self.clear_mark(key).await
    }

    pub async fn delete_if_unused(&self, key: &Key) -> Result<(), Error> {
        let _ordered = self.marks.lock().await;
        optional(self.objects.head(&path(UNUSED, key)).await)?.ok_or(Error::InUse)?;
        let (own, makers) = (self.own_mark(key), self.makers(key).await?);
        if self.volume.is_some() || makers == std::slice::from_ref(&own) {
            return self.delete(key).await;
        }
        // Another install that shares the bucket may need it.
        optional(self.objects.delete(&own).await)?;
        self.clear_mark(key).await?;
        Err(Error::InUse)
    }

    async fn exists(&self, key: &Key) -> Result<bool, Error> {
        Ok(optional(self.objects.head(&path(ARCHIVES, key)).await)?.is_some())
    }

    fn own_mark(&self, key: &Key) -> Path {
        Path::from(format!("{FORMAT}/{DERIVED}/{key}/{}", self.install))
    }

    /// The marks of all installs that have derived an archive.
    async fn makers(&self, key: &Key) -> Result<Vec<Path>, Error> {
        Ok(self.objects.list(Some(&path(DERIVED, key))).map_ok(|mark| mark.location).try_collect().await?)
    }

    async fn forget_makers(&self, key: &Key) -> Result<(), Error> {
        for mark in self.makers(key).await? {
            optional(self.objects.delete(&mark).await)?;
        }
        // A volume would keep the empty folder.
        self.volume.iter().for_each(|volume| drop(std::fs::remove_dir(volume.join(path(DERIVED, key).as_ref()))));
        Ok(())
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
        let marks = self.list_folder(UNUSED, namespace, "").await?;
        let derived = self.list_folder(DERIVED, namespace, &format!("/{}", self.install)).await?;
        let listed = self.list_folder(ARCHIVES, namespace, "").await?.into_iter().map(|(key, archive)| Listed {
            size: archive.size,
            stored_at: archive.last_modified.timestamp(),
            unused_since: marks.get(&key).map(|mark| mark.last_modified.timestamp()),
            is_derived: derived.contains_key(&key),
            key,
        });
        Ok(listed.collect())
    }

    async fn list_folder(
        &self,
        folder: &str,
        namespace: Option<&str>,
        suffix: &str,
    ) -> Result<BTreeMap<Key, ObjectMeta>, Error> {
        let prefix = format!("{FORMAT}/{folder}/");
        let mut objects = self.objects.list(Some(&format!("{prefix}{}", namespace.unwrap_or_default()).into()));
        let mut ours = BTreeMap::new();
        while let Some(object) = objects.try_next().await? {
            let name = object.location.as_ref().strip_prefix(&prefix).and_then(|name| name.strip_suffix(suffix));
            if let Some(key) = name.and_then(|name| name.parse::<Key>().ok().filter(|key| key.to_string() == name)) {
                ours.insert(key, object);
            }
        }
        Ok(ours)
    }
}
