use std::path::Path;
use std::process::Command;
use std::time::Duration;

use fissile_e2e::{cluster, condition, eventually_within, kubectl, run_with_input, serve_files};

use super::web::Web;
use super::*;

fn environment_with(name: &str, builder: Value) -> Value {
    let mut environment = manifest::environment(0);
    environment["metadata"]["name"] = json!(name);
    manifest::merge(&mut environment["spec"]["builder"], builder);
    environment
}

fn built_by(environment: &str, mut package: Value) -> Value {
    package["spec"]["environment"]["name"] = json!(environment);
    package
}

#[test]
fn only_a_change_builds_and_the_last_good_build_serves() {
    let namespace = Namespace::new("build");
    let first = scripted("app", &script_answering("first"));
    namespace.apply(&first);
    namespace.wait_reason("Package", "app", "EnvironmentNotFound");
    namespace.environment(0);
    let built = namespace.wait_ready("Package", "app");
    assert_eq!(
        (&built["status"]["buildstatus"], &built["status"]["buildlog"]),
        (&json!("succeeded"), &json!("building first\n"))
    );
    assert_eq!(built["spec"], first["spec"]);
    assert!(namespace.try_apply(&first).ok().contains("unchanged"));

    namespace.apply(scripted("app", "printf 'main.c:1: \\377 syntax error\\n' >&2; exit 2"));
    assert_mentions(&namespace.wait_reason("Package", "app", "BuildFailed"), &["status 2", "last good"]);
    assert_mentions(&build_log(&namespace, "app"), &["main.c:1:", "syntax error"]);
    let route = expose(&namespace, "app");
    assert_eq!(route.get().ok(), "first");
    assert_eq!(status(&namespace, "app")["buildstatus"], "failed");

    namespace.apply(scripted("app", &script_answering("second")));
    route.wait_answer("second");
    // A store that is slow to answer costs an attempt too, so the count is not known beforehand.
    let attempts = status(&namespace, "app")["attempts"].take();
    namespace.apply(&first);
    let reused = namespace.wait_ready("Package", "app")["status"].take();
    assert_eq!((&reused["artifact"], &reused["attempts"]), (&built["status"]["artifact"], &attempts));

    let pending = r#"{"status": {"buildstatus": "pending"}}"#;
    namespace.kubectl(&["patch", "package", "app", "--subresource=status", "--type=merge", "-p", pending]).ok();
    let is_rebuilt =
        |package: &Value| package["status"]["buildstatus"] == "succeeded" && package["status"]["attempts"] != attempts;
    assert_eq!(
        namespace.wait_for("Package", "app", "another build", is_rebuilt)["status"]["buildlog"],
        "building first\n"
    );
}

/// `greeting` 1.0, an extension module in C.
fn write_compiled_wheel(folder: &Path) {
    let source = r#"
        #include <Python.h>
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "greeting"};
        PyMODINIT_FUNC PyInit_greeting(void) {
            PyObject *module = PyModule_Create(&definition);
            PyModule_AddStringConstant(module, "TEXT", "from a wheel");
            return module;
        }"#;
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-xc", "-", "-o", "greeting.so", "-I"]).current_dir(folder);
    run_with_input(compiler.arg(cluster::tools().join("include/python3.11")), source).ok();
    let tag = format!("cp311-cp311-manylinux2014_{}", std::env::consts::ARCH);
    let wheel = manifest::zip(&[
        ("greeting.so", std::fs::read(folder.join("greeting.so")).unwrap()),
        ("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n".into()),
        ("greeting-1.0.dist-info/WHEEL", format!("Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n").into()),
        ("greeting-1.0.dist-info/RECORD", Vec::new()),
    ]);
    std::fs::write(folder.join(format!("greeting-1.0-{tag}.whl")), wheel).unwrap();
}

#[test]
fn a_compiled_wheel_is_installed_under_restricted_pod_security_and_an_arbitrary_uid() {
    let namespace = Namespace::new("pip");
    kubectl(&["label", "namespace", &namespace.name, "pod-security.kubernetes.io/enforce=restricted"]).ok();
    let wheels = tempfile::tempdir().unwrap();
    write_compiled_wheel(wheels.path());
    let code = "import greeting, os\ndef main(): return f'{greeting.TEXT} as {os.getuid()}'";
    let source = manifest::zip(&[("main.py", code), ("requirements.txt", "greeting==1.0")]);
    std::fs::write(wheels.path().join("source.zip"), source).unwrap();
    let server = serve_files(wheels.path());

    let index = [
        ("PIP_NO_INDEX", "1".into()),
        ("PIP_TRUSTED_HOST", cluster::NODE.into()),
        ("PIP_FIND_LINKS", format!("http://{}", server.address())),
    ];
    let variables = index.map(|(name, value)| json!({"name": name, "value": value}));
    let container = json!({"env": variables, "securityContext": {"runAsUser": 1_000_123_456}});
    let mut environment = environment_with("python", json!({"container": container}));
    environment["spec"]["runtime"]["container"] = json!({"securityContext": {"runAsUser": 1_000_654_321}});
    let exported = json!({"type": "url", "url": "http://storagesvc.fission/v1/archive?id=1"});
    let source = json!({"url": format!("http://{}/source.zip", server.address())});
    namespace.apply(json!([environment, package("app", json!({"source": source, "deployment": exported}))]));

    namespace.wait_ready("Package", "app");
    assert_mentions(&build_log(&namespace, "app"), &["Successfully installed greeting-1.0"]);
    assert_eq!(expose(&namespace, "app").get().ok(), "from a wheel as 1000654321");
}

#[test]
fn a_builder_image_needs_no_shell_or_tmp_and_its_command_sees_no_key() {
    let (namespace, web) = (Namespace::new("bare-builder"), Web::start());
    // Our agent's image holds one program and nothing else, so the source brings its own tools.
    let script = "set -e; [ ! -e /bin/sh ]; [ ! -e /tmp ]; [ ! -e /etc/fissile/tls ]; [ ! -e /var/run/secrets ]
        echo scratch > $TMPDIR/file; echo home > $HOME/file; printf jar > $DEPLOY_PKG";
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in [("busybox", std::fs::read("/bin/busybox").unwrap()), ("build.sh", script.into())] {
        let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        zip.start_file(name, options.unix_permissions(0o700)).unwrap();
        std::io::Write::write_all(&mut zip, &content).unwrap();
    }
    let source = json!({"url": web.file("/source.zip", zip.finish().unwrap().into_inner())});
    let mut environment = environment_with("python", json!({"image": "localhost/fissile-agent:dev"}));
    environment["spec"]["keeparchive"] = json!(true);
    namespace
        .apply(json!([environment, package("bare", json!({"source": source, "buildcmd": "./busybox sh build.sh"}))]));
    assert_eq!(namespace.wait_ready("Package", "bare")["status"]["contentHash"], manifest::sha256("jar"));
}

#[test]
fn the_inline_source_of_a_2017_function_builds() {
    let namespace = Namespace::new("inline-source");
    let mut source = manifest::literal(manifest::zip(&[("old.py", answering("inline"))]));
    source["entrypoint"] = json!("old.main");
    let function = manifest::object("Function", "old", json!({"environmentName": "python", "source": source}));
    namespace.apply(json!([manifest::environment(0), function, manifest::route("old", &namespace.path("old"))]));
    namespace.wait_ready("Function", "old");
    namespace.wait_routed("old").wait_answer("inline");
    namespace.delete("Function", "old");
    namespace.wait_gone("Package", "old-inline");
}

#[test]
fn a_build_that_cannot_start_or_is_killed_says_why() {
    let namespace = Namespace::new("build-faults");
    let limited = json!({"image": cluster::BUSYBOX_IMAGE, "container": {"resources": {"limits": {"memory": "32Mi"}}}});
    namespace.apply(json!([
        environment_with("absent", json!({"image": "localhost/absent:1", "container": {"imagePullPolicy": "Never"}})),
        environment_with("small", limited),
        built_by("absent", scripted("unstarted", "")),
        built_by("small", scripted("greedy", "echo allocating; exec dd if=/dev/zero of=/dev/null bs=256M count=1")),
        built_by("small", scripted("evicted", "sleep 600")),
    ]));
    assert_mentions(&namespace.wait_reason("Package", "unstarted", "PodCannotStart"), &["localhost/absent:1"]);
    namespace.delete("Package", "unstarted");
    assert_mentions(&namespace.wait_reason("Package", "greedy", "BuildFailed"), &["memory"]);
    assert_mentions(&build_log(&namespace, "greedy"), &["allocating"]);

    let running = |package: &Value| package["status"]["buildstatus"] == "running";
    let first = namespace.wait_for("Package", "evicted", "a running build", running)["status"]["job"]["pod"].take();
    // Held, because a pod that is gone before the operator looks is started again with no word.
    let pod = first.as_str().unwrap();
    namespace.patch("pod", pod, json!({"metadata": {"finalizers": ["example.com/held"]}}));
    namespace.delete("pod", pod);
    namespace.wait_for("Package", "evicted", "another attempt", |package| {
        running(package) && package["status"]["job"]["pod"] != first
    });
    namespace.patch("pod", pod, json!({"metadata": {"finalizers": null}}));
    assert_mentions(&namespace.events("evicted"), &["Interrupted: the build pod was deleted"]);
}

#[test]
fn a_refused_build_pod_shows_in_status_and_heals() {
    let namespace = Namespace::new("build-quota");
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}}});
    namespace.apply(quota);
    namespace.wait_for("ResourceQuota", "none", "its count", |quota| quota["status"]["used"]["pods"] == "0");
    namespace.apply(json!([manifest::environment(0), scripted("app", &script_answering("room"))]));
    assert_mentions(&namespace.wait_reason("Package", "app", "PodRefused"), &["exceeded quota"]);
    namespace.delete("ResourceQuota", "none");
    namespace.wait_ready("Package", "app");
}

#[test]
#[ignore = "starts twenty build pods"]
fn twenty_builds_at_once_all_succeed_within_the_bound_and_apart() {
    let namespace = Namespace::new("twenty");
    let script = |n| {
        format!(
            "touch $TMPDIR/mark-{n} ../mark-{n}; sleep 1; find $TMPDIR /packages -name 'mark-*' | sed 's,.*/,,' | sort -u | tee $DEPLOY_PKG"
        )
    };
    let packages =
        (0..20).map(|n| scripted(&format!("build-{n}"), &format!("TMPDIR=${{TMPDIR:-/tmp}}; {}", script(n))));
    namespace.apply(Value::from_iter(
        packages.chain([environment_with("python", json!({"image": cluster::BUSYBOX_IMAGE}))]),
    ));

    let mut most_at_once = 0;
    eventually_within(Duration::from_secs(600), "twenty builds", || {
        let has_ended = |pod: &Value| pod["status"]["containerStatuses"][1]["state"]["terminated"].is_object();
        most_at_once = most_at_once.max(namespace.pods("fission.io/job").iter().filter(|pod| !has_ended(pod)).count());
        let ready = namespace
            .list("Package", "")
            .iter()
            .filter(|package| condition(package, "Ready")["status"] == "True")
            .count();
        if ready == 20 { Ok(()) } else { Err(format!("{ready} ready")) }
    });
    assert!((1..=5).contains(&most_at_once), "{most_at_once} at once");
    for n in 0..20 {
        assert_eq!(build_log(&namespace, &format!("build-{n}")), format!("mark-{n}\n"));
    }
}
