//! A namespace that denies all traffic.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};

use fissile_e2e::{cluster::NODE, serve_files};

use super::*;

/// The enforcer lets a pod's first connections through until it has heard of the pod. This makes a download open a later one.
fn redirect_slowly(url: String) -> SocketAddr {
    let listener = TcpListener::bind((NODE, 0)).unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let _ = socket.read(&mut [0; 4096]);
            std::thread::sleep(Duration::from_secs(10));
            let _ = write!(socket, "HTTP/1.1 302 Found\r\nLocation: {url}\r\nContent-Length: 0\r\n\r\n");
        }
    });
    address
}

#[test]
fn builds_and_archives_work_and_a_blocked_download_names_the_rule() {
    let namespace = beside_a_safe_platform("denied");
    let _cordons = only_first_worker();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("code.py"), sleeper("fetched")).unwrap();
    let files = serve_files(folder.path());
    let redirect = redirect_slowly(format!("http://{}/code.py", files.address()));
    let from_url = json!({"environment": {"name": "python"}, "deployment": {"url": format!("http://{redirect}/")}});
    namespace.apply(deny_all());
    namespace.apply(json!([
        manifest::environment(1),
        manifest::source_package("built", &sleeper("built")),
        manifest::function("built"),
        manifest::route("built", &namespace.path("built")),
        manifest::object("Package", "fetched", from_url),
    ]));
    namespace.wait_ready("Function", "built");
    assert_eq!(namespace.wait_routed("built").get().ok(), "built");

    namespace.wait_not_ready("Package", "fetched", "NetworkPolicy deny-all");
    let rule = json!({"to": [{"ipBlock": {"cidr": format!("{NODE}/32")}}]});
    namespace.patch("networkpolicy", "deny-all", json!({"spec": {"egress": [rule]}}));
    namespace.wait_ready("Package", "fetched");
}

#[test]
fn only_the_platform_reaches_a_functions_pods() {
    let namespace = beside_a_safe_platform("guarded");
    let _cordons = only_first_worker();
    namespace.apply(json!([
        manifest::environment(0),
        manifest::container_function("box", "box"),
        manifest::route("box", &namespace.path("box"))
    ]));
    namespace.wait_routed("box").wait_answer("box");
    let address = namespace.function_pods("box")[0]["status"]["podIP"].as_str().unwrap().to_owned();
    let code = format!(
        "import socket\ndef main():\n  try: socket.create_connection(('{address}', 8080), 2)\n  \
         except TimeoutError: return 'blocked'\n  return 'reached'"
    );
    assert_eq!(namespace.serve("neighbour", code).get().ok(), "blocked");
}

#[test]
fn private_calls_pass_between_nodes_in_a_namespace_that_denies_all_traffic() {
    let namespace = beside_a_safe_platform("denied-calls");
    let _cordons = only_first_worker();
    namespace.apply(json!([deny_all(), manifest::environment(1)]));
    namespace.serve_with("callee", sleeper("reached"), json!({"allowCallers": ["caller"]}));
    // The pause gives the enforcer time to hear of the pod.
    let code = "import os, time, urllib.request\ndef main():\n  time.sleep(10)\n  \
                return urllib.request.urlopen(os.environ['FISSILE_CALL_URL'] + '/callee').read()";
    assert_eq!(namespace.serve("caller", code).get().ok(), "reached");
}
