//! What a kubeconfig alone can do, and what it cannot.

use std::fs;

use fissile_e2e::{Namespace, Request, cluster, eventually_within, json, manifest, patience, platform};

use super::{Desk, assert_has, noise};

const ECHO: &str = r#"
from flask import request

def main() -> str:
    seen = [request.method, request.full_path, request.headers["Authorization"], request.get_data(as_text=True)]
    return '<a href="/home">' + " ".join(seen) + "</a>"
"#;

/// The binding goes when its owner, the namespace, does.
pub(super) fn bind_client_role(own: &Namespace, user: &str) {
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": own.name, "uid": own.get("namespace", &own.name)["metadata"]["uid"]});
    platform::objects().apply(json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"name": user, "ownerReferences": [owner]},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "fissile-client"},
        "subjects": [{"kind": "User", "name": user}],
    }));
}

#[test]
fn a_user_with_a_certificate_and_one_namespace_uploads_and_calls_there_only() {
    let (own, other) = (Namespace::new("cli-own"), Namespace::new("cli-other"));
    let (user, mut desk) = (own.name.as_str(), Desk::new(&own));
    desk.write("kubeconfig", cluster::kubeconfig_of(user));
    desk.kubeconfig = Some(desk.path("kubeconfig"));
    own.kubectl(&["create", "rolebinding", "edit", "--clusterrole=edit", "--user", user]).ok();
    other.kubectl(&["create", "rolebinding", "view", "--clusterrole=view", "--user", user]).ok();
    other.apply(json!([manifest::package("theirs", "x"), manifest::function("theirs")]));
    desk.write("app/main.py", ECHO);
    desk.write("app/model.bin", noise(3 << 20));

    desk.run(&format!("env create --name python --poolsize 1 --image {}", manifest::PYTHON_IMAGE)).ok();
    let create = "fn create --name echo --env python --deploy app/* --check";
    assert_has(&desk.run(create).refused(), &["fissile-client"]);
    assert!(own.list("packages", "").is_empty());

    bind_client_role(&own, user);
    desk.run(create).ok();
    let answer = desk.run("fn test --name echo --method PUT --subpath /a/b -q c=d&e -H Authorization:mine -b hi").ok();
    assert_eq!(answer, r#"<a href="/home">PUT /a/b?c=d%26e mine hi</a>"#);
    assert_has(&desk.run("version").ok(), &["server"]);
    assert_has(&desk.run("token create --username a --password b").refused(), &["the router has no login"]);
    assert_has(&desk.run("check").ok(), &["√ gateway"]);

    let used = desk.run("archive list -o name").ok();
    assert_has(&desk.run(&format!("archive delete --id {}", used.trim())).refused(), &["used by Package 'echo-"]);
    let id = manifest::sha256(noise(3 << 20));
    assert_has(&desk.run("archive upload --name app/model.bin").ok(), &[&id]);
    desk.run(&format!("archive download --id {id} -o back.bin")).ok();
    assert!(fs::read(desk.path("back.bin")).unwrap() == noise(3 << 20));

    for line in ["fn test --name theirs", "archive upload --name app/main.py", "archive list"] {
        assert_has(&desk.run(&format!("{line} -n {}", other.name)).refused(), &["forbidden", "accesstickets"]);
    }
    assert_has(&Desk::new(&other).run(&format!("archive download --id {id}")).refused(), &["no such archive"]);
    desk.run(&format!("archive delete --id {id}")).ok();
    assert_eq!(desk.run("archive list -o name").ok(), used);
}

#[test]
fn a_ticket_is_good_once_and_only_in_its_namespace() {
    let namespace = Namespace::new("cli-ticket");
    let token = "0123456789abcdef0123456789abcdef";
    let open = |namespace: &str, token: &str| {
        let request = Request::get(format!("http://{}:8090/v1/tunnel/{namespace}", platform::service("gateway")));
        request
            .header("connection", "upgrade")
            .header("upgrade", "fissile-tunnel")
            .header("x-fissile-token", token)
            .send()
            .status
    };
    assert_eq!(open(&namespace.name, token), 403);
    namespace.apply(manifest::object("AccessTicket", &manifest::sha256(token), json!({"action": "ListArchives"})));
    assert_eq!(open(&namespace.name, &manifest::sha256(token)), 403, "whoever can read a ticket cannot use it");
    assert_eq!(open("default", token), 403);
    assert_eq!(open(&namespace.name, token), 101);
    assert_eq!(open(&namespace.name, token), 403);
}

#[test]
#[ignore = "outlives a ticket"]
fn a_ticket_that_nobody_uses_is_removed() {
    let namespace = Namespace::new("cli-sweep");
    let name = manifest::sha256("abandoned");
    namespace.apply(manifest::object("AccessTicket", &name, json!({"action": "ListArchives"})));
    eventually_within(patience() * 3, "the sweep", || {
        namespace.find("AccessTicket", &name).map_or(Ok(()), |ticket| Err(ticket.to_string()))
    });
}

/// The firewalls of EKS and private GKE clusters let the control plane reach the kubelet's port on any pod.
#[test]
fn the_gateway_listens_on_the_kubelets_port() {
    let _namespace = Namespace::new("cli-port");
    let slices = platform::objects().list("endpointslices", "");
    let ports = slices.iter().flat_map(|slice| slice["ports"].as_array().into_iter().flatten());
    let gateway: Vec<_> = ports.filter(|port| port["name"] == "gateway").map(|port| &port["port"]).collect();
    assert!(!gateway.is_empty() && gateway.iter().all(|port| **port == 10250), "{gateway:?}");
}

#[test]
#[ignore = "gives the store a small volume, and waits until uploads are old enough to go"]
fn on_a_nearly_full_volume_the_oldest_unused_upload_goes_and_a_used_one_stays() {
    let namespace = Namespace::alone("cli-full");
    let small =
        json!({"name": "data", "persistentVolumeClaim": null, "emptyDir": {"medium": "Memory", "sizeLimit": "10Mi"}});
    let _store = platform::patch("store", json!({"template": {"spec": {"volumes": [small]}}}));
    let desk = Desk::new(&namespace);
    namespace.environment(0);
    let upload = |name: &str, command: &str| {
        let content = [name.as_bytes(), &noise(3200 << 10)].concat();
        desk.write(name, &content);
        let command = format!("{command} {name}");
        // The Service takes a moment to turn to the new store.
        fissile_e2e::eventually("an upload", || {
            let outcome = desk.run(&command);
            if outcome.succeeded() { Ok(()) } else { Err(outcome.stderr) }
        });
        std::thread::sleep(std::time::Duration::from_secs(1));
        manifest::sha256(content)
    };
    let used = upload("used", "pkg create --name used --env python --code");
    let [older, newer] = ["older", "newer"].map(|name| upload(name, "archive upload --name"));
    desk.write("excess", noise(3 << 20));
    assert_has(&desk.run("archive upload --name excess").refused(), &["full"]);

    eventually_within(patience() * 2, "an Event", || {
        Some(platform::objects().events("store"))
            .filter(|events| events.contains("ArchiveEvicted"))
            .ok_or(String::new())
    });
    let left = desk.run("archive list").ok();
    assert_eq!([used, older, newer].map(|digest| left.contains(&digest)), [true, false, true], "{left}");
}
