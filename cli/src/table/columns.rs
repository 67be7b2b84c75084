//! The table of each kind. The columns are Fission's, since scripts cut them by position.

use std::collections::BTreeMap;

use fissile_crds::conditions::READY;
use fissile_crds::{
    CanaryConfig, DataReference, Environment, Function, FunctionAlias, FunctionVersion, HttpTrigger, Kind,
    KubernetesWatchTrigger, MessageQueueTrigger, Object, Package, TimeTrigger,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde_json::Value;

use super::{age, print_rows};
use crate::object::{self, Common, Conditions};

enum Column<K> {
    Name,
    Namespace,
    Ready,
    Reason,
    Age,
    /// A heading, and how to fill a cell.
    Own(&'static str, fn(&K) -> String),
}
use Column::{Age, Name, Namespace, Own, Ready, Reason};

pub fn print(kind: Kind, documents: &[Value], wide: bool) {
    match kind {
        Kind::Environment => print_table(environment(), documents, wide),
        Kind::Package => print_table(package(), documents, wide),
        Kind::Function => print_table(function(), documents, wide),
        Kind::FunctionVersion => print_table(version(), documents, wide),
        Kind::FunctionAlias => print_table(alias(), documents, wide),
        Kind::HttpTrigger => print_table(route(), documents, wide),
        Kind::KubernetesWatchTrigger => print_table(watch(), documents, wide),
        Kind::TimeTrigger => print_table(timer(), documents, wide),
        Kind::MessageQueueTrigger => print_table(queue(), documents, wide),
        Kind::CanaryConfig => print_table(canary(), documents, wide),
    }
}

fn print_table<K: Object>(mut columns: Vec<Column<K>>, documents: &[Value], wide: bool) {
    if wide {
        columns.extend([Reason, Age]);
    }
    let row = |document: &Value| {
        let object = object::read(document).unwrap_or_default();
        let common = Common::of(document);
        columns.iter().map(|column| column.cell(&common, &object)).collect()
    };
    let headings: Vec<_> = columns.iter().map(Column::heading).collect();
    print_rows(&headings, documents.iter().map(row).collect());
}

impl<K> Column<K> {
    fn heading(&self) -> &'static str {
        match self {
            Name => "NAME",
            Namespace => "NAMESPACE",
            Ready => "READY",
            Reason => "REASON",
            Age => "AGE",
            Own(heading, _) => heading,
        }
    }

    fn cell(&self, common: &Common, object: &K) -> String {
        match self {
            Name => optional(common.metadata.name.as_ref()),
            Namespace => optional(common.metadata.namespace.as_ref()),
            Ready => common.current_condition(READY).map_or("Unknown", |ready| &ready.status).to_owned(),
            Reason => optional(common.current_condition(READY).map(|ready| &ready.reason)),
            Age => optional(common.metadata.creation_timestamp.as_ref().map(|time| age(time.0))),
            Own(_, cell) => cell(object),
        }
    }
}

fn environment() -> Vec<Column<Environment>> {
    vec![
        Name,
        Own("IMAGE", |it| it.spec.runtime.image.clone()),
        Own("BUILDER_IMAGE", |it| it.spec.builder.image.clone()),
        Own("POOLSIZE", |it| it.spec.poolsize.to_string()),
        Own("MINCPU", |it| amount(&it.spec.resources.requests, "cpu")),
        Own("MAXCPU", |it| amount(&it.spec.resources.limits, "cpu")),
        Own("MINMEMORY", |it| amount(&it.spec.resources.requests, "memory")),
        Own("MAXMEMORY", |it| amount(&it.spec.resources.limits, "memory")),
        Own("EXTNET", |it| it.spec.allow_access_to_external_network.to_string()),
        Own("GRACETIME", |it| optional(it.spec.termination_grace_period)),
        Namespace,
        Ready,
    ]
}

fn package() -> Vec<Column<Package>> {
    vec![
        Name,
        Own("BUILD_STATUS", |it| optional(it.status.as_ref().map(|status| &status.buildstatus))),
        Own("ENV", |it| it.spec.environment.name.clone()),
        Own("LASTUPDATEDAT", |it| {
            optional(it.status.as_ref().and_then(|it| Some(it.last_update_timestamp.as_ref()?.0)))
        }),
        Ready,
        Namespace,
    ]
}

fn function() -> Vec<Column<Function>> {
    vec![
        Name,
        Own("ENV", |it| it.spec.environment.name.clone()),
        Own("EXECUTORTYPE", |it| it.strategy().executor_type.clone()),
        Own("MINSCALE", |it| it.strategy().min_scale.to_string()),
        Own("MAXSCALE", |it| it.strategy().max_scale.to_string()),
        Own("MINCPU", |it| amount(&it.spec.resources.requests, "cpu")),
        Own("MAXCPU", |it| amount(&it.spec.resources.limits, "cpu")),
        Own("MINMEMORY", |it| amount(&it.spec.resources.requests, "memory")),
        Own("MAXMEMORY", |it| amount(&it.spec.resources.limits, "memory")),
        Own("SECRETS", |it| names(&it.spec.secrets)),
        Own("CONFIGMAPS", |it| names(&it.spec.configmaps)),
        Ready,
        Namespace,
    ]
}

fn version() -> Vec<Column<FunctionVersion>> {
    vec![
        Name,
        Own("FUNCTION", |it| it.spec.function_name.clone()),
        Own("DIGEST", |it| it.spec.package_digest.clone()),
        Ready,
        Namespace,
    ]
}

fn alias() -> Vec<Column<FunctionAlias>> {
    vec![
        Own("NAME", |it| it.alias_name().to_owned()),
        Own("FUNCTION", |it| it.spec.function_name.clone()),
        Own("VERSION", |it| it.spec.version.clone()),
        Own("PACKAGE-DIGEST", |it| it.spec.package_digest.clone()),
        Own("WEIGHT", |it| optional(it.spec.weight)),
        Own("SECONDARY-VERSION", |it| it.spec.secondary_version.clone()),
        Own("RESOLVED-VERSION", |it| optional(it.status.as_ref().map(|status| &status.resolved_version))),
        Ready,
        Namespace,
    ]
}

fn route() -> Vec<Column<HttpTrigger>> {
    vec![
        Name,
        Own("METHOD", methods),
        Own("URL", |it| it.path().to_owned()),
        Own("FUNCTION(s)", targets),
        Own("INGRESS", |it| it.spec.createingress.to_string()),
        Own("HOST", |it| if it.spec.host.is_empty() { &it.spec.ingressconfig.host } else { &it.spec.host }.clone()),
        Own("PATH", |it| it.spec.ingressconfig.path.clone()),
        Own("TLS", |it| it.spec.ingressconfig.tls.clone()),
        Own("ANNOTATIONS", |it| {
            joined(it.spec.ingressconfig.annotations.iter().map(|(key, value)| format!("{key}={value}")))
        }),
        Ready,
        Namespace,
    ]
}

fn watch() -> Vec<Column<KubernetesWatchTrigger>> {
    vec![
        Name,
        Namespace,
        Own("OBJTYPE", |it| it.spec.r#type.clone()),
        Own("LABELS", KubernetesWatchTrigger::label_selector),
        Own("FUNCTION_NAME", |it| it.spec.functionref.qualified_name()),
        Ready,
    ]
}

fn timer() -> Vec<Column<TimeTrigger>> {
    vec![
        Name,
        Own("CRON", |it| it.spec.cron.clone()),
        Own("FUNCTION_NAME", |it| it.spec.functionref.qualified_name()),
        Own("METHOD", |it| it.spec.method.clone()),
        Own("SUBPATH", |it| it.spec.subpath.clone()),
        Ready,
        Namespace,
    ]
}

fn queue() -> Vec<Column<MessageQueueTrigger>> {
    vec![
        Name,
        Own("FUNCTION_NAME", |it| it.spec.functionref.qualified_name()),
        Own("MESSAGE_QUEUE_TYPE", |it| it.spec.message_queue_type.clone()),
        Own("TOPIC", |it| it.spec.topic.clone()),
        Own("RESPONSE_TOPIC", |it| it.spec.resp_topic.clone()),
        Own("ERROR_TOPIC", |it| it.spec.error_topic.clone()),
        Own("MAX_RETRIES", |it| it.spec.max_retries.to_string()),
        Own("PUB_MSG_CONTENT_TYPE", |it| it.spec.content_type.clone()),
        Ready,
        Namespace,
    ]
}

fn canary() -> Vec<Column<CanaryConfig>> {
    vec![
        Name,
        Own("TRIGGER", |it| it.spec.trigger.clone()),
        Own("FUNCTION-N", |it| it.spec.newfunction.clone()),
        Own("FUNCTION-N-1", |it| it.spec.oldfunction.clone()),
        Own("WEIGHT-INCREMENT", |it| it.spec.weightincrement.to_string()),
        Own("INTERVAL", |it| it.spec.duration.clone()),
        Own("FAILURE-THRESHOLD", |it| it.spec.failurethreshold.to_string()),
        Own("FAILURE-TYPE", |it| it.spec.failure_type.clone()),
        Own("STATUS", |it| optional(it.status.as_ref().map(|status| &status.status))),
        Ready,
        Namespace,
    ]
}

pub fn methods(route: &HttpTrigger) -> String {
    let mut methods = route.spec.methods.clone();
    if !route.spec.method.is_empty() && !methods.contains(&route.spec.method) {
        methods.push(route.spec.method.clone());
    }
    methods.join(",")
}

fn targets(route: &HttpTrigger) -> String {
    let reference = &route.spec.functionref;
    match reference.name.as_str() {
        "" => joined(reference.functionweights.iter().map(|(name, weight)| format!("{name}:{weight}"))),
        _ => reference.qualified_name(),
    }
}

fn amount(amounts: &Option<BTreeMap<String, Quantity>>, resource: &str) -> String {
    optional(amounts.as_ref().and_then(|amounts| amounts.get(resource)).map(|amount| &amount.0))
}

fn names(references: &[DataReference]) -> String {
    joined(references.iter().map(|reference| reference.name.clone()))
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn joined(words: impl Iterator<Item = String>) -> String {
    words.collect::<Vec<_>>().join(",")
}
