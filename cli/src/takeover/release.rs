//! Helm's records of a release, which are Secrets.

use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::ResourceExt;
use serde_json::Value;

use super::{api, fission};
use crate::cluster::Cluster;
use crate::json::Fields;
use crate::yaml;

pub const NAME_ANNOTATION: &str = "meta.helm.sh/release-name";
pub const NAMESPACE_ANNOTATION: &str = "meta.helm.sh/release-namespace";
const KEY: &str = "release";
const UNPACKED_LIMIT: u64 = 64 << 20;

pub struct Revision {
    pub secret: Secret,
}

/// Oldest first.
pub async fn revisions(cluster: &Cluster, namespace: &str, name: &str) -> Result<Vec<Revision>> {
    let mut secrets: Vec<Secret> = api::list(cluster, Some(namespace), &format!("owner=helm,name={name}")).await?;
    secrets.sort_by_key(|secret| secret.labels().get("version").and_then(|number| number.parse::<u64>().ok()));
    Ok(secrets.into_iter().map(|secret| Revision { secret }).collect())
}

impl Revision {
    /// Whether a Helm is writing it, or was killed while it did.
    pub fn is_pending(&self) -> bool {
        self.secret.labels().get("status").is_some_and(|status| status.starts_with("pending"))
    }

    fn read(&self) -> Result<Value> {
        let read = || -> Result<Value> {
            let encoded = self.secret.data.as_ref().and_then(|data| data.get(KEY)).context("it is empty")?;
            Ok(serde_json::from_slice(&unzip(&BASE64_STANDARD.decode(&encoded.0)?)?)?)
        };
        read().with_context(|| format!("cannot read Helm's {}", api::title(&self.secret)))
    }

    /// The defaults of Fission's chart, and the values that the user gave it, even through a chart around it.
    pub fn values(&self) -> Result<(Value, Value)> {
        let release = self.read()?;
        Ok(match release.at("config").get(fission::CHART) {
            Some(given) => (Value::Null, given.clone()),
            None => (release.at("chart.values").clone(), release.at("config").clone()),
        })
    }

    /// Takes objects out of the release. Helm uninstalls what its record lists, whatever the live objects say.
    pub fn forget(&mut self, is_meant: impl Fn(&Value) -> bool) -> Result<()> {
        let mut release = self.read()?;
        let is_kept = |text: &&str| {
            !yaml::parse(text).is_ok_and(|documents| documents.iter().any(|it| is_meant(&it.root.to_json())))
        };
        let manifest = release.text("manifest").split("\n---").filter(is_kept).collect::<Vec<_>>().join("\n---");
        release.set("manifest", manifest);
        self.write(&release)
    }

    /// Helm refuses to go on from a pending revision, but does from one that has failed.
    pub fn mark_failed(&mut self) -> Result<()> {
        let mut release = self.read()?;
        release.set("info.status", "failed");
        self.secret.labels_mut().insert("status".into(), "failed".into());
        self.write(&release)
    }

    fn write(&mut self, release: &Value) -> Result<()> {
        let encoded = BASE64_STANDARD.encode(zip(&serde_json::to_vec(release)?)?);
        self.secret.data.get_or_insert_default().insert(KEY.into(), ByteString(encoded.into_bytes()));
        Ok(())
    }
}

pub fn zip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

pub fn unzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut unpacked = Vec::new();
    let size = GzDecoder::new(bytes).take(UNPACKED_LIMIT).read_to_end(&mut unpacked)?;
    ensure!((size as u64) < UNPACKED_LIMIT, "it unpacks to over {} MiB", UNPACKED_LIMIT >> 20);
    Ok(unpacked)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn forgetting_an_object_keeps_the_rest_of_the_record() {
        let object = |kind: &str| format!("---\n# Source: a.yaml\nkind: {kind}\nmetadata:\n  name: \"router\"\n");
        let manifest = ["Role", "Service", "Service", "Deployment"].map(object).concat();
        let release = json!({"version": 3, "config": {"a": 1}, "manifest": manifest});
        let encoded = BASE64_STANDARD.encode(zip(release.to_string().as_bytes()).unwrap());
        let data = Some([(KEY.to_owned(), ByteString(encoded.into()))].into());
        let mut revision = Revision { secret: Secret { data, ..Secret::default() } };

        for _ in 0..2 {
            revision.forget(|object| object.text("kind") == "Service" && object.name() == "router").unwrap();
            let release = revision.read().unwrap();
            assert_eq!(release.text("manifest"), object("Role") + &object("Deployment"));
            assert_eq!((&release["version"], revision.values().unwrap().1), (&json!(3), json!({"a": 1})));
        }
    }
}
