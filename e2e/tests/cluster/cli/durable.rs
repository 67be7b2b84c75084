//! The commands for asynchronous calls, dead letters, topics and keyed state.

use std::process::Stdio;

use fissile_e2e::{Namespace, Value, eventually, platform, run};

use super::{Desk, assert_has};

/// Answers with the body and the status that it is sent, or with as many bytes as `size` says.
const ECHO: &str = "from flask import request
def main():
    return request.get_data() + b'x' * int(request.args.get('size', 0)), int(request.args.get('status', 200))
";

fn with_functions(namespace: &Namespace, names: &[&str]) -> Desk {
    namespace.environment(1);
    let desk = Desk::new(namespace);
    desk.write("main.py", ECHO);
    for name in names {
        desk.run(&format!("fn create --name {name} --env python --code main.py --async-retry-max-attempts 1")).ok();
    }
    desk
}

/// The id of a call with these flags.
#[track_caller]
fn accepted(desk: &Desk, flags: &str) -> String {
    let printed = desk.run(&format!("fn test --async --method POST {flags}")).ok();
    printed.strip_prefix("Accepted (202)\ninvocationId: ").unwrap_or_else(|| panic!("{printed}")).trim().to_owned()
}

#[track_caller]
fn json_of(desk: &Desk, line: &str) -> Value {
    serde_json::from_str(&desk.run(line).ok()).unwrap()
}

#[test]
fn a_call_is_followed_to_its_answer_or_cancelled_in_its_own_namespace_only() {
    let (namespace, other) = (Namespace::new("cli-async"), Namespace::new("cli-async-other"));
    let desk = with_functions(&namespace, &["echo"]);
    let id = accepted(&desk, "--name echo -b café\u{1b}");
    assert_eq!(desk.run(&format!("fn invocation wait --id {id} --timeout 3m")).ok(), "café\u{1b}");
    assert_has(&desk.run(&format!("fn invocation get --id {id}")).ok(), &["echo", "Succeeded", "200 (6 bytes)"]);
    assert_has(&desk.run(&format!("fn invocation cancel --id {id}")).refused(), &["ended"]);

    let long = accepted(&desk, "--name echo -q size=7000000");
    let cut = desk.run(&format!("fn invocation wait --id {long} --timeout 3m"));
    assert_has(&cut.stderr, &[&format!("only its first {} bytes", cut.stdout.len())]);
    assert!(cut.ok().starts_with("xxx"));

    let later = accepted(&desk, "--name echo -H X-Fission-Delay:1h");
    for verb in ["get", "wait", "cancel"] {
        assert_has(&Desk::new(&other).run(&format!("fn invocation {verb} --id {later}")).refused(), &["not found"]);
    }
    assert_has(&desk.run(&format!("fn invocation wait --id {later} --timeout 1s")).refused(), &["did not end in 1s"]);
    assert_eq!(json_of(&desk, &format!("fn invocation get --id {later} -o json"))["state"], "Waiting");
    desk.run(&format!("fn invocation cancel --id {later}")).ok();
    assert_has(&desk.run(&format!("fn invocation wait --id {later}")).refused(), &["Cancelled"]);

    desk.run(&format!("route create --function echo --url {} --invocation-mode async", namespace.path("echo"))).ok();
    eventually("the route to store its calls", || {
        let answer = platform::route(&namespace.path("echo")).get();
        (answer.status == 202).then_some(()).ok_or_else(|| answer.text().to_owned())
    });
}

#[test]
fn a_wait_rides_out_a_restart_of_the_state_service() {
    let namespace = Namespace::alone("cli-restart");
    let desk = with_functions(&namespace, &["echo"]);
    let id = accepted(&desk, "--name echo -b late -H X-Fission-Delay:10s");
    let mut wait = desk.command(&format!("fn invocation wait --id {id} --timeout 5m"));
    let waiting = wait.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    platform::objects().kubectl(&["delete", "pods", "--selector=app.kubernetes.io/component=state"]).ok();
    let ended = waiting.wait_with_output().unwrap();
    assert_has(&String::from_utf8_lossy(&ended.stderr), &["trying again"]);
    assert_eq!((ended.status.code(), ended.stdout), (Some(0), b"late".to_vec()));
}

#[test]
fn dead_letters_are_listed_redriven_and_purged_in_their_own_namespace_only() {
    let (namespace, other) = (Namespace::new("cli-dlq"), Namespace::new("cli-dlq-other"));
    let (desk, stranger) = (with_functions(&namespace, &["one", "two"]), Desk::new(&other));
    let ids = ["one", "one", "one", "two"].map(|name| accepted(&desk, &format!("--name {name} -b no -q status=400")));
    for id in &ids {
        let failed = desk.run(&format!("fn invocation wait --id {id} --timeout 3m"));
        assert_eq!(failed.stdout, "no");
        assert_has(&failed.refused(), &["Failed", "400"]);
    }
    let listed = |flags: &str| desk.run(format!("fn dlq list -o name {flags}").trim()).ok();
    assert_eq!((listed("").lines().count(), listed("--limit 3").lines().count()), (4, 3));
    assert_eq!(listed("--function two").trim(), ids[3]);
    assert_has(&desk.run("fn dlq list").ok(), &["REASON", &ids[0], &namespace.name, "http_4xx"]);
    assert_eq!(json_of(&desk, &format!("fn dlq show --id {}", ids[0]))["envelope"]["body"], "bm8=");

    assert_eq!(stranger.run("fn dlq list -o json").ok(), "[]\n");
    for verb in ["show", "redrive", "purge"] {
        assert_has(&stranger.run(&format!("fn dlq {verb} --id {}", ids[0])).refused(), &["not found"]);
    }
    assert_eq!(stranger.run("fn dlq purge").ok(), "purged 0 dead-lettered invocation(s)\n");

    assert_eq!(desk.run(&format!("fn dlq purge --id {}", ids[0])).ok(), "purged 1 dead-lettered invocation(s)\n");
    desk.answer_with("mended");
    desk.run("fn update --name two --code main.py --check").ok();
    assert_eq!(desk.run("fn dlq redrive --function two").ok(), "redrove 1 dead-lettered invocation(s)\n");
    assert_eq!(desk.run(&format!("fn invocation wait --id {} --timeout 3m", ids[3])).ok(), "mended");
    assert_eq!(desk.run("fn dlq purge").ok(), "purged 2 dead-lettered invocation(s)\n");
    assert_eq!(listed(""), "");
}

#[test]
fn events_are_published_and_shown_as_harmless_text() {
    let (namespace, other) = (Namespace::new("cli-topic"), Namespace::new("cli-topic-other"));
    let desk = Desk::new(&namespace);
    let published = desk.run("topic publish --topic orders --data {}").ok();
    assert_eq!(published, format!("published to topic \"orders\" in namespace \"{}\" (statestore)\n", namespace.name));
    desk.run("topics publish --topic orders --content-type text/plain --data a\u{1b}[2J\nb").ok();

    assert_has(
        &desk.run("topic peek --topic orders").ok(),
        &["head: 2\n", "application/json", "text/plain", "a [2J b"],
    );
    assert_eq!(desk.run("topic peek --topic orders --limit 1 -o name").ok(), "2\n");
    assert!(!Desk::new(&other).run("topic peek --topic orders").stdout.contains("text/plain"));
}

#[test]
fn keys_are_written_read_and_deleted_under_their_versions() {
    let namespace = Namespace::new("cli-keys");
    let desk = with_functions(&namespace, &["cart"]);
    assert_has(&desk.run("fn state list --name cart").refused(), &["has no state", "--state"]);
    let sticky = "--state-sticky-source header --state-sticky-name User";
    let updated = desk.run(&format!("fn update --name cart --state --state-max-value-bytes 8 {sticky}"));
    assert_has(&updated.stderr, &["spec.state.sticky", "stored but not served"]);

    let key = "a/b ?é%";
    let state = |line: &str| run(desk.command(&format!("fn state {line} --name cart")).args(["--key", key]));
    eventually("the keyspace to open", || {
        let set = state("set --value one --if-version 0");
        (set.stdout == "key set\n").then_some(()).ok_or(set.stderr)
    });
    assert_has(&state("set --value two --if-version 0").refused(), &["version"]);
    assert_has(&state("set --value 123456789").refused(), &["8 bytes"]);
    state("set --value two --if-version 1").ok();
    let read = state("get");
    assert_eq!((read.stdout.as_str(), read.stderr.as_str()), ("two", "version: 2\n"));

    desk.run("fn state set --name cart --key brief --value= --ttl 2s").ok();
    assert_eq!(desk.run("fn state list --name cart --prefix a/").ok(), format!("{key}\n"));
    assert_has(&state("delete --if-version 1").refused(), &["version"]);
    assert_eq!(state("delete").ok(), "key deleted\n");
    assert_has(&state("get").refused(), &["not found"]);
    eventually("the last key to expire", || {
        let keys = desk.run("fn state list --name cart").ok();
        keys.is_empty().then_some(()).ok_or(keys)
    });
}
