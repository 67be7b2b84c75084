//! Swaps Fission's CRDs for ours, and back. Both have the one version `v1`, so objects stay as they are.

use anyhow::{Context, Result, ensure};
use fissile_crds::{Kind, definitions, labels};
use fissile_wire::store;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionSpec,
};
use kube::ResourceExt;
use serde_json::{Map, Value, json};

use crate::cluster::found;
use crate::json::Fields;
use crate::takeover::fission::Scope;
use crate::takeover::{Takeover, api, objects, release};

/// On the ConfigMaps that hold Fission's CRDs, one each.
const SAVED: &str = "fission.io/takeover-definition";
const KEY: &str = "spec.json.gz";
const FISSIONS_STATUS: [&str; 5] = ["conditions", "buildstatus", "buildlog", "lastUpdateTimestamp", "status"];

type Spec = CustomResourceDefinitionSpec;

pub async fn save(takeover: &Takeover<'_>) -> Result<()> {
    for definition in objects::definitions(&takeover.cluster).await? {
        let mut metadata =
            api::named(&takeover.namespace, &format!("fissile-takeover-{}", definition.spec.names.plural));
        metadata.labels = Some(labels::map([(SAVED, "true")]));
        let packed = ByteString(release::zip(&serde_json::to_vec(&definition.spec)?)?);
        let saved = ConfigMap { metadata, binary_data: Some([(KEY.into(), packed)].into()), ..ConfigMap::default() };
        api::create_or_replace(&takeover.cluster, &saved).await?;
    }
    Ok(())
}

async fn saved(takeover: &Takeover<'_>) -> Result<Vec<Spec>> {
    let read = |saved: &ConfigMap| -> Result<Spec> {
        let packed = saved.binary_data.as_ref().and_then(|data| data.get(KEY)).context("it is empty")?;
        Ok(serde_json::from_slice(&release::unzip(&packed.0)?)?)
    };
    let all: Vec<ConfigMap> = api::list(&takeover.cluster, Some(&takeover.namespace), SAVED).await?;
    all.iter().map(|saved| read(saved).with_context(|| format!("{} is damaged", api::title(saved)))).collect()
}

pub async fn discard(takeover: &Takeover<'_>) -> Result<()> {
    api::delete_all::<ConfigMap>(&takeover.cluster, Some(&takeover.namespace), SAVED, |_| true).await
}

pub async fn replace(takeover: &Takeover<'_>) -> Result<()> {
    for mut ours in definitions::all() {
        if let Some(live) = api::find::<CustomResourceDefinition>(&takeover.cluster, None, ours.name()).await? {
            let schema = &mut ours["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
            drop_new_defaults(schema, &schema_of_spec(&live.spec));
        }
        put(takeover, serde_json::from_value::<CustomResourceDefinition>(ours)?.spec).await?;
    }
    for placeholder in definitions::placeholders() {
        // It must not take the place of a real one.
        if api::find::<CustomResourceDefinition>(&takeover.cluster, None, placeholder.name()).await?.is_none() {
            put(takeover, serde_json::from_value::<CustomResourceDefinition>(placeholder)?.spec).await?;
        }
    }
    Ok(())
}

/// The API server would write them into users' specs. The operator takes a missing value for its default anyway.
fn drop_new_defaults(ours: &mut Value, theirs: &Value) {
    if theirs["default"].is_null() {
        ours.unset("default");
    }
    for (field, schema) in ours.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        drop_new_defaults(schema, &theirs["properties"][field]);
    }
}

/// Keeps the labels and annotations of a CRD that exists.
async fn put(takeover: &Takeover<'_>, spec: Spec) -> Result<()> {
    let (cluster, name) = (&takeover.cluster, format!("{}.{}", spec.names.plural, spec.group));
    match api::find::<CustomResourceDefinition>(cluster, None, &name).await? {
        Some(live) => api::replace(cluster, &CustomResourceDefinition { spec, ..live }).await?,
        None => {
            let mut new = CustomResourceDefinition { spec, ..Default::default() };
            new.metadata.name = Some(name);
            api::create(cluster, &new).await?
        }
    };
    Ok(())
}

pub async fn restore(takeover: &Takeover<'_>) -> Result<()> {
    let (cluster, saved) = (&takeover.cluster, saved(takeover).await?);
    ensure!(!saved.is_empty(), "the ConfigMaps labelled {SAVED} are gone, so Fission's CRDs are lost");
    for live in objects::definitions(cluster).await? {
        let kind = &live.spec.names.kind;
        match saved.iter().find(|spec| spec.names.kind == *kind) {
            Some(theirs) if *theirs == live.spec => {}
            Some(theirs) => {
                if let Some(kind) = Kind::from_name(kind) {
                    clear_status(takeover, kind).await?;
                }
                put(takeover, theirs.clone()).await?;
            }
            None if objects::is_ticket(kind) || objects::of(cluster, &live).await?.is_empty() => {
                api::delete(cluster, &live).await?;
            }
            None => warning!("the CRD {} stays, since deleting it would delete its objects", live.name_any()),
        }
    }
    Ok(())
}

/// A CRD only hides the fields that it lacks. They would come back, stale, at the next `start`.
pub async fn clear_status(takeover: &Takeover<'_>, kind: Kind) -> Result<()> {
    // Fission never writes an Environment's conditions, so ours would stand for ever.
    let is_theirs = |field: &str| kind != Kind::Environment && FISSIONS_STATUS.contains(&field);
    for object in takeover.cluster.list(kind, None).await? {
        let ours = object.pairs("status").filter(|(field, _)| !is_theirs(field));
        let patch: Map<_, _> = ours.map(|(field, _)| (field.clone(), Value::Null)).collect();
        if !patch.is_empty() {
            found(takeover.cluster.set_status(kind, object.namespace(), object.name(), patch).await)?;
        }
    }
    Ok(())
}

/// Up to 1.24, Fission writes a Package's status with the rest of it. Under our CRD that has no effect.
pub async fn let_fission_build(takeover: &Takeover<'_>) -> Result<bool> {
    let has_subresource =
        |spec: &Spec| spec.versions.iter().any(|it| it.subresources.iter().any(|it| it.status.is_some()));
    Ok(saved(takeover).await?.iter().any(|spec| spec.names.kind == Kind::Package.name() && has_subresource(spec)))
}

fn schema_of_spec(definition: &Spec) -> Value {
    let root = definition.versions.first().and_then(|version| version.schema.as_ref()?.open_api_v3_schema.as_ref());
    json!(root.and_then(|root| root.properties.as_ref()?.get("spec")))
}

/// What users have written since `start` that Fission cannot serve. A route's `auth`, say, would silently be lost.
pub async fn beyond_fission(takeover: &Takeover<'_>, scope: &Scope) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for theirs in saved(takeover).await? {
        let Some(kind) = Kind::from_name(&theirs.names.kind) else { continue };
        let known = schema_of_spec(&theirs);
        for object in takeover.cluster.list(kind, None).await?.iter().filter(|it| scope.includes(it.namespace())) {
            let mut fields = objects::unknown_fields(&known, &object["spec"], "spec");
            let urls = ["spec.source.url", "spec.deployment.url"].into_iter();
            fields.extend(urls.filter(|field| store::parse_url(object.text(field)).is_some()).map(String::from));
            if !fields.is_empty() {
                problems.push(format!("{}: {}", objects::title(object), fields.join(", ")));
            }
        }
    }
    Ok(problems)
}
