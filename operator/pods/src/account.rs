//! A ServiceAccount that a user has asked for.

use k8s_openapi::api::core::v1::{
    ConfigMapProjection, DownwardAPIProjection, DownwardAPIVolumeFile, KeyToPath, ProjectedVolumeSource,
    ServiceAccountTokenProjection, Volume, VolumeProjection,
};

use crate::{
    Template,
    collisions::free_name,
    parts::{field, push, read_only_mount},
};

/// Where Kubernetes' clients look.
const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// The API server lets a token of just this lifetime work on for clients that never read it again.
const TOKEN_SECONDS: i64 = 3607;
/// The clouds' webhooks mount a token of their own into every container but those that these name.
const SKIP_ANNOTATIONS: [(&str, &str); 2] =
    [("eks.amazonaws.com/skip-containers", ","), ("azure.workload.identity/skip-containers", ";")];

impl Template {
    /// Kubernetes would mount the account's token into every container, so that is turned off.
    pub fn set_account(&mut self, name: &str) {
        (self.spec.service_account_name, self.spec.service_account) = (Some(name.into()), None);
        self.spec.automount_service_account_token = Some(false);
    }

    /// Gives one container what Kubernetes would give to all, unless its user has mounted something there.
    pub fn mount_token(&mut self, container: &str) {
        let name = free_name("fissile-token", |name| self.spec.volumes.iter().flatten().any(|it| it.name == name));
        let mounts = &mut self.container(container).volume_mounts;
        if mounts.iter().flatten().all(|mount| mount.mount_path.trim_end_matches('/') != TOKEN_FOLDER) {
            push(mounts, read_only_mount(&name, TOKEN_FOLDER));
            push(&mut self.spec.volumes, Volume { name, projected: Some(token_files()), ..Volume::default() });
        }
    }

    pub fn withhold_cloud_tokens(&mut self, container: &str) {
        for (key, separator) in SKIP_ANNOTATIONS {
            let skipped: Vec<_> = self.annotation(key).into_iter().chain([container]).collect();
            let skipped = skipped.join(separator);
            self.set_annotation(key, skipped);
        }
    }
}

fn token_files() -> ProjectedVolumeSource {
    let token =
        ServiceAccountTokenProjection { path: "token".into(), expiration_seconds: Some(TOKEN_SECONDS), audience: None };
    let authority = ConfigMapProjection {
        name: "kube-root-ca.crt".into(),
        items: Some(vec![KeyToPath { key: "ca.crt".into(), path: "ca.crt".into(), mode: None }]),
        optional: None,
    };
    let namespace = DownwardAPIVolumeFile {
        path: "namespace".into(),
        field_ref: Some(field("metadata.namespace")),
        ..DownwardAPIVolumeFile::default()
    };
    let none = VolumeProjection::default;
    let sources = vec![
        VolumeProjection { service_account_token: Some(token), ..none() },
        VolumeProjection { config_map: Some(authority), ..none() },
        VolumeProjection { downward_api: Some(DownwardAPIProjection { items: Some(vec![namespace]) }), ..none() },
    ];
    ProjectedVolumeSource { sources: Some(sources), default_mode: None }
}
