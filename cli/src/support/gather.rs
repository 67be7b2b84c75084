//! Reads the parts of a dump. One that cannot be read is named, and does not stop the others.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use fissile_crds::{Kind, labels};
use fissile_mask::Mask;
use futures::{StreamExt, stream};
use http::Request;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::ResourceExt;
use kube::client::Body;
use serde_json::{Value, json};

use super::redact::redact;
use crate::cluster::{Cluster, collect, core_path, refusal};
use crate::json::Fields;
use crate::resource::{Resource, escaped};
use crate::session::install_namespace;
use crate::{gateway, object, table};

const LOG_LINES: usize = 2000;
const LOG_BYTES: usize = 1 << 20;
/// Of each namespace. Those that are not Ready come first.
const PODS_WITH_LOGS: usize = 50;
const LOG_READERS: usize = 8;
/// Masking takes many times the memory of its text.
const MASKED_AT_ONCE: usize = 200;
const OF_THE_PLATFORM: &str = "app.kubernetes.io/name=fissile";
/// Helm keeps a release in such a Secret, compressed. No program is given it.
const NO_HELM_RELEASE: (&str, &str) = ("fieldSelector", "type!=helm.sh/release.v1");

/// The API's prefix, the plural, and whether only Fissile's own are of interest.
const BUILT_IN: [(&str, &str, bool); 8] = [
    ("/apis/apps/v1", "deployments", true),
    ("/api/v1", "services", true),
    ("/apis/autoscaling/v2", "horizontalpodautoscalers", true),
    ("/apis/networking.k8s.io/v1", "networkpolicies", false),
    ("/api/v1", "persistentvolumeclaims", false),
    ("/api/v1", "resourcequotas", false),
    ("/api/v1", "limitranges", false),
    ("/api/v1", "events", false),
];

pub struct Dump<'a> {
    cluster: &'a Cluster,
    folder: &'a Path,
    missing: Vec<String>,
}

impl<'a> Dump<'a> {
    /// Writes the install's namespace, and `only` or else each that has our objects. Gives the number of parts that
    /// are missing.
    pub async fn gather(cluster: &'a Cluster, only: Option<&str>, folder: &'a Path) -> Result<usize> {
        let mut dump = Self { cluster, folder, missing: Vec::new() };
        dump.versions().await?;
        for (name, path) in [("nodes", "/api/v1/nodes"), ("fissiontenants", "/apis/fission.io/v1/fissiontenants")] {
            dump.objects(&format!("cluster/{name}.yaml"), path, None, &Mask::default()).await?;
        }
        let mut namespaces = match only {
            Some(namespace) => BTreeSet::from([namespace.to_owned()]),
            None => dump.namespaces_in_use().await,
        };
        let install = install_namespace();
        namespaces.remove(&install);

        // The platform's logs may quote a function of any namespace.
        let mut all_values = Vec::new();
        for namespace in &namespaces {
            let values = dump.secret_values(namespace).await;
            dump.namespace(namespace, values.as_deref().map(Mask::new), &[labels::MANAGED_BY_FISSILE]).await?;
            all_values.extend(values.unwrap_or_default());
        }
        let mask = dump.secret_values(&install).await.map(|own| Mask::new(own.into_iter().chain(all_values)));
        dump.namespace(&install, mask, &[OF_THE_PLATFORM, labels::MANAGED_BY_FISSILE]).await?;

        if !dump.missing.is_empty() {
            dump.write("missing.txt", &(dump.missing.join("\n") + "\n"))?;
        }
        Ok(dump.missing.len())
    }

    /// A cluster that does not answer this fails the dump.
    async fn versions(&mut self) -> Result<()> {
        let kubernetes = self.cluster.probe("/version").await?;
        let operator = gateway::operator_version(self.cluster).await;
        let operator = self.or_missing("the operator's version", operator);
        let versions = json!({"client": env!("CARGO_PKG_VERSION"), "operator": operator, "kubernetes": kubernetes});
        self.write("versions.yaml", &table::yaml(&[versions])?)
    }

    async fn namespaces_in_use(&mut self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for kind in [Kind::Environment, Kind::Function] {
            let listed = self.cluster.list(kind, None).await;
            let what = format!("the namespaces with {} (name one with --namespace)", kind.plural());
            found.extend(self.or_missing(&what, listed).iter().flatten().map(|object| object.namespace().to_owned()));
        }
        found
    }

    async fn secret_values(&mut self, namespace: &str) -> Option<Vec<Vec<u8>>> {
        let listed = self.cluster.read_all(&core_path(namespace, "secrets"), Some(NO_HELM_RELEASE)).await;
        let secrets = listed.and_then(|listed| object::read_all::<Secret>(&listed));
        let what = format!("the logs of namespace {namespace}, since its Secrets cannot be read to hide them");
        let values = self.or_missing(&what, secrets)?.into_iter().flat_map(|secret| secret.data.unwrap_or_default());
        // A token's Secret also holds its namespace's name.
        Some(values.map(|(_, value)| value.0).filter(|value| value != namespace.as_bytes()).collect())
    }

    /// Without a `mask` there are no logs. `selectors` pick our pods and what belongs to them.
    async fn namespace(&mut self, namespace: &str, mask: Option<Mask>, selectors: &[&str]) -> Result<()> {
        note!("reading namespace {namespace}");
        let (folder, has_logs) = (format!("namespaces/{}", escaped(namespace)), mask.is_some());
        let mask = &mask.unwrap_or_default();
        for kind in Kind::ALL {
            let path = Resource::from(*kind).collection(Some(namespace));
            self.objects(&format!("{folder}/{}.yaml", kind.plural()), &path, None, mask).await?;
        }
        for (api, plural, is_only_ours) in BUILT_IN {
            let path = format!("{api}/namespaces/{}/{plural}", escaped(namespace));
            self.objects(&format!("{folder}/{plural}.yaml"), &path, is_only_ours.then_some(selectors), mask).await?;
        }
        let (file, path) = (format!("{folder}/pods.yaml"), core_path(namespace, "pods"));
        let pods = object::read_all(&self.objects(&file, &path, Some(selectors), mask).await?)?;
        if has_logs { self.logs(&folder, pods, mask).await } else { Ok(()) }
    }

    async fn objects(&mut self, file: &str, path: &str, selectors: Option<&[&str]>, mask: &Mask) -> Result<Vec<Value>> {
        let mut objects = Vec::<Value>::new();
        for selector in selectors.unwrap_or(&[""]) {
            let listed = self.cluster.read_all(path, Some(("labelSelector", selector))).await;
            let known: BTreeSet<_> = objects.iter().map(|object| object.name().to_owned()).collect();
            objects.extend(self.or_missing(file, listed).into_iter().flatten().filter(|it| !known.contains(it.name())));
        }
        if !objects.is_empty() {
            let mut shown = objects.clone();
            shown.iter_mut().for_each(redact);
            let parts = shown.chunks(MASKED_AT_ONCE).map(|part| Ok(mask.apply(&table::yaml(part)?)));
            self.write(file, &parts.collect::<Result<Vec<_>>>()?.join("---\n"))?;
        }
        Ok(objects)
    }

    async fn logs(&mut self, folder: &str, mut pods: Vec<Pod>, mask: &Mask) -> Result<()> {
        let statuses = |pod: &Pod| {
            let status = pod.status.clone().unwrap_or_default();
            [status.init_container_statuses, status.container_statuses].into_iter().flatten().flatten()
        };
        pods.sort_by_key(|pod| statuses(pod).all(|it| it.ready && it.restart_count == 0));
        if pods.len() > PODS_WITH_LOGS {
            self.missing.push(format!("{folder}/logs: {} further pods", pods.len() - PODS_WITH_LOGS));
        }
        let mut logs = Vec::new();
        for pod in pods.iter().take(PODS_WITH_LOGS) {
            for container in statuses(pod).filter(|status| status.container_id.is_some()) {
                let file = format!("{folder}/logs/{}/{}", pod.name_any(), container.name);
                let pods = core_path(&pod.namespace().unwrap_or_default(), "pods");
                let bounds = format!("tailLines={LOG_LINES}&limitBytes={LOG_BYTES}");
                let path = format!("{pods}/{}/log?container={}&{bounds}", pod.name_any(), container.name);
                if container.restart_count > 0 {
                    logs.push((format!("{file}.previous.log"), format!("{path}&previous=true")));
                }
                logs.push((format!("{file}.log"), path));
            }
        }
        let cluster = self.cluster;
        let read = |(file, path): (String, String)| async move { (file, read_log(cluster, &path).await) };
        let mut logs = stream::iter(logs).map(read).buffered(LOG_READERS);
        while let Some((file, text)) = logs.next().await {
            if let Some(text) = self.or_missing(&file, text) {
                self.write(&file, &mask.apply(&text))?;
            }
        }
        Ok(())
    }

    fn or_missing<T>(&mut self, what: &str, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.missing.push(format!("{what}: {error:#}"))).ok()
    }

    fn write(&self, file: &str, text: &str) -> Result<()> {
        let path = self.folder.join(file);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

async fn read_log(cluster: &Cluster, path: &str) -> Result<String> {
    let response = cluster.send(Request::get(path).body(Body::empty())?).await?;
    if !response.status().is_success() {
        return Err(refusal(response).await.into());
    }
    // The kubelet may go a little past `limitBytes`.
    Ok(String::from_utf8_lossy(&collect(response.into_body(), 2 * LOG_BYTES).await?).into_owned())
}
