use clap::error::ErrorKind;

use super::*;
use crate::kind::Kind;

/// Splits as a shell does, for lines whose only quotes are single ones.
fn words(line: &str) -> Vec<OsString> {
    let marked = line.split('\'').enumerate().map(|(index, part)| part.replace(' ', [" ", "\0"][index % 2]));
    marked.collect::<String>().split(' ').map(|word| word.replace('\0', " ").into()).collect()
}

fn rewritten(line: &str) -> Result<(String, Vec<String>), String> {
    let mut tree = Cli::command();
    tree.build();
    let line = fission_syntax::rewrite(&tree, words(&format!("fission {line}")))?;
    Ok((line.words[1..].join(" ".as_ref()).into_string().unwrap(), line.ignored))
}

fn refusal(line: &str) -> String {
    let error = parse(words(&format!("fission {line}"))).err().unwrap_or_else(|| panic!("{line} was accepted"));
    assert_eq!(error.exit_code(), 2);
    error.to_string()
}

#[test]
fn every_command_has_an_example_that_parses_and_every_flag_its_help() {
    fn visit(command: &clap::Command) {
        for flag in command.get_arguments() {
            assert!(flag.get_help().is_some(), "{} of {}", flag.get_id(), command.get_name());
        }
        if !command.has_subcommands() && !command.is_hide_set() {
            let example = reference::example_of(command).unwrap_or_else(|| panic!("{}", command.get_name()));
            if let Err(error) = parse(words(&example.replace("$ID", &"a".repeat(64)).replace("$CALL", &"a".repeat(32))))
            {
                panic!("{example}: {error}");
            }
        }
        command.get_subcommands().for_each(visit);
    }
    Cli::command().debug_assert();
    visit(&Cli::command());
}

#[test]
fn every_kind_has_commands_to_create_list_and_delete_it() {
    let tree = Cli::command();
    for kind in Kind::ALL {
        let name = match kind {
            Kind::Environment => "environment",
            Kind::Package => "package",
            Kind::Function => "function",
            // `fn publish`, `fn versions` and `fn gc-versions` stand for these verbs.
            Kind::FunctionVersion => continue,
            Kind::FunctionAlias => "alias",
            Kind::HttpTrigger => "httptrigger",
            Kind::KubernetesWatchTrigger => "watch",
            Kind::TimeTrigger => "timetrigger",
            Kind::MessageQueueTrigger => "mqtrigger",
            Kind::CanaryConfig => "canary",
        };
        for verb in ["create", "list", "delete"] {
            assert!(tree.find_subcommand(name).unwrap().find_subcommand(verb).is_some(), "{name} {verb}");
        }
    }
}

#[test]
fn the_reference_page_is_current() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli-reference.md")).unwrap();
    assert!(page == reference::page(), "docs/cli-reference.md is out of date; run `make generate`");
}

#[test]
fn fissions_spellings_are_accepted() {
    for line in [
        "env create --name=a --image=i --poolsize=2 -v=2 --spec --spec --period 5",
        "-n one fn list -n two -Aojson",
        "fn create --name a --name b --pkg p --entry main.a --ft 5 --rpp 2 --yolo --url a --method GET --method put",
        "fn update --name a --onceonly=false -f",
        "fn run-container --name a --image i --args --verbose",
        "fn logs --name a -fd --dbtype kubernetes --all-pods",
        "fn test --name a -b -1 -H 'A: b' -q a -t 5s",
        "route create --function a --prefix /a --createingress --ingressrule '*=/a'",
        "mqt create --function f --topic t --metadata=a=b",
        "canary-config update --name c --step 5",
        "specs apply --validation false --force",
        "spec destroy --force ./specs/",
        "pkg delete --orphan",
        "fn test --name a --async",
        "fn dlq redrive --all --queue asyncinv",
        "fn dlq purge",
        "fn state set --name a --key k --value -1 --if-version 0 --ttl 0",
        "topics publish --topic t --data= --mqtype kafka",
    ] {
        if let Err(error) = parse(words(&format!("fission {line}"))) {
            panic!("{line}: {error}");
        }
    }
    assert_eq!(parse(words("fission -n one fn list -n two")).unwrap().globals.namespace.unwrap(), "two");
    assert_eq!(parse(words("fission fn create --help")).err().unwrap().kind(), ErrorKind::DisplayHelp);
}

#[test]
fn a_switch_takes_a_value_only_after_an_equals_sign() {
    assert_eq!(rewritten("spec apply --delete --wait=true --delete=false").unwrap().0, "spec apply --wait");
    let ignored = ("fn delete --ignorenotfound --name=a".to_owned(), vec!["true".to_owned()]);
    assert_eq!(rewritten("fn delete --ignorenotfound true --name a").unwrap(), ignored);
    assert!(refusal("spec apply --delete false").contains("--delete=false"));
    assert!(refusal("route update --name a --createingress false").contains("--createingress=false"));
}

#[test]
fn a_refusal_says_what_to_use_or_what_is_missing() {
    for (line, words) in [
        ("spec destroy ./other", "--specdir ./other"),
        ("fn list --fnNamespace a", "--namespace"),
        ("env list --envNamespace=a", "--namespace"),
        ("watch create --function f --ns a", "--namespace"),
        ("fn create --name a --package f.so", "--code"),
        ("fn delete --name a --env e", "--env"),
        ("env create --name a --imag i", "--image"),
        ("route create --function f --url /a --method GET,PUT", "repeat the flag"),
        ("fn create --name a --expose-as-mcp", "no MCP tools"),
        ("fn dlq purge asyncinv/7", "--id"),
        ("fn dlq purge --function=", "a value is required"),
        ("fn dlq redrive", "--all"),
        ("fn invocation wait --id 7", "32 hexadecimal digits"),
        ("fn update --name a --async-max-age 5", "not a duration"),
        ("topic publish --topic a/b --data x", "letters, digits"),
        ("wf list", "no workflows"),
        ("pkg create --env e --oci i --code f", "--code"),
        ("env create --name a", "--runtime"),
        ("timer create --function f --cron '61 * * * *'", "minute"),
    ] {
        assert!(refusal(line).contains(words), "{line}: {}", refusal(line));
    }
}
