//! What a user has on the cluster, and what every install must do for it.

use std::process::Command;

use fissile_e2e::{Objects, Outcome, Route, Value, cluster, eventually, json, kubectl, manifest, platform, run};

/// Erases every trace of an install when dropped, so that the next test starts from nothing.
pub struct Tenant {
    pub objects: Objects,
}

impl Tenant {
    pub fn new(name: &str) -> Self {
        kubectl(&["create", "namespace", name]).ok();
        kubectl(&["label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted"]).ok();
        Self { objects: Objects::of(name) }
    }

    /// Has a function served, and an event stored.
    pub fn use_the_platform(&self) {
        self.serve_a_function();
        self.wait_printed("topic publish --topic kept --data before", "published");
    }

    pub fn fissile(&self, line: &str) -> Outcome {
        fissile(&self.objects.name, line)
    }

    /// Repeats a command until its output or its error has these words.
    pub fn wait_printed(&self, line: &str, words: &str) {
        eventually(words, || {
            let Outcome { stdout, stderr, .. } = self.fissile(line);
            (stdout.contains(words) || stderr.contains(words)).then_some(()).ok_or(stdout + &stderr)
        });
    }

    /// Checks admission, then has a function built, stored and called.
    pub fn serve_a_function(&self) {
        self.wait_for_webhook();
        let mut forged = manifest::package("forged", "code");
        forged["spec"]["deployment"]["checksum"] = json!({"type": "sha256", "sum": "0".repeat(64)});
        let refusal = self.objects.try_apply(forged).refused();
        assert!(refusal.contains(&manifest::sha256("code")), "{refusal}");

        let source = manifest::literal(manifest::zip(&[("main.py", "def main(): return 'built'")]));
        let package =
            manifest::object("Package", "built", json!({"environment": {"name": "python"}, "source": source}));
        let (function, route) = (manifest::function("built"), manifest::route("built", "/built"));
        self.objects.apply(json!([manifest::environment(1), package, function, route]));
        Self::route().wait_answer("built");
    }

    /// kube-proxy adds a pod to its Service some time after it is Ready. Until then, the webhook is passed over.
    fn wait_for_webhook(&self) {
        eventually("the webhook to be reached", || {
            let outcome = self.objects.try_apply(manifest::route(&format!("r{}", fastrand::u32(..)), "no-slash"));
            if outcome.stderr.contains("denied the request") { Ok(()) } else { Err(outcome.stdout + &outcome.stderr) }
        });
    }

    pub fn route() -> Route {
        platform::route("/built")
    }

    /// With the platform removed, asserts that the objects are still there, and ends the loaded pods.
    pub fn outlive_the_platform(&self) {
        eventually("the platform's pods to go", || match platform::objects().list("pods", "").len() {
            0 => Ok(()),
            left => Err(format!("{left} pods")),
        });
        for claim in ["store", "state"] {
            assert!(platform::objects().get("pvc", claim)["metadata"]["deletionTimestamp"].is_null());
        }
        assert_eq!(self.objects.get("package", "built")["status"]["buildstatus"], "succeeded");
        self.objects.kubectl(&["delete", "pods", "--all", "--timeout=2m"]).ok();
    }

    /// After a second install, the function answers from the archive of the first, with no new build. The event is kept.
    pub fn resume(&self) {
        let builds = || {
            let is_build = |entry: &&fissile_e2e::Value| entry["objectRef"]["subresource"] == "log";
            cluster::audit_log().iter().filter(is_build).count()
        };
        let before = builds();
        Self::route().wait_answer("built");
        assert_eq!(builds(), before, "the package was built again");
        self.wait_printed("topic peek --topic kept", "before");
    }
}

/// Runs the command line. `line` is split at spaces.
pub fn fissile(namespace: &str, line: &str) -> Outcome {
    run(Command::new(cluster::program("fissile")).args(line.split(' ')).args(["-n", namespace]))
}

pub fn claim(name: &str, class: &str) -> Value {
    let resources = json!({"requests": {"storage": "1Gi"}});
    let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": resources});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})
}

impl Drop for Tenant {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", kubectl(&["get", "-A", "pods,functions,packages,events"]).stdout);
            eprintln!("{}", platform::objects().logs("app.kubernetes.io/name=fissile"));
        }
        // Pods first: a namespace that still holds one is looked at again only after half of its grace period.
        let _ =
            platform::objects().kubectl(&["delete", "deployments", "--all", "--cascade=foreground", "--wait=false"]);
        let _ = platform::objects().kubectl(&["delete", "pods", "--all", "--grace-period=1"]);
        let _ = kubectl(&["delete", "clusterrolebindings", "-l", "app.kubernetes.io/name=fissile"]);
        let removal = kubectl(&["delete", "-k", "config/default", "--ignore-not-found", "--timeout=3m"]);
        let _ = kubectl(&["delete", "namespace", &self.objects.name, "--wait=false"]);
        assert!(std::thread::panicking() || removal.succeeded(), "removal hung: {}", removal.stderr);
    }
}
