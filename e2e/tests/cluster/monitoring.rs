//! The dashboards against a real Prometheus under traffic, and the alerts under `promtool`.

use std::fs;
use std::path::Path;
use std::process::Command;

use fissile_e2e::cluster::{NODE, repository};
use fissile_e2e::{Namespace, Request, Server, Traffic, Value, eventually, free_port, json, manifest, platform, run};

/// Scrapes every pod of the platform. They are listed because Debian builds Prometheus without Kubernetes discovery.
fn start_prometheus(folder: &Path) -> Server {
    let pods = platform::objects().pods("app.kubernetes.io/name=fissile");
    let addresses = pods.iter().filter_map(|pod| pod["status"]["podIP"].as_str());
    let targets: Vec<_> = addresses.map(|address| format!("{address}:8080")).collect();
    let job = json!({"job_name": "fissile", "static_configs": [{"targets": targets}]});
    let config = json!({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]});
    fs::write(folder.join("prometheus.yml"), config.to_string()).unwrap();
    let port = free_port();
    let mut command = Command::new("prometheus");
    command.current_dir(folder).args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    Server::start(command.arg(format!("--web.listen-address={NODE}:{port}")), port)
}

/// Whether a query gives at least one number.
fn has_data(prometheus: &Server, query: &str) -> bool {
    let encoded: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let response = Request::get(format!("http://{}/api/v1/query?query={encoded}", prometheus.address())).send();
    assert_ne!(response.status, 400, "{query}: {}", response.text());
    let is_number = |series: &Value| series["value"][1] != "NaN";
    response.status == 200 && response.json()["data"]["result"].as_array().unwrap().iter().any(is_number)
}

fn dashboard_queries(namespace: &str) -> Vec<String> {
    let mut queries = Vec::new();
    for file in fs::read_dir(repository().join("config/dashboards")).unwrap() {
        let dashboard: Value = serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
        let panels = dashboard["panels"].as_array().unwrap();
        for target in panels.iter().filter_map(|panel| panel["targets"].as_array()).flatten() {
            let query = target["expr"].as_str().unwrap();
            queries.push(
                query.replace("$__rate_interval", "5m").replace("$namespace", namespace).replace("$function", ".*"),
            );
        }
    }
    queries
}

/// Builds a function that is called, and answers, `answer`.
fn build_and_call(namespace: &Namespace, answer: &str) {
    let source = manifest::literal(manifest::zip(&[("main.py", format!("def main(): return '{answer}'"))]));
    let package = manifest::object("Package", answer, json!({"environment": {"name": "python"}, "source": source}));
    namespace.apply(json!([package, manifest::function(answer), manifest::route(answer, &namespace.path(answer))]));
    namespace.wait_ready("function", answer);
    assert_eq!(namespace.wait_routed(answer).get().ok(), answer);
}

/// Leaves a backlog for `busy`, a dead letter and a refusal.
fn use_the_state_service(namespace: &Namespace) {
    for function in ["refusing"].into_iter().chain(["busy"; 50]) {
        assert_eq!(namespace.internal(function).header("x-fission-invoke-mode", "async").send().status, 202);
    }
    assert_eq!(platform::internal("GET", "/v1/async/dlq/show?id=wrong").send().status, 400);
}

#[test]
fn every_dashboard_query_returns_data() {
    let namespace = Namespace::new("monitoring");
    let folder = tempfile::tempdir().unwrap();
    let prometheus = start_prometheus(folder.path());
    namespace.environment(1);
    let busy =
        namespace.serve_with("busy", "import time\ndef main(): time.sleep(0.1); return ''", json!({"concurrency": 1}));
    let broken = namespace.serve("broken", "import absent");
    namespace.serve("refusing", "def main(): return '', 400");
    let tick = json!({"cron": "@every 1s", "functionref": manifest::function_reference("busy")});
    namespace.apply(manifest::object("TimeTrigger", "tick", tick));
    let _traffic = (Traffic::start(&busy, 3), Traffic::start(&broken, 1));

    // A rate needs a series to move after Prometheus has first seen it, so what happens once happens twice.
    use_the_state_service(&namespace);
    build_and_call(&namespace, "first");
    eventually("the first build to be scraped", || {
        let scraped =
            format!("fission_function_calls_total{{function_namespace='{}', function_name='first'}}", namespace.name);
        let all_scraped =
            has_data(&prometheus, &scraped) && has_data(&prometheus, "fissile_package_job_seconds_count > 0");
        all_scraped.then_some(()).ok_or("no series".to_owned())
    });
    build_and_call(&namespace, "second");

    let mut empty = dashboard_queries(&namespace.name);
    assert!(empty.len() >= 20);
    eventually("every query to return data", || {
        empty.retain(|query| !has_data(&prometheus, query));
        if empty.is_empty() { Ok(()) } else { Err(format!("nothing for {empty:#?}")) }
    });
}

#[test]
fn every_alert_fires_and_has_a_remedy() {
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    let (rules, tests, manual) =
        (read("config/alerts/rules.yaml"), read("config/alerts/rules_test.yaml"), read("docs/operations.md"));
    let alerts: Vec<_> = rules.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")).collect();
    assert!(!alerts.is_empty());
    for alert in alerts {
        assert!(tests.contains(&format!("name: {alert} fires")), "{alert} has no test");
        assert!(rules.contains(&format!("docs/operations.md#{}\n", alert.to_lowercase())), "{alert} has no link");
        assert!(manual.contains(&format!("### {alert}\n")), "{alert} has no remedy");
    }
    run(Command::new("promtool").current_dir(repository()).args(["test", "rules", "config/alerts/rules_test.yaml"]))
        .ok();
}
