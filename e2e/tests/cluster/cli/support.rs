//! `support dump`.

use std::fs;
use std::process::Command;

use fissile_e2e::{Namespace, cluster, json, kubectl, manifest, platform, run};

use super::{Desk, assert_has};

const SECRET: &str = "correct-horse-battery";
const TALKATIVE: &str = "
import glob
def main():
    print('my password is', open(glob.glob('/secrets/*/login/password')[0]).read())
    return 'words of the code'
";

/// The names and the contents of all files.
fn text_of(desk: &Desk, folder: &str) -> String {
    run(Command::new("grep").args(["--recursive", "", folder]).current_dir(&desk.folder)).ok()
}

#[test]
fn a_dump_has_objects_and_logs_but_no_secret_and_names_what_its_user_may_not_read() {
    let namespace = Namespace::new("cli-support");
    namespace.environment(1);
    namespace.apply(manifest::secret("login", json!({"password": SECRET})));
    let secrets = json!({"secrets": [{"name": "login", "namespace": namespace.name}]});
    namespace.serve_with("talkative", TALKATIVE, secrets).wait_answer("words of the code");
    let mut desk = Desk::new(&namespace);
    fissile_e2e::eventually("the line", || match desk.run("fn log --name talkative").stdout {
        log if log.contains(SECRET) => Ok(()),
        log => Err(log),
    });

    desk.run("support dump --nozip --output whole").ok();
    let dump = text_of(&desk, "whole");
    assert_has(&dump, &["gitVersion", "name: talkative", "my password is ***", "/operator.log:", "/events.yaml:"]);
    let signing = platform::objects().get("secret", "fission-internal-auth")["data"]["secret"].take();
    for hidden in [SECRET, &manifest::base64(SECRET), signing.as_str().unwrap(), &manifest::base64(TALKATIVE)] {
        assert!(!dump.contains(hidden), "the dump has {hidden}");
    }

    let said = desk.run("support dump").ok();
    let zip = desk.path(said.trim().rsplit(' ').next().unwrap());
    assert_has(&run(Command::new("python3").args(["-m", "zipfile", "--list"]).arg(&zip)).ok(), &["functions.yaml"]);
    assert_eq!(fs::read_dir(desk.path("fission-dump")).unwrap().count(), 1);

    let user = format!("--user={}", namespace.name);
    kubectl(&["create", "rolebinding", "view", "--clusterrole=view", &user, "-n", &namespace.name]).ok();
    desk.write("viewer", cluster::kubeconfig_of(&namespace.name));
    desk.kubeconfig = Some(desk.path("viewer"));
    assert_has(&desk.run("support dump --nozip --output part").stderr, &["left out"]);
    let dump = text_of(&desk, "part");
    assert_has(&dump, &["name: talkative", "its Secrets cannot be read"]);
    assert!(!dump.contains("my password"));
}
