//! What is shipped beside the program: its tutorial, the sample chart, and the ways to install it.

use std::fs;
use std::process::Command;

use fissile_e2e::cluster::repository;
use fissile_e2e::{Namespace, platform, run};

use super::Desk;

/// Runs each `sh` block, and looks for the lines of the `text` block after it in what it printed, in their order.
#[test]
fn the_tutorial_runs() {
    let namespace = Namespace::new("cli-tutorial");
    let desk = Desk::new(&namespace);
    let path = format!("{}:{}", desk.program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let (mut printed, mut lines_checked) = (String::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => {
                let mut shell = Command::new("bash");
                shell.args(["-euc", &format!("exec 2>&1\n{script}")]).current_dir(&desk.folder).env("PATH", &path);
                shell.env("FISSION_DEFAULT_NAMESPACE", &namespace.name).env("ROUTER", platform::route("").url);
                printed = run(shell.env("no_proxy", "*")).ok();
            }
            ("text", expected) => {
                let mut lines = printed.lines();
                for line in expected.lines() {
                    assert!(lines.any(|seen| seen.contains(line)), "{line:?} is not in its place in:\n{printed}");
                    lines_checked += 1;
                }
            }
            _ => {}
        }
    }
    assert!(lines_checked > 10);
}

#[test]
fn the_sample_chart_is_current_and_installs_a_function() {
    let namespace = Namespace::new("cli-chart");
    let chart = repository().join("config/samples/chart");
    let mut render = Desk::new(&namespace).command("spec render --specdir source/specs");
    let rendered = run(render.current_dir(&chart).env_remove("FISSION_DEFAULT_NAMESPACE")).ok();
    assert_eq!(rendered, fs::read_to_string(chart.join("templates/function.yaml")).unwrap());

    let helm =
        |arguments: &[&str]| run(Command::new("helm").args(arguments).args(["--namespace", &namespace.name])).ok();
    helm(&["install", "greeter", chart.to_str().unwrap(), "--set", &format!("path={}", namespace.path("greeter"))]);
    assert_eq!(namespace.wait_routed("greeter").get().ok(), "Hello from a chart\n");
    helm(&["uninstall", "greeter"]);
    namespace.wait_gone("function", "greeter");
}

/// `make cli-installs` runs cargo, since the cluster's network reaches no registry.
fn use_installed(root: &str) {
    let namespace = Namespace::new("cli-installed");
    namespace.environment(1);
    let program = repository().join("target/installed").join(root).join("bin/fissile");
    let desk = Desk { program, ..Desk::new(&namespace) };
    desk.write("hello.py", "def main(): return 'installed'");
    desk.run("fn create --name hello --env python --code hello.py").ok();
    assert_eq!(desk.run("fn test --name hello").ok(), "installed");
}

#[test]
#[ignore = "needs `make cli-installs`"]
fn cargo_installs_it_from_the_checkout() {
    use_installed("path");
}

#[test]
#[ignore = "needs `make cli-installs`"]
fn cargo_installs_it_from_a_clone() {
    use_installed("git");
}
