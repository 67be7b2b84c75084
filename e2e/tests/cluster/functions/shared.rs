//! An `infinite` Environment, in which each function has a process of its own.

use std::process::Command;

use fissile_e2e::{Request, Server, Traffic, cluster, condition, run};

use super::*;

/// Answers with its pod and process, and misbehaves on request.
const SUBJECT: &str = r#"
import os, socket, subprocess, time
from flask import request

def main():
    print("asked to", request.args.get("do"))
    match request.args.get("do"):
        case "exit": os._exit(7)
        case "hang": time.sleep(600)
        case "spawn": return str(subprocess.Popen(["sleep", "600"]).pid)
        case "look": return str(os.path.exists(request.args["at"]))
        case "grow":
            held = []
            while True:
                held.append(b"x" * (1 << 20))
                time.sleep(0.005)
    return f"{socket.gethostname()} {os.getpid()}"
"#;

const PYTHON_SELF: &str = r#"
import os, random, tempfile
def main():
    import word
    return dict(word=word.IT, pid=os.getpid(), folder=os.getcwd(), random=random.random(), temporary=tempfile.mkstemp()[1],
                variable=os.environ.get("VALUE"), secret=open("/secrets/NAMESPACE/" + word.IT + "/value").read())
"#;

const NODE_SELF: &str = r#"
const fs = require("fs"), os = require("os");
module.exports = async () => {
  const word = require("./word.js"), temporary = os.tmpdir() + "/file";
  fs.writeFileSync(temporary, "");
  const secret = fs.readFileSync(`/secrets/NAMESPACE/${word}/value`, "utf8");
  return { status: 200, body: { word, pid: process.pid, folder: process.cwd(), random: Math.random(), temporary,
                                variable: process.env.VALUE, secret } };
};
"#;

const PYTHON_NEIGHBOUR: &str = r#"
import os, urllib.request
from flask import request
def main():
    try:
        match request.json:
            case ["read", path]: os.listdir(path) if os.path.isdir(path) else open(path, "rb").read()
            case ["signal", pid]: os.kill(pid, 18)
            case ["post", url]: urllib.request.urlopen(url, b"{}")
    except OSError:
        return "refused"
    return "done"
"#;

const NODE_NEIGHBOUR: &str = r#"
const fs = require("fs");
module.exports = async ({ request: { body: [what, target] } }) => {
  try {
    if (what === "read") fs.statSync(target).isDirectory() ? fs.readdirSync(target) : fs.readFileSync(target);
    if (what === "signal") process.kill(target, "SIGCONT");
    if (what === "post" && !(await fetch(target, { method: "POST", body: "{}" })).ok) throw new Error();
  } catch {
    return { status: 200, body: "refused" };
  }
  return { status: 200, body: "done" };
};
"#;

/// Runs the runtime as on a kernel without Landlock, by a seccomp filter that fails its first system call.
const WITHOUT_LANDLOCK: &str = r#"
import ctypes, os, struct
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | 38), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
libc, word = ctypes.CDLL(None), ctypes.c_ulong
assert libc.prctl(38, word(1), word(0), word(0), word(0)) == 0
assert libc.prctl(22, word(2), struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
os.execvp("python3", ["python3", "-P", "-m", "fissile_runtime"])
"#;

/// Applies the Environment, and waits for this reason of its condition `Isolated`.
fn infinite(prefix: &str, spec: Value, isolation: &str) -> Namespace {
    let (namespace, mut environment) = (Namespace::new(prefix), manifest::environment(3));
    environment["spec"]["allowedFunctionsPerContainer"] = json!("infinite");
    manifest::merge(&mut environment["spec"], spec);
    namespace.apply(environment);
    namespace.wait_for("Environment", "python", isolation, |it| condition(it, "Isolated")["reason"] == isolation);
    namespace
}

fn pod_of(answer: &str) -> &str {
    answer.split(' ').next().unwrap()
}

#[test]
fn python_functions_are_kept_apart() {
    let package = |namespace: &str, word: &str| {
        manifest::zip(&[
            ("main.py", PYTHON_SELF.replace("NAMESPACE", namespace)),
            ("word.py", format!("IT = '{word}'")),
        ])
    };
    are_kept_apart(infinite("apart", json!({}), "ProcessPerFunction"), package, PYTHON_NEIGHBOUR, "main");
}

#[test]
fn node_functions_are_kept_apart() {
    let package = |namespace: &str, word: &str| {
        let word = format!("module.exports = '{word}'");
        manifest::zip(&[("index.js", NODE_SELF.replace("NAMESPACE", namespace)), ("word.js", word)])
    };
    let image = json!({"runtime": {"image": "localhost/fissile-node:dev"}});
    are_kept_apart(infinite("apart-node", image, "ProcessPerFunction"), package, NODE_NEIGHBOUR, "");
}

fn are_kept_apart(namespace: Namespace, package: impl Fn(&str, &str) -> Vec<u8>, neighbour: &str, entry_point: &str) {
    let serve = |word: &str, other_variable: &str| {
        namespace.apply(manifest::secret(word, json!({"value": format!("{word}'s secret")})));
        let value = json!({"name": "VALUE", "valueFrom": {"secretKeyRef": {"name": word, "key": "value"}}});
        let variables = json!([value, {"name": other_variable, "value": "UTC"}]);
        let spec = json!({"secrets": [{"name": word}], "env": variables, "package": {"functionName": entry_point}});
        namespace.serve_with(word, package(&namespace.name, word), spec)
    };
    // Python forks, unless a variable such as TZ needs a fresh interpreter.
    let routes = [serve("a", "ZONE"), serve("b", "ZONE"), serve("c", "TZ")];
    let answers = routes.each_ref().map(|route| route.get().json());
    for (answer, word) in answers.iter().zip(["a", "b", "c"]) {
        let secret = json!(format!("{word}'s secret"));
        assert_eq!((&answer["word"], &answer["secret"], &answer["variable"]), (&json!(word), &secret, &secret));
    }
    for field in ["pid", "folder", "random", "temporary"] {
        assert_eq!(BTreeSet::from_iter(answers.iter().map(|answer| answer[field].to_string())).len(), 3, "{field}");
    }
    let words = routes[0].request("GET").send_at_once(40).into_iter().map(|it| it.json()["word"].to_string());
    assert_eq!(BTreeSet::from_iter(words), [r#""a""#.to_owned()].into());

    let (victim, pod) = (&answers[0], namespace.wait_pods("managed=true", 1).remove(0));
    for (name, variable) in [("forked", "ZONE"), ("fresh", "TZ")] {
        let spec = json!({"env": [{"name": variable, "value": "UTC"}], "package": {"functionName": entry_point}});
        let request =
            namespace.serve_with(name, neighbour, spec).request("POST").header("Content-Type", "application/json");
        let attempt = |what: &Value| request.clone().body(what.to_string()).send().ok();
        assert_eq!(attempt(&json!(["read", "/etc/passwd"])), "done");
        for what in [
            json!(["read", victim["folder"]]),
            json!(["read", victim["temporary"]]),
            json!(["read", "/userfunc"]),
            json!(["read", format!("/secrets/{}/a/value", namespace.name)]),
            json!(["read", format!("/proc/{}/environ", victim["pid"])]),
            json!(["read", format!("/proc/{}/maps", victim["pid"])]),
            json!(["signal", victim["pid"]]),
            json!(["signal", 1]),
            json!(["post", "http://127.0.0.1:8888/"]),
            json!(["post", "http://127.0.0.1:8888/v2/specialize"]),
        ] {
            assert_eq!(attempt(&what), "refused", "{name}: {what}");
        }
    }
    let direct = |path| Request::get(format!("http://{}:8888{path}", pod["status"]["podIP"].as_str().unwrap())).send();
    assert_eq!([direct("/").status, direct("/healthz").status], [403, 200]);
    namespace.wait_pods("", 1);
}

#[test]
fn what_befalls_a_function_ends_only_its_own_process() {
    let namespace = infinite("alone", json!({"resources": {"limits": {"memory": "200Mi"}}}), "ProcessPerFunction");
    let (bystander, route) = (namespace.serve("bystander", SUBJECT), namespace.serve("f", SUBJECT));
    let first = bystander.get().ok();
    let traffic = Traffic::start(&bystander, 1);
    let exists = |path: &str| bystander.join(&format!("?do=look&at={path}")).get().ok() == "True";
    let wait_gone =
        |path: &str| eventually(&format!("{path} to go"), || (!exists(path)).then_some(()).ok_or_else(String::new));

    let old = route.get().ok();
    namespace.apply(manifest::package("f", format!("{SUBJECT}# new")));
    wait_gone(&format!("/proc/{}", old.split(' ').nth(1).unwrap()));

    namespace.apply(key("one"));
    let idle = namespace.serve_with("idle", SUBJECT, json!({"idletimeout": 1, "secrets": [{"name": "key"}]}));
    let before = idle.get().ok();
    wait_gone(&format!("/secrets/{}/key", namespace.name));
    assert_ne!(idle.get().ok(), before);

    let slow = namespace.serve_with("slow", SUBJECT, json!({"functionTimeout": 5}));
    let before = slow.get().ok();
    assert_eq!(slow.join("?do=hang").get().status, 504);
    wait_event(&namespace, "slow", "so its process was ended");
    assert_ne!(slow.get().ok(), before);

    // Memory comes last: a full pod gets a second one, into which the bystander cannot look.
    let child = format!("/proc/{}", route.join("?do=spawn").get().ok());
    let mut processes = BTreeSet::from([route.get().ok()]);
    for (what, words) in [("exit", "exit code 7"), ("grow", "memory")] {
        assert_eq!(route.join(&format!("?do={what}")).get().status, 502);
        assert!(processes.insert(route.get().ok()));
        wait_event(&namespace, "f", words);
        wait_event(&namespace, "f", &format!("asked to {what}"));
    }
    wait_gone(&child);

    traffic.stop().assert_clean();
    assert_eq!(bystander.get().ok(), first);
    let mut read_log = Command::new(cluster::program("fissile"));
    let log = run(read_log.args(["fn", "log", "--name", "slow", "-n", &namespace.name])).ok();
    assert!(log.contains("asked to hang") && log.lines().all(|line| line.contains("[function=slow] [")), "{log}");
    // The bystander has printed far more lines since than a follower starts with.
    let follower = Server::spawn(read_log.arg("--follow"));
    eventually("the earlier lines", || {
        follower.output().contains("asked to hang").then_some(()).ok_or_else(|| follower.output())
    });
}

#[test]
fn code_that_cannot_load_is_named_and_an_asgi_application_loads() {
    let namespace = infinite("shared-load", json!({}), "ProcessPerFunction");
    let asgi = "async def main(scope, receive, send):\n  assert scope['type'] == 'http'\n  \
                await send({'type': 'http.response.start', 'status': 200})\n  \
                await send({'type': 'http.response.body', 'body': b'asgi'})";
    let application = namespace.serve("asgi", asgi);
    for (name, code, words) in [
        ("syntax", "def main(:", "SyntaxError"),
        ("exits", "import os\nprint('last words')\nos._exit(3)", "exit code 3\nIts log ends with:\nlast words"),
    ] {
        assert!(namespace.serve(name, code).get().status >= 500);
        namespace.wait_not_ready("Function", name, words);
        assert_eq!(application.get().ok(), "asgi");
    }
    namespace.wait_pods("", 1);
}

#[test]
fn the_environment_grows_as_its_pods_fill_and_shrinks_again() {
    let namespace = infinite("grow", json!({"resources": {"limits": {"memory": "128Mi"}}}), "ProcessPerFunction");
    let large = format!("import time\nheld = [(b'x' * (1 << 20), time.sleep(0.01)) for _ in range(30)]\n{SUBJECT}");
    let routes = ["a", "b", "c", "d"].map(|name| namespace.serve_with(name, &large, json!({"idletimeout": 600})));
    // All are loaded at once, before the pod can know their size, and yet no call fails.
    let answers = std::thread::scope(|scope| {
        routes.each_ref().map(|route| scope.spawn(|| route.get().ok())).map(|call| call.join().unwrap())
    });
    assert!(BTreeSet::from_iter(answers.iter().map(|answer| pod_of(answer))).len() > 1, "{answers:?}");
    for name in ["a", "b", "c", "d"] {
        namespace.patch("Function", name, json!({"spec": {"idletimeout": 1}}));
    }
    namespace.wait_pods("managed=true", 1);
    routes[3].get().ok();
}

#[test]
fn without_landlock_status_says_so_and_a_function_with_a_secret_gets_its_own_pod() {
    let command = json!({"runtime": {"container": {"name": "python", "command": ["python3", "-c", WITHOUT_LANDLOCK]}}});
    let namespace = infinite("unconfined", command, "NoLandlock");
    namespace.apply(key("one"));
    let routes =
        [namespace.serve("a", SUBJECT), namespace.serve("b", SUBJECT), namespace.serve_with("c", SUBJECT, uses_key())];
    let [a, b, c] = routes.map(|route| route.get().ok());
    assert!(a != b && pod_of(&a) == pod_of(&b) && pod_of(&a) != pod_of(&c), "{a}, {b}, {c}");
}
