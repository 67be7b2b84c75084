//! Reads how Fission is set up.
//!
//! Its Helm release says what the user asked for, and its live objects say what holds. Those win, so an install
//! that Argo CD or `kubectl` made, which has no release, is read as well.

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use fissile_crds::FissionTenant;
use fissile_wire::signing::SECRET_NAME;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Secret, Service, ServiceAccount};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::values::{self, Found};
use super::{Finding, Impact};
use crate::cluster::{Cluster, found};
use crate::json::{Fields, members};
use crate::kind::API_VERSION;
use crate::object;
use crate::takeover::fission::{EXECUTOR, KAFKA, ROUTER, ROUTER_INTERNAL, STORAGE, Scope, Workload};
use crate::takeover::{api, release};

/// Where a component's variables hold values of the chart.
const VARIABLES: [(&str, &str, &str); 17] = [
    (EXECUTOR, "FISSION_DEFAULT_NAMESPACE", "defaultNamespace"),
    (EXECUTOR, "FISSION_FUNCTION_NAMESPACE", "functionNamespace"),
    (EXECUTOR, "FISSION_BUILDER_NAMESPACE", "builderNamespace"),
    (EXECUTOR, "FISSION_TENANCY_MODE", "tenancy.mode"),
    (ROUTER, "OTEL_EXPORTER_OTLP_ENDPOINT", "openTelemetry.otlpCollectorEndpoint"),
    (ROUTER, "OTEL_EXPORTER_OTLP_INSECURE", "openTelemetry.otlpInsecure"),
    (ROUTER, "OTEL_EXPORTER_OTLP_HEADERS", "openTelemetry.otlpHeaders"),
    (ROUTER, "OTEL_TRACES_SAMPLER", "openTelemetry.tracesSampler"),
    (ROUTER, "OTEL_TRACES_SAMPLER_ARG", "openTelemetry.tracesSamplingRate"),
    (STORAGE, "STORAGE_S3_BUCKET_NAME", "persistence.s3.bucketName"),
    (STORAGE, "STORAGE_S3_SUB_DIR", "persistence.s3.subDir"),
    (STORAGE, "STORAGE_S3_ENDPOINT", "persistence.s3.endPoint"),
    (STORAGE, "STORAGE_S3_REGION", "persistence.s3.region"),
    (STORAGE, "STORAGE_S3_ACCESS_KEY_ID", "persistence.s3.accessKeyId"),
    (STORAGE, "STORAGE_S3_SECRET_ACCESS_KEY", "persistence.s3.secretAccessKey"),
    (KAFKA, "MESSAGE_QUEUE_URL", "kafka.brokers"),
    (KAFKA, "TLS_ENABLED", "kafka.authentication.tls.enabled"),
];
/// The account of Fission's function pods. Ours have none.
const FUNCTION_ACCOUNT: &str = "fission-fetcher";
/// Parts of the annotations that give an account a role in a cloud.
const CLOUD_ROLES: [&str; 3] = ["amazonaws.com/role", "iam.gke.io/", "azure.workload.identity/"];
const GITOPS_MARKS: [&str; 3] = ["argocd.argoproj.io/", "helm.toolkit.fluxcd.io/", "kustomize.toolkit.fluxcd.io/"];

pub struct Settings {
    /// For Fissile's chart. They hold no credentials, but name these Secrets.
    pub values: Value,
    pub secrets: Vec<Secret>,
    pub scope: Scope,
    pub release: Option<String>,
    pub findings: Vec<Finding>,
}

impl Settings {
    pub async fn read(cluster: &Cluster, namespace: &str) -> Result<Self> {
        let here = Some(namespace);
        let executor = Workload::find(cluster, namespace, EXECUTOR).await?.context("Fission's executor is gone")?;
        let name = executor.metadata.annotations.as_ref().and_then(|it| it.get(release::NAME_ANNOTATION)).cloned();
        let revision = match &name {
            Some(name) => release::revisions(cluster, namespace, name).await?.pop(),
            None => None,
        };
        let (defaults, given) = revision.as_ref().map(release::Revision::values).transpose()?.unwrap_or_default();
        let mut values = defaults.clone();
        merge(&mut values, &given);
        read_workloads(cluster, namespace, &mut values).await?;
        read_config_maps(cluster, namespace, &mut values).await?;

        let internal = api::find::<Service>(cluster, here, ROUTER_INTERNAL).await?;
        let has_key = api::find::<Secret>(cluster, here, SECRET_NAME).await?.is_some();
        if internal.is_some() && !has_key {
            values.set("internalAuth.enabled", false);
        }
        let tenants = found(cluster.read_all(&format!("/apis/{API_VERSION}/fissiontenants"), None).await)?;
        let tenants: Vec<FissionTenant> = object::read_all(&tenants.unwrap_or_default())?;
        let found = Found {
            values,
            changed: values::changed(&given, &defaults, ""),
            router: api::get(cluster, here, ROUTER).await.context("cannot read Fission's Service router")?,
            internal,
            login: api::find(cluster, here, ROUTER).await?,
            tenants: tenants.into_iter().map(|tenant| tenant.spec.namespace).collect(),
        };
        let mut settings = values::map(&found, namespace);
        settings.release = name.filter(|_| revision.is_some());
        settings.findings.extend(gitops(&executor));
        settings.findings.extend(function_accounts(cluster, &settings.scope).await?);
        Ok(settings)
    }
}

fn merge(values: &mut Value, given: &Value) {
    match given {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, given)| merge(members(values).entry(key).or_insert(Value::Null), given));
        }
        other => *values = other.clone(),
    }
}

async fn read_workloads(cluster: &Cluster, namespace: &str, values: &mut Value) -> Result<()> {
    for component in [EXECUTOR, ROUTER, STORAGE, KAFKA] {
        let Some(workload) = Workload::find(cluster, namespace, component).await? else { continue };
        for (_, variable, path) in VARIABLES.iter().filter(|(of, ..)| *of == component) {
            if let Some(text) = workload.setting(variable) {
                values.set(path, text.parse::<bool>().map_or_else(|_| json!(text), Value::from));
            }
        }
        match component {
            EXECUTOR => {
                let served = workload.setting("FISSION_RESOURCE_NAMESPACES");
                values.set_given("additionalFissionNamespaces", &served.map(|it| it.split(',').collect::<Vec<_>>()));
            }
            ROUTER if workload.variable("JWT_SIGNING_KEY").is_some() => values.set("authentication.enabled", true),
            KAFKA => values.set("kafka.enabled", true),
            STORAGE if workload.setting("STORAGE_S3_BUCKET_NAME").is_some() => {
                values.set("persistence.storageType", "s3")
            }
            STORAGE => {
                let Some(name) = workload.claim() else { continue };
                let claim = api::find::<PersistentVolumeClaim>(cluster, Some(namespace), name).await?;
                let spec = claim.and_then(|claim| claim.spec).unwrap_or_default();
                let size = spec.resources.and_then(|resources| resources.requests?.remove("storage"));
                values.set_given("persistence.size", &size.map(|size| size.0));
                values.set_given("persistence.storageClass", &spec.storage_class_name);
            }
            _ => {}
        }
    }
    Ok(())
}

async fn read_config_maps(cluster: &Cluster, namespace: &str, values: &mut Value) -> Result<()> {
    let text = async |name| -> Result<Option<String>> {
        let config_map = api::find::<ConfigMap>(cluster, Some(namespace), name).await?;
        Ok(config_map.and_then(|config_map| config_map.data?.into_values().next()))
    };
    if let Some(text) = text("runtime-podspec-patch").await? {
        let spec: Value = serde_saphyr::from_str(&text).context("cannot read the ConfigMap runtime-podspec-patch")?;
        values.set("runtimePodSpec", json!({"enabled": true, "podSpec": spec}));
    }
    let features = text("feature-config").await?.and_then(|text| BASE64_STANDARD.decode(text.trim()).ok());
    if let Some(features) = features.and_then(|yaml| serde_saphyr::from_slice::<Value>(&yaml).ok()) {
        features.pairs("auth").for_each(|(key, value)| values.entry("authentication")[key] = value.clone());
    }
    Ok(())
}

fn gitops(executor: &Workload) -> Option<Finding> {
    let marks = [&executor.metadata.labels, &executor.metadata.annotations];
    let mut keys = marks.into_iter().flatten().flat_map(|marks| marks.keys());
    keys.any(|key| GITOPS_MARKS.iter().any(|start| key.starts_with(start))).then(|| {
        let mut finding = Finding::new("GitOps");
        let note = "a tool syncs Fission's own Deployments and CRDs; suspend that first, or it undoes the takeover";
        finding.note(Impact::Differs, note);
        finding
    })
}

async fn function_accounts(cluster: &Cluster, scope: &Scope) -> Result<Vec<Finding>> {
    let named = Some(("fieldSelector", &*format!("metadata.name={FUNCTION_ACCOUNT}")));
    let accounts: Vec<ServiceAccount> =
        crate::object::read_all(&cluster.read_all("/api/v1/serviceaccounts", named).await?)?;
    let judge = |account: &ServiceAccount| {
        let mut finding = Finding::new(api::title(account));
        if account.annotations().keys().any(|key| CLOUD_ROLES.iter().any(|part| key.contains(part))) {
            let note = "functions lose its cloud role; give them an account of their own, with serviceAccountName";
            finding.note(Impact::Lost, note);
        }
        if account.image_pull_secrets.iter().flatten().next().is_some() {
            let note = "pods do not get its pull secrets; name them in functionPods.spec.imagePullSecrets";
            finding.note(Impact::Differs, note);
        }
        (!finding.notes.is_empty()).then_some(finding)
    };
    Ok(accounts.iter().filter(|it| scope.includes(&it.namespace().unwrap_or_default())).filter_map(judge).collect())
}
