//! From an OCI image to a checked archive in the store, so that a load never depends on the registry.

mod credentials;
mod manifest;
mod registry;
#[cfg(test)]
mod tests;

use std::{fs::File, io::Seek, path::Path};

use fissile_unpack::Layers;
use fissile_wire::{
    job::{Cause, Outcome, PULL_SECRETS_FOLDER, Pull, TaskFailure},
    store::Sha256,
};

use self::{credentials::Credentials, manifest::Manifest, registry::Registry};
use super::{NamespaceStore, Work, archive_failure, check_size, platform, sub_path, unpack_limits};
use crate::archive::create_file;

pub(super) async fn run(task: &Pull, store: &NamespaceStore, work: &Work) -> Result<Outcome, TaskFailure> {
    let (archive, manifest) = pull(task, Path::new(PULL_SECRETS_FOLDER), work).await?;
    let (sha256, size) = store.upload(&archive).await?;
    Ok(Outcome::Stored { sha256, size, manifest: Some(manifest), build_cache: None })
}

/// Gives the archive, and the digest that the image's name stands for.
async fn pull(task: &Pull, secrets: &Path, work: &Work) -> Result<(File, Sha256), TaskFailure> {
    let mut registry = Registry::new(task, Credentials::read(secrets, task))?;
    let (manifest, resolved) = resolve(&mut registry, task).await?;
    let manifest = match manifest.variant_for(manifest::ARCHITECTURE)? {
        Some(variant) => registry.pinned_manifest(&variant).await?.ok_or_else(|| registry.lacks(&variant))?,
        None => manifest,
    };
    let descriptors = manifest.layers()?;
    check_size(descriptors.iter().fold(0, |sum, layer| layer.size.saturating_add(sum)), task.limits)?;

    let (folder, disk) = (work.unpacked(), platform("cannot use the pod's volume"));
    let mut layers = Layers::new(&folder, unpack_limits(task.limits)).map_err(archive_failure)?;
    for (number, layer) in (1..).zip(descriptors) {
        let mut file = create_file(&work.partial()).map_err(&disk)?;
        registry.blob(&layer.sha256()?, layer.size, &mut file).await?;
        file.rewind().map_err(&disk)?;
        layers.apply(file).map_err(archive_failure).map_err(|TaskFailure { cause, message }| {
            TaskFailure::new(cause, format!("layer {number} of the image ({}): {message}", layer.media_type))
        })?;
    }
    layers.finish(&task.sub_path).map_err(archive_failure)?;
    Ok((sub_path::pack(&folder, &task.sub_path, task.limits, work)?, resolved))
}

/// A digest wins over a tag, which may have moved since. The tag then only helps to explain a wrong digest.
async fn resolve(registry: &mut Registry<'_>, task: &Pull) -> Result<(Manifest, Sha256), TaskFailure> {
    let tag = task.tag.as_deref();
    let Some(wanted) = &task.manifest else {
        let tag = tag.unwrap_or("latest");
        return registry.manifest(tag).await?.ok_or_else(|| registry.failed(format!("the registry has no tag {tag}")));
    };
    if let Some(manifest) = registry.pinned_manifest(wanted).await? {
        return Ok((manifest, wanted.clone()));
    }
    if let Some(tag) = tag
        && let Some((_, found)) = registry.manifest(tag).await?
    {
        let message = format!("the digest does not match: expected sha256:{wanted}, but tag {tag} has sha256:{found}");
        return Err(TaskFailure::new(Cause::Checksum, message));
    }
    Err(registry.lacks(wanted))
}
