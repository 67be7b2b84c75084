//! Pod safety. The operator creates pods with its own rights, so a setting that reaches the node or
//! another identity would give the author of an Environment more than the author has.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    AppArmorProfile, Container, ContainerPort, PodSpec, ResourceRequirements, SELinuxOptions, SeccompProfile,
    SecurityContext, WindowsSecurityContextOptions,
};

use super::Report;
use crate::quantity;

const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";
const UNCONFINED: &str = "lifts the container's confinement";

impl Report<'_> {
    fn forbid(&mut self, is_set: bool, parent: &str, field: &str, danger: &str) {
        if is_set {
            self.add(format!("{parent}.{field}"), format!("it is not allowed, since it {danger}; remove it"));
        }
    }

    /// For a pod that runs no function, and so can have no account.
    pub(super) fn pod(&mut self, field: &str, pod: &PodSpec) {
        let named = |name: &Option<String>| name.as_ref().is_some_and(|name| !name.is_empty());
        self.forbid(named(&pod.service_account), field, "serviceAccount", "takes on another identity");
        self.forbid(named(&pod.service_account_name), field, "serviceAccountName", "takes on another identity");
        self.any_pod(field, pod);
    }

    pub(super) fn function_pod(&mut self, field: &str, pod: &PodSpec) {
        self.pod_account(field, pod);
        self.any_pod(field, pod);
    }

    fn any_pod(&mut self, field: &str, pod: &PodSpec) {
        let on = |flag: Option<bool>| flag == Some(true);
        self.forbid(on(pod.host_network), field, "hostNetwork", "shares the node's network");
        self.forbid(on(pod.host_pid), field, "hostPID", "shares the node's processes");
        self.forbid(on(pod.host_ipc), field, "hostIPC", "shares the node's memory segments");
        self.forbid(
            pod.ephemeral_containers.as_ref().is_some_and(|containers| !containers.is_empty()),
            field,
            "ephemeralContainers",
            "cannot be set on a new pod",
        );
        for (index, volume) in pod.volumes.iter().flatten().enumerate() {
            self.forbid(
                volume.host_path.is_some(),
                field,
                &format!("volumes[{index}].hostPath"),
                "mounts the node's files",
            );
        }
        if let Some(context) = &pod.security_context {
            self.confinement(
                &format!("{field}.securityContext"),
                context.seccomp_profile.as_ref(),
                context.app_armor_profile.as_ref(),
                context.se_linux_options.as_ref(),
                context.windows_options.as_ref(),
            );
        }
        for (index, container) in pod.containers.iter().enumerate() {
            self.container(&format!("{field}.containers[{index}]"), container);
        }
        for (index, container) in pod.init_containers.iter().flatten().enumerate() {
            self.container(&format!("{field}.initContainers[{index}]"), container);
        }
    }

    pub(super) fn container(&mut self, field: &str, container: &Container) {
        for (index, ContainerPort { host_port, .. }) in container.ports.iter().flatten().enumerate() {
            let is_set = host_port.is_some_and(|port| port != 0);
            self.forbid(is_set, field, &format!("ports[{index}].hostPort"), "takes a port of the node");
        }
        self.node_requests(field, container);
        if let Some(context) = &container.security_context {
            self.security_context(&format!("{field}.securityContext"), context);
        }
        if let Some(resources) = &container.resources {
            self.resources(&format!("{field}.resources"), resources);
        }
    }

    /// The kubelet sends probes and hooks from the node, which no NetworkPolicy binds.
    fn node_requests(&mut self, field: &str, container: &Container) {
        let lifecycle = container.lifecycle.as_ref();
        let probes = [
            ("livenessProbe", &container.liveness_probe),
            ("readinessProbe", &container.readiness_probe),
            ("startupProbe", &container.startup_probe),
        ]
        .map(|(name, probe)| (name, probe.as_ref().map(|probe| (&probe.http_get, &probe.tcp_socket))));
        let hooks = [
            ("lifecycle.postStart", lifecycle.and_then(|hooks| hooks.post_start.as_ref())),
            ("lifecycle.preStop", lifecycle.and_then(|hooks| hooks.pre_stop.as_ref())),
        ]
        .map(|(name, hook)| (name, hook.map(|hook| (&hook.http_get, &hook.tcp_socket))));
        for (name, actions) in probes.into_iter().chain(hooks) {
            let Some((http, tcp)) = actions else { continue };
            let hosts = [("httpGet", http.as_ref().map(|it| &it.host)), ("tcpSocket", tcp.as_ref().map(|it| &it.host))];
            for (action, host) in hosts {
                let is_set = host.and_then(Option::as_ref).is_some_and(|host| !host.is_empty());
                self.forbid(is_set, field, &format!("{name}.{action}.host"), "has the node call another address");
            }
        }
    }

    /// For annotations that pods inherit. The API server turns this one into an AppArmor profile.
    pub(super) fn pod_annotations(&mut self, annotations: &BTreeMap<String, String>) {
        for (key, value) in annotations.iter().filter(|(key, _)| key.starts_with(APP_ARMOR_ANNOTATION)) {
            self.forbid(value == "unconfined", "metadata.annotations", key, UNCONFINED);
        }
    }

    fn security_context(&mut self, field: &str, context: &SecurityContext) {
        self.forbid(context.privileged == Some(true), field, "privileged", "gives control of the node");
        let escalates = context.allow_privilege_escalation == Some(true);
        self.forbid(escalates, field, "allowPrivilegeEscalation", "lets a process gain privileges");
        self.forbid(
            context.proc_mount.as_deref() == Some("Unmasked"),
            field,
            "procMount",
            "exposes the kernel's files",
        );
        let added = context.capabilities.iter().flat_map(|capabilities| capabilities.add.iter().flatten());
        for capability in added.filter(|capability| *capability != "NET_BIND_SERVICE") {
            self.add(
                format!("{field}.capabilities.add"),
                format!("{capability:?} is not allowed; only NET_BIND_SERVICE may be added"),
            );
        }
        self.confinement(
            field,
            context.seccomp_profile.as_ref(),
            context.app_armor_profile.as_ref(),
            context.se_linux_options.as_ref(),
            context.windows_options.as_ref(),
        );
    }

    /// The settings that a pod and a container both have.
    fn confinement(
        &mut self,
        field: &str,
        seccomp: Option<&SeccompProfile>,
        app_armor: Option<&AppArmorProfile>,
        se_linux: Option<&SELinuxOptions>,
        windows: Option<&WindowsSecurityContextOptions>,
    ) {
        self.forbid(seccomp.is_some_and(|it| it.type_ == "Unconfined"), field, "seccompProfile.type", UNCONFINED);
        self.forbid(app_armor.is_some_and(|it| it.type_ == "Unconfined"), field, "appArmorProfile.type", UNCONFINED);
        let confined = ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
        let se_linux_type = se_linux.and_then(|it| it.type_.as_deref()).unwrap_or_default();
        self.forbid(!confined.contains(&se_linux_type), field, "seLinuxOptions.type", UNCONFINED);
        self.forbid(
            windows.is_some_and(|it| it.host_process == Some(true)),
            field,
            "windowsOptions.hostProcess",
            UNCONFINED,
        );
    }

    pub(super) fn resources(&mut self, field: &str, resources: &ResourceRequirements) {
        for (side, amounts) in [("requests", &resources.requests), ("limits", &resources.limits)] {
            for (name, amount) in amounts.iter().flatten().filter(|(_, amount)| quantity::value(amount).is_none()) {
                let message = format!("{:?} is not a quantity; write one such as 250m, 2 or 128Mi", amount.0);
                self.add(format!("{field}.{side}.{name}"), message);
            }
        }
        for (name, request) in resources.requests.iter().flatten() {
            // A limit of zero means none.
            if let Some(limit) = resources.limits.as_ref().and_then(|limits| limits.get(name))
                && quantity::value(limit).is_some_and(|limit| limit > 0.0 && quantity::value(request) > Some(limit))
            {
                let message = format!("{} is over the limit of {}; lower it, or raise the limit", request.0, limit.0);
                self.add(format!("{field}.requests.{name}"), message);
            }
        }
    }
}
