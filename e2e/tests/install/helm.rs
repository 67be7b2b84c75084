use std::process::Command;

use fissile_e2e::{Objects, Outcome, cluster, json, kubectl, manifest, platform, run};

use crate::tenant::Tenant;

fn helm(arguments: &[&str]) -> Outcome {
    run(Command::new("helm")
        .current_dir(cluster::repository())
        .args(["--namespace", platform::NAMESPACE])
        .args(arguments))
}

fn render(settings: &str) -> Outcome {
    helm(&["template", "fissile", "config/helm/fissile", "--kube-version=1.34.0", "--set", settings])
}

#[test]
fn the_chart_serves_only_its_namespaces_and_uninstalling_loses_nothing() {
    let tenant = Tenant::new("tenant");
    let install = || {
        let settings = "namespaces={tenant},operator.replicas=1,router.replicas=1,router.service.type=NodePort";
        helm(&["install", "fissile", "config/helm/fissile", "--create-namespace", "--wait", "--set", settings]).ok();
    };
    install();
    tenant.use_the_platform();
    assert_eq!(platform::objects().get("service", "router")["spec"]["type"], "NodePort");

    let warnings = Objects::of("default").try_apply(json!([manifest::function("elsewhere")])).stderr;
    assert!(warnings.contains("default") && warnings.contains("serve"), "{warnings}");
    let operator = "--as=system:serviceaccount:fission:fissile-operator";
    assert_eq!(kubectl(&["auth", "can-i", "get", "secrets", "-n", "default", operator]).stdout.trim(), "no");

    helm(&["uninstall", "fissile", "--wait"]).ok();
    tenant.outlive_the_platform();
    install();
    tenant.resume();
    helm(&["uninstall", "fissile"]).ok();
}

#[test]
fn two_renders_are_identical_and_carry_the_values() {
    let settings = "image.registry=registry.example/team,router.replicas=5,store.resources.limits.memory=77Mi,\
        storage.s3.bucket=archives,operator.env.FISSILE_MAX_ARCHIVE_BYTES=2147483648,\
        monitoring.podMonitor=true,monitoring.alerts=true,monitoring.dashboards=true";
    let rendered = render(settings).ok();
    assert_eq!(rendered, render(settings).ok());
    let expected = [
        "registry.example/team/fissile:dev",
        "registry.example/team/fissile-agent:dev",
        "replicas: 5",
        "memory: 77Mi",
        "value: \"archives\"",
        "value: \"2147483648\"",
        "kind: PodMonitor",
        "kind: PrometheusRule",
        "grafana_dashboard",
    ];
    for text in expected {
        assert!(rendered.contains(text), "no {text} in:\n{rendered}");
    }
    assert!(!rendered.contains("PersistentVolumeClaim"));
}

#[test]
fn the_schema_names_a_wrong_value() {
    for (setting, named) in
        [("router.replica=3", "replica"), ("router.service.type=Public", "type"), ("namespaces={A_B}", "namespaces")]
    {
        let refusal = render(setting).refused();
        assert!(refusal.contains("schema") && refusal.contains(named), "{refusal}");
    }
}

#[test]
fn no_right_is_a_wildcard() {
    let rendered = render("namespaces=null").ok();
    let roles: Vec<_> =
        rendered.split("\n---").filter(|object| object.contains("\nrules:") && object.contains("Role\n")).collect();
    assert!(!roles.is_empty());
    for role in roles {
        assert!(!role.contains('*'), "{role}");
    }
}
