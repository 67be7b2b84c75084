//! The API server keeps what the schema names, and the operator what the types name. They must be the same.

use std::sync::LazyLock;

use fissile_crds::*;
use kube::Resource;
use proptest::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::seeded;

static DEFINITIONS: LazyLock<Vec<Value>> = LazyLock::new(definitions::all);

const TEXTS: [&str; 12] =
    ["a", "é", "/a/{b", "..", "1h", "@every 1s", "kafka", "container", "gateway", "function-weights", "*", "a\nb"];

/// A value that the schema allows.
fn example(schema: &Value, random: &mut fastrand::Rng) -> Value {
    match (schema["type"].as_str(), schema["format"].as_str()) {
        (Some("object"), _) => match schema["properties"].as_object() {
            Some(properties) => {
                let is_required =
                    |key: &str| schema["required"].as_array().is_some_and(|keys| keys.contains(&key.into()));
                let mut chosen = |(key, inner): (&String, _)| {
                    (is_required(key) || random.bool()).then(|| (key.clone(), example(inner, random)))
                };
                properties.iter().filter_map(&mut chosen).collect()
            }
            None => json!({ "key": example(&schema["additionalProperties"], random) }),
        },
        (Some("array"), _) => json!([example(&schema["items"], random)]),
        (Some("boolean"), _) => random.bool().into(),
        (Some("integer"), _) if schema["minimum"].is_null() => json!(random.choice([i32::MIN, -1, 0, 1, 50, i32::MAX])),
        (Some("integer"), _) => random.i32(1..=3).into(),
        (Some("number"), _) => json!(random.choice([json!(-1), json!(0), json!(0.5), json!(10), json!(1e300)])),
        (_, Some("byte")) => "AP8=".into(),
        (_, Some("date-time")) if schema["description"].as_str().is_some_and(|text| text.contains("microsecond")) => {
            "2024-02-29T12:00:00.000001Z".into()
        }
        (_, Some("date-time")) => "2024-02-29T12:00:00Z".into(),
        _ => json!(random.choice(TEXTS)),
    }
}

/// Without the values that mean "unset".
fn meaning(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let set =
                fields.iter().map(|(key, value)| (key.clone(), meaning(value))).filter(|(_, value)| !value.is_null());
            Some(set.collect::<Value>()).filter(|object| *object != json!({})).unwrap_or_default()
        }
        Value::Array(items) if !items.is_empty() => items.iter().map(meaning).collect(),
        _ if [json!([]), json!(""), json!(0), json!(false)].contains(value) => Value::Null,
        _ => value.clone(),
    }
}

fn round_trip<K: Resource<DynamicType = ()> + Serialize + DeserializeOwned + Validate>(random: &mut fastrand::Rng) {
    let definition =
        DEFINITIONS.iter().find(|definition| definition["spec"]["names"]["kind"] == *K::kind(&())).unwrap();
    let properties = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    let stored = json!({
        "apiVersion": "fission.io/v1",
        "kind": K::kind(&()),
        "metadata": { "name": "it" },
        "spec": example(&properties["spec"], random),
        "status": example(&properties["status"], random),
    });
    let typed: K = serde_json::from_value(stored.clone()).unwrap_or_else(|error| panic!("{error}: {stored}"));
    assert_eq!(meaning(&json!(typed)), meaning(&stored));
    for problem in typed.validate().iter().chain(&typed.unsupported()) {
        assert!(problem.field.starts_with("spec") && !problem.message.is_empty(), "{problem}");
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn whatever_the_schema_allows_is_read_validated_and_written_back_whole(seed: u64) {
        let random = &mut fastrand::Rng::with_seed(seed);
        round_trip::<Environment>(random);
        round_trip::<Package>(random);
        round_trip::<Function>(random);
        round_trip::<HttpTrigger>(random);
        round_trip::<TimeTrigger>(random);
        round_trip::<KubernetesWatchTrigger>(random);
        round_trip::<MessageQueueTrigger>(random);
        round_trip::<CanaryConfig>(random);
        // Not FunctionVersion, whose schema leaves open the specs that it holds.
        round_trip::<FunctionAlias>(random);
    }
}

#[test]
fn every_definition_fits_the_annotation_of_a_client_side_apply() {
    for definition in DEFINITIONS.iter() {
        assert!(definition.to_string().len() < 200 * 1024, "{}", definition["metadata"]["name"]);
    }
}
