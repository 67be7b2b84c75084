//! The imperative commands.

use std::fs;

use fissile_e2e::{Namespace, Server, Value, eventually, json, manifest, run, serve_files};

use super::{Desk, assert_has, noise};

#[test]
fn every_kind_is_created_changed_listed_and_deleted() {
    let namespace = Namespace::new("cli-kinds");
    let (desk, url) = (Desk::new(&namespace), namespace.path("shop"));
    desk.write("a.py", "def main(): return 'a'");
    desk.write("b.py", "def main(): return 'b'");
    let says = |line: &str, expected: &str| assert_eq!(desk.run(line).ok(), format!("{expected}\n"), "{line}");
    let field = |kind, name, pointer| namespace.get(kind, name).pointer(pointer).cloned().unwrap_or_default();

    says(
        &format!("env create --name python --image {} --poolsize=0 --mincpu 10", manifest::PYTHON_IMAGE),
        "environment 'python' created",
    );
    says("env update --name python --maxcpu 500 --runtime-env A=b=c", "environment 'python' updated");
    assert_eq!(
        field("environment", "python", "/spec/resources"),
        json!({"requests": {"cpu": "10m"}, "limits": {"cpu": "500m"}})
    );
    assert_eq!(field("environment", "python", "/spec/terminationGracePeriod"), 90);

    says("pkg create --name code --env python --code a.py", "Package 'code' created");
    says("fn create --name old --pkg code --labels team=a", "function 'old' created");
    says(
        "fn create --name new --pkg code --executortype newdeploy --minscale 0 --maxscale 2",
        "function 'new' created",
    );
    assert_has(&desk.run("fn update --name new --code b.py").refused(), &["Function 'old'", "--force"]);
    desk.run("fn update --name old --code b.py --force --ft 5 -e A=1 --onceonly").ok();
    assert_eq!(desk.run("fn get --name new").ok(), "def main(): return 'b'");
    says("fn update --name old --onceonly=false", "Function 'old' updated");
    let old: Value = desk.run("fn get --name old -o json").ok().parse().unwrap();
    assert_eq!((&old["spec"]["functionTimeout"], &old["spec"]["onceOnly"]), (&json!(5), &json!(false)));
    assert_eq!((&old["spec"]["env"][0]["value"], &old["metadata"]["labels"]["team"]), (&json!("1"), &json!("a")));
    says("fn runc --name box --image localhost/box:1 --port 80 --minscale 0", "function 'box' created");
    says("fn updatec --name box --port 81", "Function 'box' updated");
    assert_eq!(field("function", "box", "/spec/podspec/containers/0/ports/0/containerPort"), 81);
    says("fn list -o name", "box\nnew\nold");

    says(
        &format!("route create --name shop --url {} --function old --weight 100 --function new --weight 0", &url[1..]),
        "trigger 'shop' created",
    );
    says("route update --name shop --method GET --method put", "trigger 'shop' updated");
    assert_has(&desk.run("route list --function new").ok(), &["GET,PUT", &url, "new:0,old:100"]);
    desk.run("route wait --name shop --for condition=Ready").ok();
    says(
        "canary create --name up --httptrigger shop --oldfn old --newfn new --increment-interval 1h",
        "canary config 'up' created",
    );
    says("canary update --name up --step 5", "canary config 'up' updated");
    says("timer create --name t --function old --cron @yearly", "trigger 't' created");
    says("watch create --name w --function old --type job", "trigger 'w' created");
    says("mqt create --name q --function old --topic t --mqtkind fission", "trigger 'q' created");
    says("mqt update --name q --maxretries 2", "message queue trigger 'q' updated");

    assert_has(&desk.run("env delete --name python").refused(), &["Function 'new', Function 'old'"]);
    assert_has(&desk.run("pkg delete --name code").refused(), &["Function 'new', Function 'old'"]);
    assert_has(&desk.run("fn delete --name=").refused(), &["not the name"]);
    for line in
        ["canary delete --name up", "route delete --function old", "timer delete --name t", "watch delete --name w"]
    {
        desk.run(line).ok();
    }
    assert_has(&desk.run("fn delete --name old").stderr, &["MessageQueueTrigger 'q'"]);
    assert_eq!(desk.run("fn delete --name old").code, Some(1));
    for line in [
        "fn delete --name old --ignorenotfound true",
        "mqt delete --name q",
        "fn delete --name box",
        "env delete --name python -f",
    ] {
        desk.run(line).ok();
    }
    desk.run("fn delete --name new").ok();
    says("pkg delete --orphan", "Orphan packages deleted");
    assert_eq!(namespace.kubectl(&["get", "fission", "-o", "name"]).ok(), "");
}

#[test]
fn a_package_can_come_from_a_url() {
    let namespace = Namespace::new("cli-url");
    let desk = Desk::new(&namespace);
    desk.write("code.py", "def main(): return 1");
    let server = serve_files(desk.folder.path());
    let create = |name: &str| {
        desk.run(&format!("pkg create --name p --env e --dry --deploy http://{}/{name}", server.address()))
    };
    assert_has(&create("code.py").ok(), &[&manifest::sha256("def main(): return 1")]);
    assert_has(&create("gone.py").refused(), &["404"]);
}

#[test]
fn check_fails_with_the_builders_error_and_passes_once_it_is_mended() {
    let namespace = Namespace::new("cli-check");
    namespace.environment(1);
    let desk = Desk::new(&namespace);
    desk.write("app/main.py", "def main(): return 'built'");
    desk.write("app/requirements.txt", "this is no requirement");
    let failure = desk.run("fn create --name app --env python --src app/* --check").refused();
    assert_has(&failure, &["Invalid requirement", "this is no requirement"]);
    assert_has(&desk.run("fn describe --name app").ok(), &["Environment: python", "failed", "Invalid requirement"]);

    fs::remove_file(desk.path("app/requirements.txt")).unwrap();
    desk.run("fn update --name app --src app/* --check").ok();
    assert_eq!(desk.run("fn test --name app").ok(), "built");
    desk.write("plain.py", "def main(): return 'plain'");
    // `fn test` gives a rollout only so long, and a pod can take longer to start on a busy node.
    namespace.wait_pods("functionName=app", 1);
    namespace.wait_pool(1);
    desk.run("fn update --name app --code plain.py").ok();
    assert_eq!(desk.run("fn test --name app").ok(), "plain", "a call just after an update reaches the new code");
    assert_has(&desk.run("fn update --name app --secret absent --check").refused(), &["Secret absent does not exist"]);

    let package = desk.run("pkg list -o name").ok();
    desk.run(&format!("pkg getdeploy --name {} -o built.zip", package.trim())).ok();
    assert_eq!(
        manifest::sha256(fs::read(desk.path("built.zip")).unwrap()),
        namespace.get("package", package.trim())["status"]["contentHash"]
    );
}

#[test]
fn a_large_source_shows_progress_on_a_terminal_comes_back_whole_and_builds_again() {
    let namespace = Namespace::new("cli-source");
    namespace.environment(0);
    let desk = Desk::new(&namespace);
    desk.write("app/main.py", "def main(): return 'built'");
    desk.write("app/model.bin", noise(1 << 20));
    let screen = desk.on_a_terminal("pkg create --name app --env python --src app/*");
    assert_has(&screen, &["Uploading", "/1.00 MiB", "Package 'app' created"]);
    let built = namespace.wait_ready("package", "app");

    desk.run("pkg getsrc --name app -o source.zip").ok();
    let sum = manifest::sha256(fs::read(desk.path("source.zip")).unwrap());
    assert_eq!(built["spec"]["source"]["url"], format!("store://{sum}"));

    assert_has(&desk.run("pkg rebuild --name app").ok(), &["Retrying build for pkg app"]);
    namespace.wait_for("package", "app", "a second build", |package| {
        let status = &package["status"];
        status["buildstatus"] == "succeeded" && status["lastUpdateTimestamp"] != built["status"]["lastUpdateTimestamp"]
    });
    desk.run("pkg create --name plain --env python --code app/main.py").ok();
    assert_has(&desk.run("pkg rebuild --name plain").refused(), &["has no source"]);
}

#[test]
fn the_log_follows_new_pods_and_a_failed_call_shows_its_own_lines() {
    let namespace = Namespace::new("cli-log");
    namespace.environment(1);
    let desk = Desk::new(&namespace);
    desk.write("one.py", "def main(): print('from one'); return ''");
    desk.write("two.py", "def main(): print('from two'); raise KeyError('lost')");
    desk.run("fn create --name f --env python --code one.py").ok();
    let follower = Server::spawn(&mut desk.command("fn log --name f --follow"));
    let follows = |text: &str| {
        eventually(text, || Some(follower.output()).filter(|it| it.contains(text)).ok_or_else(|| follower.output()))
    };
    desk.run("fn test --name f").ok();
    follows("from one");

    desk.run("fn update --name f --code two.py --check").ok();
    assert!(!follower.output().contains("from two"), "--check must not call the function");
    let failed = desk.run("fn test --name f -H X-Fission-Request-ID:second");
    assert_eq!((failed.code, failed.stdout.as_str()), (Some(1), ""));
    assert_has(&failed.stderr, &["500", "request second"]);
    assert_eq!(follows("KeyError: 'lost'").matches("from one").count(), 1);

    let pod = namespace.wait_pods("functionName=f", 1)[0]["metadata"]["name"].as_str().unwrap().to_owned();
    assert_eq!(desk.run(&format!("fn log --name f --pod {pod} --since 2999-01-01T00:00:00Z")).ok(), "");
    assert_has(&desk.run("fn log --name f --pod other").refused(), &["pod other", "has printed nothing"]);
    assert_has(&desk.run("fn log --name f --pod other --follow").refused(), &["no running pod other"]);

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unread = desk.command("fn log --name f --follow").stdout(writer).output().unwrap();
    assert_eq!((unread.status.code(), unread.stderr), (Some(0), vec![]));
    assert_has(
        &run(desk.command("fn test --name f").env("FISSION_NAMESPACE", "default")).refused(),
        &["not running in namespace default"],
    );
}
