//! The pod of one attempt at a download or a build.

mod waiting;

use fissile_context::agent_secret_name;
use fissile_controller::{Key, controlled_by, managed_metadata};
use fissile_crds::{Environment, Package, clean_sub_path, labels};
use fissile_pods::{
    PodRules, Template, agent_security_context, keep_names_apart, overlay,
    parts::{self, empty_volume, field_volume, mount, pull_secrets, push, read_only_mount, secret_volume},
};
use fissile_wire::{
    job::{
        AGENT_FILE, ASSIGNMENT_FILE, ASSIGNMENT_FOLDER, Build, Carry, Download, OUTCOME_FILE, PULL_SECRETS_FOLDER,
        Pull, Store, TASK_VARIABLE, Task, WORK_FOLDER,
    },
    store::Sha256,
    tls,
};
use k8s_openapi::api::core::v1::{Affinity, Container, EnvVar, PodSpec};
use kube::ResourceExt;
use serde_json::json;

pub use self::waiting::may_wait;
use crate::{
    Settings,
    job::{Job, JobKind, Recipe},
    spare,
};

pub const INSTALLER: &str = "install-agent";
pub const FETCHER: &str = "fetcher";
pub const BUILDER: &str = "builder";
const WORK_VOLUME: &str = "packages";
const TLS_VOLUME: &str = "fissile-tls";
const ASSIGNMENT_VOLUME: &str = "fissile-assignment";

/// What a pod depends on besides its job.
pub struct PodContext<'a> {
    pub package: &'a Package,
    pub environment: Option<&'a Environment>,
    pub settings: &'a Settings,
    pub agent_image: &'a str,
    pub store_address: String,
    pub rules: PodRules,
}

impl PodContext<'_> {
    pub fn pod(&self, name: &str, job: &Job<'_>) -> Template {
        let mut pod = self.empty_pod(name, job.kind());
        let (store, limits, network) = (self.store(), self.settings.limits(), self.settings.network());
        match job {
            Job::Download { url, sha256, sub_path } => {
                let (url, sha256, sub_path) = (url.clone(), sha256.clone(), sub_path.clone());
                self.add_download(
                    &mut pod,
                    &Task::Download(Download { store, url, sha256, sub_path, limits, network }),
                );
            }
            Job::Pull { archive, image, resolved } => {
                let pull = Pull {
                    store,
                    registry: image.registry.clone(),
                    plain_http: self.settings.is_insecure(&image.registry),
                    repository: image.repository.clone(),
                    tag: image.tag.clone(),
                    manifest: resolved.clone().or_else(|| image.sha256.as_ref()?.parse().ok()),
                    sub_path: clean_sub_path(&archive.sub_path),
                    pull_secrets: archive.image_pull_secrets.iter().map(|secret| secret.name.clone()).collect(),
                    limits,
                    network,
                };
                self.add_download(&mut pod, &Task::Pull(pull.clone()));
                mount_pull_secrets(&mut pod, &pull.pull_secrets);
            }
            Job::Build { source, recipe } => self.add_build(&mut pod, recipe, Some(source)),
        }
        self.finish(pod)
    }

    /// A build pod that learns its source later, from an annotation.
    pub fn spare(&self, name: &str, recipe: &Recipe<'_>) -> Template {
        let mut pod = self.empty_pod(name, JobKind::Build);
        self.add_build(&mut pod, recipe, None);
        pod.set_label(labels::JOB, spare::WAITING_JOB);
        pod.set_annotation(spare::RECIPE_ANNOTATION, recipe.fingerprint(self.settings));
        let annotation = format!("metadata.annotations['{}']", spare::SOURCE_ANNOTATION);
        push(&mut pod.spec.volumes, field_volume(ASSIGNMENT_VOLUME, &[(ASSIGNMENT_FILE, &annotation)]));
        push(&mut pod.container(FETCHER).volume_mounts, read_only_mount(ASSIGNMENT_VOLUME, ASSIGNMENT_FOLDER));
        self.finish(pod)
    }

    fn finish(&self, mut pod: Template) -> Template {
        pod.spec.restart_policy = Some("Never".into());
        self.rules.finish(&mut pod.spec, BUILDER);
        pod
    }

    fn store(&self) -> Store {
        Store { address: self.store_address.clone(), namespace: self.package.namespace().unwrap_or_default() }
    }

    fn empty_pod(&self, name: &str, kind: JobKind) -> Template {
        let uid = self.package.uid().unwrap_or_default();
        let mut pod = Template {
            metadata: managed_metadata(&Key::of(self.package).sibling(name), Some(controlled_by(self.package))),
            spec: PodSpec {
                automount_service_account_token: Some(false),
                enable_service_links: Some(false),
                active_deadline_seconds: Some(self.settings.pod_seconds()),
                termination_grace_period_seconds: Some(1),
                image_pull_secrets: pull_secrets(self.environment.and_then(Environment::image_pull_secret)),
                volumes: Some(vec![empty_volume(WORK_VOLUME), secret_volume(TLS_VOLUME, &agent_secret_name(&uid))]),
                ..PodSpec::default()
            },
        };
        pod.set_label(labels::JOB, kind.name());
        pod.set_label(labels::PACKAGE_UID, uid);
        if self.environment.is_some_and(|environment| environment.spec.allow_access_to_external_network) {
            pod.set_annotation("sidecar.istio.io/inject", "false");
        }
        pod
    }

    fn add_download(&self, pod: &mut Template, task: &Task) {
        pod.spec.containers = vec![self.fetcher(task)];
        self.rules.apply_defaults(pod);
        // A node that may run the function may fetch its code, and can pull the agent with the same secrets.
        let Some(runtime) = self.environment.and_then(|it| it.spec.runtime.podspec.clone()) else { return };
        let placement = PodSpec {
            node_selector: runtime.node_selector,
            affinity: runtime.affinity.map(|it| Affinity { node_affinity: it.node_affinity, ..Affinity::default() }),
            priority_class_name: runtime.priority_class_name,
            tolerations: runtime.tolerations,
            image_pull_secrets: runtime.image_pull_secrets,
            ..PodSpec::default()
        };
        overlay(&mut pod.spec, &placement);
    }

    fn add_build(&self, pod: &mut Template, recipe: &Recipe<'_>, source: Option<&Sha256>) {
        let environment = recipe.environment;
        let build = Build {
            command: recipe.command.to_owned(),
            keep_archive: environment.spec.keeparchive,
            deadline_seconds: self.settings.build_seconds.into(),
            cache_bytes: self.settings.max_build_cache_bytes,
            limits: self.settings.limits(),
        };
        let carry = Carry {
            store: self.store(),
            source: source.cloned(),
            build_cache: recipe.cache.clone().filter(|_| build.cache_bytes > 0),
            last_output: recipe.last_output.clone(),
        };
        pod.set_label(labels::BUILDER_ENVIRONMENT_NAME, environment.name_any());
        pod.set_label(labels::BUILDER_ENVIRONMENT_NAMESPACE, self.package.namespace().unwrap_or_default());
        let builder = Container {
            name: BUILDER.into(),
            image: Some(environment.spec.builder.image.clone()),
            volume_mounts: Some(vec![mount(WORK_VOLUME, WORK_FOLDER)]),
            ..Container::default()
        };
        pod.spec.init_containers = Some(vec![self.agent(INSTALLER, &Task::Install)]);
        pod.spec.containers = vec![builder, self.fetcher(&Task::Carry(carry))];
        self.rules.apply_defaults(pod);
        apply_overrides(pod, environment);

        let builder = pod.container(BUILDER);
        if self.rules.demands_resources() {
            builder.resources.get_or_insert_with(|| environment.spec.resources.clone());
        }
        run_agent_in(builder, &Task::Build(build));
    }

    fn agent(&self, name: &str, task: &Task) -> Container {
        Container {
            name: name.into(),
            image: Some(self.agent_image.into()),
            args: Some(vec!["job".into()]),
            env: Some(vec![variable(task)]),
            volume_mounts: Some(vec![mount(WORK_VOLUME, WORK_FOLDER)]),
            security_context: Some(agent_security_context()),
            resources: Some(self.rules.agent_resources()),
            ..Container::default()
        }
    }

    fn fetcher(&self, task: &Task) -> Container {
        let mut container = self.agent(FETCHER, task);
        push(&mut container.volume_mounts, read_only_mount(TLS_VOLUME, tls::DIRECTORY));
        container
    }
}

/// They are optional, so that the pod starts without one, and says so only if the registry refuses it.
fn mount_pull_secrets(pod: &mut Template, secrets: &[String]) {
    for (number, secret) in secrets.iter().enumerate() {
        let mut volume = secret_volume(&format!("fissile-pull-{number}"), secret);
        volume.secret.iter_mut().for_each(|source| source.optional = Some(true));
        let mount = read_only_mount(&volume.name, &format!("{PULL_SECRETS_FOLDER}/{number}"));
        push(&mut pod.container(FETCHER).volume_mounts, mount);
        push(&mut pod.spec.volumes, volume);
    }
}

/// The kubelet would expand `$(NAME)` and `$$` in a user's URL or command.
fn variable(task: &Task) -> EnvVar {
    parts::variable(TASK_VARIABLE, json!(task).to_string().replace('$', "\\u0024"))
}

fn apply_overrides(pod: &mut Template, environment: &Environment) {
    let builder = &environment.spec.builder;
    let their_name = builder.container.as_ref().map(|container| container.name.as_str());
    if let Some(container) = builder.container.clone() {
        overlay(pod.container(BUILDER), &Container { name: BUILDER.into(), ..*container });
    }
    if let Some(mut podspec) = builder.podspec.clone() {
        for container in podspec.containers.iter_mut().filter(|container| container.name != FETCHER) {
            // One with no image can only mean the builder, whatever it is called.
            if Some(container.name.as_str()) == their_name || container.image.as_deref().unwrap_or_default().is_empty()
            {
                BUILDER.clone_into(&mut container.name);
            }
        }
        keep_names_apart(&mut pod.spec, &mut podspec, BUILDER);
        overlay(&mut pod.spec, &podspec);
    }
}

/// The image needs no program of ours.
fn run_agent_in(builder: &mut Container, task: &Task) {
    let ours = Container {
        command: Some(vec![format!("{WORK_FOLDER}/{AGENT_FILE}")]),
        args: Some(vec!["job".into()]),
        env: Some(vec![variable(task)]),
        termination_message_path: Some(OUTCOME_FILE.into()),
        ..Container::default()
    };
    overlay(builder, &ours);
    // Probes and hooks written for Fission's builder server would end the build.
    builder.startup_probe = None;
    builder.readiness_probe = None;
    builder.liveness_probe = None;
    builder.lifecycle = None;
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn build_pod(builder: Value, command: &str) -> Value {
        let environment = &Environment::new("e", serde_json::from_value(json!({ "builder": builder })).unwrap());
        let recipe = Recipe { command, environment, cache: None, last_output: None };
        pod_spec(environment, &Job::Build { source: Sha256::of(b""), recipe })
    }

    fn pod_spec(environment: &Environment, job: &Job<'_>) -> Value {
        let context = PodContext {
            package: &Package::new("p", Default::default()),
            environment: Some(environment),
            settings: &Settings::defaults(),
            agent_image: "agent",
            store_address: "store:1".into(),
            rules: PodRules::default(),
        };
        json!(context.pod("pod", job).spec)
    }

    #[test]
    fn a_download_may_run_where_the_function_may_and_takes_nothing_else_from_it() {
        let podspec = json!({ "tolerations": [{ "key": "functions" }], "containers": [{ "name": "e" }] });
        let spec = serde_json::from_value(json!({ "runtime": { "podspec": podspec } })).unwrap();
        let spec = pod_spec(
            &Environment::new("e", spec),
            &Job::Download { url: "http://files/a".into(), sha256: None, sub_path: String::new() },
        );
        assert_eq!((&spec["tolerations"], &spec["containers"][1]), (&podspec["tolerations"], &Value::Null));
    }

    #[test]
    fn overrides_reach_the_builder_but_it_still_runs_the_agent_and_sees_no_key() {
        let builder = json!({
            "image": "tools",
            "container": { "name": "", "command": ["/builder"], "livenessProbe": {}, "env": [{ "name": "A", "value": "1" }] },
            "podspec": { "restartPolicy": "Always", "containers": [{ "name": "e", "workingDir": "/w" }, { "name": "db", "image": "db" }] },
        });
        let spec = build_pod(builder, "build");
        let names: Vec<_> =
            spec["containers"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
        assert_eq!(names, [BUILDER, FETCHER, "db"]);
        let builder = &spec["containers"][0];
        assert_eq!((&builder["env"][0]["name"], &builder["workingDir"]), (&json!("A"), &json!("/w")));
        assert_eq!(builder["command"], json!(["/packages/.fissile-agent"]));
        assert_eq!(builder["volumeMounts"], json!([mount(WORK_VOLUME, WORK_FOLDER)]));
        assert_eq!((&builder["livenessProbe"], &spec["restartPolicy"]), (&Value::Null, &json!("Never")));
    }

    #[test]
    fn a_build_pod_may_wait_only_if_it_holds_nothing_and_reads_nothing_at_its_start() {
        let may_wait = |builder| {
            waiting::may_wait(&serde_json::from_value(build_pod(builder, "build")).unwrap(), &Settings::defaults())
        };
        let with = |key: &str, value| json!({ "image": "tools:1", key: value });
        for builder in [
            with("container", json!({ "imagePullPolicy": "IfNotPresent", "resources": {} })),
            with("container", json!({ "env": [{ "name": "A", "value": "1" }] })),
            with("podspec", json!({ "nodeSelector": { "pool": "builds" } })),
        ] {
            assert!(may_wait(builder.clone()), "{builder}");
        }
        for builder in [
            with("podspec", json!({ "activeDeadlineSeconds": 300 })),
            with("podspec", json!({ "priority": 1000 })),
            with("podspec", json!({ "overhead": { "memory": "120Mi" } })),
            with("container", json!({ "imagePullPolicy": "Always" })),
            with("container", json!({ "resources": { "limits": { "memory": "8Gi" } } })),
            with("container", json!({ "envFrom": [{ "secretRef": { "name": "token" } }] })),
            with("container", json!({ "env": [{ "name": "A", "valueFrom": { "secretKeyRef": { "key": "a" } } }] })),
            with("podspec", json!({ "containers": [{ "name": "db", "image": "db" }] })),
            with("podspec", json!({ "initContainers": [{ "name": "login", "image": "login" }] })),
            with("podspec", json!({ "volumes": [{ "name": "m2", "persistentVolumeClaim": { "claimName": "m2" } }] })),
        ] {
            assert!(!may_wait(builder.clone()), "{builder}");
        }
    }

    #[test]
    fn a_users_dollar_signs_pass_the_kubelet_as_text() {
        let spec = build_pod(json!({ "image": "tools" }), "echo $(HOME) $$");
        let value = spec["containers"][0]["env"][0]["value"].as_str().unwrap();
        assert!(!value.contains('$'));
        assert!(matches!(serde_json::from_str(value), Ok(Task::Build(build)) if build.command == "echo $(HOME) $$"));
    }
}
