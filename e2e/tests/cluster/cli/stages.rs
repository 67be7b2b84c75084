//! One spec directory, applied to several namespaces.

use fissile_e2e::Namespace;

use super::{Desk, assert_has};

const SHOP: &str = r#"
kind: DeploymentConfig
name: shop
uid: shop
values: {retries: 1, topic: "orders.${namespace}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  greeting: ${greeting}
  script: echo $${HOME}
---
kind: MessageQueueTrigger
metadata: {name: orders}
spec:
  functionref: {name: ship}
  messageQueueType: kafka
  topic: ${stage}-orders
  maxRetries: ${retries}
  metadata: {bootstrapServers: "stages.invalid:9092"}
"#;

#[test]
fn values_keep_stages_apart_and_diff_shows_what_would_change() {
    let (staging, production) = (Namespace::new("cli-staging"), Namespace::new("cli-production"));
    let desk = Desk::new(&staging);
    desk.write("specs/shop.yaml", SHOP);
    desk.write("staging.yaml", "stage: staging\ngreeting: |\n  a: b\n  ---\n");
    let spec = |command: &str| desk.run(&format!("spec {command} --validation=false"));

    assert_has(&spec("apply --set stage=staging").refused(), &["specs/shop.yaml:11", "${greeting} has no value"]);
    assert_eq!(spec("diff --set stage=staging").code, Some(2));
    assert!(staging.list("MessageQueueTrigger", "").is_empty());
    assert_eq!(spec("diff --values staging.yaml").code, Some(1));
    spec("apply --values staging.yaml").ok();
    let data = staging.get("ConfigMap", "settings")["data"].take();
    assert_eq!([&data["greeting"], &data["script"]], ["a: b\n---\n", "echo ${HOME}"]);
    assert_eq!(spec("diff --values staging.yaml").ok(), "");
    assert_has(
        &spec("diff --values staging.yaml --set retries=3").stdout,
        &["- spec.maxRetries: 1\n+ spec.maxRetries: 3\n"],
    );

    let to_production = format!("apply -n {} --values staging.yaml", production.name);
    let both = format!("{}/orders and {}/orders would read the same queue", production.name, staging.name);
    assert_has(&spec(&to_production).stderr, &[&both]);
    assert!(!spec(&format!("{to_production} --set stage=production")).stderr.contains("same queue"));
    assert_eq!(production.get("MessageQueueTrigger", "orders")["spec"]["topic"], "production-orders");

    assert_has(&desk.run("spec destroy --values staging.yaml").ok(), &["Deleted ConfigMap"]);
    assert!(production.find("ConfigMap", "settings").is_some());
}
