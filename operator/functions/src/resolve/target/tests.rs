use fissile_pods::merge;

use super::*;

/// Resolves a function after `change` has been merged over its world.
fn resolve(change: Value) -> Result<Target, Verdict> {
    let metadata = |name: &str| json!({ "name": name, "namespace": "shop", "uid": name });
    let function = json!({ "environment": { "name": "e" }, "package": { "packageref": { "name": "p" } }, "secrets": [{ "name": "s" }] });
    let mut world = json!({
        "agent": "agent:1",
        "secret": "one",
        "environment": { "metadata": metadata("e"), "spec": { "version": 3, "poolsize": 3, "runtime": { "image": "i" } } },
        "package": { "metadata": metadata("p"), "spec": { "environment": { "name": "e" }, "deployment": { "literal": "YQ==" } } },
        "function": { "metadata": metadata("f"), "spec": function },
    });
    merge(&mut world, change);
    let hash_key = hmac::Key::new(hmac::HMAC_SHA256, b"key");
    let agent_image = world["agent"].as_str().unwrap();
    let state = StateAccess { url: String::new(), signer: fissile_wire::signing::Signer::new(b"secret") };
    let accounts = &Cache::default();
    accounts.set(Key::new("shop", "open"), Some(()));
    let builder = TargetBuilder {
        hash_key: &hash_key,
        agent_image,
        store: String::new(),
        state,
        router_url: "http://r".into(),
        accounts,
        rules: PodRules::default(),
    };
    let environment: Arc<Environment> = serde_json::from_value(world["environment"].clone()).unwrap();
    let secret = Data::new(String::new(), [("k".into(), world["secret"].to_string().into_bytes().into())].into());
    let dependencies = Dependencies {
        environment: Some((environment.clone(), Ok(Arc::new(builder.pool(&environment))))),
        isolation: environment.isolation(),
        code: CodeSource::Package(serde_json::from_value(world["package"].clone()).unwrap()),
        data: &[((Kind::Secret, Key::new("shop", "s")), Arc::new(secret))].into(),
    };
    builder.target(
        &PodSetId::of_function(world["function"]["metadata"]["uid"].as_str().unwrap()),
        &serde_json::from_value(world["function"].clone()).unwrap(),
        Role::Newest,
        dependencies,
    )
}

#[test]
fn a_revision_changes_with_what_a_pod_holds_and_with_nothing_else() {
    let rolls = |change: &Value| resolve(change.clone()).unwrap().revision != resolve(json!({})).unwrap().revision;
    for change in [
        json!({ "secret": "two" }),
        json!({ "package": { "spec": { "deployment": { "literal": "Yg==" } } } }),
        json!({ "environment": { "spec": { "runtime": { "image": "j" } } } }),
        json!({ "function": { "spec": { "package": { "functionName": "other" } } } }),
        json!({ "function": { "spec": { "env": [{ "name": "A", "value": "b" }] } } }),
        json!({ "function": { "metadata": { "uid": "made-again" } } }),
    ] {
        assert!(rolls(&change), "{change}");
    }
    for change in [
        json!({ "agent": "agent:2" }),
        json!({ "environment": { "spec": { "poolsize": 9 } } }),
        json!({ "function": { "spec": { "concurrency": 2, "idletimeout": 5 }, "metadata": { "resourceVersion": "9" } } }),
    ] {
        assert!(!rolls(&change), "{change}");
    }
}

#[test]
fn an_account_needs_its_label_and_its_token_reaches_the_runtime_alone() {
    let with = |account: &str, sharing: &str| {
        let runtime = json!({ "podspec": { "automountServiceAccountToken": true } });
        resolve(json!({
            "function": { "spec": { "serviceAccountName": account } },
            "environment": { "spec": { "allowedFunctionsPerContainer": sharing, "runtime": runtime } },
        }))
    };
    assert_eq!(with("shut", "single").unwrap_err().reason, "ServiceAccountNotAllowed");
    assert!(with("open", "infinite").unwrap_err().message.contains("would share the account"));

    let Supply::OwnPool(pool) = with("open", "single").unwrap().supply else { panic!("it shares a pool") };
    let spec = &pool.template.spec;
    assert_eq!(
        (spec.service_account_name.as_deref(), spec.automount_service_account_token),
        (Some("open"), Some(false))
    );
    let has_token = spec.containers.iter().map(|it| json!(it.volume_mounts).to_string().contains("serviceaccount"));
    assert_eq!(Vec::from_iter(has_token), [true, false]);
}

#[test]
fn a_missing_reference_is_named_unless_it_is_optional() {
    let with = |optional| {
        resolve(
            json!({ "function": { "spec": { "envFrom": [{ "configMapRef": { "name": "c", "optional": optional } }] } } }),
        )
    };
    assert!(with(true).is_ok());
    let why = with(false).unwrap_err();
    assert_eq!(why.reason, "ConfigMapNotFound");
    assert!(why.message.starts_with("ConfigMap c does not exist"), "{}", why.message);
}

fn on_infinite(isolation: &str, spec: Value) -> Result<Target, Verdict> {
    let condition = json!({
        "type": "Isolated", "status": "True", "reason": isolation, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    let environment =
        json!({ "spec": { "allowedFunctionsPerContainer": "infinite" }, "status": { "conditions": [condition] } });
    resolve(json!({ "environment": environment, "function": { "spec": spec } }))
}

#[test]
fn a_function_shares_a_pod_only_where_its_data_stays_its_own() {
    let shares =
        |isolation, spec: &Value| matches!(on_infinite(isolation, spec.clone()).unwrap().supply, Supply::Pool(_));
    let variable = |value| json!({ "env": [{ "name": "A", "value": value }] });
    for (spec, expected) in [
        (json!({}), [true, false, true]),
        (variable("b"), [true, false, false]),
        (variable("$(HOME)"), [false; 3]),
        (json!({ "resources": { "limits": { "memory": "1Gi" } } }), [false; 3]),
    ] {
        assert_eq!(
            ["ProcessPerFunction", "NoLandlock", "SharedProcess"].map(|it| shares(it, &spec)),
            expected,
            "{spec}"
        );
    }
}

#[test]
fn a_process_gets_the_variables_that_a_container_would() {
    let from_key = |key, optional| json!({ "secretKeyRef": { "name": "s", "key": key, "optional": optional } });
    let spec = json!({
        "envFrom": [{ "secretRef": { "name": "s" }, "prefix": "P_" }, { "secretRef": { "name": "s" } }],
        "env": [{ "name": "k", "value": "plain" }, { "name": "ABSENT", "valueFrom": from_key("other", true) }],
    });
    let load = on_infinite("ProcessPerFunction", spec).unwrap().load.unwrap();
    let variables = Vec::from_iter(load.variables.iter().map(|it| (&*it.name, &*it.value, it.is_secret)));
    assert_eq!(variables, [("P_k", &b"\"one\""[..], true), ("k", b"plain", false)]);

    let spec = json!({ "env": [{ "name": "A", "valueFrom": from_key("other", false) }] });
    let why = on_infinite("ProcessPerFunction", spec).unwrap_err();
    assert!(why.message.starts_with("Secret s has no key other"), "{}", why.message);
}
