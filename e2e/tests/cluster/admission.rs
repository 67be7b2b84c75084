//! What the API server and the webhook deny, warn of and accept.

use std::process::Command;

use fissile_e2e::manifest::{self, function_reference, object};
use fissile_e2e::{Namespace, Outcome, Value, condition, eventually, json, kubectl, platform, run_with_input};

fn with(mut object: Value, spec: Value) -> Value {
    manifest::merge(&mut object["spec"], spec);
    object
}

fn submit(namespace: &Namespace, arguments: &[&str], manifest: impl ToString) -> Outcome {
    run_with_input(
        Command::new("kubectl").args(arguments).args(["-n", &namespace.name, "-f", "-"]),
        &manifest.to_string(),
    )
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

#[test]
fn what_can_never_become_right_is_denied_with_its_field() {
    let namespace = Namespace::new("denied");
    let counted = || platform::metric("operator", "fissile_admission_reviews_total", &[r#"result="denied""#]);
    let before = counted();
    let privileged = json!({ "container": { "securityContext": { "privileged": true } } });
    let queue = json!({ "topic": "t", "messageQueueType": "nats-streaming", "functionref": function_reference("f") });
    let objects = json!([
        with(
            manifest::package("sum", "code"),
            json!({ "deployment": { "checksum": { "type": "sha256", "sum": "0".repeat(64) } } })
        ),
        with(manifest::function("reach"), json!({ "secrets": [{ "name": "s", "namespace": "kube-system" }] })),
        with(manifest::function(&"n".repeat(64)), json!({})),
        with(manifest::environment(0), json!({ "builder": privileged })),
        manifest::route("template", "/a/{id:[0-9}"),
        object("TimeTrigger", "cron", json!({ "cron": "61 * * * *", "functionref": function_reference("f") })),
        object(
            "KubernetesWatchTrigger",
            "secrets",
            json!({ "type": "Secret", "functionref": function_reference("f") })
        ),
        object("MessageQueueTrigger", "gone", queue),
    ]);
    assert_says(
        &namespace.try_apply(objects).refused(),
        &[
            &format!("whose sha256 is {}", manifest::sha256("code")),
            "spec.secrets[0].namespace",
            "metadata.name: it has 64 characters",
            "spec.builder.container.securityContext.privileged",
            "spec.relativeurl: at position 8",
            "spec.cron",
            "Secrets cannot be watched",
            "JetStream",
        ],
    );
    assert_eq!(namespace.kubectl(&["get", "fission", "-o", "name"]).ok(), "");
    assert!(counted() - before >= 8.0);
}

#[test]
fn a_literal_may_hold_256_kib_and_no_more() {
    let namespace = Namespace::new("literal");
    let create = |size| submit(&namespace, &["create", "--dry-run=server"], manifest::package("big", vec![b'#'; size]));
    create(256 * 1024).ok();
    assert_says(&create(256 * 1024 + 1).refused(), &["spec.deployment.literal", "256 KiB"]);
}

#[test]
fn an_update_is_checked_like_a_creation() {
    let namespace = Namespace::new("update");
    namespace.environment(0);
    let patch = |spec: Value| {
        namespace.kubectl(&[
            "patch",
            "environment",
            "python",
            "--type=merge",
            "-p",
            &json!({ "spec": spec }).to_string(),
        ])
    };
    assert_says(
        &patch(json!({ "runtime": { "podspec": { "hostPID": true } } })).refused(),
        &["spec.runtime.podspec.hostPID"],
    );
    assert_says(&patch(json!({ "version": 2 })).refused(), &["spec.version cannot change"]);
}

#[test]
fn objects_applied_backwards_are_warned_and_become_ready_unaided() {
    let namespace = Namespace::new("order");
    assert_says(&namespace.apply(manifest::route("f", &namespace.path("f"))), &["Function f does not exist"]);
    namespace.wait_reason("HTTPTrigger", "f", "FunctionNotFound");
    let function = with(manifest::function("f"), json!({ "secrets": [{ "name": "key" }] }));
    let missing = ["Environment python does not exist", "Package f does not exist", "Secret key does not exist"];
    assert_says(&namespace.apply(function), &missing);
    namespace.wait_not_ready("Function", "f", "");

    let code = manifest::package("f", "def main(): return 'late'");
    namespace.apply(json!([code, manifest::secret("key", json!({})), manifest::environment(0)]));
    namespace.kubectl(&["wait", "--for=condition=Ready", "--timeout=120s", "fission", "--all"]).ok();
    assert_eq!(namespace.wait_routed("f").get().ok(), "late");
    let table = namespace.kubectl(&["get", "httptriggers"]).ok();
    assert_says(&table, &["READY", "True", "RouteAdmitted", &format!("GET,POST {}", namespace.path("f"))]);

    let deletion = namespace.kubectl(&["delete", "environment/python", "pkg/f"]).stderr;
    assert_says(&deletion, &["Environment python is used by these Functions", "Package f is used", "again: f"]);
}

#[test]
fn a_strict_namespace_denies_a_missing_reference_but_sees_one_just_made() {
    let namespace = Namespace::new("strict");
    kubectl(&["label", "namespace", &namespace.name, "fission.io/references=strict"]).ok();
    assert_says(&namespace.try_apply(manifest::function("f")).refused(), &["Package f does not exist", "strict"]);
    let in_order = [
        manifest::environment(0),
        manifest::package("f", "#"),
        manifest::function("f"),
        manifest::route("f", &namespace.path("f")),
    ];
    assert_eq!(namespace.apply(json!(in_order)), "");
}

#[test]
fn a_field_that_is_not_served_is_stored_and_named() {
    let namespace = Namespace::new("unserved");
    let schema = json!({ "type": "object", "properties": { "city": { "type": "string" } } });
    let function = with(manifest::function("f"), json!({ "tool": { "inputSchema": schema } }));
    let queue =
        json!({ "messageQueueType": "gcp-pubsub", "topic": "t", "functionref": manifest::function_reference("f") });
    let warnings = namespace.apply(json!([function, manifest::object("MessageQueueTrigger", "f", queue)]));
    for (kind, field) in [("Function", "spec.tool"), ("MessageQueueTrigger", "spec.messageQueueType")] {
        assert_says(&warnings, &[&format!("{field}: it is stored but not served")]);
        namespace.wait_for(kind, "f", field, |object| {
            condition(object, "FullySupported")["message"].to_string().contains(field)
        });
    }
    assert_eq!(namespace.get("Function", "f")["spec"]["tool"]["inputSchema"], schema);
}

#[test]
fn a_watch_is_admitted_only_for_an_author_who_can_read_the_kind() {
    let namespace = Namespace::new("author");
    let user = format!("{}-user", namespace.name);
    let grant = |name: &str, verbs: &str, resource: &str| {
        namespace.kubectl(&["create", "role", name, "--verb", verbs, "--resource", resource]).ok();
        namespace.kubectl(&["create", "rolebinding", name, "--role", name, "--user", &user]).ok();
    };
    let create = |kind: &str| {
        let watch =
            object("KubernetesWatchTrigger", "w", json!({ "type": kind, "functionref": function_reference("f") }));
        submit(&namespace, &["--as", &user, "create", "--dry-run=server"], watch)
    };
    grant("write", "create", "kuberneteswatchtriggers");
    grant("read", "list,watch", "jobs.batch");
    eventually("the rights to take effect", || {
        Some(create("JOB")).filter(|outcome| !outcome.succeeded()).map_or(Ok(()), |outcome| Err(outcome.stderr))
    });
    assert_says(&create("deployment").refused(), &["may not list deployments.apps"]);
    assert_says(&create("Widget").refused(), &["knows no kind"]);
}

#[test]
fn the_quirks_of_real_files_pass_and_mean_what_they_say() {
    let namespace = Namespace::new("quirks");
    let manifests = include_str!("quirks.yaml")
        .replace("PYTHON_IMAGE", manifest::PYTHON_IMAGE)
        .replace("NAMESPACE", &namespace.name);
    submit(&namespace, &["apply", "--server-side", "--dry-run=server"], &manifests).ok();
    namespace.apply(&manifests);
    for (path, method, answer) in [
        ("generated", "GET", "hello from a stub"),
        ("by-hand/x", "POST", "hello from a stub"),
        ("2017", "GET", "inline"),
    ] {
        let route = namespace.wait_routed(path);
        assert_eq!(route.request(method).send().ok(), answer);
    }
    assert_eq!(platform::route(&namespace.path("by-hand")).get().status, 405);
    assert_eq!(namespace.get("Environment", "stubs")["spec"]["terminationGracePeriod"], 90);
    assert_eq!(namespace.get("TimeTrigger", "yearly")["spec"]["method"], "POST");
    assert_eq!(
        platform::objects().list("ingresses", &format!("triggerNamespace={}", namespace.name)),
        Vec::<Value>::new()
    );
    namespace.wait_not_ready("Package", "unbuilt", "spec apply");
}

#[test]
fn a_finalizer_exported_from_fission_is_warned_of() {
    let namespace = Namespace::new("export");
    let mut function = manifest::function("f");
    function["metadata"]["finalizers"] = json!(["fission.io/function-cleanup"]);
    assert_says(&submit(&namespace, &["create", "--dry-run=server"], function).stderr, &["a deletion would hang"]);
}

/// One JSON Patch operation on both entries of the webhook's configuration.
fn patch_client_configs(operation: &str, path: &str, value: &str) {
    let patch = [0, 1].map(
        |entry| json!({ "op": operation, "path": format!("/webhooks/{entry}/clientConfig/{path}"), "value": value }),
    );
    kubectl(&["patch", "validatingwebhookconfiguration", "fissile", "--type=json", "-p", &json!(patch).to_string()])
        .ok();
}

#[test]
fn a_lost_ca_bundle_comes_back() {
    let namespace = Namespace::alone("bundle");
    patch_client_configs("remove", "caBundle", "");
    namespace.wait_for("validatingwebhookconfiguration", "fissile", "both bundles", |configuration| {
        [0, 1].iter().all(|index| configuration["webhooks"][index]["clientConfig"]["caBundle"].is_string())
    });
    eventually("a denial", || {
        let outcome = namespace.try_apply(manifest::route(&format!("r{}", fastrand::u32(..)), "no-slash"));
        if outcome.stderr.contains("must start with a slash") { Ok(()) } else { Err(outcome.stdout) }
    });
}

/// Points the webhook at a Service that does not exist, until it is dropped.
struct WebhookOutage;

impl WebhookOutage {
    fn start() -> Self {
        patch_client_configs("replace", "service/name", "absent");
        Self
    }
}

impl Drop for WebhookOutage {
    fn drop(&mut self) {
        patch_client_configs("replace", "service/name", "webhook");
    }
}

#[test]
fn without_the_webhook_nothing_invalid_runs_and_only_new_watches_are_refused() {
    let namespace = Namespace::alone("outage");
    let watch = |name: &str| {
        object("KubernetesWatchTrigger", name, json!({ "type": "job", "functionref": function_reference("f") }))
    };
    let mut held = watch("held");
    held["metadata"]["finalizers"] = json!(["example.test/hold"]);
    namespace.apply(held);

    let outage = WebhookOutage::start();
    eventually("watches to fail closed", || {
        let outcome = namespace.try_apply(watch(&format!("w{}", fastrand::u32(..))));
        if outcome.stderr.contains("failed calling webhook") { Ok(()) } else { Err(outcome.stdout) }
    });
    namespace.patch("KubernetesWatchTrigger", "held", json!({ "metadata": { "finalizers": null } }));
    let environment =
        with(manifest::environment(1), json!({ "runtime": { "podspec": { "serviceAccountName": "absent" } } }));
    namespace.apply(json!([environment, manifest::route("bad", "/{")]));
    drop(outage);

    namespace.wait_reason("Environment", "python", "ServiceAccountNotAllowed");
    namespace.wait_reason("HTTPTrigger", "bad", "InvalidRouteTemplate");
    assert_eq!(namespace.pods(""), Vec::<Value>::new());
    namespace.patch("Environment", "python", json!({ "metadata": { "labels": { "still": "editable" } } }));
}

#[test]
fn kinds_that_are_not_served_can_be_listed_and_not_created() {
    let namespace = Namespace::new("unserved");
    let refusal = namespace.try_apply(manifest::object("Workflow", "x", json!({}))).stderr;
    assert!(refusal.contains("does not serve the kind Workflow"), "{refusal}");
    assert!(namespace.list("Workflow", "").is_empty());
}
