//! Copies archives from Fission's storage to the store, and notes each copy in its Package's status.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fissile_crds::{Archive, ArchiveCopy, Artifact, Content, InheritedBuild, Kind, Origin, Package, build_status};
use fissile_unpack::{Format, Limits};
use fissile_wire::signing::Signer;
use fissile_wire::store::DEFAULT_MAX_ARCHIVE_BYTES;
use futures::{StreamExt, TryStreamExt, stream};
use http::{Request, StatusCode};
use http_body_util::Empty;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tempfile::NamedTempFile;
use tokio::time::timeout;
use url::Url;

use super::handover;
use crate::cluster::Cluster;
use crate::code::Bundle;
use crate::gateway;
use crate::resource::escaped;
use crate::takeover::fission::{self, STORAGE, Scope, Workload};
use crate::takeover::{Takeover, api, objects, port_forward};

const STORAGE_PORT: u16 = 8000;
const AT_ONCE: usize = 4;
const LONGEST_STALL: Duration = Duration::from_secs(60);

/// Copies what the store lacks, so it is quick when it has run before.
pub async fn copy(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    let cluster = &takeover.cluster;
    let workload = Workload::find(cluster, &takeover.namespace, STORAGE).await?;
    let pods = match &workload {
        Some(workload) => workload.pods(cluster).await?,
        None => Vec::new(),
    };
    let mut packages: Vec<Package> = objects::served(cluster, scope).await?;
    let bucket = workload.as_ref().and_then(|it| it.setting("STORAGE_S3_BUCKET_NAME"));
    packages.retain(|package| archives_of(package).iter().any(|archive| id_in_storage(archive, bucket).is_some()));

    let copier = Copier {
        cluster,
        storage: pods.into_iter().find(fission::is_ready),
        signer: port_forward::signer(cluster, &takeover.namespace).await?.map(|it| it.for_fission_storage()),
        bucket,
        stored: stored_in(takeover, packages.iter().filter_map(Package::namespace).collect()).await?,
        inherits_builds: !handover::is_given(takeover, Kind::Package).await?,
    };
    let copies = stream::iter(&packages).map(|package| copier.copy_package(package)).buffer_unordered(AT_ONCE);
    let problems = copies.try_concat().await?;
    takeover.refuse_unless_forced("cannot copy these archives", &problems)?;
    note!("  The store has the archives of {} Packages", packages.len().saturating_sub(problems.len()));
    Ok(())
}

/// A store that has only just become ready is not behind its Service yet, so this asks until it answers.
async fn stored_in(takeover: &Takeover<'_>, mut namespaces: BTreeSet<String>) -> Result<BTreeSet<(String, String)>> {
    let mut stored = BTreeSet::new();
    let failure = async || {
        while let Some(namespace) = namespaces.first() {
            match gateway::list(&takeover.cluster, namespace).await {
                Ok(listed) => stored.extend(listed.iter().map(|it| (namespace.clone(), it.key.sha256().to_string()))),
                Err(error) => return Ok(vec![format!("{error:#}")]),
            }
            namespaces.pop_first();
        }
        Ok(Vec::new())
    };
    takeover.wait_for("the store", failure).await?;
    Ok(stored)
}

fn archives_of(package: &Package) -> [&Archive; 2] {
    [&package.spec.source, &package.spec.deployment]
}

/// What `storagesvc` calls an archive, if it keeps it. On S3, Fission's command line writes the bucket's own URL.
fn id_in_storage(archive: &Archive, bucket: Option<&str>) -> Option<String> {
    let Some(Content::Url(url)) = archive.content() else { return None };
    if archive.is_in_fission_storage() {
        return Url::parse(url).ok()?.query_pairs().find(|(key, _)| key == "id").map(|(_, id)| id.into_owned());
    }
    url.strip_prefix(&format!("https://{}.s3.amazonaws.com/", bucket?)).map(String::from)
}

struct Copier<'a> {
    cluster: &'a Cluster,
    storage: Option<Pod>,
    signer: Option<Signer>,
    bucket: Option<&'a str>,
    /// The namespace and digest of all that the store has.
    stored: BTreeSet<(String, String)>,
    /// Once the operator runs Packages, a deployment may be the build of an older source.
    inherits_builds: bool,
}

impl Copier<'_> {
    /// Gives the reasons for which archives could not be copied.
    async fn copy_package(&self, package: &Package) -> Result<Vec<String>> {
        let (namespace, mut copies, mut problems) = (package.namespace().unwrap_or_default(), Vec::new(), Vec::new());
        for (field, archive) in ["source", "deployment"].into_iter().zip(archives_of(package)) {
            let Some(id) = id_in_storage(archive, self.bucket) else { continue };
            let what = format!("the {field} of {}", api::title(package));
            let is_stored = |copy: &&Artifact| self.stored.contains(&(namespace.clone(), copy.sha256.clone()));
            let artifact = match package.copy_of(archive).filter(is_stored) {
                Some(copy) => Ok(copy.clone()),
                None => self.copy_archive(&namespace, archive, &id, &what).await,
            };
            match artifact {
                Ok(artifact) => copies.push(ArchiveCopy { url: archive.url.clone(), artifact }),
                Err(error) => problems.push(format!("{what}: {error:#}")),
            }
        }

        let build = inherited_build(package, &copies).filter(|_| self.inherits_builds);
        let record = |package: &mut Package| {
            let status = package.status.get_or_insert_default();
            status.copies = copies;
            if let Some(build) = build {
                status.artifact = Some(build.artifact.clone());
                status.inherited_build = Some(build);
            }
        };
        api::patch_status(self.cluster, package, record).await?;
        Ok(problems)
    }

    /// The store checks the digest again as it writes.
    async fn copy_archive(&self, namespace: &str, archive: &Archive, id: &str, what: &str) -> Result<Artifact> {
        let file = self.download(id).await?;
        let bundle = Bundle::of_file(file.path())?;
        let found = bundle.sha256.as_str();
        if let Some(expected) = archive.sha256().filter(|expected| expected != found) {
            bail!("its sha256 is {found}, but the Package says {expected}");
        }
        if Format::of(File::open(file.path())?)?.is_some() {
            fissile_unpack::inspect(BufReader::new(File::open(file.path())?), Limits::default())?;
        }
        gateway::upload(self.cluster, namespace, &bundle, what).await?;
        Ok(Artifact { sha256: found.to_owned(), size: bundle.size })
    }

    async fn download(&self, id: &str) -> Result<NamedTempFile> {
        let pod = self.storage.as_ref().context("Fission's storagesvc has no ready pod")?;
        let request = Request::get(format!("/v1/archive?id={}", escaped(id))).body(Empty::new())?;
        let response = port_forward::send(self.cluster, (pod, STORAGE_PORT), self.signer.as_ref(), request).await?;
        ensure!(response.status() == StatusCode::OK, "Fission's storagesvc answered {}", response.status());

        let (mut chunks, mut size) = (gateway::chunks_of(response), 0);
        let mut file = NamedTempFile::new().context("cannot make a temporary file")?;
        while let Some(chunk) = timeout(LONGEST_STALL, chunks.try_next()).await.context("the download stalled")?? {
            size += chunk.len() as u64;
            ensure!(size <= DEFAULT_MAX_ARCHIVE_BYTES, "it is larger than {DEFAULT_MAX_ARCHIVE_BYTES} bytes");
            file.write_all(&chunk).context("cannot write a temporary file")?;
        }
        ensure!(size > 0, "it is empty");
        Ok(file)
    }
}

/// The copy of the deployment, if Fission has made that of the present source.
fn inherited_build(package: &Package, copies: &[ArchiveCopy]) -> Option<InheritedBuild> {
    let is_built = matches!(package.origin(), Some(Origin::Source(_)))
        && build_status::SETTLED.contains(&&*package.status.as_ref()?.buildstatus);
    let copy = copies.iter().find(|copy| is_built && copy.url == package.spec.deployment.url)?;
    Some(InheritedBuild { generation: package.metadata.generation?, artifact: copy.artifact.clone() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_archive_is_known_by_the_url_of_storagesvc_or_of_its_bucket() {
        let id = |url: &str, bucket| id_in_storage(&Archive { url: url.into(), ..Archive::default() }, bucket);
        let on_volume = "http://storagesvc.fission/v1/archive?id=%2Ffission%2Ffission-functions%2Fa";
        assert_eq!(id(on_volume, None).unwrap(), "/fission/fission-functions/a");
        assert_eq!(id("https://code.s3.amazonaws.com/folder/a", Some("code")).unwrap(), "folder/a");
        assert_eq!(id("https://other.s3.amazonaws.com/a", Some("code")), None);
        assert_eq!(id("https://files.example/v1/archive?id=a", None), None);
    }

    #[test]
    fn only_a_finished_build_is_inherited() {
        let url = "http://storagesvc.fission/v1/archive?id=a";
        let copies = [ArchiveCopy { url: url.into(), artifact: Artifact { sha256: "a".into(), size: 1 } }];
        let inherited = |source: &str, buildstatus: &str| {
            let spec = json!({"source": {"url": source}, "deployment": {"url": url}});
            let package = json!({"metadata": {"generation": 2}, "spec": spec, "status": {"buildstatus": buildstatus}});
            inherited_build(&serde_json::from_value(package).unwrap(), &copies).map(|build| build.generation)
        };
        assert_eq!(inherited("http://files/a", "succeeded"), Some(2));
        assert_eq!([inherited("http://files/a", "pending"), inherited("", "none")], [None, None]);
    }
}
