use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use fissile_crds::{FunctionVersion, Package};
use fissile_wire::store::{self, BadKey, Sha256};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::code::{self, Bundle};
use crate::help::example;
use crate::kind::Kind;
use crate::session::Session;
use crate::table::{self, Format};
use crate::verbs::{Output, names};
use crate::{gateway, object};

#[derive(Subcommand)]
pub enum Command {
    /// Put a file in the store; it stays until the volume is nearly full
    #[command(after_help = example("fissile archive upload --name shop.zip"))]
    Upload {
        /// The file
        #[arg(long, value_name = "FILE")]
        name: PathBuf,
    },
    /// List the IDs of the namespace's archives
    #[command(after_help = example("fissile archive list -o wide"))]
    List(Output),
    /// Download an archive
    #[command(after_help = example("fissile archive download --id $ID -o shop.zip"))]
    Download {
        #[command(flatten)]
        archive: Id,
        /// The file to write, or - [default: the ID]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Print the URL by which a Package, --deploy or --src names an archive
    #[command(after_help = example("fissile archive get-url --id $ID"))]
    GetUrl(Id),
    /// Delete an archive that no Package or version uses
    #[command(after_help = example("fissile archive delete --id $ID"))]
    Delete(Id),
}

#[derive(Args)]
pub struct Id {
    /// The archive's sha256
    #[arg(long, value_parser = id)]
    id: Sha256,
}

fn id(text: &str) -> Result<Sha256, BadKey> {
    store::parse_url(text).map_or_else(|| text.parse(), Ok)
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (cluster, namespace) = (session.cluster().await?, session.namespace.as_str());
        match self {
            Self::Upload { name } => {
                let bundle = Bundle::of_file(&name)?;
                gateway::upload(cluster, namespace, &bundle, &name.to_string_lossy()).await?;
                say!("File successfully uploaded with ID: {}", bundle.sha256);
            }
            Self::List(Output { format }) => {
                let archives = gateway::list(cluster, namespace).await?.into_iter().map(|archive| Row {
                    id: archive.key.sha256().to_string(),
                    size: archive.size,
                    stored_at: Timestamp::from_second(archive.stored_at).unwrap_or_default(),
                });
                print_archives(&archives.collect::<Vec<_>>(), format)?;
            }
            Self::Download { archive: Id { id }, output } => {
                let path = output.unwrap_or_else(|| id.as_str().into());
                code::save(gateway::download(cluster, namespace, &id).await?, Some(&path)).await?;
                if path.as_os_str() != "-" {
                    say!("File download complete. File name: {}", path.display());
                }
            }
            Self::GetUrl(Id { id }) => {
                let is_stored = gateway::list(cluster, namespace).await?.iter().any(|it| *it.key.sha256() == id);
                ensure!(is_stored, "namespace {namespace} has no archive {id}");
                say!("URL: {}", store::url(&id));
            }
            Self::Delete(Id { id }) => {
                let mut users = cluster.list(Kind::Package, Some(namespace)).await?;
                users.retain(|package| object::read(package).is_ok_and(|package| uses(package, &id)));
                let mut versions = cluster.list(Kind::FunctionVersion, Some(namespace)).await?;
                versions.retain(|version| object::read(version).is_ok_and(|version| is_pinned_by(&version, &id)));
                users.extend(versions);
                ensure!(users.is_empty(), "the archive is used by {}", names(&users));
                gateway::delete(cluster, namespace, &id).await?;
                say!("Deleted archive with id: {id}");
            }
        }
        Ok(())
    }
}

fn uses(Package { spec, status, .. }: Package, archive: &Sha256) -> bool {
    let status = status.unwrap_or_default();
    let stored = status.artifact.into_iter().chain(status.source).map(|artifact| artifact.sha256);
    stored.chain([spec.source.url, spec.deployment.url]).any(|text| id(&text).is_ok_and(|id| id == *archive))
}

fn is_pinned_by(version: &FunctionVersion, archive: &Sha256) -> bool {
    version.spec.code().is_some_and(|code| code.sha256() == archive.as_str())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: String,
    size: u64,
    stored_at: Timestamp,
}

fn print_archives(archives: &[Row], format: Format) -> Result<()> {
    let wide = |row: &Row| vec![row.id.clone(), row.size.to_string(), table::age(row.stored_at)];
    match format {
        Format::Table => table::print_rows(&["ARCHIVES"], archives.iter().map(|row| vec![row.id.clone()]).collect()),
        Format::Wide => table::print_rows(&["ARCHIVES", "BYTES", "AGE"], archives.iter().map(wide).collect()),
        Format::Name => archives.iter().for_each(|row| say!("{}", row.id)),
        Format::Json | Format::Yaml => table::print_document(json!(archives), format)?,
    }
    Ok(())
}
