use fissile_e2e::{cluster, run};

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
