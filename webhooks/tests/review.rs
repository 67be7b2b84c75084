//! Whole reviews, against a cluster in memory.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

use std::sync::Arc;

use fissile_crds::{
    Environment, Function, Kind, MessageQueueTrigger, labels,
    retention::VersionUser,
    routes::{Route, RouteTable},
};
use fissile_webhooks::{Lookup, LookupError, Referent, WatchedResource, review};
use futures::executor::block_on;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::{Value, json};

#[derive(Default)]
struct Cluster {
    is_strict: bool,
    is_unserved: bool,
    is_away: bool,
    has_old_router: bool,
    /// Of any kind.
    names: Vec<&'static str>,
    functions: Vec<Arc<Function>>,
    /// Functions that only the cache still holds.
    deleted: Vec<&'static str>,
    routes: Arc<RouteTable<()>>,
    queue_triggers: Vec<Arc<MessageQueueTrigger>>,
    version_users: Vec<VersionUser>,
    is_terminating: bool,
    /// What the author may do, as `verb plural.group`.
    rights: Vec<&'static str>,
}

impl Lookup for Cluster {
    fn is_caller_known(&self) -> bool {
        true
    }

    fn serves(&self, _: &str) -> bool {
        !self.is_unserved
    }

    fn namespace_label(&self, _: &str, key: &str) -> Option<String> {
        (self.is_strict && key == labels::REFERENCES).then(|| labels::STRICT.into())
    }

    fn namespace_annotation(&self, _: &str, _: &str) -> Option<String> {
        None
    }

    fn environment(&self, _: &str, _: &str) -> Option<Arc<Environment>> {
        None
    }

    fn functions(&self, _: &str) -> Vec<Arc<Function>> {
        self.functions.clone()
    }

    fn queue_triggers(&self) -> Vec<Arc<MessageQueueTrigger>> {
        self.queue_triggers.clone()
    }

    fn is_terminating(&self, _: &str) -> bool {
        self.is_terminating
    }

    async fn version_users(&self, _: &str, _: &str) -> Vec<VersionUser> {
        self.version_users.clone()
    }

    fn routes(&self) -> Arc<RouteTable<()>> {
        self.routes.clone()
    }

    async fn exists(&self, _: Referent, _: &str, name: &str) -> Result<bool, LookupError> {
        self.answer(self.names.contains(&name))
    }

    async fn is_account_allowed(&self, _: &str, name: &str) -> Result<bool, LookupError> {
        self.answer(self.names.contains(&name))
    }

    async fn all_routers_check_auth(&self) -> bool {
        !self.has_old_router
    }

    async fn current_function(&self, _: &str, name: &str) -> Result<Option<Function>, LookupError> {
        let cached = self.functions.iter().find(|function| function.metadata.name.as_deref() == Some(name));
        self.answer(cached.filter(|_| !self.deleted.contains(&name)).map(|function| Function::clone(function)))
    }

    async fn watched_resource(&self, text: &str) -> Result<Option<WatchedResource>, LookupError> {
        self.answer((text == "Job").then(|| WatchedResource { group: "batch".into(), plural: "jobs".into() }))
    }

    async fn is_allowed(
        &self,
        _: &UserInfo,
        verb: &str,
        resource: &WatchedResource,
        _: &str,
    ) -> Result<bool, LookupError> {
        self.answer(self.rights.contains(&format!("{verb} {}.{}", resource.plural, resource.group).as_str()))
    }
}

impl Cluster {
    fn answer<T>(&self, value: T) -> Result<T, LookupError> {
        if self.is_away { Err("away".into()) } else { Ok(value) }
    }

    /// The response to a request that turns the spec `old` into `new`, where null is no object.
    fn change(&self, kind: &str, old: Value, new: Value) -> Value {
        let operation = if old.is_null() {
            "CREATE"
        } else if new.is_null() {
            "DELETE"
        } else {
            "UPDATE"
        };
        let request = json!({
            "uid": "1",
            "kind": { "group": "fission.io", "version": "v1", "kind": kind },
            "operation": operation,
            "namespace": "shop",
            "userInfo": { "username": "author" },
            "object": (!new.is_null()).then(|| object("it", new)),
            "oldObject": (!old.is_null()).then(|| object("it", old)),
        });
        json!(block_on(review(&serde_json::from_value(request).unwrap(), self)).to_review("1"))["response"].take()
    }

    fn create(&self, kind: &str, spec: Value) -> Value {
        self.change(kind, Value::Null, spec)
    }
}

fn object(name: &str, spec: Value) -> Value {
    json!({ "metadata": { "namespace": "shop", "name": name }, "spec": spec })
}

fn function(package: &str) -> Value {
    json!({ "environment": { "name": "py" }, "package": { "packageref": { "name": package } } })
}

#[track_caller]
fn assert_denied(response: &Value, words: &str) {
    assert!(response["allowed"] == false && response["status"]["message"].to_string().contains(words), "{response}");
}

#[track_caller]
fn assert_warned(response: &Value, words: &[&str]) {
    let warnings = response["warnings"].as_array().unwrap();
    assert!(response["allowed"] == true && warnings.len() == words.len(), "{response}");
    assert!(warnings.iter().zip(words).all(|(warning, words)| warning.to_string().contains(words)), "{response}");
}

#[test]
fn a_missing_reference_warns_unless_it_is_optional() {
    let mut spec = function("code");
    spec["envFrom"] =
        json!([{ "secretRef": { "name": "extra", "optional": true } }, { "configMapRef": { "name": "map" } }]);
    spec["tool"] = json!({});
    let response = Cluster { names: vec!["py"], ..Cluster::default() }.create("Function", spec);
    assert_warned(&response, &["spec.tool", "Package code does not exist", "ConfigMap map does not exist"]);
}

#[test]
fn a_strict_namespace_denies_only_new_references_and_any_doubt_about_them() {
    let cluster = Cluster { is_strict: true, names: vec!["py"], ..Cluster::default() };
    assert_denied(&cluster.create("Function", function("code")), "Package code does not exist");
    assert_denied(&cluster.change("Function", function("code"), function("other")), "Package other");
    let mut edited = function("code");
    edited["concurrency"] = 1.into();
    assert_warned(&cluster.change("Function", function("code"), edited), &["Package code"]);

    assert_denied(&Cluster { is_away: true, ..cluster }.create("Function", function("code")), "try again");
    assert_warned(
        &Cluster { is_away: true, ..Cluster::default() }.create("Function", function("code")),
        &["cannot tell"],
    );
}

#[test]
fn an_update_that_leaves_the_spec_alone_is_never_blocked() {
    let cluster = Cluster { is_strict: true, is_away: true, ..Cluster::default() };
    let (invalid, unreadable) = (json!({ "podspec": { "hostPID": true } }), json!({ "concurrency": "many" }));
    assert_denied(&cluster.create("Function", unreadable.clone()), "spec.concurrency: it cannot be read");
    assert_denied(&cluster.change("Function", function("code"), invalid.clone()), "spec.podspec.hostPID");

    assert_warned(&cluster.change("Function", unreadable.clone(), unreadable), &[]);
    let as_go_writes_it = json!({ "podspec": { "hostPID": true }, "secrets": null, "environment": { "name": "" } });
    assert_warned(&cluster.change("Function", invalid, as_go_writes_it), &[]);
}

#[test]
fn a_namespace_that_is_not_served_is_explained() {
    let cluster = Cluster { is_unserved: true, ..Cluster::default() };
    assert_warned(&cluster.create("Function", function("code")), &["namespace shop is not served"]);
}

#[test]
fn deleting_what_is_in_use_names_its_functions_within_bounds() {
    let user = |number| Arc::new(serde_json::from_value(object(&format!("f{number}"), function("it"))).unwrap());
    let cluster = Cluster { functions: (0..500).map(user).collect(), ..Cluster::default() };
    assert_warned(&cluster.change("Package", json!({}), Value::Null), &["f11, and 488 more"]);
    assert_warned(&cluster.change("Environment", json!({}), Value::Null), &[]);
}

#[test]
fn a_function_that_has_just_been_deleted_uses_nothing() {
    let user = Arc::new(serde_json::from_value(object("gone", function("it"))).unwrap());
    let cluster = Cluster { functions: vec![user], deleted: vec!["gone"], ..Cluster::default() };
    assert_warned(&cluster.change("Package", json!({}), Value::Null), &[]);
    assert_warned(&Cluster { is_away: true, ..cluster }.change("Package", json!({}), Value::Null), &["gone"]);
}

#[test]
fn both_sides_of_a_route_conflict_are_told() {
    let spec = json!({ "functionref": { "name": "f" }, "relativeurl": "/a", "method": "GET" });
    let beside = |name| {
        let route = Route::new(&serde_json::from_value(object(name, spec.clone())).unwrap(), None).unwrap();
        let routes = Arc::new(RouteTable::new([(Arc::new(route), ())]));
        Cluster { routes, names: vec!["f"], ..Cluster::default() }.create("HTTPTrigger", spec.clone())
    };
    assert_warned(&beside("a"), &["HTTPTrigger shop/a (GET /a) takes precedence"]);
    assert_warned(&beside("z"), &["takes calls from HTTPTrigger shop/z"]);
    assert_warned(&beside("it"), &[]);
}

#[test]
fn a_route_that_will_not_match_what_it_seems_to_is_warned() {
    let create = |path: &str, method: &str| {
        let spec = json!({ "functionref": { "name": "f" }, "relativeurl": path, "method": method });
        Cluster { names: vec!["f"], ..Cluster::default() }.create("HTTPTrigger", spec)
    };
    assert_warned(&create("/a?b=c", "GET"), &["leave out the query"]);
    assert_warned(&create("/a/{b:c?}", "GET"), &[]);
    assert_warned(&create("/a", ""), &["spec.methods"]);
}

#[test]
fn a_watch_needs_its_authors_right_to_read_and_fails_closed() {
    let watch = |kind: &str| json!({ "type": kind, "functionref": { "name": "f" } });
    let with = |rights: &[&'static str]| Cluster { rights: rights.to_vec(), names: vec!["f"], ..Cluster::default() };
    let create = |cluster: Cluster, kind| cluster.create("KubernetesWatchTrigger", watch(kind));
    let (jobs, everything) = (["list jobs.batch", "watch jobs.batch"], ["list *.*", "watch *.*"]);

    assert_warned(&create(with(&jobs), "Job"), &[]);
    assert_denied(&create(with(&jobs[..1]), "Job"), "author may not watch jobs.batch");
    assert_denied(&create(Cluster { is_away: true, ..with(&jobs) }, "Job"), "try again");
    assert_denied(&create(Cluster { is_unserved: true, ..with(&[]) }, "Job"), "may not list");
    assert_denied(&create(with(&jobs), "Widget"), "knows no kind");
    assert_warned(&create(with(&everything), "Widget"), &[]);
    assert_denied(&create(with(&everything), "Secret"), "Secrets cannot be watched");

    let redirected = json!({ "type": "Job", "functionref": { "name": "mine" } });
    assert_denied(&with(&[]).change("KubernetesWatchTrigger", watch("Job"), redirected), "may not list");
}

#[test]
fn a_version_in_use_is_deleted_only_with_its_function_or_namespace() {
    let user = VersionUser { version: "it".into(), kind: Kind::FunctionAlias, name: "prod".into(), is_former: false };
    let cluster = || Cluster {
        functions: vec![serde_json::from_value(object("cart", json!({}))).unwrap()],
        version_users: vec![user.clone()],
        ..Cluster::default()
    };
    let delete = |cluster: Cluster| cluster.change("FunctionVersion", json!({ "functionName": "cart" }), Value::Null);
    let refusal = delete(cluster());
    assert_eq!(refusal["allowed"], false);
    assert!(refusal.to_string().contains("is used by FunctionAlias prod"), "{refusal}");
    assert_eq!(delete(Cluster { is_away: true, ..cluster() })["allowed"], false);

    assert_eq!(delete(Cluster { version_users: Vec::new(), ..cluster() })["allowed"], true);
    assert_eq!(delete(Cluster { deleted: vec!["cart"], ..cluster() })["allowed"], true);
    assert_eq!(delete(Cluster { is_terminating: true, ..cluster() })["allowed"], true);
}

#[test]
fn two_namespaces_that_would_read_one_queue_are_both_named() {
    let spec = |topic: &str, brokers: &str| {
        let (function, metadata) = (json!({ "name": "f" }), json!({ "bootstrapServers": brokers }));
        json!({ "functionref": function, "messageQueueType": "kafka", "topic": topic, "metadata": metadata })
    };
    let staging =
        json!({ "metadata": { "namespace": "staging", "name": "orders" }, "spec": spec("orders", "a:1,b:1") });
    let cluster = Cluster {
        names: vec!["f"],
        queue_triggers: vec![serde_json::from_value(staging).unwrap()],
        ..Cluster::default()
    };
    let warns = |spec| cluster.create("MessageQueueTrigger", spec).to_string().contains("shop/it and staging/orders");
    assert!(warns(spec("orders", "B:1")));
    assert!(!warns(spec("orders", "c:1")) && !warns(spec("other", "a:1")));
}

#[test]
fn an_account_needs_its_label_unless_the_object_had_it_already() {
    let cluster = Cluster { names: vec!["open"], ..Cluster::default() };
    let of_function = |account: &str, edit: i32| {
        json!({
            "environment": { "name": "e" }, "package": { "packageref": { "name": "p" } },
            "serviceAccountName": account, "concurrency": edit,
        })
    };
    let of_environment = |account: &str, edit: i32| {
        json!({
            "version": 3, "poolsize": edit, "runtime": { "image": "i", "podspec": { "serviceAccount": account } },
        })
    };
    for (kind, spec) in [("Function", of_function as fn(&str, i32) -> Value), ("Environment", of_environment)] {
        assert_eq!(cluster.change(kind, Value::Null, spec("open", 1))["allowed"], true);
        assert_eq!(cluster.change(kind, spec("shut", 1), spec("shut", 2))["allowed"], true);
        let denied = cluster.change(kind, spec("open", 1), spec("shut", 1));
        assert_eq!(denied["allowed"], false);
        assert!(denied.to_string().contains("label serviceaccount shut fission.io/functions=allowed"), "{denied}");
    }
}

#[test]
fn a_route_gets_no_credentials_while_a_router_would_ignore_them() {
    let route = |path: &str, auth: &Value| json!({ "relativeurl": path, "method": "GET", "functionref": { "name": "f" }, "auth": auth });
    let (keys, open) = (&json!({ "apiKeys": { "secret": "k" } }), &Value::Null);
    let allowed = |has_old_router, old, new| {
        Cluster { has_old_router, ..Cluster::default() }.change("HTTPTrigger", old, new)["allowed"] == true
    };
    assert!(allowed(false, Value::Null, route("/a", keys)));
    assert!(allowed(true, Value::Null, route("/a", open)));
    assert!(!allowed(true, Value::Null, route("/a", keys)));
    assert!(!allowed(true, route("/a", open), route("/a", keys)));
    assert!(!allowed(true, route("/a", keys), route("/b", keys)));
}

#[test]
fn a_log_ticket_needs_its_authors_right_to_read_logs_and_fails_closed() {
    let reader = || Cluster { rights: vec!["get pods/log."], ..Cluster::default() };
    assert_warned(&reader().create("LogTicket", json!({})), &[]);
    assert_denied(&Cluster::default().create("LogTicket", json!({})), "author may not read the logs");
    assert_denied(&Cluster { is_away: true, ..reader() }.create("LogTicket", json!({})), "try again");
}
