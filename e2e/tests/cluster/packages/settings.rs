//! What needs the operator to run with other settings.

use std::path::Path;
use std::process::Command;

use fissile_e2e::{Server, cluster::NODE, eventually, free_port, platform, run};

use super::web::Web;
use super::*;

/// The operator has these variables until this is dropped.
pub struct Reconfigured(Vec<String>);

impl Reconfigured {
    pub fn with(settings: &[(&str, &str)]) -> Self {
        let undo = Self(settings.iter().map(|(name, _)| format!("{name}-")).collect());
        set_variables(&settings.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>());
        platform::wait_available();
        undo
    }
}

impl Drop for Reconfigured {
    fn drop(&mut self) {
        set_variables(&self.0);
    }
}

fn set_variables(changes: &[String]) {
    let arguments = ["set", "env", "deployment/operator"].into_iter().chain(changes.iter().map(String::as_str));
    platform::objects().kubectl(&arguments.collect::<Vec<_>>()).ok();
}

fn openssl(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new("openssl");
    command.args(arguments.split(' ')).current_dir(folder);
    command
}

/// Writes `cert.pem` and `key.pem` for the node's address, and gives the certificate.
pub fn make_certificate(folder: &Path) -> String {
    let extensions = format!("-addext subjectAltName=IP:{NODE} -addext basicConstraints=CA:FALSE");
    let request =
        format!("req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=files {extensions}");
    run(&mut openssl(folder, &request)).ok();
    std::fs::read_to_string(folder.join("cert.pem")).unwrap()
}

/// Serves `folder` over TLS, and gives its certificate.
fn serve_tls(folder: &Path) -> (Server, String) {
    let (certificate, port) = (make_certificate(folder), free_port());
    let mut server = openssl(folder, &format!("s_server -WWW -accept {NODE}:{port} -key key.pem -cert cert.pem"));
    (Server::start(&mut server, port), certificate)
}

#[test]
#[ignore = "restarts the operator twice"]
fn an_extra_authority_limits_deadlines_and_pruning_take_effect() {
    let (namespace, web) = (Namespace::alone("settings"), Web::start());
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("code.py"), answering("over TLS")).unwrap();
    let (server, certificate) = serve_tls(folder.path());
    let from_url = |name, url: String| package(name, json!({"deployment": {"url": url}}));
    namespace
        .apply(json!([manifest::environment(0), from_url("tls", format!("https://{}/code.py", server.address()))]));
    assert_mentions(&namespace.wait_reason("Package", "tls", "DownloadFailed"), &["certificate"]);

    let _settings = Reconfigured::with(&[
        ("FISSILE_DOWNLOAD_CA", &certificate),
        ("FISSILE_DOWNLOAD_STALL_SECONDS", "3"),
        ("FISSILE_BUILD_SECONDS", "3"),
        ("FISSILE_MAX_ARCHIVE_ENTRIES", "2"),
        ("FISSILE_MAX_UNPACKED_BYTES", "5000"),
        ("FISSILE_PRUNE_AFTER_SECONDS", "20"),
    ]);
    let passing = answering("passing");
    namespace.apply(json!([
        from_url("passing", web.file("/passing.py", &passing)),
        from_url("stalled", web.stall("/stalled")),
        from_url("bomb", web.file("/bomb.zip", manifest::zip(&[("zeros", [0; 5001])]))),
        manifest::package("crowded", manifest::zip(&[("a", ""), ("b", ""), ("c", "")])),
        scripted("cached", "echo kept >$FISSILE_BUILD_CACHE/notes; echo >$DEPLOY_PKG"),
        scripted("dropped", "echo dropped >$FISSILE_BUILD_CACHE/notes; echo >$DEPLOY_PKG"),
        scripted("hung", "echo waiting; sleep 600"),
    ]));
    let cache_of = |name| namespace.wait_ready("Package", name)["status"]["buildCache"]["artifact"]["sha256"].take();
    let (kept, dropped) = (cache_of("cached"), cache_of("dropped"));
    namespace.delete("Package", "dropped");
    namespace.wait_ready("Package", "passing");
    namespace.delete("Package", "passing");
    assert_mentions(&namespace.wait_reason("Package", "stalled", "DownloadFailed"), &["stalled"]);
    assert_mentions(&namespace.wait_reason("Package", "bomb", "ArchiveRefused"), &["limit of 5000 bytes"]);
    assert_mentions(&namespace.wait_reason("Package", "crowded", "ArchiveRefused"), &["limit of 2"]);
    assert_mentions(&namespace.wait_reason("Package", "hung", "BuildTimedOut"), &["deadline of 3 s"]);
    assert_mentions(&build_log(&namespace, "hung"), &["waiting"]);
    namespace.wait_ready("Package", "tls");
    drop(server);

    let pruned = format!("{}/{}", namespace.name, manifest::sha256(&passing));
    eventually("the unused archive to be pruned", || {
        let log = platform::objects().logs("app.kubernetes.io/component=operator");
        log.contains(&pruned).then_some(()).ok_or_else(|| "no such line in the operator's log".to_owned())
    });
    let log = platform::objects().logs("app.kubernetes.io/component=operator");
    assert!(log.contains(dropped.as_str().unwrap()) && !log.contains(kept.as_str().unwrap()));
    namespace.apply(from_url("again", format!("store://{}", manifest::sha256(&passing))));
    namespace.wait_reason("Package", "again", "ArchiveMissing");
    assert_eq!(expose(&namespace, "tls").get().ok(), "over TLS");
}
