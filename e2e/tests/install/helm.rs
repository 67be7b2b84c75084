use std::process::Command;

use fissile_e2e::{Objects, Outcome, cluster, json, kubectl, manifest, platform, run};

use crate::{namespaces, tenant::Tenant};

pub fn helm(arguments: &[&str]) -> Outcome {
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
    let install = |namespaces: &str| {
        let others = "operator.replicas=1,router.replicas=1,router.service.type=NodePort";
        let settings = &format!("namespaces={{{namespaces}}},{others}");
        helm(&["install", "fissile", "config/helm/fissile", "--create-namespace", "--wait", "--set", settings]).ok();
    };
    install("tenant,late");
    tenant.use_the_platform();
    assert_eq!(platform::objects().get("service", "router")["spec"]["type"], "NodePort");

    let warnings = Objects::of("default").try_apply(json!([manifest::function("elsewhere")])).stderr;
    assert!(warnings.contains("default") && warnings.contains("serve"), "{warnings}");
    let operator = "--as=system:serviceaccount:fission:fissile-operator";
    assert_eq!(kubectl(&["auth", "can-i", "get", "secrets", "-n", "default", operator]).stdout.trim(), "no");

    namespaces::others_are_added_and_removed_with_no_restart();

    helm(&["uninstall", "fissile", "--wait"]).ok();
    tenant.outlive_the_platform();
    install("tenant");
    tenant.resume();
    namespaces::others_say_why_they_are_not_served();
    helm(&["uninstall", "fissile"]).ok();
}

#[test]
fn two_renders_are_identical_and_carry_the_values() {
    let settings = "image.registry=registry.example/team,router.replicas=5,store.resources.limits.memory=77Mi,\
        storage.s3.bucket=archives,state.postgres.urlSecret=database,\
        operator.env.FISSILE_MAX_ARCHIVE_BYTES=2147483648,\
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
        "name: FISSILE_STATE_DATABASE_URL",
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
fn the_state_service_has_one_writer_on_a_volume_or_is_left_out() {
    let rendered = render("state.storage.existingClaim=mine").ok();
    assert!(rendered.contains("claimName: mine") && rendered.contains("type: Recreate"), "{rendered}");
    assert_eq!(rendered.matches("kind: PersistentVolumeClaim").count(), 1);
    assert!(render("state.replicas=2").refused().contains("state.postgres.urlSecret"));

    let rendered = render("state.enabled=false,monitoring.alerts=true").ok();
    assert_eq!(rendered.matches("FISSILE_STATE_ENABLED").count(), 2);
    assert!(!rendered.contains("component: state") && !rendered.contains("FissileStateDown"), "{rendered}");
}

#[test]
fn all_but_the_store_send_traces_and_a_narrow_policy_lets_them_reach_a_collectors_service() {
    let narrow = "networkPolicy.egress[0].ports[0].port=53";
    assert!(!render(narrow).ok().contains("OTEL_"));
    let with = |more: &str| render(&format!("{narrow},openTelemetry.otlpCollectorEndpoint={more}"));
    let settings = "otel.watch.svc.cluster.local:4317,openTelemetry.tracesSamplingRate=0,\
        openTelemetry.otlpHeadersSecret=keys,openTelemetry.otlpCaSecret=authority";
    let rendered = with(settings).ok().split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = [
        r#"name: "OTEL_EXPORTER_OTLP_INSECURE" value: "true""#,
        r#"name: "OTEL_TRACES_SAMPLER_ARG" value: "0""#,
        "name: OTEL_EXPORTER_OTLP_HEADERS valueFrom: secretKeyRef: key: headers name: keys",
        "secretName: authority",
        r#"{"ports":[{"port":4317}],"to":[{"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"watch"}}}]}"#,
    ];
    for text in expected {
        assert_eq!(rendered.matches(text).count(), 3, "{text} in:\n{rendered}");
    }
    assert!(!with("https://otel.example:4317").ok().contains(r#""port":4317"#));
    assert!(with("grpc://otel:4317").refused().contains("otlpCollectorEndpoint"));
    assert!(with("otel:4317,openTelemetry.tracesSamplingRate=10").refused().contains("tracesSamplingRate"));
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
