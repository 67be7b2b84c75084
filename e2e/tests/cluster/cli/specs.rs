//! Spec directories.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use fissile_e2e::{Namespace, Server, eventually, manifest, run};

use super::{Desk, assert_has, noise};

/// An Environment with no pool, and a function for each name.
fn application(namespace: &Namespace, functions: &[&str]) -> Desk {
    let desk = Desk::new(namespace);
    desk.run("spec init").ok();
    desk.spec(&format!("env create --name python --poolsize 0 --image {}", manifest::PYTHON_IMAGE));
    for name in functions {
        desk.write(&format!("{name}.py"), format!("def main(): return '{name}'"));
        desk.spec(&format!("fn create --name {name} --env python --code {name}.py"));
    }
    desk
}

fn functions(namespace: &Namespace) -> String {
    namespace.kubectl(&["get", "functions", "-o", "jsonpath={.items[*].metadata.name}"]).ok()
}

#[test]
fn deleting_from_staging_leaves_production_alone() {
    let (staging, production) = (Namespace::new("cli-staging"), Namespace::new("cli-production"));
    let desk = application(&staging, &["cart", "legacy"]);
    desk.run(&format!("spec apply -n {}", production.name)).ok();
    desk.run("spec apply --delete").ok();
    desk.run("fn create --name by-hand --env python --code cart.py").ok();
    fs::remove_file(desk.path("specs/function-legacy.yaml")).unwrap();

    assert_has(&desk.run("spec apply --delete --dry-run").ok(), &["1 function would be deleted: legacy", "  cart.py"]);
    assert_eq!(functions(&staging), "by-hand cart legacy");
    assert_has(&desk.run("spec apply --delete").ok(), &["1 function deleted: legacy", "1 package deleted"]);
    assert_eq!((functions(&staging), functions(&production)), ("by-hand cart".into(), "cart legacy".into()));
    assert!(!desk.run("spec list").ok().contains("by-hand"));
    assert_eq!(desk.run("spec list -A -o name").ok().lines().filter(|name| *name == "cart").count(), 2);
    let destroyed = desk.run("spec destroy --force");
    assert!(!destroyed.stderr.contains("cart"), "a deleted function was named as a user: {destroyed:?}");
    destroyed.ok();
    assert_eq!((functions(&staging), functions(&production)), ("by-hand".into(), "cart legacy".into()));
}

#[test]
fn an_apply_writes_nothing_while_a_file_is_broken_and_later_only_what_is_missing() {
    let namespace = Namespace::new("cli-apply");
    let desk = application(&namespace, &[]);
    desk.write("big/main.py", "def main(): return 'big'");
    desk.write("big/data.bin", noise(300 << 10));
    desk.write("big/.env", "KEY=1");
    desk.spec(&format!("fn create --name big --env python --deploy big/* --url {}", namespace.path("big")));
    desk.spec("timer create --name yearly --function big --cron @yearly");
    desk.write(
        "specs/z/last.yaml",
        "kind: TimeTrigger\nmetadata: {name: z}\nspec:\n  functionref: {name: big}\n  cron: often\n",
    );
    assert_has(&desk.run("spec apply").refused(), &["specs/z/last.yaml:5: spec.cron"]);
    assert_eq!(namespace.kubectl(&["get", "fission", "-o", "name"]).ok() + &desk.run("archive list -o name").ok(), "");

    desk.write("specs/.specignore", "z/\n");
    let first = desk.run("spec apply --wait");
    assert_has(&first.stderr, &["Uploading archive big-", "holds .env"]);
    first.ok();
    desk.write("big/main.py", "def main(): return 'big'");
    let second = desk.run("spec apply");
    assert!(!second.stderr.contains("Uploading"), "{second:?}");
    assert_eq!(second.ok(), "Everything up to date.\n");

    // What an apply that was cut short leaves behind.
    namespace.delete("timetrigger", "yearly");
    namespace.delete("function", "big");
    assert_eq!(desk.run("spec apply").ok(), "1 function created: big\n1 TimeTrigger created: yearly\n");
    assert_eq!(desk.run("fn test --name big").ok(), "big");

    desk.spec("fn update --name big --fntimeout 7");
    assert_eq!(desk.run("spec apply").ok(), "1 function updated: big\n");
    desk.write("specs/fission-deployment-config.yaml", "kind: DeploymentConfig\nname: rival\nuid: other\n");
    assert_has(&desk.run("spec apply").refused(), &["Function 'big'", "--allowconflicts"]);
}

#[test]
fn an_apply_that_is_killed_is_finished_by_the_next() {
    let namespace = Namespace::new("cli-killed");
    let names: Vec<_> = (10..40).map(|number| format!("f{number}")).collect();
    let desk = application(&namespace, &Vec::from_iter(names.iter().map(String::as_str)));
    let mut apply = desk.command("spec apply").stdout(Stdio::piped()).spawn().unwrap();
    let first_line = BufReader::new(apply.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(first_line, "1 environment created: python");
    apply.kill().unwrap();
    apply.wait().unwrap();

    desk.run("spec apply").ok();
    assert_eq!(functions(&namespace), names.join(" "));
    assert_eq!(desk.run("spec apply").ok(), "Everything up to date.\n");
}

#[test]
fn objects_are_labelled_with_their_commit_or_with_how_their_file_differs() {
    let namespace = Namespace::new("cli-commit");
    let desk = application(&namespace, &["clean", "edited", "staged"]);
    let git = |line: &str| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.test"];
        run(Command::new("git").args(identity).args(line.split(' ')).current_dir(&desk.folder)).ok()
    };
    assert_has(&desk.run("spec apply --commitlabel").refused(), &["--commitlabel", "git repository"]);
    for line in ["init", "add .", "commit -m specs"] {
        git(line);
    }
    desk.spec("fn update --name staged --fntimeout 7");
    git("add .");
    desk.spec("fn update --name edited --fntimeout 7");
    desk.spec("fn create --name new --env python --code clean.py");

    desk.run("spec apply --commitlabel").ok();
    let label = |name| namespace.get("function", name)["metadata"]["labels"]["commit"].take();
    assert_eq!(
        ["clean", "edited", "staged", "new"].map(label),
        [git("rev-parse HEAD").trim(), "unstaged", "staged", "untracked"]
    );
}

#[test]
fn a_watch_applies_each_change_and_outlives_a_broken_file() {
    let namespace = Namespace::new("cli-watch");
    let desk = application(&namespace, &["f"]);
    let watch = Server::spawn(&mut desk.command("spec apply --watch"));
    let prints = |text: &str| {
        eventually(text, || Some(watch.output()).filter(|it| it.contains(text)).ok_or_else(|| watch.output()))
    };
    prints("1 function created");
    desk.write("specs/broken.yaml", "kind: [");
    prints("specs/broken.yaml:");
    fs::remove_file(desk.path("specs/broken.yaml")).unwrap();
    prints("Everything up to date.");
    desk.write("f.py", "def main(): return 'changed'");
    prints("1 package updated");
    assert_eq!(desk.run("fn get --name f").ok(), "def main(): return 'changed'");
}

#[test]
fn rendered_manifests_pass_a_client_side_apply_on_both_sides_of_the_limit() {
    let namespace = Namespace::new("cli-render");
    let desk = application(&namespace, &["inline", "stored"]);
    desk.write("inline.py", vec![b'#'; 180 << 10]);
    desk.write("stored.py", vec![b'#'; (180 << 10) + 1]);
    let manifests = run(&mut desk.command("spec render")).ok();
    assert_eq!((manifests.matches("literal: ").count(), manifests.matches("store://").count()), (1, 1));
    namespace.apply(manifests);
    namespace.wait_ready("function", "inline");
    namespace.wait_ready("function", "stored");
}
