use fissile_crds::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::object;

/// The fields at fault once the top-level keys of `changes` replace those of `valid`.
fn faults<K: DeserializeOwned + Validate>(valid: &Value, changes: Value) -> String {
    assert_eq!(object::<K>(valid.clone()).validate(), []);
    let mut spec = valid.clone();
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object::<K>(spec).validate().into_iter().map(|problem| problem.field).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check<K: DeserializeOwned + Validate>(valid: Value, cases: Value) {
    for case in cases.as_array().unwrap() {
        assert_eq!(faults::<K>(&valid, case[0].clone()), case[1], "{}", case[0]);
    }
}

fn function() -> Value {
    json!({ "environment": { "name": "py" }, "package": { "packageref": { "name": "code" } } })
}

#[test]
fn an_unsafe_setting_is_found_in_every_field_that_holds_a_pod() {
    let context = |context: Value| json!({ "containers": [{ "securityContext": context }] });
    let environment = json!({ "version": 3, "runtime": { "image": "i" } });
    let queue = json!({ "messageQueueType": "kafka", "topic": "t", "functionref": { "name": "f" } });
    for (pod, field) in [
        (json!({ "hostNetwork": true }), "hostNetwork"),
        (json!({ "hostPID": true }), "hostPID"),
        (json!({ "hostIPC": true }), "hostIPC"),
        (json!({ "volumes": [{ "name": "v", "hostPath": { "path": "/" } }] }), "volumes[0].hostPath"),
        (json!({ "ephemeralContainers": [{ "name": "e" }] }), "ephemeralContainers"),
        (
            json!({ "securityContext": { "seLinuxOptions": { "type": "spc_t" } } }),
            "securityContext.seLinuxOptions.type",
        ),
        (
            json!({ "initContainers": [{ "securityContext": { "privileged": true } }] }),
            "initContainers[0].securityContext.privileged",
        ),
        (
            json!({ "containers": [{ "lifecycle": { "postStart": { "httpGet": { "host": "node", "port": 80 } } } }] }),
            "containers[0].lifecycle.postStart.httpGet.host",
        ),
        (
            json!({ "containers": [{ "startupProbe": { "tcpSocket": { "host": "node", "port": 80 } } }] }),
            "containers[0].startupProbe.tcpSocket.host",
        ),
        (json!({ "containers": [{ "ports": [{ "hostPort": 80 }] }] }), "containers[0].ports[0].hostPort"),
        (
            context(json!({ "allowPrivilegeEscalation": true })),
            "containers[0].securityContext.allowPrivilegeEscalation",
        ),
        (
            context(json!({ "capabilities": { "add": ["NET_BIND_SERVICE", "SYS_ADMIN"] } })),
            "containers[0].securityContext.capabilities.add",
        ),
    ] {
        for part in ["runtime", "builder"] {
            let found = faults::<Environment>(&environment, json!({ part: { "image": "i", "podspec": pod } }));
            assert_eq!(found, format!("spec.{part}.podspec.{field}"));
            if let Some(field) = field.strip_prefix("containers[0].") {
                let found = faults::<Environment>(
                    &environment,
                    json!({ part: { "image": "i", "container": pod["containers"][0] } }),
                );
                assert_eq!(found, format!("spec.{part}.container.{field}"));
            }
        }
        assert_eq!(faults::<Function>(&function(), json!({ "podspec": pod })), format!("spec.podspec.{field}"));
        assert_eq!(faults::<MessageQueueTrigger>(&queue, json!({ "podspec": pod })), format!("spec.podspec.{field}"));
    }
}

#[test]
fn literals_are_checked_for_sum_and_size() {
    let problems = |deployment| Package::new("p", PackageSpec { deployment, ..PackageSpec::default() }).validate();
    let mut archive = Archive::from_literal(vec![7; LITERAL_LIMIT]);
    let sum = archive.checksum.sum.clone();
    archive.checksum.sum.make_ascii_uppercase();
    assert_eq!(problems(archive.clone()), []);
    for wrong in ["0".repeat(64), "abc".into()] {
        archive.checksum.sum = wrong;
        assert!(problems(archive.clone())[0].message.contains(&sum));
    }
    assert_eq!(problems(Archive::from_literal(vec![7; LITERAL_LIMIT + 1]))[0].field, "spec.deployment.literal");
}

#[test]
fn a_name_must_fit_a_label() {
    let named = |name: String| Function::new(&name, object::<Function>(function()).spec).validate().len();
    assert_eq!(["fetcher".into(), "1.a".into(), "a".repeat(63), "a".repeat(64)].map(named), [0, 0, 0, 1]);
}

#[test]
fn packages() {
    check::<Package>(
        json!({ "environment": { "name": "py" }, "source": { "url": "archive://app-Qx7Z" }, "deployment": { "checksum": {} } }),
        json!([
            [{ "environment": { "name": "py", "namespace": "other" } }, "spec.environment.namespace"],
            [{ "environment": {} }, "spec.environment.name"],
            [{ "source": { "url": "file:///etc/passwd" } }, "spec.source.url"],
            [{ "source": { "url": "https://a/b", "checksum": { "type": "md5", "sum": "1" } } }, "spec.source.checksum.type spec.source.checksum.sum"],
            [{ "deployment": { "url": "https://a/b", "oci": { "image": "i" } } }, "spec.deployment.oci"],
            [{ "deployment": { "oci": { "image": "Cart", "subPath": "/app" } } }, "spec.deployment.oci.image spec.deployment.oci.subPath"],
            [{ "deployment": { "oci": { "image": "i", "digest": "1", "imagePullSecrets": [{ "name": "" }] } } }, "spec.deployment.oci.digest spec.deployment.oci.imagePullSecrets[0].name"],
            [{ "deployment": { "oci": { "image": "i" }, "subPath": "app" } }, "spec.deployment.subPath"],
            [{ "source": { "url": "https://a/b", "subPath": "app/../.." } }, "spec.source.subPath"],
            [{ "source": { "literal": "YQ==", "subPath": "app" } }, "spec.source.subPath"],
        ]),
    );
}

#[test]
fn functions() {
    let strategy = |strategy: Value| json!({ "ExecutionStrategy": strategy });
    let container = strategy(json!({ "ExecutorType": "container", "MaxScale": 1 }));
    let pod = json!({ "containers": [{ "image": "i", "ports": [{ "containerPort": 80 }] }] });
    let window = json!({ "start": "61 * * * *", "duration": "1d", "target": 1 });
    check::<Function>(
        function(),
        json!([
            [{ "secrets": [{ "name": "s", "namespace": "" }], "configmaps": null, "env": [{ "name": "A", "value": "b" }] }, ""],
            [{ "InvokeStrategy": container, "environment": { "name": "" }, "package": {}, "podspec": pod }, ""],
            [{ "InvokeStrategy": container }, "spec.podspec.containers"],
            [{ "InvokeStrategy": strategy(json!({ "ExecutorType": "newdeploy" })) }, "spec.InvokeStrategy.ExecutionStrategy.MaxScale"],
            [{ "package": { "packageref": { "name": "a/b", "namespace": "x" } } }, "spec.package.packageref.namespace spec.package.packageref.name"],
            [{ "secrets": [{ "name": "s", "namespace": "other" }] }, "spec.secrets[0].namespace"],
            [{ "secrets": [{ "name": "s" }, { "name": "s" }] }, "spec.secrets[1].name"],
            [{ "secrets": [{ "name": "s", "mountPath": "a/../../b" }] }, "spec.secrets[0].mountPath"],
            [{ "configmaps": [{ "name": "a", "mountPath": "x" }, { "name": "b", "mountPath": "./x/" }] }, "spec.configmaps[1].mountPath"],
            [{ "configmaps": [{ "name": "a", "mountPath": "shop/b" }, { "name": "b" }] }, "spec.configmaps[1].mountPath"],
            [{ "env": [{ "name": "https_proxy" }] }, "spec.env[0].name"],
            [{ "env": [{ "name": "A", "valueFrom": { "fieldRef": { "fieldPath": "x" } } }] }, "spec.env[0].valueFrom"],
            [{ "resources": { "requests": { "cpu": "100m", "memory": "1Gi" }, "limits": { "cpu": "0.1", "memory": "0" } } }, ""],
            [{ "resources": { "requests": { "cpu": 2 }, "limits": { "cpu": "1", "memory": "1GB" } } }, "spec.resources.limits.memory spec.resources.requests.cpu"],
            [
                { "provisionedConcurrency": { "target": 1, "windows": [window] } },
                "spec.provisionedConcurrency.windows[0].start spec.provisionedConcurrency.windows[0].duration",
            ],
        ]),
    );
}

#[test]
fn routes() {
    check::<HttpTrigger>(
        json!({ "functionref": { "type": "name", "name": "f", "functionweights": null }, "prefix": "/a", "method": "POST" }),
        json!([
            [{ "createingress": true, "ingressconfig": { "host": "*", "path": "/a/{id}", "annotations": null } }, ""],
            [{ "prefix": "" }, "spec.relativeurl"],
            [{ "methods": ["get"] }, "spec.methods[0]"],
            [{ "host": "https://a" }, "spec.host"],
            [{ "functionref": { "type": "function-weights", "functionweights": { "a": 0 } } }, "spec.functionref.functionweights"],
            [{ "routeConfig": { "provider": "gateway" } }, "spec.routeConfig.gateway.parentRefs"],
            [{ "corsConfig": { "allowOrigins": ["*", "https://a/"], "allowCredentials": true } }, "spec.corsConfig.allowOrigins[0] spec.corsConfig.allowOrigins[1]"],
            [{ "corsConfig": { "allowHeaders": ["a\r\nb"], "maxAge": "600" } }, "spec.corsConfig.allowHeaders[0] spec.corsConfig.maxAge"],
        ]),
    );
}

#[test]
fn other_triggers_and_canaries() {
    let reference = json!({ "type": "name", "name": "f" });
    check::<TimeTrigger>(
        json!({ "functionref": reference, "cron": "@daily" }),
        json!([
            [{ "cron": "* * *" }, "spec.cron"],
            [{ "subpath": "/a b" }, "spec.subpath"],
            [{ "functionref": { "type": "function-weights" } }, "spec.functionref.type"],
        ]),
    );
    check::<KubernetesWatchTrigger>(
        json!({ "functionref": reference, "type": "Deployments.apps", "labelselector": { "a.b/c": "d" } }),
        json!([
            [{ "type": "SECRETS" }, "spec.type"],
            [{ "type": "secrets." }, "spec.type"],
            [{ "namespace": "other" }, "spec.namespace"],
            [{ "labelselector": { "a": "b,c=d" } }, "spec.labelselector"],
        ]),
    );
    check::<MessageQueueTrigger>(
        json!({ "functionref": reference, "messageQueueType": "kafka", "topic": "in" }),
        json!([
            [{ "messageQueueType": "gcp-pubsub" }, ""],
            [{ "messageQueueType": "redis-streams", "topic": "shop:new orders" }, ""],
            [{ "messageQueueType": "redis", "topic": "in\n" }, "spec.topic"],
            [{ "messageQueueType": "rabbitmq", "errorTopic": "q".repeat(256) }, "spec.errorTopic"],
            [{ "messageQueueType": "aws-sqs-queue", "topic": "in.fifo" }, ""],
            [{ "messageQueueType": "aws-sqs-queue", "respTopic": "../1/out" }, "spec.respTopic"],
            [{ "messageQueueType": "nats-streaming" }, "spec.messageQueueType"],
            [{ "respTopic": "in" }, "spec.respTopic"],
        ]),
    );
    check::<CanaryConfig>(
        json!({ "trigger": "t", "newfunction": "b", "oldfunction": "a", "weightincrement": 10, "duration": "1m" }),
        json!([[{ "duration": "0s" }, "spec.duration"], [{ "weightincrement": 0 }, "spec.weightincrement"]]),
    );
}

#[test]
fn an_annotation_cannot_lift_app_armor() {
    let problems = |profile: &str| {
        let annotations = json!({ "container.apparmor.security.beta.kubernetes.io/e": profile });
        let spec = json!({ "version": 3, "runtime": { "image": "i" } });
        let environment = json!({ "metadata": { "name": "e", "annotations": annotations }, "spec": spec });
        serde_json::from_value::<Environment>(environment).unwrap().validate().len()
    };
    assert_eq!([problems("unconfined"), problems("runtime/default")], [1, 0]);
}

#[test]
fn only_a_functions_pod_may_name_an_account() {
    let environment = json!({ "version": 3, "runtime": { "image": "i" } });
    for field in ["serviceAccount", "serviceAccountName"] {
        let part = json!({ "image": "i", "podspec": { field: "a" } });
        assert_eq!(faults::<Environment>(&environment, json!({ "runtime": part })), "");
        assert_eq!(
            faults::<Environment>(&environment, json!({ "builder": part })),
            format!("spec.builder.podspec.{field}")
        );
    }
    let twice = json!({ "podspec": { "serviceAccount": "a", "serviceAccountName": "b" } });
    assert_eq!(faults::<Function>(&function(), twice), "spec.podspec.serviceAccount");
    let other = json!({ "serviceAccountName": "a", "podspec": { "serviceAccountName": "b" } });
    assert_eq!(faults::<Function>(&function(), other), "spec.serviceAccountName");
}

#[test]
fn a_caller_is_a_name_in_one_namespace() {
    let found = |caller: &str| faults::<Function>(&function(), json!({ "allowCallers": [caller] }));
    assert_eq!(["cart", "shop/cart", "shop/*"].map(found), [""; 3]);
    assert_eq!(["", "*", "*/cart", "shop/", "shop/c*", "cart:prod", "a/b/c"].map(found), ["spec.allowCallers[0]"; 7]);
}

#[test]
fn credentials_and_limits_that_could_not_be_enforced_are_refused() {
    let route = json!({ "relativeurl": "/a", "method": "GET", "functionref": { "name": "f" } });
    let jwt = |issuer, audience, url| json!({ "auth": { "jwt": { "issuer": issuer, "audience": audience, "jwksUrl": url } } });
    for (spec, field) in [
        (json!({ "auth": { "apiKeys": { "secret": "k" } }, "rateLimit": { "perSecond": 0.5, "by": "identity" } }), ""),
        (jwt("https://id.example", "shop", ""), ""),
        (json!({ "auth": {} }), "spec.auth"),
        (json!({ "auth": { "apiKeys": {} } }), "spec.auth.apiKeys.secret"),
        (jwt("https://id.example", "", ""), "spec.auth.jwt.audience"),
        (jwt("id", "shop", ""), "spec.auth.jwt.jwksUrl"),
        (jwt("id", "shop", "file:///keys"), "spec.auth.jwt.jwksUrl"),
        (json!({ "rateLimit": {} }), "spec.rateLimit.perSecond"),
        (json!({ "rateLimit": { "perSecond": 1, "burst": -1 } }), "spec.rateLimit.burst"),
        (json!({ "rateLimit": { "perSecond": 1, "by": "identity" } }), "spec.rateLimit.by"),
    ] {
        assert_eq!(faults::<fissile_crds::HttpTrigger>(&route, spec), field);
    }
}
