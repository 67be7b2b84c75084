use fissile_crds::retention::{VersionUser, collectable};
use fissile_crds::{
    Callable, Callables, Code, Environment, Function, FunctionAlias, FunctionReference, FunctionVersion,
    FunctionVersionSpec, Kind, Split, Unresolved, Validate,
};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::object;

/// The functions `a` and `b`, each with two versions and a `prod`.
struct Shop;

impl Callables for Shop {
    fn has_function(&self, name: &str) -> bool {
        ["a", "b"].contains(&name)
    }

    fn has_version(&self, name: &str) -> bool {
        ["a-v1", "a-v2", "b-v1", "b-v2"].contains(&name)
    }

    fn alias(&self, object_name: &str) -> Option<(String, Option<Split>)> {
        match object_name {
            "prod" => Some(("a".into(), Some(Split::new("a-v1", "a-v2", Some(75))))),
            "b.prod" => Some(("b".into(), Some(Split::new("b-v2", "b-v1", None)))),
            "new" => Some(("a".into(), None)),
            _ => None,
        }
    }
}

#[test]
fn weights_are_picked_in_exact_proportion_and_a_weight_of_zero_needs_no_function() {
    let weighted = |weights| FunctionReference {
        r#type: "function-weights".into(),
        functionweights: weights,
        ..Default::default()
    };
    let resolved = weighted([("a".into(), 1), ("b".into(), 3), ("gone".into(), 0)].into()).resolve(&Shop).unwrap();
    assert_eq!((0..400).filter(|random| *resolved.pick(*random) == Callable::Function("a".into())).count(), 100);
    assert_eq!(
        weighted([("a".into(), 1), ("c".into(), 1)].into()).resolve(&Shop),
        Err(Unresolved::NotFound("c".into()))
    );
}

#[test]
fn a_qualified_name_reaches_only_versions_of_its_own_function() {
    let resolve = |name| FunctionReference::from_qualified_name(name).resolve(&Shop).map(|it| it.targets().to_vec());
    let version = |name: &str, share| (Callable::Version(name.into()), share);
    assert_eq!(resolve("a:prod").unwrap(), [version("a-v1", 75), version("a-v2", 25)]);
    assert_eq!(resolve("b:prod").unwrap(), [version("b-v2", 100)]);
    assert_eq!(resolve("a:a-v2").unwrap(), [version("a-v2", 100)]);
    assert_eq!(resolve("a:a-v3"), Err(Unresolved::VersionNotFound("a-v3".into())));
    assert_eq!(resolve("a:new"), Err(Unresolved::AliasUnresolved("new".into())));
    for stray in ["a:b-v1", "b:new", "a:b.prod", "a:", ":prod", "a:prod:prod"] {
        assert!(resolve(stray).is_err(), "{stray}");
    }
}

fn publish(newest: Option<&FunctionVersion>, settings: Value, image: &str, code: &[u8]) -> Option<FunctionVersion> {
    let mut spec = json!({ "environment": { "name": "it" }, "package": { "packageref": { "name": "p" } } });
    spec.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    let function: Function = object(spec);
    let environment: Environment = object(json!({ "version": 3, "runtime": { "image": image } }));
    let captured = FunctionVersionSpec::capture(&function, Some(&environment), Some(Code::Literal(code)));
    FunctionVersion::after(newest, captured, &function, Timestamp::UNIX_EPOCH)
}

#[test]
fn a_version_is_published_only_for_a_change_that_callers_could_notice() {
    let first = publish(None, json!({}), "i", b"a").unwrap();
    assert_eq!((first.name_any().as_str(), first.validate()), ("it-v1", vec![]));
    let next = |settings, image, code| publish(Some(&first), settings, image, code).map(|it| it.name_any());
    let elsewhere = json!({ "package": { "packageref": { "name": "other" } } });
    for same in [json!({}), json!({ "idletimeout": 5, "retainPods": 1, "versioning": {} }), elsewhere] {
        assert_eq!(next(same, "i", b"a"), None);
    }
    for changed in
        [next(json!({ "functionTimeout": 5 }), "i", b"a"), next(json!({}), "j", b"a"), next(json!({}), "i", b"b")]
    {
        assert_eq!(changed.as_deref(), Some("it-v2"));
    }
}

#[test]
fn a_version_gets_no_pod_that_a_function_or_an_environment_could_not() {
    let faults = |pointer: &str, value: Value| {
        let mut version = json!(publish(None, json!({}), "i", b"a").unwrap());
        *version.pointer_mut(pointer).unwrap() = value;
        let version: FunctionVersion = serde_json::from_value(version).unwrap();
        version.validate().into_iter().map(|problem| problem.field).collect::<Vec<_>>().join(" ")
    };
    let on_the_host = json!({ "image": "i", "podspec": { "hostNetwork": true, "containers": null } });
    assert!(
        faults("/spec/pinned/environmentSpec/runtime", on_the_host)
            .starts_with("spec.pinned.environmentSpec.runtime.podspec")
    );
    assert_eq!(
        faults("/spec/snapshot/environment", json!({ "name": "e", "namespace": "other" })),
        "spec.snapshot.environment.namespace"
    );
    assert_eq!(faults("/spec/pinned/literal", json!("Yg==")), "spec.packageDigest");
    assert_eq!(faults("/spec/sequence", json!(2)), "metadata.name");
}

#[test]
fn an_alias_names_one_or_two_versions_of_its_own_function() {
    let faults = |mut spec: Value| {
        spec["functionName"] = "a".into();
        object::<FunctionAlias>(spec).validate().into_iter().map(|it| it.field).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(faults(json!({ "version": "a-v1", "secondaryVersion": "a-v2", "weight": 0 })), "");
    assert_eq!(faults(json!({})), "spec.version");
    assert_eq!(faults(json!({ "version": "b-v1" })), "spec.version");
    assert_eq!(faults(json!({ "packageDigest": "sha256:12" })), "spec.packageDigest");
    assert_eq!(faults(json!({ "version": "a-v1", "weight": 50 })), "spec.weight");
    assert_eq!(faults(json!({ "version": "a-v1", "secondaryVersion": "a-v1" })), "spec.secondaryVersion");
}

#[test]
fn the_newest_versions_and_those_with_a_user_are_kept() {
    let version = |sequence| {
        FunctionVersion::new(&format!("f-v{sequence}"), FunctionVersionSpec { sequence, ..Default::default() })
    };
    let versions = [10, 1, 2, 3, 9].map(version);
    let former =
        VersionUser { version: "f-v2".into(), kind: Kind::FunctionAlias, name: "prod".into(), is_former: true };
    let collected = |keep| {
        Vec::from_iter(collectable(&versions, keep, std::slice::from_ref(&former)).iter().map(|it| it.spec.sequence))
    };
    assert_eq!((collected(2), collected(0), collected(9)), (vec![1, 3], vec![1, 3, 9], vec![]));
}
