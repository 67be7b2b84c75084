//! Each runtime and builder behind the real router, under the `restricted` level and with a read-only root.
//! Their own tests, in `environments/`, cover the rest.

use std::fs;
use std::process::Command;

use fissile_e2e::{Namespace, Route, Value, cluster, eventually, json, kubectl, manifest, run};

fn restricted_namespace(prefix: &str) -> Namespace {
    let namespace = Namespace::new(prefix);
    kubectl(&["label", "namespace", &namespace.name, "pod-security.kubernetes.io/enforce=restricted"]).ok();
    namespace
}

/// Applies a folder of `config/samples/runtimes`, with read-only roots and with its routes below the namespace's path.
fn apply_sample(name: &str) -> Namespace {
    let namespace = restricted_namespace(name);
    let copy = tempfile::tempdir().unwrap();
    let sample = cluster::repository().join("config/samples/runtimes").join(name);
    run(Command::new("cp").arg("-rT").arg(sample).arg(copy.path())).ok();
    let file = copy.path().join(format!("specs/{name}.yaml"));
    let specs = fs::read_to_string(&file).unwrap();
    let read_only = ":dev\n    container: {securityContext: {readOnlyRootFilesystem: true}}\n";
    fs::write(file, specs.replace(":dev\n", read_only).replace(": /", &format!(": {}", namespace.path("")))).unwrap();
    let mut command = Command::new(cluster::program("fissile"));
    run(command.args(["spec", "apply", "--wait", "--namespace", &namespace.name]).current_dir(&copy)).ok();
    namespace
}

/// Calls `route`, which must log `line` under the call's id.
fn call_that_logs(namespace: &Namespace, route: &Route, line: &str) -> Value {
    let answer = route.request("GET").header("x-fission-request-id", "call-7").send().json();
    eventually("the call's log line", || {
        let logs = namespace.logs("functionName");
        if logs.contains(&format!("[call-7] {line}\n")) { Ok(()) } else { Err(logs) }
    });
    answer
}

/// An Environment with the image `fissile-<runtime>`, under the name that the harness's Functions use.
fn apply_environment(namespace: &Namespace, runtime: &str, builder: &str) {
    let mut environment = manifest::environment(1);
    environment["spec"]["runtime"]["image"] = json!(format!("localhost/fissile-{runtime}:dev"));
    environment["spec"]["builder"]["image"] = json!(format!("localhost/fissile-{builder}-builder:dev"));
    namespace.apply(environment);
}

fn assert_load_fails(namespace: &Namespace, name: &str, code: &str, cause: &str) {
    let answer = namespace.serve(name, code).get();
    assert!(answer.status >= 500, "{}", answer.summary());
    namespace.wait_not_ready("function", name, cause);
}

#[test]
fn the_node_sample_serves_a_function_a_fetch_handler_and_an_express_application() {
    let namespace = apply_sample("node");
    let hello = namespace.wait_routed("node/hello").join("?name=Gr%C3%B6%C3%9Fe");
    assert_eq!(call_that_logs(&namespace, &hello, "greeting Größe"), json!({"greeting": "Hello, Größe!"}));
    assert_eq!(namespace.wait_routed("node/time").join("?zone=Asia/Tokyo").get().json()["timeZone"], "Asia/Tokyo");

    let shop = namespace.wait_routed("node/shop");
    assert!(shop.join("/healthz").get().ok().contains(r#""builtWith":"v"#));
    let order = shop.join("/orders").request("POST").header("content-type", "application/json").body("[1]").send();
    assert_eq!((order.status, order.json()), (201, json!([1])));
    assert_eq!(order.header("location"), Some(namespace.path("node/shop/orders/7").as_str()));
}

#[test]
fn the_go_sample_is_compiled_and_served() {
    let namespace = apply_sample("go");
    let order = namespace.wait_routed("go").join("/orders/7");
    assert_eq!(call_that_logs(&namespace, &order, r#"looking up "7""#), json!({"order": "7"}));
}

#[test]
fn the_python_sample_serves_a_wsgi_and_an_asgi_application() {
    let namespace = apply_sample("python");
    let shop = namespace.wait_routed("flask");
    let order = call_that_logs(&namespace, &shop.join("/orders/7"), "looking up 7");
    assert_eq!(order, json!({"order": 7, "next": namespace.path("flask/orders/8")}));
    assert_eq!(shop.join("/healthz").get().ok(), "open");

    let seen = namespace.wait_routed("asgi").join("/healthz").get().json();
    assert_eq!(seen, json!({"call": 1, "root": namespace.path("asgi"), "path": namespace.path("asgi/healthz")}));
}

#[test]
fn node_names_the_cause_of_a_failed_load_or_build() {
    let namespace = restricted_namespace("node-faults");
    apply_environment(&namespace, "node", "node");
    let lock = r#"{"lockfileVersion": 3, "packages": {}}"#;
    let files = [
        ("package.json", r#"{"dependencies": {"own": "file:own"}}"#),
        ("own/package.json", r#"{"version": "1.0.0"}"#),
        ("package-lock.json", lock),
    ];
    let source = manifest::literal(manifest::zip(&files));
    namespace.apply(manifest::object("Package", "stale", json!({"environment": {"name": "python"}, "source": source})));

    assert_load_fails(&namespace, "missing", "require('left-out')", "Cannot find module 'left-out'");
    assert_load_fails(&namespace, "syntax", "export {};\nexport const = 1;", "deployarchive:2");
    let package = namespace.wait_for("package", "stale", "a failure", |it| it["status"]["buildstatus"] == "failed");
    assert!(package["status"]["buildlog"].to_string().contains("Missing: own@1.0.0 from lock file"), "{package}");
}

#[test]
fn a_program_that_exits_or_never_listens_fails_its_load() {
    let namespace = restricted_namespace("binary-faults");
    apply_environment(&namespace, "binary", "go");
    assert_load_fails(&namespace, "exits", "#!/bin/sh\nexit 3", "exited with status 3 before it listened on $PORT");
    assert_load_fails(&namespace, "deaf", "#!/bin/sh\nexec sleep 600", "did not listen on $PORT");
}

#[test]
fn a_program_that_crashes_is_replaced() {
    let namespace = restricted_namespace("binary-crash");
    apply_environment(&namespace, "binary", "go");
    let program = "#!/usr/bin/python3
import http.server, os
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self): os.abort()
    def do_GET(self): self.wfile.write(b'HTTP/1.0 200 OK\\r\\n\\r\\nalive')
http.server.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), Handler).serve_forever()
";
    let route = namespace.serve("f", program);
    assert_eq!(route.get().ok(), "alive");
    assert_eq!(route.post("").status, 502);
    route.wait_answer("alive");
}

#[test]
fn the_builders_compile_extensions_that_their_runtimes_load() {
    const ADDON: &str =
        "#include <node_api.h>\nNAPI_MODULE_INIT() { napi_value it; napi_create_int32(env, 7, &it); return it; }";
    const EXTENSION: &str = "#include <Python.h>\nstatic PyModuleDef it = {PyModuleDef_HEAD_INIT, \"fast\"};
        PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&it); }";
    let node = [
        ("package.json", "{}"),
        ("binding.gyp", r#"{"targets": [{"target_name": "fast", "sources": ["fast.c"]}]}"#),
        ("fast.c", ADDON),
        ("index.js", "module.exports = () => ({ status: 200, body: `${require('./build/Release/fast.node')}` })"),
    ];
    // The cluster reaches no index, from which pip would take a build backend.
    let script = "set -e; cc -shared -fPIC $(python3-config --includes) fast.c -o fast.so; exec build";
    let python = [("build.sh", script), ("fast.c", EXTENSION), ("main.py", "import fast\ndef main(): return '7'")];

    for (runtime, command, files) in [("node", "build", &node[..]), ("python", "sh build.sh", &python[..])] {
        let namespace = restricted_namespace("extension");
        apply_environment(&namespace, runtime, runtime);
        let source = manifest::literal(manifest::zip(files));
        let spec = json!({"environment": {"name": "python"}, "source": source, "buildcmd": command});
        let route = manifest::route("f", &namespace.path("f"));
        namespace.apply(json!([manifest::object("Package", "f", spec), manifest::function("f"), route]));
        namespace.wait_ready("function", "f");
        assert_eq!(namespace.wait_routed("f").get().ok(), "7");
    }
}
