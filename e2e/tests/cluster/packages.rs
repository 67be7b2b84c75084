//! Packages: downloads, builds, the store, and what each says when it goes wrong.

mod builds;
mod caches;
mod downloads;
mod faults;
mod images;
mod settings;
mod tars;
mod web;

use fissile_e2e::{Namespace, Route, Value, json, manifest};

/// Python that answers with `text`.
fn answering(text: &str) -> String {
    format!("def main():\n    return {text:?}\n")
}

fn package(name: &str, mut spec: Value) -> Value {
    spec["environment"] = json!({"name": "python"});
    manifest::object("Package", name, spec)
}

/// A Package whose build runs `script` in a source that holds nothing else.
fn scripted(name: &str, script: &str) -> Value {
    package(
        name,
        json!({"source": manifest::literal(manifest::zip(&[("build.sh", script)])), "buildcmd": "sh build.sh"}),
    )
}

/// A build script whose output answers with `text`.
fn script_answering(text: &str) -> String {
    format!("echo building {text}\nmkdir $DEPLOY_PKG\ncat > $DEPLOY_PKG/main.py <<END\n{}END\n", answering(text))
}

/// Gives a Package a Function and a route of the same name.
fn expose(namespace: &Namespace, name: &str) -> Route {
    namespace.apply(json!([manifest::function(name), manifest::route(name, &namespace.path(name))]));
    namespace.wait_routed(name)
}

fn status(namespace: &Namespace, name: &str) -> Value {
    namespace.get("Package", name)["status"].take()
}

fn build_log(namespace: &Namespace, name: &str) -> String {
    status(namespace, name)["buildlog"].as_str().unwrap_or_default().to_owned()
}

#[track_caller]
fn assert_mentions(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "expected {words:?} in: {text}");
}
