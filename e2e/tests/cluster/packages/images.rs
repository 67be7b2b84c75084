//! OCI packages, from the registry that Docker Hub is built on.

use std::process::Command;

use fissile_e2e::{Server, cluster, cluster::NODE, free_port, run};
use tempfile::TempDir;

use super::settings::{Reconfigured, make_certificate};
use super::*;

const LOGIN: &str = "shop:open-sesame";

struct Registry {
    server: Server,
    folder: TempDir,
    /// Empty if it speaks plain HTTP, and then it asks for no login.
    certificate: String,
}

impl Registry {
    fn start(is_private: bool) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": folder.path().join("storage")}},
            "http": {"addr": format!("{NODE}:{port}")},
        });
        let mut certificate = String::new();
        if is_private {
            certificate = make_certificate(folder.path());
            let (user, password) = LOGIN.split_once(':').unwrap();
            run(Command::new("htpasswd").args(["-cbB", "logins", user, password]).current_dir(&folder)).ok();
            config["http"]["tls"] = json!({"certificate": "cert.pem", "key": "key.pem"});
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": "logins"}});
        }
        std::fs::write(folder.path().join("config.yaml"), config.to_string()).unwrap();
        let server =
            Server::start(Command::new("docker-registry").args(["serve", "config.yaml"]).current_dir(&folder), port);
        Self { server, folder, certificate }
    }

    /// Pushes an image with a layer for each script, which is run in its root. Gives the image's name and digest.
    fn push(&self, format: &str, layers: &[&str]) -> (String, String) {
        let (work, image) = (tempfile::tempdir().unwrap(), format!("{}/shop/cart:3", self.server.address()));
        let mut source = "tarball".to_owned();
        for (number, script) in layers.iter().enumerate() {
            let script = format!("mkdir {number}; cd {number}; {script}; tar -czf ../{number}.tgz .");
            run(Command::new("sh").args(["-ec", &script]).current_dir(&work)).ok();
            source += &format!(":{number}.tgz");
        }
        let mut skopeo = Command::new("skopeo");
        skopeo.args([
            "--insecure-policy",
            "copy",
            "--dest-tls-verify=false",
            "--dest-creds",
            LOGIN,
            "--format",
            format,
        ]);
        skopeo.arg("--digestfile").arg(self.folder.path().join("digest")).args([source, format!("docker://{image}")]);
        run(skopeo.current_dir(&work).env("no_proxy", "*").env("NO_PROXY", "*")).ok();
        (image, std::fs::read_to_string(self.folder.path().join("digest")).unwrap())
    }

    fn secret(&self, name: &str, login: &str) -> Value {
        let config = json!({"auths": {self.server.address(): {"auth": manifest::base64(login)}}});
        let mut secret = manifest::secret(name, json!({".dockerconfigjson": config.to_string()}));
        secret["type"] = json!("kubernetes.io/dockerconfigjson");
        secret
    }
}

fn writing(folder: &str, text: &str) -> String {
    format!("mkdir -p {folder}; echo \"def main(): return '{text}'\" >{folder}/main.py")
}

fn from_image(name: &str, oci: Value) -> Value {
    package(name, json!({"deployment": {"oci": oci}}))
}

#[track_caller]
fn fissile(namespace: &Namespace, line: &str) -> String {
    run(Command::new(cluster::program("fissile")).args(line.split(' ')).args(["-n", &namespace.name])).ok()
}

/// All in one test, since each needs the operator to be restarted with the registries' settings.
#[test]
fn an_image_is_pulled_once_with_its_secret_and_each_failure_is_named() {
    let namespace = Namespace::alone("oci");
    let (private, public) = (Registry::start(true), Registry::start(false));
    let base = "mkdir -p etc app/main; ln -s /proc/mounts etc/mtab; echo 'raise OSError' >app/main/__init__.py";
    let (image, digest) = private.push("oci", &[base, &format!("{}; touch app/.wh.main", writing("app", "first"))]);
    let (open_image, _) = public.push("v2s2", &[&writing(".", "public")]);
    fissile(&namespace, &format!("pkg create --name public --env python --oci {open_image}"));
    assert_mentions(&namespace.wait_reason("Package", "public", "DownloadFailed"), &["FISSILE_INSECURE_REGISTRIES"]);
    let _settings = Reconfigured::with(&[
        ("FISSILE_DOWNLOAD_CA", &private.certificate),
        ("FISSILE_INSECURE_REGISTRIES", &public.server.address()),
    ]);

    let cart = |changes| {
        let mut oci = json!({"image": image, "subPath": "app", "imagePullSecrets": [{"name": "pull"}]});
        manifest::merge(&mut oci, changes);
        oci
    };
    let wrong_digest = format!("sha256:{}", manifest::sha256("something else"));
    namespace.apply(json!([
        manifest::environment(1),
        private.secret("pull", LOGIN),
        private.secret("stale", "shop:forgotten"),
        from_image("cart", cart(json!({}))),
        from_image("altered", cart(json!({"digest": wrong_digest}))),
        from_image("whole", cart(json!({"subPath": ""}))),
        from_image("late", cart(json!({"imagePullSecrets": [{"name": "stale"}, {"name": "late"}]}))),
    ]));
    let refusal = namespace.wait_reason("Package", "late", "PullRefused");
    assert_mentions(&refusal, &["401", "Secret stale was not accepted", "Secret late does not exist"]);
    namespace.apply(private.secret("late", LOGIN));
    assert_mentions(&namespace.wait_reason("Package", "altered", "ChecksumMismatch"), &[&wrong_digest, &digest]);
    assert_mentions(&namespace.wait_reason("Package", "whole", "ArchiveRefused"), &["etc/mtab"]);
    assert_mentions(&namespace.wait_reason("Package", "cart", "Available"), &[&digest]);
    namespace.wait_ready("Package", "late");

    private.push("oci", &[&writing("app", "second")]);
    let route = expose(&namespace, "cart");
    assert_eq!(route.get().ok(), "first");
    fissile(
        &namespace,
        &format!("fn create --name pinned --env python --oci {image}@{digest} --oci-secret pull --subpath app --check"),
    );
    assert_eq!(fissile(&namespace, "fn test --name pinned"), "first");
    fissile(&namespace, "pkg rebuild --name cart");
    route.wait_answer("second");

    namespace.wait_ready("Package", "public");
    drop(public);
    assert_eq!(expose(&namespace, "public").get().ok(), "public");
}
