//! The program itself, where it has no cluster or needs none.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use serde_json::json;

/// The exit status, the output and the errors of `line`, with `folder`'s `kubeconfig`.
fn fissile(folder: &Path, line: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fissile"));
    command.args(line.split(' ')).current_dir(folder).env_clear().env("KUBECONFIG", folder.join("kubeconfig"));
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[track_caller]
fn ok(folder: &Path, line: &str) -> String {
    let (status, stdout, stderr) = fissile(folder, line);
    assert_eq!(status, 0, "{line}: {stderr}");
    stdout
}

#[track_caller]
fn assert_refused(folder: &Path, line: &str, cause: &str) {
    let (status, stdout, stderr) = fissile(folder, line);
    assert!((status, stdout.as_str()) == (1, "") && stderr.contains(cause), "{line}: {status} {stdout} {stderr}");
}

/// Gives the whole request, once its sender has gone.
fn answer_once(server: &TcpListener, status: &str, body: &str) -> String {
    let (socket, _) = server.accept().unwrap();
    let mut request = BufReader::new(&socket);
    request.fill_buf().unwrap();
    write!(&socket, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    std::io::read_to_string(request).unwrap_or_default()
}

/// A socket that `folder`'s kubeconfig takes for the cluster.
fn api_server(folder: &Path) -> TcpListener {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "{{current-context: c, contexts: [{{name: c, context: {{cluster: c}}}}], \
         clusters: [{{name: c, cluster: {{server: 'http://{}'}}}}]}}",
        server.local_addr().unwrap()
    );
    fs::write(folder.join("kubeconfig"), config).unwrap();
    server
}

#[test]
fn a_list_is_read_page_by_page_and_waits_when_told_to() {
    let folder = tempfile::tempdir().unwrap();
    let server = api_server(folder.path());
    let requests = std::thread::spawn(move || {
        [
            ("200 OK", "{}"),
            ("200 OK", r#"{"metadata": {"continue": "a+b"}, "items": [{"metadata": {"name": "one"}}]}"#),
            ("429 Too Many Requests", ""),
            ("200 OK", r#"{"metadata": {}, "items": [{"metadata": {"name": "two"}}]}"#),
        ]
        .map(|(status, body)| answer_once(&server, status, body))
    });
    assert_eq!(ok(folder.path(), "fn list -o name"), "one\ntwo\n");
    assert!(requests.join().unwrap()[3].contains("continue=a%2Bb "));
}

#[test]
fn a_token_comes_from_the_routers_login() {
    let router = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fissile"));
    command.args(["token", "create", "--username", "ada", "--password", "-secret"]).env_clear();
    command.env("FISSION_ROUTER_URL", format!("http://{}/", router.local_addr().unwrap()));
    let printed = std::thread::spawn(move || command.output().unwrap().stdout);
    let request = answer_once(&router, "201 Created", r#"{"accesstoken": "abc", "tokentype": "Bearer"}"#);
    assert!(request.starts_with("POST /auth/login ") && request.contains(r#""password":"-secret""#), "{request}");
    assert_eq!(printed.join().unwrap(), b"abc\n");
}

#[test]
fn a_missing_cluster_is_told_from_a_silent_one_and_from_one_without_fissile() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(folder.path(), "fn list", "no cluster is configured");

    let server = api_server(folder.path());
    std::thread::scope(|scope| {
        scope.spawn(|| answer_once(&server, "404 Not Found", ""));
        assert_refused(folder.path(), "fn list", "Fissile is not installed");
    });
    assert_refused(folder.path(), "fn list", "no answer in 8s");
}

#[test]
fn spec_files_are_written_changed_and_rendered() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    fs::create_dir(folder.join("src")).unwrap();
    fs::write(folder.join("src/a.py"), "a").unwrap();
    fs::write(folder.join("src/b.py"), "b").unwrap();
    assert_refused(folder, "env create --spec --name e --image i", "spec init");
    ok(folder, "spec init");
    assert_refused(folder, "spec init", "exists already");
    ok(folder, "env create --spec --name e --image i");
    ok(folder, "fn create --spec --name one --env e --code src/a.py --url one");
    ok(&folder.join("src"), "fn create --spec --specdir ../specs --name two --env e --code a.py");
    assert_refused(folder, "fn create --spec --name two --env e --code src/a.py", "specs/function-two.yaml:");
    assert_refused(folder, "fn create --spec --name ../x --env e --code src/a.py", "metadata.name");
    assert_eq!(ok(folder, "spec render").matches("literal: YQ==").count(), 2);

    let file = folder.join("specs/function-one.yaml");
    fs::write(&file, format!("# Déjà vu.\n{}", fs::read_to_string(&file).unwrap())).unwrap();
    ok(folder, "fn update --spec --name one --code src/b.py --ft 9");
    assert!(fs::read_to_string(&file).unwrap().starts_with("# Déjà vu.\n"));
    let rendered = ok(folder, "spec render");
    for part in ["literal: YQ==", "literal: Yg==", "functionTimeout: 9\n", "relativeurl: /one\n"] {
        assert_eq!(rendered.matches(part).count(), 1, "{part} in {rendered}");
    }
    assert!(!rendered.contains("namespace") && ok(folder, "spec render -n shop").contains("namespace: shop"));

    fs::remove_file(folder.join("src/b.py")).unwrap();
    assert_refused(folder, "spec validate", "no file matches 'src/b.py'");
    fs::File::create(folder.join("specs/huge.yaml")).unwrap().set_len(1 << 30).unwrap();
    assert_refused(folder, "spec validate", "specs/huge.yaml: it is larger than the limit of 16 MiB");
}

#[test]
fn an_update_changes_no_package_or_function_that_it_was_not_asked_to() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    fs::write(folder.join("a.py"), "a").unwrap();
    ok(folder, "spec init");
    ok(folder, "pkg create --spec --name first --env go --code a.py");
    ok(folder, "pkg create --spec --name shared --env node --code a.py");
    ok(folder, "fn create --spec --name f --pkg first");
    ok(folder, "fn create --spec --name g --pkg shared");

    let (_, _, warning) = fissile(folder, "fn update --spec --name f --pkg shared --env python");
    assert!(warning.contains("which is 'node'"), "{warning}");
    assert!(!ok(folder, "spec render").contains("python"));
    assert_refused(folder, "fn update --spec --name f --code a.py", "Function 'g'");
    assert_refused(folder, "pkg update --spec --name shared --code a.py", "Function 'g'");
}

#[cfg(unix)]
#[test]
fn a_linked_folder_is_read_and_an_editors_lock_is_not() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    ok(folder, "spec init");
    fs::create_dir(folder.join("real")).unwrap();
    ok(folder, "env create --spec --specdir real --name e --image linked");
    let link = |target, name| std::os::unix::fs::symlink(target, folder.join("specs").join(name)).unwrap();
    link("../real", "shared");
    link("ada@laptop.1", ".#env.yaml");
    assert!(ok(folder, "spec render").contains("image: linked"));
    link("../gone.yaml", "gone.yaml");
    assert_refused(folder, "spec validate", "gone.yaml");
}

#[test]
fn a_followed_log_goes_on_after_its_stream_has_ended() {
    let folder = tempfile::tempdir().unwrap();
    let server = api_server(folder.path());
    let pods = r#"{"metadata": {}, "items": [{"metadata": {"name": "p", "namespace": "default"},
        "status": {"containerStatuses": [{"name": "python", "containerID": "1"}]}}]}"#;
    let log = "2027-01-15T08:00:00.100000000Z one\n2027-01-15T08:00:00.200000000Z two\n";
    std::thread::spawn(move || {
        let function = r#"{"metadata": {"name": "f", "namespace": "default", "uid": "u"}}"#;
        let first_line = log.lines().next().unwrap();
        for body in ["{}", function, pods, first_line, pods, log] {
            answer_once(&server, "200 OK", body);
        }
    });
    assert_eq!(fissile(folder.path(), "fn log --name f --follow").1, "one\ntwo\n");
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_a_full_disk_does_not() {
    let endless = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fissile"));
        command.args(["timer", "show", "--cron", "@every 1s", "--round", "1000000000"]);
        command
    };
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unread = endless().stdout(writer).output().unwrap();
    assert_eq!((unread.status.code(), unread.stderr), (Some(0), vec![]));
    let full = endless().stdout(fs::File::options().write(true).open("/dev/full").unwrap()).output().unwrap();
    assert_eq!(full.status.code(), Some(1));
}

#[test]
fn a_new_project_is_valid_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for (runtime, image) in [("python", "python"), ("node", "node"), ("go", "binary")] {
        ok(folder.path(), &format!("init --runtime {runtime} --name no {runtime}"));
        let rendered = ok(&folder.path().join(runtime), "spec render");
        assert!(rendered.contains(&format!("localhost/fissile-{image}:dev")) && rendered.contains("/no"), "{rendered}");
        assert_refused(folder.path(), &format!("init --runtime node {runtime}"), "exists already");
    }
    assert!(!folder.path().join("python/src/index.js").exists());
    assert_refused(folder.path(), "init --runtime node --name ../up", "--name");
}

#[test]
fn a_new_tag_keeps_an_images_folder_and_secret_but_not_its_digest() {
    let (folder, digest) = (tempfile::tempdir().unwrap(), format!("sha256:{}", "a".repeat(64)));
    let package = || {
        let rendered = ok(folder.path(), "spec render");
        serde_saphyr::from_str::<serde_json::Value>(&rendered).unwrap()["spec"]["deployment"]["oci"].take()
    };
    ok(folder.path(), "spec init");
    ok(
        folder.path(),
        &format!("pkg create --spec --name a --env e --oci cart:3@{digest} --oci-secret s --subpath app"),
    );
    assert_eq!((&package()["image"], &package()["digest"]), (&"cart:3".into(), &digest.into()));
    ok(folder.path(), "pkg update --spec --name a --oci cart:4");
    assert_eq!(package(), json!({"image": "cart:4", "subPath": "app", "imagePullSecrets": [{"name": "s"}]}));
    assert_refused(folder.path(), "pkg create --dry --env e --oci Cart", "oci.image");
    assert_refused(folder.path(), "pkg create --dry --env e --deploy specs --subpath app", "--subpath");
}

#[test]
fn flags_set_and_clear_what_becomes_of_asynchronous_calls_and_keys() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let changed = |flags: &str| {
        ok(folder, &format!("fn update-container --spec --name f {flags}"));
        serde_saphyr::from_str::<serde_json::Value>(&ok(folder, "spec render")).unwrap()["spec"].take()
    };
    ok(folder, "spec init");
    ok(folder, "fn run-container --spec --name f --image i --async-on-failure alert --state");
    let spec = changed("--ft 5");
    assert_eq!(spec["invocation"], json!({"onFailure": {"function": {"type": "name", "name": "alert"}}}));
    assert_eq!(spec["state"], json!({}));
    assert!(fissile(folder, "spec validate").2.contains("refers to Function 'alert'"));

    let spec = changed("--async-on-failure-topic lost --state-ttl 1h --state-max-keys 5 --state-sticky-name user");
    assert_eq!(
        spec["invocation"],
        json!({"onFailure": {"topic": {"messageQueueType": "statestore", "topic": "lost"}}})
    );
    assert_eq!(spec["state"], json!({"defaultTTL": "1h", "maxKeys": 5, "sticky": {"name": "user"}}));
    assert!(fissile(folder, "spec validate").2.contains("stored but not served"));

    let spec = changed("--async-on-failure= --state=false");
    assert!(spec["invocation"].is_null() && spec["state"].is_null(), "{spec}");
    let policy = changed("--async-retry-max-attempts 7 --async-max-age 90m")["invocation"].take();
    assert_eq!(policy, json!({"retry": {"maxAttempts": 7}, "maxAge": "90m"}));
    let update = "fn update-container --spec --name f";
    assert_refused(folder, &format!("{update} --async-on-success g --async-on-success-topic t"), "not both");
    assert_refused(folder, &format!("{update} --state-keyspace A/b"), "not a keyspace");

    let route = "route create --dry --function f --url /f --invocation-mode";
    assert!(ok(folder, &format!("{route} Async")).contains("invocationMode: async"));
    assert!(!ok(folder, &format!("{route} sync")).contains("invocationMode"));
}
