//! What the install and a namespace ask of every pod there.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PodSpec, ResourceRequirements};

use crate::{
    Confinement, PodDefaults, ResourceRules, Template,
    collisions::free_name,
    overlay,
    parts::{empty_volume, mount, push},
};

const TEMPORARY_FOLDER: &str = "/tmp";

#[derive(Clone, Debug, Default)]
pub struct PodRules {
    pub confinement: Confinement,
    pub defaults: Arc<PodDefaults>,
    pub resources: ResourceRules,
    /// Set during a takeover.
    pub beside_fission: bool,
}

impl PodRules {
    /// Lays the install's defaults over a pod that holds none of the user's settings yet.
    pub fn apply_defaults(&self, pod: &mut Template) {
        for (key, value) in &self.defaults.labels {
            pod.labels_mut().entry(key.clone()).or_insert_with(|| value.clone());
        }
        for (key, value) in &self.defaults.annotations {
            pod.annotations_mut().entry(key.clone()).or_insert_with(|| value.clone());
        }
        overlay(&mut pod.spec, &self.defaults.spec);
    }

    /// The `resources` of a container that runs only our agent.
    pub fn agent_resources(&self) -> ResourceRequirements {
        self.resources.fit_agent(&self.defaults.agent_resources)
    }

    /// Whether a ResourceQuota refuses containers that state no resources.
    pub fn demands_resources(&self) -> bool {
        self.resources.demands_resources()
    }

    /// Completes a pod spec whose container `main` runs the user's code.
    pub fn finish(&self, spec: &mut PodSpec, main: &str) {
        add_temporary_folder(spec, main);
        self.confinement.apply(spec);
    }
}

/// Languages' libraries, web servers and package managers all expect to write to `/tmp`.
fn add_temporary_folder(spec: &mut PodSpec, main: &str) {
    let Some(container) = spec.containers.iter_mut().find(|container| container.name == main) else { return };
    let is_read_only = container.security_context.as_ref().and_then(|it| it.read_only_root_filesystem) == Some(true);
    let has_one =
        container.volume_mounts.iter().flatten().any(|it| it.mount_path.trim_end_matches('/') == TEMPORARY_FOLDER);
    if is_read_only && !has_one {
        let name = free_name("fissile-tmp", |name| spec.volumes.iter().flatten().any(|volume| volume.name == name));
        push(&mut container.volume_mounts, mount(&name, TEMPORARY_FOLDER));
        push(&mut spec.volumes, empty_volume(&name));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::parse;

    #[test]
    fn a_read_only_root_gets_a_temporary_folder_unless_the_user_brought_one() {
        let mounts = |read_only: bool, given: Value| {
            let context = json!({ "readOnlyRootFilesystem": read_only });
            let mut spec =
                parse(json!({ "containers": [{ "name": "a", "securityContext": context, "volumeMounts": given }] }));
            PodRules::default().finish(&mut spec, "a");
            json!(spec.containers[0].volume_mounts)
        };
        assert_eq!(mounts(false, json!([])), json!([]));
        assert_eq!(mounts(true, json!([])), json!([{ "name": "fissile-tmp", "mountPath": "/tmp" }]));
        let own = json!([{ "name": "scratch", "mountPath": "/tmp/" }]);
        assert_eq!(mounts(true, own.clone()), own);
    }

    #[test]
    fn defaults_reach_a_pod_but_replace_none_of_our_labels() {
        let text = r#"{"labels": {"team": "a", "ours": "x"}, "spec": {"nodeSelector": {"pool": "functions"}}}"#;
        let rules = PodRules { defaults: PodDefaults::parse(text).unwrap(), ..PodRules::default() };
        let mut pod = Template::default();
        pod.set_label("ours", "y");
        rules.apply_defaults(&mut pod);
        assert_eq!(json!(pod.metadata.labels), json!({ "team": "a", "ours": "y" }));
        assert_eq!(pod.spec, parse(json!({ "nodeSelector": { "pool": "functions" } })));
    }
}
