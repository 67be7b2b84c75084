use fissile_e2e::{cluster, eventually, run};

use super::*;

/// Builds a source that prints what the cache's notes hold, adds `word` to them, and ends with `status`.
fn build(namespace: &Namespace, name: &str, word: &str, status: u8) -> String {
    let notes = "$FISSILE_BUILD_CACHE/notes";
    let script = format!("touch {notes}; cat {notes}; echo {word} >>{notes}; echo >$DEPLOY_PKG; exit {status}");
    namespace.apply(scripted(name, &script));
    namespace.wait_reason("Package", name, if status == 0 { "Available" } else { "BuildFailed" });
    build_log(namespace, name)
}

#[test]
fn a_build_gets_the_cache_of_its_packages_last_good_build_and_does_without_a_lost_one() {
    let namespace = Namespace::new("cache");
    namespace.environment(0);
    assert_eq!(build(&namespace, "app", "first", 0), "");
    let failed = build(&namespace, "app", "failed", 1);
    assert!(failed.starts_with("first\n"), "{failed}");
    assert_eq!(build(&namespace, "app", "second", 0), "first\n");
    assert_eq!(build(&namespace, "other", "other", 0), "");
    assert_eq!(build(&namespace, "app", "third", 0), "first\nsecond\n");

    let cache = status(&namespace, "app")["buildCache"]["artifact"]["sha256"].take();
    let mut delete = std::process::Command::new(cluster::program("fissile"));
    run(delete.args(["archive", "delete", "--namespace", &namespace.name, "--id", cache.as_str().unwrap()])).ok();
    assert_eq!(build(&namespace, "app", "fourth", 0), "");
    assert_eq!(build(&namespace, "app", "fifth", 0), "fourth\n");
}

/// A source whose build keeps a cache, and prints the name of its pod and what earlier builds left elsewhere.
fn telling(word: &str) -> Value {
    let script =
        format!("cat /etc/hostname; ls /tmp; touch /tmp/left $FISSILE_BUILD_CACHE/a; {}", script_answering(word));
    scripted("app", &script)
}

fn wait_for_spare(namespace: &Namespace) -> String {
    eventually("a spare", || {
        let spare = namespace.pods("fission.io/job=spare").pop().ok_or("none waits")?;
        Ok(spare["metadata"]["name"].as_str().unwrap().to_owned())
    })
}

#[test]
fn an_edit_is_built_in_a_fresh_pod_that_was_started_ahead_of_it() {
    // Spares are few, and other tests' builds would displace this one's.
    let namespace = Namespace::alone("spare");
    namespace.environment(1);
    namespace.apply(telling("one"));
    for word in ["two", "three"] {
        let spare = wait_for_spare(&namespace);
        namespace.apply(telling(word));
        namespace.wait_reason("Package", "app", "Available");
        assert_eq!(build_log(&namespace, "app"), format!("{spare}\nbuilding {word}\n"));
    }
    assert_eq!(expose(&namespace, "app").get().text(), "three");

    namespace.delete("Pod", &wait_for_spare(&namespace));
    namespace.apply(json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "few"}, "spec": {"hard": {"pods": "9"}}}));
    namespace.apply(telling("four"));
    namespace.wait_reason("Package", "app", "Available");
    assert!(build_log(&namespace, "app").ends_with("building four\n"));
    namespace.wait_pods("fission.io/job", 0);
}
