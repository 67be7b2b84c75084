//! Routes, and the router as a proxy in front of a real runtime. `router/tests` has the cases byte by byte.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use fissile_e2e::cluster::{self, peak_kib};
use fissile_e2e::{
    Namespace, Request, Route, Traffic, Value, eventually, json, manifest, patience, platform, run, throughout,
};

/// Says which function was called, and on which path.
const WITNESS: &str = r#"
from flask import request
def main():
    headers = request.headers
    return " ".join([headers["X-Fission-Function-Name"], request.environ["RAW_URI"], headers.get("X-Fission-Params-Id", "")]).strip()
"#;

const STREAMS: &str = r#"
import os, time, urllib.request
from flask import Response, request
def events():
    yield "data: first\n\n"
    while not os.path.exists("/dev/shm/go"):
        time.sleep(0.05)
    yield "data: second\n\n"
def main():
    match request.args.get("do"):
        case "events":
            return Response(events(), mimetype="text/event-stream")
        case "go":
            open("/dev/shm/go", "w").close()
        case "download":
            return Response(b"x" * 2**20 for _ in range(128))
        case "upload":
            return str(sum(map(len, iter(lambda: request.stream.read(2**20), b""))))
        case "socket":
            urllib.request.urlopen("http://127.0.0.1:8000/wsevent/start")
            socket = request.environ["gunicorn.socket"]
            socket.sendall(b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
            while data := socket.recv(100):
                socket.sendall(data)
            urllib.request.urlopen("http://127.0.0.1:8000/wsevent/end")
    return "ok"
"#;

fn trigger(name: &str, function: &str, mut spec: Value) -> Value {
    spec["functionref"] = manifest::function_reference(function);
    spec.as_object_mut().unwrap().entry("methods").or_insert(json!(["GET"]));
    manifest::object("HTTPTrigger", name, spec)
}

/// Waits until every router answers `request` (`METHOD /path`, under the namespace's own prefix) like this.
fn on_every_router(namespace: &Namespace, host: &str, request: &str, expected: &str) {
    let (method, path) = request.split_once(" /").unwrap();
    for router in platform::addresses("router") {
        let call = Request::new(method, format!("http://{router}:8888{}", namespace.path(path))).header("host", host);
        eventually(&format!("{request} at {host} to give {expected:?}"), || {
            let response = call.try_send()?;
            let seen = if response.status == 200 { response.text() } else { response.status.to_string() };
            if seen == expected { Ok(()) } else { Err(seen) }
        });
    }
}

/// Sends a request's head, whose `headers` are whole lines.
fn open(route: &Route, method: &str, headers: &str) -> BufReader<TcpStream> {
    let uri: hyper::Uri = route.url.parse().unwrap();
    let mut socket = TcpStream::connect((uri.host().unwrap(), 80)).unwrap();
    socket.set_read_timeout(Some(patience())).unwrap();
    write!(socket, "{method} {} HTTP/1.1\r\nHost: test\r\n{headers}\r\n", uri.path_and_query().unwrap()).unwrap();
    BufReader::new(socket)
}

#[track_caller]
fn read_past(socket: &mut BufReader<TcpStream>, wanted: &str) {
    let mut seen = String::new();
    while !seen.ends_with(&format!("{wanted}\n")) {
        assert!(socket.read_line(&mut seen).unwrap() > 0, "no {wanted:?} in {seen:?}");
    }
}

#[test]
fn every_router_applies_the_same_precedence_and_follows_changes_under_traffic() {
    let namespace = Namespace::new("routes");
    namespace.environment(2);
    let steady = namespace.serve_with("a", WITNESS, json!({"concurrency": 1}));
    namespace.serve_with("b", WITNESS, json!({"concurrency": 1}));
    let traffic = Traffic::start(&steady, 1);
    let path = |rest| namespace.path(rest);
    let weights = json!({"type": "function-weights", "functionweights": {"a": 50, "b": 50}});
    let mut weighted = trigger("weighted", "", json!({"relativeurl": path("weighted")}));
    weighted["spec"]["functionref"] = weights;
    namespace.apply(json!([
        trigger("short", "a", json!({"prefix": path("p"), "methods": ["GET", "PATCH", "POST"]})),
        trigger("long", "b", json!({"prefix": path("p/long"), "keepPrefix": true})),
        trigger("exact", "b", json!({"relativeurl": path("p/{id:[0-9]+}")})),
        trigger("hosted", "b", json!({"prefix": path("p"), "host": "special.test"})),
        weighted,
    ]));
    for (host, request, expected) in [
        ("any.test", "GET /p/x%2Fy//z?q=%20", "a /x%2Fy//z?q=%20"),
        ("any.test", "GET /p/long/x", &format!("b {}", path("p/long/x"))),
        ("any.test", "GET /p/42?q", "b /?q 42"),
        ("any.test", "PATCH /p/42", "a /42"),
        ("special.test", "GET /p/42", "b /42"),
        ("any.test", "DELETE /p", "405"),
        ("any.test", "GET /px", "404"),
        ("any.test", "POST /p/x/../v2/%73pecialize", "404"),
    ] {
        on_every_router(&namespace, host, request, expected);
    }
    let split = Traffic::start(&namespace.wait_routed("weighted"), 1);
    split.wait_calls(40);
    assert_eq!(split.stop().answers.keys().collect::<Vec<_>>(), ["a /", "b /"]);

    namespace.delete("HTTPTrigger", "exact");
    on_every_router(&namespace, "any.test", "GET /p/42", "a /42");
    namespace.delete("Function", "b");
    on_every_router(&namespace, "special.test", "GET /p/long", "a /long");
    traffic.stop().assert_clean();
}

#[test]
fn a_function_is_reached_only_by_its_trigger_or_a_signature_and_in_any_version_of_http() {
    let namespace = Namespace::new("access");
    namespace.environment(1);
    let route = namespace.serve_with("f", WITNESS, json!({"concurrency": 1}));
    for version in ["--http1.0", "--http1.1", "--http2-prior-knowledge"] {
        let curl = ["--silent", "--fail", "--noproxy", "*", "--max-time", "120", version, &route.url];
        assert_eq!(run(Command::new("curl").args(curl)).ok(), "f /");
    }

    let by_name = format!("/fission-function/{}/f", namespace.name);
    assert_eq!(platform::route(&by_name).get().status, 404);
    let unsigned = Request::get(format!("http://{}:8889{by_name}", platform::service("router-internal")));
    assert_eq!(unsigned.send().status, 401);
    assert_eq!(namespace.internal("f/rest?q").body("signed").send().ok(), "f /rest?q");

    namespace.patch("HTTPTrigger", "f", json!({"spec": {"corsConfig": {"allowOrigins": ["https://app.test"]}}}));
    on_every_router(&namespace, "any.test", "OPTIONS /f", "204");
    let preflight = route.request("OPTIONS").header("access-control-request-method", "POST");
    assert_eq!(preflight.header("origin", "https://other.test").send().status, 403);
    let answer = route.request("GET").header("origin", "https://app.test").send();
    assert_eq!(answer.header("access-control-allow-origin"), Some("https://app.test"));
}

#[test]
fn events_arrive_as_written_and_large_bodies_pass_in_constant_memory() {
    let namespace = Namespace::new("streams");
    namespace.environment(1);
    let route = namespace.serve_with("f", STREAMS, json!({"concurrency": 1, "requestsPerPod": 2, "streaming": {}}));
    let mut events = open(&route.join("?do=events"), "GET", "");
    read_past(&mut events, "data: first");
    route.join("?do=go").get().ok();
    read_past(&mut events, "data: second");

    let peak = || platform::pods("router").iter().map(|pod| peak_kib(pod).unwrap()).sum::<u64>();
    let (before, size) = (peak(), 128 << 20);
    assert_eq!(route.join("?do=download").get().body.len(), size);
    assert_eq!(route.join("?do=upload").post(vec![0; size]).ok(), size.to_string());
    assert!(peak() - before < 48 << 10, "the routers grew from {before} to {} KiB", peak());
}

#[test]
fn an_open_websocket_keeps_its_pod_past_every_timeout() {
    let namespace = Namespace::new("websocket");
    namespace.environment(1);
    let route = namespace.serve_with("f", STREAMS, json!({"idletimeout": 1, "functionTimeout": 5}));
    let mut socket = open(&route.join("?do=socket"), "GET", "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    read_past(&mut socket, "101 Switching Protocols\r");
    read_past(&mut socket, "\r\n\r");
    namespace.wait_pods("functionName=f", 1);
    throughout(Duration::from_secs(7), || assert_eq!(namespace.function_pods("f").len(), 1));
    socket.get_mut().write_all(b"ping\n").unwrap();
    read_past(&mut socket, "ping");
    drop(socket);
    namespace.wait_pods("functionName=f", 0);
}

#[test]
fn a_caller_who_stalls_in_mid_body_gets_408_and_the_same_pod_serves_on() {
    let namespace = Namespace::new("stall");
    namespace.environment(1);
    let route = namespace.serve_with("f", STREAMS, json!({"concurrency": 1}));
    route.get().ok();
    let pod = || namespace.wait_pods("functionName=f", 1)[0]["metadata"]["uid"].clone();
    let before = pod();
    let mut stalled = open(&route.join("?do=upload"), "POST", "Content-Length: 1000000\r\n\r\nsome");
    let mut answer = String::new();
    stalled.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
    route.get().ok();
    assert_eq!(pod(), before);
}

#[test]
#[ignore = "rolls the routers twice"]
fn login_is_turned_on_by_three_settings() {
    /// Turns it off again, however the test ends.
    struct Login;
    impl Drop for Login {
        fn drop(&mut self) {
            set(["JWT_SIGNING_KEY-", "AUTH_USERNAME-", "AUTH_PASSWORD-"]);
        }
    }
    fn set(variables: [&str; 3]) {
        platform::objects().kubectl(&[&["set", "env", "deployment/router"][..], &variables].concat()).ok();
    }

    let namespace = Namespace::alone("login");
    namespace.environment(1);
    let route = namespace.serve("f", WITNESS);
    let _login = Login;
    set(["JWT_SIGNING_KEY=a-key-for-this-test", "AUTH_USERNAME=ada", "AUTH_PASSWORD=pw"]);
    platform::wait_available();
    on_every_router(&namespace, "any.test", "GET /f", "401");
    let granted = eventually("a token", || {
        let answer = platform::route("/auth/login").post(r#"{"username": "ada", "password": "pw"}"#);
        if answer.status == 201 { Ok(answer.json()) } else { Err(answer.summary()) }
    });
    let token = format!("Bearer {}", granted["accesstoken"].as_str().unwrap());
    assert_eq!(route.request("GET").header("authorization", &token).send().ok(), "f /");
    assert_eq!(namespace.internal("f").send().ok(), "f /");

    let log_in = |password| {
        let mut command = Command::new(cluster::program("fissile"));
        run(command.args(["token", "create", "--username", "ada", "--password", password]))
    };
    let token = format!("Bearer {}", log_in("pw").ok().trim());
    assert_eq!(route.request("GET").header("authorization", &token).send().ok(), "f /");
    assert!(log_in("guess").refused().contains("wrong username or password"));
}
