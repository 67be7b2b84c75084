use std::time::Duration;

use fissile_crds::{Code, Content, Environment, Function, Origin, Package, Validate, Verdict, conditions};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::object;

#[test]
fn zero_means_the_default_except_where_fission_honours_it() {
    let function: Function =
        object(json!({ "functionTimeout": 0, "concurrency": 0, "requestsPerPod": 0, "idletimeout": 0 }));
    assert_eq!(
        (function.function_timeout().as_secs(), function.concurrency(), function.requests_per_pod()),
        (60, 500, 1)
    );
    assert_eq!(function.idle_timeout(), Duration::ZERO);
    assert_eq!(object::<Function>(json!({})).idle_timeout().as_secs(), 120);

    let environment = |spec| object::<Environment>(spec);
    assert_eq!(environment(json!({ "version": 2, "poolsize": 9 })).pool_size(), 3);
    assert_eq!(environment(json!({ "version": 3 })).pool_size(), 0);
    assert_eq!(environment(json!({ "terminationGracePeriod": 0 })).termination_grace_period(), Duration::ZERO);
    assert!(
        environment(json!({ "version": 3, "builder": { "container": { "name": "builder" } } })).builder().is_none()
    );
}

#[test]
fn a_function_of_2017_stands_for_a_package() {
    let function: Function =
        object(json!({ "environmentName": "py", "deployment": { "literal": "aGk=", "entrypoint": "a.b" } }));
    assert_eq!(function.validate(), []);
    assert_eq!((function.environment_name(), function.entry_point()), (Some("py"), "a.b"));
    assert_eq!(function.package_name().as_deref(), Some("it-inline"));
    assert_eq!(Package::new("it-inline", function.inline_package().unwrap()).code(), Ok(Code::Literal(b"hi")));
}

#[test]
fn the_deployment_serves_unless_it_is_empty_or_in_fissions_storage() {
    let builds = |deployment: Value| {
        let package: Package = object(json!({ "source": { "url": "https://a/s.zip" }, "deployment": deployment }));
        package.origin() == Some(Origin::Source(Content::Url("https://a/s.zip")))
    };
    assert!(builds(json!({ "checksum": {} })));
    assert!(builds(json!({ "url": "http://storagesvc.fission/v1/archive?id=1" })));
    assert!(!builds(json!({ "url": "https://a/storagesvc.zip" })));
}

#[test]
fn code_with_a_wrong_checksum_never_loads() {
    let package: Package =
        object(json!({ "deployment": { "literal": "aGk=", "checksum": { "sum": "0".repeat(64) } } }));
    assert!(package.code().unwrap_err().message.contains("checksum"));
}

#[test]
fn a_conditions_time_moves_only_when_it_flips() {
    let mut all = Vec::new();
    let mut set = |verdict, second| {
        conditions::set(&mut all, conditions::READY, &verdict, Some(1), Timestamp::from_second(second).unwrap());
        all[0].last_transition_time.0.as_second()
    };
    assert_eq!(
        [set(Verdict::no("A", ""), 1), set(Verdict::no("B", "é".repeat(9999)), 2), set(Verdict::yes("C", ""), 3)],
        [1, 1, 3]
    );
}
