//! What the other tests assume about the local cluster.

use std::process::Command;

use fissile_e2e::{Namespace, cluster, json, run};

#[test]
fn a_user_with_a_certificate_has_only_the_rights_bound_to_it() {
    let namespace = Namespace::new("user");
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&kubeconfig, cluster::kubeconfig_of("developer")).unwrap();
    namespace.kubectl(&["create", "rolebinding", "developer", "--clusterrole=edit", "--user=developer"]).ok();
    let list_in =
        |name| run(Command::new("kubectl").env("KUBECONFIG", kubeconfig.path()).args(["get", "functions", "-n", name]));

    list_in(namespace.name.as_str()).ok();
    assert!(list_in("default").refused().contains("User \"developer\" cannot list"));
}

#[test]
#[ignore = "slow"]
fn a_released_volume_is_wiped_and_offered_again() {
    let namespace = Namespace::new("volume");
    let claim = |volume: &str| {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": volume});
        namespace.apply(
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec}),
        );
        let bound = namespace.wait_for("pvc", "data", "Bound", |claim| claim["status"]["phase"] == "Bound");
        bound["spec"]["volumeName"].as_str().unwrap().to_owned()
    };
    let volume = claim("");
    let file = format!("{}/left-behind", namespace.get("pv", &volume)["spec"]["hostPath"]["path"].as_str().unwrap());
    std::fs::write(&file, "data").unwrap();

    namespace.kubectl(&["delete", "pvc", "data"]).ok();
    claim(&volume);
    assert!(!std::fs::exists(file).unwrap());
}
