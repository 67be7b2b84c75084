//! The quick ways to a first function.

use fissile_e2e::{Namespace, manifest};

use super::Desk;

#[test]
fn a_runtimes_name_gives_the_images_of_this_install() {
    let namespace = Namespace::new("cli-runtime");
    Desk::new(&namespace).run("env create --name python --runtime python --poolsize 0").ok();
    let spec = namespace.get("Environment", "python")["spec"].take();
    assert_eq!(spec["runtime"]["image"], manifest::PYTHON_IMAGE);
    assert_eq!(spec["builder"], manifest::environment(0)["spec"]["builder"]);
}

fn a_new_project_runs(runtime: &str) {
    let namespace = Namespace::new("cli-init");
    let (desk, name) = (Desk::new(&namespace), &namespace.name);
    desk.run(&format!("init --runtime {runtime} --name {name}")).ok();
    let applied = desk.run("spec apply --wait");
    assert!(applied.succeeded() && !applied.stderr.contains("Warning"), "{applied:?}");
    assert!(desk.run(&format!("fn test --name {name} -q name=you")).ok().contains("Hello, you!"));
    namespace.wait_ready("HTTPTrigger", name);
}

#[test]
fn a_new_python_project_runs() {
    a_new_project_runs("python");
}

#[test]
fn a_new_node_project_runs() {
    a_new_project_runs("node");
}

#[test]
fn a_new_go_project_runs() {
    a_new_project_runs("go");
}
