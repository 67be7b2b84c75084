//! Judges users' objects by the checks that the operator runs, and by what is known to differ.

use std::collections::{BTreeMap, BTreeSet};

use fissile_crds::schedule::Schedule;
use fissile_crds::{
    CanaryConfig, Content, Environment, Executor, FissionTenant, Function, Kind, KubernetesWatchTrigger,
    MessageQueueTrigger, Origin, Package, QueueType, TimeTrigger, build_status, labels, normal_option_name,
};
use kube::{Resource, ResourceExt};
use serde::Deserialize;
use serde_json::Value;

use super::Finding;
use super::Impact::{Differs, Lost, Same};
use crate::json::Fields;
use crate::kind::KindExt;
use crate::takeover::fission::Scope;
use crate::takeover::objects::{title, unknown_fields};

/// Fields without which an object does not do its job. Any other that is not served is only a difference.
const ESSENTIAL_FIELDS: [&str; 2] = ["spec.messageQueueType", "spec.tool"];
const RETRIED: &str = "a call that fails is retried, and then kept as a dead letter";

/// A namespace and a name.
type Key = (String, String);

#[derive(Default)]
pub struct Surroundings {
    pub scope: Scope,
    /// The ServiceAccounts that functions may have.
    pub open_accounts: BTreeSet<Key>,
    /// The keys in the Secrets of queue triggers.
    pub secret_keys: BTreeMap<Key, BTreeSet<String>>,
}

/// One finding for each object, in the order of the kinds.
pub fn assess(objects: &[Value], surroundings: &Surroundings) -> Vec<Finding> {
    let kind_of = |object: &Value| Kind::from_name(object.text("kind"));
    let mut objects: Vec<_> = objects.iter().collect();
    objects.sort_by_key(|object| (kind_of(object).is_none(), kind_of(object), title(object)));
    let is_served = |object: &Value| object.namespace().is_empty() || surroundings.scope.includes(object.namespace());

    let mut judge = Judge { surroundings, environments: BTreeMap::new(), lost: BTreeSet::new() };
    let assess = |object: &Value| {
        let mut finding = Finding::new(title(object));
        match kind_of(object) {
            _ if !is_served(object) => finding.note(Same, "its namespace is not served, now or afterwards"),
            None if object.text("kind") == FissionTenant::kind(&()) => {}
            None => finding.note(Lost, "Fissile does not serve this kind"),
            Some(kind) => {
                if let Err(error) = judge.object(kind, object, &mut finding) {
                    finding.note(Lost, format!("it cannot be read: {error}"));
                }
            }
        }
        judge.lost.extend((finding.impact == Lost).then(|| finding.subject.clone()));
        finding
    };
    objects.into_iter().map(assess).collect()
}

struct Judge<'a> {
    surroundings: &'a Surroundings,
    environments: BTreeMap<Key, Environment>,
    /// The titles of the objects so far that are not served.
    lost: BTreeSet<String>,
}

impl Judge<'_> {
    fn object(&mut self, kind: Kind, object: &Value, finding: &mut Finding) -> serde_json::Result<()> {
        let typed = kind.parse(object)?;
        typed.validate().iter().for_each(|problem| finding.note(Lost, problem));
        for problem in typed.unsupported() {
            finding.note(if ESSENTIAL_FIELDS.contains(&&*problem.field) { Lost } else { Differs }, problem);
        }
        for field in unknown_fields(kind.schema(), &object["spec"], "spec") {
            finding.note(Lost, format!("{field}: Fissile's CRD lacks this field, and would drop it"));
        }
        match kind {
            Kind::Environment => {
                let environment = Environment::deserialize(object)?;
                self.account(object.namespace(), environment.service_account(), finding);
                self.environments.insert((object.namespace().into(), object.name().into()), environment);
            }
            Kind::Package => package(&Package::deserialize(object)?, finding),
            Kind::Function => self.function(&Function::deserialize(object)?, finding),
            Kind::TimeTrigger => timer(&TimeTrigger::deserialize(object)?, finding),
            Kind::KubernetesWatchTrigger => watch(&KubernetesWatchTrigger::deserialize(object)?, finding),
            Kind::MessageQueueTrigger => self.queue(&MessageQueueTrigger::deserialize(object)?, finding),
            Kind::CanaryConfig if CanaryConfig::deserialize(object)?.ending().is_none() => {
                finding.note(Differs, "it goes on by the routers' own counts, even if Fission's canaries were off");
            }
            Kind::HttpTrigger | Kind::CanaryConfig | Kind::FunctionVersion | Kind::FunctionAlias => {}
        }
        Ok(())
    }

    fn account(&self, namespace: &str, account: Option<&str>, finding: &mut Finding) {
        let is_open = |name: &&str| self.surroundings.open_accounts.contains(&(namespace.into(), (*name).into()));
        if let Some(name) = account.filter(|name| !is_open(name)) {
            finding.note(Lost, labels::account_not_allowed(namespace, name));
        }
    }

    fn function(&self, function: &Function, finding: &mut Finding) {
        let namespace = function.namespace().unwrap_or_default();
        self.account(&namespace, function.service_account(), finding);
        let (environment, package) = (function.environment_name(), function.package_name());
        for (kind, name) in [(Kind::Environment, environment), (Kind::Package, package.as_deref())] {
            if let Some(name) = name.filter(|name| self.lost.contains(&format!("{kind} {namespace}/{name}"))) {
                finding.note(Lost, format!("its {kind} {name} is not served"));
            }
        }
        if let Some(environment) = environment.and_then(|name| self.environments.get(&(namespace, name.into()))) {
            function.problems_on(environment).iter().for_each(|problem| finding.note(Lost, problem));
        }
        let resources = &serde_json::json!(function.spec.resources);
        let is_set = |part| resources.pairs(part).any(|(_, quantity)| quantity != "0");
        match function.executor() {
            Executor::NewDeploy => finding.note(
                Differs,
                format!(
                    "spec.requestsPerPod: a pod runs {} at once, and further calls wait; raise it if the code can take more",
                    function.requests_per_pod()
                ),
            ),
            Executor::PoolManager if is_set("requests") || is_set("limits") => {
                finding.note(Differs, "spec.resources: they take effect, in a pool of the function's own");
            }
            _ => {}
        }
    }

    fn queue(&self, trigger: &MessageQueueTrigger, finding: &mut Finding) {
        let secret = (trigger.namespace().unwrap_or_default(), trigger.spec.secret.clone());
        let in_secret = self.surroundings.secret_keys.get(&secret).into_iter().flatten();
        let keys: BTreeSet<_> =
            trigger.spec.metadata.keys().chain(in_secret).map(|key| normal_option_name(key)).collect();
        match trigger.queue_type() {
            Some(QueueType::JetStream) => finding.note(
                Lost,
                "Fission's connector reads through a push consumer, and Fissile needs a pull consumer; \
                 after `start --force`, make one that begins where that one stands, and name it in spec.metadata.consumer",
            ),
            Some(QueueType::Sqs) if !keys.iter().any(|key| key.starts_with("awsaccesskeyid")) => {
                finding.note(Lost, "it has no access key, and Fissile lends no cloud identity; put one in its Secret");
            }
            _ => {}
        }
        finding.note(
            Differs,
            match trigger.error_topic() {
                Some(_) => "spec.errorTopic: it gets the message that failed, with the cause in a header",
                None => "a message that fails is kept as a dead letter",
            },
        );
    }
}

fn package(package: &Package, finding: &mut Finding) {
    let state = package.status.as_ref().map_or("", |status| &status.buildstatus);
    let has_source = package.spec.source.content().is_some();
    match package.origin() {
        Some(Origin::Source(_)) if !build_status::SETTLED.contains(&state) => {
            finding.note(Differs, "Fission has no build of it, so Fissile builds it");
        }
        Some(Origin::Source(_)) => finding.note(Same, "Fission's build is copied, and serves until the source changes"),
        Some(Origin::Deployment(_)) if has_source => {
            finding.note(Differs, "spec.deployment serves; remove it to have a new source built");
        }
        Some(Origin::Deployment(Content::Url(_))) if package.spec.deployment.is_in_fission_storage() => {
            finding.note(Same, "its archive is copied");
        }
        Some(Origin::Deployment(Content::Url(_))) if package.spec.deployment.sha256().is_none() => {
            finding.note(Differs, "its URL is downloaded once, so later changes of that file are not seen");
        }
        Some(Origin::Deployment(Content::Oci(_))) => {
            finding.note(Differs, "its image is pulled once, with only the Package's own pull secrets");
        }
        _ => {}
    }
}

fn timer(trigger: &TimeTrigger, finding: &mut Finding) {
    finding.note(Differs, RETRIED);
    if Schedule::parse(&trigger.spec.cron).is_ok_and(|schedule| schedule.interval().is_some()) {
        finding
            .note(Differs, "@every counts from the trigger's creation; it ticks at the handover, so as not to be late");
    }
}

fn watch(trigger: &KubernetesWatchTrigger, finding: &mut Finding) {
    finding.note(Differs, RETRIED);
    finding.note(Differs, "existing objects arrive once more as ADDED, as after a restart of Fission");
    if !trigger.spec.labelselector.is_empty() {
        finding.note(Differs, "spec.labelselector: it is applied, which Fission does not do");
    }
}

/// A setting in `spec.metadata`, in any of the spellings that the operator takes.
pub fn option_of<'a>(trigger: &'a MessageQueueTrigger, name: &str) -> Option<&'a str> {
    let (_, value) =
        trigger.spec.metadata.iter().find(|(key, _)| normal_option_name(key) == normal_option_name(name))?;
    Some(value.trim()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::Impact;
    use super::*;

    fn object(kind: &str, place: &str, spec: Value) -> Value {
        let (namespace, name) = place.split_once('/').unwrap();
        let metadata = json!({"namespace": namespace, "name": name});
        json!({"apiVersion": "fission.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
    }

    fn function(place: &str, environment: &str, executor: &str) -> Value {
        let strategy = json!({"ExecutionStrategy": {"ExecutorType": executor, "MaxScale": 1}});
        let package = json!({"packageref": {"name": "code"}});
        object(
            "Function",
            place,
            json!({"environment": {"name": environment}, "package": package, "InvokeStrategy": strategy}),
        )
    }

    #[track_caller]
    fn assert_findings(objects: &[Value], expected: &[(&str, Impact, &str)]) {
        let scope = Scope(["shop".into()].into());
        let findings = assess(objects, &Surroundings { scope, ..Surroundings::default() });
        assert_eq!(findings.len(), expected.len());
        for (finding, (subject, impact, words)) in findings.iter().zip(expected) {
            assert_eq!((&*finding.subject, finding.impact), (*subject, *impact), "{:?}", finding.notes);
            assert!(finding.notes.concat().contains(words), "{finding:?}");
        }
    }

    #[test]
    fn a_function_is_lost_with_its_environment_but_not_in_a_namespace_that_nobody_serves() {
        let environment = |place, podspec| {
            object("Environment", place, json!({"version": 3, "runtime": {"image": "i", "podspec": podspec}}))
        };
        let objects = [
            function("shop/a", "plain", "poolmgr"),
            function("shop/b", "plain", "newdeploy"),
            function("shop/c", "cloud", "poolmgr"),
            environment("shop/plain", json!({})),
            environment("shop/cloud", json!({"serviceAccountName": "role"})),
            environment("other/host", json!({"hostNetwork": true})),
        ];
        let expected = [
            ("Environment other/host", Same, "namespace is not served"),
            ("Environment shop/cloud", Lost, "label serviceaccount role"),
            ("Environment shop/plain", Same, ""),
            ("Function shop/a", Same, ""),
            ("Function shop/b", Differs, "requestsPerPod"),
            ("Function shop/c", Lost, "its Environment cloud"),
        ];
        assert_findings(&objects, &expected);
    }

    #[test]
    fn unknown_kinds_fields_and_brokers_are_lost() {
        let queue = |place, broker, metadata| {
            let spec =
                json!({"topic": "t", "messageQueueType": broker, "metadata": metadata, "functionref": {"name": "f"}});
            object("MessageQueueTrigger", place, spec)
        };
        let objects = [
            object("Workflow", "shop/a", json!({})),
            object("TimeTrigger", "shop/a", json!({"cron": "@daily", "functionref": {"name": "f"}, "jitter": 5})),
            queue("shop/a", "kafka", json!({})),
            queue("shop/b", "gcp-pubsub", json!({})),
            queue("shop/c", "aws-sqs-queue", json!({})),
            queue("shop/d", "aws-sqs-queue", json!({"AWS_ACCESS_KEY_ID": "k"})),
        ];
        let expected = [
            ("TimeTrigger shop/a", Lost, "spec.jitter"),
            ("MessageQueueTrigger shop/a", Differs, "dead letter"),
            ("MessageQueueTrigger shop/b", Lost, "spec.messageQueueType"),
            ("MessageQueueTrigger shop/c", Lost, "access key"),
            ("MessageQueueTrigger shop/d", Differs, ""),
            ("Workflow shop/a", Lost, "this kind"),
        ];
        assert_findings(&objects, &expected);
    }
}
