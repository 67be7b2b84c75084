//! `fissile takeover`, against a stand-in for Fission.

mod fission;

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use fissile_e2e::brokers::Kafka;
use fissile_e2e::witness::Witness;
use fissile_e2e::{
    Namespace, Outcome, Server, Traffic, Value, cluster, eventually_within, json, kubectl, manifest, patience,
    platform, run,
};
use tempfile::TempDir;

use self::fission::{Fission, KINDS};
use crate::helm::helm;

/// The command line, in a folder that is no checkout.
struct Takeover(TempDir);

impl Takeover {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(cluster::program("fissile"));
        command.current_dir(self.0.path()).arg("takeover").args(line.split(' '));
        command
    }

    fn run(&self, line: &str) -> Outcome {
        run(&mut self.command(line))
    }

    /// Kills the command when it has printed these words.
    fn kill_at(&self, line: &str, words: &str) {
        let running = Server::spawn(&mut self.command(line));
        eventually_within(3 * patience(), words, || match running.output() {
            output if output.contains(words) => Ok(()),
            output if output.contains("Error:") => panic!("{output}"),
            output => Err(output),
        });
    }
}

/// What GitOps would compare, and the UIDs.
fn specs(namespace: &Namespace) -> Vec<Value> {
    let objects = KINDS.iter().flat_map(|kind| namespace.list(kind, ""));
    objects.map(|it| json!([it["metadata"]["uid"], it["metadata"]["generation"], it["spec"]])).collect()
}

fn package(name: &str, archives: Value, buildstatus: &str) -> Value {
    let mut package = manifest::object("Package", name, json!({"environment": {"name": "python"}}));
    manifest::merge(&mut package, json!({"spec": archives, "status": {"buildstatus": buildstatus}}));
    package
}

#[test]
fn plan_names_what_would_stop_working_and_start_then_changes_nothing() {
    let (fission, takeover) = (Fission::new("plan-user"), Takeover::new());
    let namespace = Namespace::new("plan");
    assert!(takeover.run("plan").refused().contains("no Fission runs"));
    let settings = "replicas=0,debugEnv=true,authentication.enabled=true";
    fission.install(&format!("defaultNamespace={},{settings}", namespace.name));
    namespace.apply(json!([manifest::environment(1), manifest::package("plain", "code"), manifest::function("plain")]));

    let plan = takeover.run("plan").ok();
    let row = |plan: &str, start: &str| plan.lines().find(|line| line.starts_with(start)).unwrap_or("").to_owned();
    assert!(row(&plan, &format!("Function {}/plain", namespace.name)).contains("runs as it is"), "{plan}");
    assert!(row(&plan, "authentication").contains("router.envFrom") && !plan.contains("hush"), "{plan}");
    assert!(row(&plan, "debugEnv").contains("no counterpart"), "{plan}");
    assert!(takeover.run("start --set router.replica=3").refused().contains("replica"));

    let queue = json!({"messageQueueType": "gcp-pubsub", "topic": "a", "functionref": {"name": "plain"}});
    namespace.apply(manifest::object("MessageQueueTrigger", "cloud", queue));
    let plan = takeover.run("plan");
    assert!(!plan.succeeded() && row(&plan.stdout, "MessageQueueTrigger").contains("not served"), "{plan:?}");
    assert!(takeover.run("start").refused().contains("/cloud: spec.messageQueueType"));
    assert!(takeover.run("finish").refused().contains("no takeover is under way"));
    assert!(takeover.run("abort").ok().contains("nothing to abort"));

    assert!(platform::objects().find("configmap", "fissile-takeover").is_none());
    assert!(!kubectl(&["get", "crd", "accesstickets.fission.io"]).succeeded());
    assert_eq!(takeover.0.path().read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "takes some minutes"]
fn start_abort_start_and_finish_lose_no_call_tick_or_message_though_each_is_killed() {
    let (mut fission, takeover) = (Fission::new("takeover-user"), Takeover::new());
    let (namespace, kafka) = (Namespace::new("takeover"), Kafka::started());
    let witness = Witness::new(&namespace, |_| 200);

    let code = |text: &str| format!("def main(): return {text:?}");
    let mut unsummed = fission.upload("a", &code("uploaded"));
    unsummed["checksum"] = json!({});
    // Its source answers differently, so that another build would show.
    let built =
        json!({"source": fission.upload("b", &code("rebuilt")), "deployment": fission.upload("c", &code("built"))});
    let mut damaged = fission.upload("d", &code("damaged"));
    damaged["checksum"]["sum"] = json!("0".repeat(64));
    let mut finalized = manifest::function("uploaded");
    finalized["metadata"]["finalizers"] = json!(["fission.io/function-cleanup"]);
    let to_witness = manifest::function_reference("witness");
    let timer = json!({"cron": "* * * * * *", "functionref": to_witness});
    let watch = json!({"type": "configmaps", "labelselector": {"watched": "yes"}, "functionref": to_witness});
    let broker = json!({"bootstrapServers": kafka.address()});
    let queue = json!({"messageQueueType": "kafka", "topic": "in", "metadata": broker, "functionref": to_witness});
    namespace.apply(json!([
        package("uploaded", json!({"deployment": unsummed}), "none"),
        package("built", built, "succeeded"),
        finalized,
        manifest::function("built"),
        manifest::route("uploaded", "/uploaded"),
        manifest::route("built", "/built"),
        manifest::object("TimeTrigger", "timer", timer),
        manifest::object("KubernetesWatchTrigger", "watch", watch),
        manifest::object("MessageQueueTrigger", "queue", queue),
    ]));
    let before = specs(&namespace);
    namespace.apply(package("damaged", json!({"deployment": damaged}), "none"));
    fission.install(&format!("defaultNamespace={},witness={}", namespace.name, witness.address));
    fission::deploy(&namespace, "queue");
    fission::load(&namespace, "uploaded");

    kafka.create_topic("in");
    let group = namespace.get("MessageQueueTrigger", "queue")["metadata"]["uid"].as_str().unwrap().to_owned();
    kafka.publish("in", &["-p", "0"], ["handled"]);
    assert_eq!(kafka.consume("in", &group), ["handled"]);
    kafka.publish("in", &["-p", "0"], ["waiting"]);
    kafka.publish("in", &["-p", "1"], ["first of its partition"]);

    let route = platform::route("/uploaded");
    route.wait_answer("fission");
    let traffic = Traffic::of(&route.request("GET"), 2, Duration::from_millis(100));
    let replicas = |name| platform::objects().get("deployment", name)["spec"]["replicas"].clone();
    let small = "--set operator.replicas=1,router.replicas=1";

    // A damaged archive stops it before any call has moved.
    takeover.kill_at(&format!("start {small} --backup saved.json"), "Installing Fissile");
    let refusal = takeover.run(&format!("start {small}")).refused();
    assert!(refusal.contains("/damaged: its sha256 is"), "{refusal}");
    assert_eq!(route.get().ok(), "fission");
    for (kind, name) in [("Environment", "python"), ("Function", "uploaded")] {
        assert!(namespace.get(kind, name)["status"].is_null(), "Fission would start new pods for this write");
    }
    let saved = takeover.0.path().join("saved.json");
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(std::fs::read_to_string(saved).unwrap().contains(&group));
    namespace.delete("Package", "damaged");

    takeover.run("start").ok();
    assert_eq!(namespace.pods("functionName=uploaded").len(), 1);
    assert!(namespace.pods("functionName=built").is_empty(), "a function that had no pod was loaded");
    assert_eq!(route.get().ok(), "uploaded");
    let status = &namespace.get("HTTPTrigger", "uploaded")["status"];
    assert!(status["route"].is_string() && status["routeSince"].is_null(), "it could lose calls to others: {status}");
    assert_eq!([replicas("timer"), replicas("kubewatcher"), replicas("buildermgr")], [0, 0, 0]);
    assert_eq!(namespace.get("deployment", "connector")["spec"]["replicas"], 0);
    let selected = namespace.pods("managed,app.kubernetes.io/managed-by=fissile");
    assert!(selected.is_empty(), "Fission would take these for its own: {selected:?}");
    witness.wait("queue", 2);
    namespace.wait_ready("Function", "uploaded");

    takeover.kill_at("abort", "Handing back triggers");
    assert!(takeover.run("start").refused().contains("being aborted"));
    takeover.run("abort").ok();
    assert_eq!(route.get().ok(), "fission");
    assert_eq!([replicas("timer"), replicas("kubewatcher"), replicas("buildermgr")], [1, 1, 1]);
    assert_eq!(namespace.get("deployment", "connector")["spec"]["replicas"], 1);
    assert_eq!(namespace.get("Package", "built")["status"], json!({"buildstatus": "succeeded"}));
    assert_eq!(specs(&namespace), before);
    assert!(namespace.pods("app.kubernetes.io/managed-by=fissile").is_empty());
    assert!(!kubectl(&["get", "crd", "accesstickets.fission.io"]).succeeded());
    kafka.publish("in", &["-p", "0"], ["handled after the abort"]);
    assert_eq!(kafka.consume("in", &group), ["handled after the abort"]);

    takeover.kill_at(&format!("start {small}"), "Handing over queues");
    kafka.publish("in", &["-p", "0"], ["sent during the handover"]);
    takeover.run("start").ok();
    takeover.kill_at("finish", "Removing Fission's other components");
    assert!(takeover.run("abort").refused().contains("cannot come back"));
    takeover.run("finish").ok();
    assert!(platform::objects().find("pvc", "fission-storage-pvc").is_some());
    assert!(namespace.pods("made=fission").is_empty() && namespace.list("deployment", "").is_empty());
    assert!(namespace.get("Function", "uploaded")["metadata"]["finalizers"].is_null());
    assert_eq!(specs(&namespace), before);

    helm(&["uninstall", "fission", "--wait"]).ok();
    kubectl(&["apply", "-k", "config/crds"]).ok();
    helm(&[
        "upgrade",
        "fissile",
        "config/helm/fissile",
        "--reuse-values",
        "--wait",
        "--set=router.podLabels.rolled=yes",
    ])
    .ok();
    traffic.wait_calls(10);
    traffic.stop().assert_clean();

    let bodies: BTreeSet<_> = witness.wait("queue", 3).iter().map(|call| call.body().to_owned()).collect();
    assert_eq!(Vec::from_iter(bodies), ["first of its partition", "sent during the handover", "waiting"]);
    let mut watched = manifest::config_map("late", json!({}));
    watched["metadata"]["labels"] = json!({"watched": "yes"});
    namespace.apply(watched);
    witness.wait_body("watch", "\"late\"");
    let ticks = witness.wait("timer", witness.calls("timer").len() + 2);
    let seconds: BTreeSet<_> = ticks.iter().map(|tick| tick.time().as_second()).collect();
    assert_eq!(seconds.last().unwrap() - seconds.first().unwrap() + 1, seconds.len() as i64, "a tick was missed");

    // From cold, with Fission's storage gone. A Package that is applied anew has only its checksum to go by.
    namespace.kubectl(&["delete", "pods", "--all", "--grace-period=1"]).ok();
    route.wait_answer("uploaded");
    platform::route("/built").wait_answer("built");
    let spec = namespace.get("Package", "built")["spec"].clone();
    namespace.delete("Package", "built");
    namespace.apply(manifest::object("Package", "built", spec));
    platform::route("/built").wait_answer("rebuilt");
}
