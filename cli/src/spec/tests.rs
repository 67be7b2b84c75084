use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::plan::{Live, Verb};
use super::values::{Filling, Values};
use super::*;
use crate::kind::{Kind, KindExt};
use crate::text;

const SHOP: &str = "\
kind: Package
metadata: {name: shop}
spec:
  environment: {name: python}
  deployment: {literal: aGk=}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: cart
  annotations: {note: café 🛒}
spec:
  environment: {name: python}
  package:
    packageref: {name: shop}
  requestsPerPod: 2
";

fn read(bytes: impl Into<Vec<u8>>) -> Directory {
    let mut directory = Directory::default();
    match text::decode(&bytes.into()) {
        Ok(text) => directory.add_file(Path::new("a.yaml"), &text),
        Err(error) => directory.findings.errors.push(error.to_string()),
    }
    directory
}

fn values(bytes: impl Into<Vec<u8>>) -> Vec<Value> {
    let directory = read(bytes);
    assert_eq!(directory.findings.errors, [""; 0]);
    objects(directory).into_iter().map(|(_, object)| object).collect()
}

fn refusal(text: &str) -> String {
    let mut directory = read(text);
    resolve::place(&mut directory, &Placement { namespace: "default", force: false });
    resolve::validate(&mut directory, true).err().unwrap_or_else(|| panic!("accepted: {text}")).to_string()
}

#[test]
fn files_as_people_save_them_read_the_same() {
    let clean = values(SHOP);
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let marked = format!("\u{feff}{SHOP}");
    let anchored = SHOP.replace(
        "spec:\n  environment: {name: python}\n  package",
        "x: &e {environment: {name: python}}\nspec:\n  <<: *e\n  package",
    );
    for variant in [
        SHOP.replace('\n', "\r\n").into(),
        marked.clone().into(),
        SHOP.replace("---\n", "---\n\u{feff}").into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        format!("# one\n---\n---\n{}...\n---\n# two", SHOP.replace('\n', " # why\n")).into(),
        anchored.into(),
        SHOP.replace("requestsPerPod", "RequestsPerPOD").into(),
        format!("{:#}", json!({"kind": "List", "items": clean}))
            .replace("  ", "\t")
            .replace('🛒', r"\ud83d\uded2")
            .into(),
        table::yaml(&clean).unwrap().into(),
    ] {
        assert_eq!(values(variant.clone()), clean, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn the_quirks_of_real_files_are_accepted() {
    let directory = read(
        "kind: Environment
metadata: {name: python, creationTimestamp: null, labels: {version: 1.10}}
spec:
  version: 3
  TerminationGracePeriod: 7
  keeparchive: yes
  resources: {limits: {cpu: 0.5}}
  runtime:
    image: python
    container: {env: [{name: N, value: 5}]}
    podspec: {parallelism: 2, volumes: [{name: v, secret: {defaultMode: 0644}}]}
status: {}
---
{apiVersion: v1, kind: Secret}
",
    );
    let (environment, findings) = (&directory.objects[0].1.value, &directory.findings);
    assert_eq!(findings.errors, [""; 0]);
    assert_eq!(Kind::Environment.problems(environment), []);
    assert_eq!(environment["metadata"], json!({"name": "python", "labels": {"version": "1.10"}}));
    assert_eq!(environment.at("spec.terminationGracePeriod"), 7);
    assert_eq!(environment.at("spec.keeparchive"), true);
    assert_eq!(environment.at("spec.resources.limits.cpu"), "0.5");
    assert_eq!(environment.at("spec.runtime.container.env")[0]["value"], "5");
    assert_eq!(
        environment.at("spec.runtime.podspec"),
        &json!({"volumes": [{"name": "v", "secret": {"defaultMode": 420}}]})
    );
    assert_eq!(
        findings.warnings,
        [
            "a.yaml:11: spec.runtime.podspec.parallelism: this key is unknown, and is left out",
            "a.yaml:14: skipping a document of kind 'Secret'"
        ]
    );
}

#[test]
fn a_broken_file_is_named_with_its_line_and_key() {
    let route =
        "---\nkind: HTTPTrigger\nmetadata: {name: r}\nspec:\n  prefix: /a\n  functionref: {type: name, name: gone}\n";
    for (text, expected) in [
        (SHOP.replace(": 2", ": two"), "a.yaml:16: spec.requestsPerPod: expected a whole number"),
        (SHOP.replace(": 2", ": 3000000000"), "a.yaml:16: spec.requestsPerPod: expected a whole number"),
        (SHOP.replace("aGk=", "'!'"), "a.yaml:5: spec.deployment.literal: expected base64"),
        (SHOP.replace("name: cart", "name: Cart"), "a.yaml:10: metadata.name:"),
        (SHOP.replace("  name: cart\n", ""), "a.yaml:9: metadata.name: this key is required"),
        (SHOP.replace("annotations", "labels"), "a.yaml:11: metadata.labels.note:"),
        (SHOP.replace("---\n", ""), "a.yaml:7: the key kind is given twice"),
        (SHOP.replace("  package:", "\tpackage:"), "a.yaml:14:"),
        (SHOP.replace("literal: aGk=", "url: archive://App"), "a.yaml:5: spec.deployment.url: no ArchiveUploadSpec"),
        (format!("{SHOP}  requestsperpod: 3"), "a.yaml:17: spec.requestsPerPod: line 16 gives this key already"),
        (format!("{SHOP}---\n{SHOP}"), "Package 'shop' is also at a.yaml:2"),
        (format!("{SHOP}{route}"), "a.yaml:22: spec.functionref.name: HTTPTrigger 'r' refers to Function 'gone'"),
        ("kind: ENC[AES256_GCM,data:x]\nsops: {}".into(), "a.yaml:1: it is encrypted"),
        ("k\0i\0n\0d\0".into(), "UTF-16 with no byte-order mark"),
        ("\0GITCRYPT\0\0".into(), "it is not text"),
        (SHOP.replacen(": ", ":\u{a0}", 1), "line 1 has a no-break space"),
        ("apiVersion: fission.io/v1\nspec: {}".into(), "a.yaml:1: kind: this key is required"),
        ("$ANSIBLE_VAULT;1.1;AES256\n6231".into(), "a.yaml:1: it is encrypted"),
        (
            format!("{SHOP}  secret: [{{name: s}}]"),
            "a.yaml:17: spec.secret: this key is unknown; did you mean spec.secrets?",
        ),
        (format!("{SHOP}  function_timeuot: 3"), "did you mean spec.functionTimeout?"),
    ] {
        assert!(refusal(&text).contains(expected), "{expected} is not in {}", refusal(&text));
    }
}

#[test]
fn a_file_with_no_kind_is_passed_over_with_a_warning() {
    let mut directory = Directory::default();
    directory.add_file(Path::new("values.yaml"), "replicas: 2\n---\nmetadata: {name: a}\nspec: {}");
    assert_eq!(directory.findings.errors, [""; 0]);
    assert_eq!(directory.findings.warnings[0], "values.yaml:1: skipping a document with no kind");
    assert_eq!(directory.suspects, ["values.yaml:3: kind: this key is missing"]);
}

#[test]
fn nesting_and_aliases_have_limits() {
    assert!(refusal(&"[".repeat(100_000)).contains("limit"));
    let chain = |item: &str| {
        (1..80).map(|n| format!("a{n}: &a{n} [{}]\n", item.replace('_', &format!("*a{}", n - 1)))).collect::<String>()
    };
    assert!(refusal(&format!("a0: &a0 x\n{}", chain("_"))).contains("nested deeper"));
    assert!(refusal(&format!("a0: &a0 x\n{}", chain("_, _, _, _"))).contains("with its aliases"));
}

fn run(text: &str, namespace: &str) -> (Scope, Vec<(Resource, Value)>) {
    let mut directory = read(text);
    let movable = resolve::place(&mut directory, &Placement { namespace, force: false });
    let scope = Scope { name: "shop".into(), uid: "1".into(), ..scope_of(&directory, namespace, movable) };
    let mut wanted = objects(directory);
    wanted.iter_mut().for_each(|(kind, object)| scope.mark(*kind, object));
    (scope, wanted)
}

fn applied(wanted: &[(Resource, Value)]) -> Live {
    let stored = |(kind, object): &(Resource, Value)| {
        let mut object = object.clone();
        shape::add_defaults(object.entry("spec"), kind.own().unwrap().schema());
        (key(*kind, &object), object)
    };
    wanted.iter().map(stored).collect()
}

#[test]
fn a_second_apply_writes_only_what_differs() {
    let text = format!(
        "{SHOP}---\nkind: TimeTrigger\nmetadata: {{name: t}}\nspec: {{cron: '@daily', functionref: {{name: cart}}}}"
    );
    let (scope, wanted) = run(&text, "default");
    let mut live = applied(&wanted);
    let verbs = |live: &Live| {
        plan::writes(&scope, &wanted, live, false).unwrap().iter().map(|it| (it.verb, it.kind)).collect::<Vec<_>>()
    };
    let function = key(Kind::Function, &wanted[1].1);
    live.get_mut(&function).unwrap().set("metadata.labels.added", "by-another");
    assert_eq!(verbs(&live), []);

    live.get_mut(&function).unwrap().set("spec.onceOnly", true);
    live.remove(&key(Kind::Package, &wanted[0].1));
    assert_eq!(verbs(&live), [(Verb::Create, Kind::Package.into()), (Verb::Update, Kind::Function.into())]);

    let (mut function, (_, without_note)) =
        (live[&function].clone(), run(&SHOP.replace("note: café 🛒", ""), "default"));
    plan::overlay(&without_note[1].1, &mut function);
    assert_eq!(
        function.at("metadata.annotations"),
        &json!({"fission-name": "shop", "fission-uid": "1", "fission.io/spec-placed": "true"})
    );
    assert_eq!(function.at("metadata.labels.added"), "by-another");
}

#[test]
fn another_deployments_object_is_neither_taken_nor_deleted() {
    let (scope, wanted) = run(SHOP, "default");
    let (live, other) = (applied(&wanted), Scope { uid: "2".into(), ..scope });
    let conflict = plan::writes(&other, &wanted, &live, false).err().unwrap().to_string();
    assert!(conflict.contains("Function 'cart' in namespace default belongs to deployment 'shop'"), "{conflict}");
    assert!(plan::writes(&other, &wanted, &live, true).is_ok());
    assert!(plan::deletes(&other, &live, |_| true).is_empty());
}

#[test]
fn a_directory_with_no_uid_takes_no_object_that_was_made_otherwise() {
    let (scope, wanted) = run(SHOP, "default");
    let mut live = applied(&wanted);
    live.values_mut().for_each(|object| object.set("metadata.annotations", json!({})));
    assert!(plan::writes(&Scope { uid: String::new(), ..scope }, &wanted, &live, false).is_err());
}

#[test]
fn a_misspelt_api_group_stops_a_delete() {
    let directory = read("apiVersion: fision.io/v1\nkind: Environment\nmetadata: {name: e}");
    assert!(directory.suspects[0].contains("apiVersion: fision.io/v1"), "{:?}", directory.suspects);
}

#[test]
fn a_run_for_staging_spares_production_even_if_one_file_names_it() {
    let pinned = format!(
        "{SHOP}---\nkind: Environment\nmetadata: {{name: e, namespace: production}}\nspec: {{version: 3, runtime: {{image: i}}}}"
    );
    for text in [SHOP, &pinned] {
        let mut live = applied(&run(text, "production").1);
        for namespace in ["production", "staging"] {
            live.extend(applied(&run(&text.replace("cart", "old"), namespace).1));
        }
        let (scope, wanted) = run(text, "staging");
        let doomed = plan::deletes(&scope, &live, |key| !keys(&wanted).contains(key));
        assert_eq!(
            doomed.iter().map(|it| (it.object.namespace(), it.object.name())).collect::<Vec<_>>(),
            [("staging", "old")]
        );
    }
}

fn filled(text: &str, values: &[(&str, &str)]) -> Directory {
    let values: Values = values.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let mut directory = Directory { filling: Filling::With(values), ..Directory::default() };
    directory.add_file(Path::new("a.yaml"), text);
    directory
}

#[test]
fn a_value_stays_one_value_whatever_it_holds() {
    let text = SHOP.replace("{note: café 🛒}", "\n    note: ${note}").replace("Pod: 2", "Pod: ${slots}");
    for note in ["a\nspec: {}", "{b: c}", "[1]", "null", "", "${slots}", "'\" #"] {
        let directory = filled(&text, &[("note", note), ("slots", "4")]);
        assert_eq!(directory.findings.errors, [""; 0]);
        let function = &directory.objects[1].1.value;
        assert_eq!(
            (function.at("metadata.annotations.note"), function.at("spec.requestsPerPod")),
            (&json!(note), &json!(4))
        );
    }
    let missing = filled(&text, &[("slots", "4")]).findings.errors;
    assert!(missing[0].starts_with("a.yaml:12: metadata.annotations.note: ${note} has no value"), "{missing:?}");
    assert_eq!(values(SHOP.replace("café 🛒", "'${x} $${x}'"))[1].at("metadata.annotations.note"), "${x} $${x}");
}

#[test]
fn a_rate_may_differ_from_stage_to_stage() {
    let text = "apiVersion: fission.io/v1\nkind: HTTPTrigger\nmetadata: {name: r}\n\
                spec: {relativeurl: /a, method: GET, functionref: {name: f}, rateLimit: {perSecond: '${rate}'}}";
    for (rate, expected) in [("10", json!(10)), ("0.5", json!(0.5))] {
        assert_eq!(filled(text, &[("rate", rate)]).objects[0].1.value.at("spec.rateLimit.perSecond"), &expected);
    }
    assert!(filled(text, &[("rate", "fast")]).findings.errors[0].contains("a number"));
}

#[test]
fn a_config_map_is_taken_over_only_while_it_is_as_the_files_say() {
    let (scope, wanted) =
        run("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {port: 80}\nbinaryData: {}", "n");
    let writes = |port: &str| {
        let present = json!({"metadata": {"namespace": "n", "name": "c"}, "data": {"port": port}});
        plan::writes(&scope, &wanted, &[(key(Resource::ConfigMap, &present), present)].into(), false).map(|it| it.len())
    };
    assert_eq!(writes("80").unwrap(), 1);
    assert!(writes("81").is_err());
    assert!(read("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\nsops: {}").objects.is_empty());
}

#[test]
fn an_apply_does_not_put_back_the_weights_that_its_canary_has_moved() {
    let route = |weights| {
        format!(
            "kind: HTTPTrigger\nmetadata: {{name: r}}\nspec: {{relativeurl: /, functionref: {{functionweights: {weights}}}}}"
        )
    };
    let canary = "\n---\nkind: CanaryConfig\nmetadata: {name: c}\nspec: {trigger: r, newfunction: b, oldfunction: a}";
    let live = applied(&run(&(route("{a: 60, b: 40}") + canary), "n").1);
    let weights = |text: String| {
        let mut wanted = run(&text, "n").1;
        plan::keep_canary_weights(&mut wanted, &live).unwrap();
        wanted[0].1.at("spec.functionref.functionweights").clone()
    };
    assert_eq!(weights(route("{a: 100, b: 0}") + canary), json!({"a": 60, "b": 40}));
    assert_eq!(weights(route("{b: 100, c: 0}") + canary), json!({"b": 100, "c": 0}));
    assert_eq!(weights(route("{a: 100, b: 0}")), json!({"a": 100, "b": 0}));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_never_causes_a_panic(at in 0..SHOP.len(), cut in 0..9_usize, insert in "[-:&*!\\[\\]{}<'\"|>?#a1 \n\t]{0,6}") {
        let mut bytes = SHOP.as_bytes().to_vec();
        bytes.splice(at..(at + cut).min(SHOP.len()), insert.bytes());
        let directory = read(bytes);
        for (kind, entry) in &directory.objects {
            prop_assert!(kind.own().unwrap().parse(&entry.value).is_ok() || !directory.findings.errors.is_empty());
        }
    }

    #[test]
    fn any_text_survives_being_written_and_read(note in "(?s).{0,12}|yes|null|~|1e3|0x1|[ \n#:-]{1,4}") {
        let mut function = values(SHOP).remove(1);
        function.set("metadata.annotations.note", note);
        prop_assert_eq!(values(table::yaml(&[function.clone()]).unwrap()), [function]);
    }
}
