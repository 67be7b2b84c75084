//! The crate as its users see it.
#![allow(clippy::panic, clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod defaults;
mod routes;
mod schema;
mod tenants;
mod validation;
mod versions;

use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The object `shop/it` with this spec.
fn object<K: DeserializeOwned>(spec: Value) -> K {
    serde_json::from_value(json!({ "metadata": { "namespace": "shop", "name": "it" }, "spec": spec })).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
