use std::collections::HashSet;
use std::time::Duration;

use super::{Problem, Report, Validate, unserved};
use crate::{DataReference, Environment, Executor, Function, ProvisionedConcurrency};

const WINDOW_LIMIT: usize = 32;
const STRATEGY: &str = "spec.InvokeStrategy.ExecutionStrategy";
const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
const RUNTIME_VARIABLES: [&str; 4] = ["RESOURCE_VERSION_COUNT", "LD_PRELOAD", "NODE_OPTIONS", "PYTHONPATH"];

impl Validate for Function {
    fn validate(&self) -> Vec<Problem> {
        let (spec, mut report) = (&self.spec, Report::on(&self.metadata));
        report.pod_annotations(kube::ResourceExt::annotations(self));
        report.own_name();
        report.own_namespace("spec.environment.namespace", &spec.environment.namespace);
        report.own_namespace("spec.package.packageref.namespace", &spec.package.packageref.namespace);
        match self.executor() {
            Executor::Container => report.own_image(self),
            Executor::PoolManager | Executor::NewDeploy => report.code(self),
        }
        report.data("spec.secrets", &spec.secrets);
        report.data("spec.configmaps", &spec.configmaps);
        report.variables(self);
        report.resources("spec.resources", &spec.resources);
        report.strategy(self);
        report.limits(self);
        report.callers(&spec.allow_callers);
        report.own_account(self);
        if let Some(pod) = &spec.podspec {
            report.function_pod("spec.podspec", pod);
        }
        if let Some(provisioned) = &spec.provisioned_concurrency {
            report.provisioned(self, provisioned);
        }
        if let Some(invocation) = &spec.invocation {
            report.invocation(invocation);
        }
        if let Some(state) = &spec.state {
            report.keyed_state(state);
        }
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        let spec = &self.spec;
        let has_idle_podspec = spec.podspec.is_some() && self.executor() != Executor::Container;
        let has_idle_code = |inline: &Option<Box<_>>| {
            inline.as_deref().is_some_and(crate::InlineArchive::has_content) && !self.has_inline_code()
        };
        let code_is_elsewhere = "the Package or image that the Function names runs instead; remove one of the two";
        unserved([
            ("spec.state.sticky", spec.state.as_ref().is_some_and(|it| it.sticky.is_some()), "any pod may get a call"),
            ("spec.tool", spec.tool.is_some(), "functions are not offered as MCP tools"),
            (
                "spec.podspec",
                has_idle_podspec,
                "only a container function uses it; set the Environment's runtime.podspec",
            ),
            ("spec.source", has_idle_code(&spec.source), code_is_elsewhere),
            ("spec.deployment", has_idle_code(&spec.deployment), code_is_elsewhere),
        ])
    }
}

impl Function {
    /// What is wrong only on this Environment, which may yet change.
    pub fn problems_on(&self, environment: &Environment) -> Vec<Problem> {
        let mut data = self.spec.secrets.iter().map(|entry| ("spec.secrets", entry));
        let mut maps = self.spec.configmaps.iter().map(|entry| ("spec.configmaps", entry));
        let has_path = |(_, entry): &(_, &DataReference)| environment.is_infinite() && !entry.mount_path.is_empty();
        let message = "an infinite Environment's functions share one pod, where mountPaths would collide; remove them";
        let found = [data.find(has_path), maps.find(has_path)];
        let mut problems: Vec<_> = found.into_iter().flatten().map(|(field, _)| Problem::new(field, message)).collect();
        if environment.is_infinite() && self.spec.state.is_some() {
            let message = "an infinite Environment's functions share one pod, and would share the token; remove it";
            problems.push(Problem::new("spec.state", message));
        }
        if environment.is_infinite() && self.executor() == Executor::PoolManager && self.service_account().is_some() {
            let message = "an infinite Environment's functions share one pod, and would share the account; remove it";
            problems.push(Problem::new("spec.serviceAccountName", message));
        }
        problems
    }
}

impl Report<'_> {
    fn code(&mut self, function: &Function) {
        let spec = &function.spec;
        if spec.environment.name.is_empty() && !spec.environment_name.is_empty() {
            self.short_name("spec.environmentName", &spec.environment_name);
        } else {
            self.short_name("spec.environment.name", &spec.environment.name);
            if !spec.environment_name.is_empty() && spec.environment_name != spec.environment.name {
                self.add("spec.environmentName", "it differs from spec.environment.name; remove one of the two");
            }
        }
        if !function.has_inline_code() {
            self.object_name("spec.package.packageref.name", &spec.package.packageref.name);
        }
        for (field, inline) in [("spec.source", &spec.source), ("spec.deployment", &spec.deployment)] {
            if let Some(inline) = inline {
                self.archive(field, &inline.to_archive());
            }
        }
    }

    fn own_image(&mut self, function: &Function) {
        match function.container() {
            None => self.add(
                "spec.podspec.containers",
                "a container function needs a container; add one with an image and a port",
            ),
            Some(container) => {
                if container.image.as_deref().unwrap_or_default().is_empty() {
                    self.add("spec.podspec.containers", "the function's container has no image; name one");
                }
                if function.container_port().is_none_or(|port| port == 0) {
                    self.add(
                        "spec.podspec.containers",
                        "the function's container has no port; list the one that takes calls first in ports",
                    );
                }
            }
        }
    }

    fn data(&mut self, field: &str, references: &[DataReference]) {
        let (mut names, mut paths) = (HashSet::new(), HashSet::new());
        for (index, DataReference { namespace, name, mount_path }) in references.iter().enumerate() {
            self.own_namespace(&format!("{field}[{index}].namespace"), namespace);
            self.object_name(&format!("{field}[{index}].name"), name);
            let is_new = names.insert(name);
            if !is_new {
                self.add(format!("{field}[{index}].name"), format!("{name:?} is listed twice; remove one"));
            }
            let parts: Vec<&str> = match mount_path.as_str() {
                "" => vec![self.namespace, name],
                path => path.split('/').filter(|part| !["", "."].contains(part)).collect(),
            };
            let field = format!("{field}[{index}].mountPath");
            if mount_path.starts_with('/') || mount_path.contains('\0') || parts.is_empty() || parts.contains(&"..") {
                self.add(
                    field,
                    format!("{mount_path:?} does not stay inside its root; write a relative path such as db/main"),
                );
            } else if !paths.insert(parts) && is_new {
                self.add(field, "an earlier entry has the same folder; give each its own");
            }
        }
    }

    fn variables(&mut self, function: &Function) {
        for (index, variable) in function.spec.env.iter().enumerate() {
            let (field, name) = (format!("spec.env[{index}]"), &variable.name);
            if name.is_empty() || !name.chars().all(|c| matches!(c, ' '..='~') && c != '=') {
                self.add(
                    format!("{field}.name"),
                    format!("{name:?} is not a variable's name; use printable ASCII other than \"=\""),
                );
            } else if is_reserved(name) {
                self.add(
                    format!("{field}.name"),
                    format!("{name} is reserved for the platform and the Environment; rename it"),
                );
            }
            let Some(source) = &variable.value_from else { continue };
            if variable.value.as_ref().is_some_and(|value| !value.is_empty()) {
                self.add(&field, "it has both value and valueFrom; remove one");
            }
            let is_other =
                source.field_ref.is_some() || source.resource_field_ref.is_some() || source.file_key_ref.is_some();
            match (&source.secret_key_ref, &source.config_map_key_ref, is_other) {
                (Some(key), None, false) => {
                    self.object_name(&format!("{field}.valueFrom.secretKeyRef.name"), &key.name)
                }
                (None, Some(key), false) => {
                    self.object_name(&format!("{field}.valueFrom.configMapKeyRef.name"), &key.name)
                }
                _ => self.add(format!("{field}.valueFrom"), "give exactly one of secretKeyRef and configMapKeyRef"),
            }
        }
        for (index, source) in function.spec.env_from.iter().enumerate() {
            let field = format!("spec.envFrom[{index}]");
            match (&source.secret_ref, &source.config_map_ref) {
                (Some(secret), None) => self.object_name(&format!("{field}.secretRef.name"), &secret.name),
                (None, Some(map)) => self.object_name(&format!("{field}.configMapRef.name"), &map.name),
                _ => self.add(&field, "give exactly one of secretRef and configMapRef"),
            }
            if source.prefix.as_ref().is_some_and(|prefix| prefix.starts_with("FISSION_")) {
                self.add(format!("{field}.prefix"), "FISSION_ is reserved for the platform; choose another prefix");
            }
        }
    }

    fn strategy(&mut self, function: &Function) {
        let strategy = function.strategy();
        self.one_of("spec.InvokeStrategy.StrategyType", &function.spec.invoke_strategy.strategy_type, &["execution"]);
        self.one_of(
            &format!("{STRATEGY}.ExecutorType"),
            &strategy.executor_type,
            &["poolmgr", "newdeploy", "container"],
        );
        self.within(&format!("{STRATEGY}.TargetCPUPercent"), strategy.target_cpu_percent, 0..=100);
        if function.executor() != Executor::PoolManager {
            self.not_negative(&format!("{STRATEGY}.MinScale"), strategy.min_scale);
            let least = strategy.min_scale.max(1);
            if strategy.max_scale < least {
                let message = format!("{} is below 1 or below MinScale; write {least} or more", strategy.max_scale);
                self.add(format!("{STRATEGY}.MaxScale"), message);
            }
        }
    }

    fn limits(&mut self, function: &Function) {
        let spec = &function.spec;
        self.not_negative("spec.functionTimeout", spec.function_timeout);
        self.not_negative("spec.idletimeout", spec.idletimeout.unwrap_or_default());
        self.not_negative("spec.concurrency", spec.concurrency);
        self.not_negative("spec.requestsPerPod", spec.requests_per_pod);
        self.not_negative("spec.retainPods", spec.retain_pods);
        if let Some(versioning) = &spec.versioning {
            self.one_of("spec.versioning.mode", &versioning.mode, &["auto", "manual"]);
            self.within("spec.versioning.retain", versioning.retain.unwrap_or(1), 1..=i32::MAX);
        }
        if let Some(streaming) = &spec.streaming {
            self.one_of("spec.streaming.protocol", &streaming.protocol, &["auto", "sse", "chunked", "websocket"]);
            self.not_negative("spec.streaming.idleTimeoutSeconds", streaming.idle_timeout_seconds);
            self.not_negative("spec.streaming.maxDurationSeconds", streaming.max_duration_seconds);
        }
    }

    fn provisioned(&mut self, function: &Function, provisioned: &ProvisionedConcurrency) {
        const FIELD: &str = "spec.provisionedConcurrency";
        if function.executor() != Executor::PoolManager {
            self.add(FIELD, "it is for poolmgr functions; set MinScale instead");
        }
        let most = i32::try_from(function.concurrency()).unwrap_or(i32::MAX);
        // With windows, a target of 0 keeps pods only inside them.
        self.within(&format!("{FIELD}.target"), provisioned.target, i32::from(provisioned.windows.is_empty())..=most);
        if provisioned.windows.len() > WINDOW_LIMIT {
            return self.add(format!("{FIELD}.windows"), format!("there are too many; keep at most {WINDOW_LIMIT}"));
        }
        for (index, window) in provisioned.windows.iter().enumerate() {
            let field = format!("{FIELD}.windows[{index}]");
            self.schedule(&format!("{field}.start"), &window.start);
            self.duration_of_at_least(&format!("{field}.duration"), &window.duration, Duration::from_secs(1));
            self.within(&format!("{field}.target"), window.target, 0..=most);
        }
    }
}

fn is_reserved(name: &str) -> bool {
    name.starts_with("FISSION_")
        || RUNTIME_VARIABLES.contains(&name)
        || PROXY_VARIABLES.iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
}
