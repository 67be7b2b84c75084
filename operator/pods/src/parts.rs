//! Short ways to write the common parts of a pod.

use k8s_openapi::api::core::v1::{
    DownwardAPIVolumeFile, DownwardAPIVolumeSource, EmptyDirVolumeSource, EnvVar, LocalObjectReference,
    ObjectFieldSelector, SecretVolumeSource, Volume, VolumeMount,
};

/// Appends to one of Kubernetes' optional lists.
pub fn push<T>(list: &mut Option<Vec<T>>, item: T) {
    list.get_or_insert_default().push(item);
}

pub fn variable(name: &str, value: impl ToString) -> EnvVar {
    EnvVar { name: name.into(), value: Some(value.to_string()), value_from: None }
}

pub fn mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount { name: volume.into(), mount_path: path.into(), ..VolumeMount::default() }
}

pub fn read_only_mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount { read_only: Some(true), ..mount(volume, path) }
}

pub fn empty_volume(name: &str) -> Volume {
    Volume { name: name.into(), empty_dir: Some(EmptyDirVolumeSource::default()), ..Volume::default() }
}

/// An `emptyDir` that never reaches the node's disk.
pub fn memory_volume(name: &str) -> Volume {
    let source = EmptyDirVolumeSource { medium: Some("Memory".into()), size_limit: None };
    Volume { empty_dir: Some(source), ..empty_volume(name) }
}

pub fn secret_volume(name: &str, secret: &str) -> Volume {
    let source = SecretVolumeSource { secret_name: Some(secret.into()), ..SecretVolumeSource::default() };
    Volume { name: name.into(), secret: Some(source), ..Volume::default() }
}

/// A field of the pod itself, such as `metadata.name`.
pub fn field(path: &str) -> ObjectFieldSelector {
    ObjectFieldSelector { field_path: path.into(), api_version: None }
}

/// Each of `files` is a name, and the [`field`] that the kubelet keeps in a file of that name.
pub fn field_volume(name: &str, files: &[(&str, &str)]) -> Volume {
    let file = |(name, path): &(&str, &str)| DownwardAPIVolumeFile {
        path: (*name).into(),
        field_ref: Some(field(path)),
        ..DownwardAPIVolumeFile::default()
    };
    let source = DownwardAPIVolumeSource { items: Some(files.iter().map(file).collect()), default_mode: None };
    Volume { name: name.into(), downward_api: Some(source), ..Volume::default() }
}

/// The list is there even if it is empty, so that a name which the user repeats is merged into one.
pub fn pull_secrets(name: Option<&str>) -> Option<Vec<LocalObjectReference>> {
    Some(Vec::from_iter(name.map(|name| LocalObjectReference { name: name.into() })))
}
