mod call;
mod calls;
mod change;
pub mod check;
mod configuration;
mod dead_letters;
pub mod describe;
mod durable_flags;
mod flags;
mod invocation;
mod keys;
mod log;
mod rollback;
mod versions;

use anyhow::{Context, Result};
pub use call::{CallFlags, call, request_uri};
use clap::Subcommand;
use fissile_crds::{Code, Function, FunctionVersion};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::package;
use super::pin::Pin;
use crate::cluster::logs;
use crate::help::{example, required};
use crate::kind::Kind;
use crate::session::Session;
use crate::verbs::{Delete, Get, List, Named, Wait, names, referring};
use crate::{code, gateway, object, output, table};

const KIND: Kind = Kind::Function;

#[derive(Subcommand)]
pub enum Command {
    /// Create a function, with its package and, if asked, its route
    #[command(after_help = example("fissile fn create --name hello --env python --code hello.py --url /hello --check"))]
    Create(change::Create),
    /// Change a function or its code
    #[command(after_help = example("fissile fn update --name hello --code hello.py --check"))]
    Update(change::Update),
    /// Create a function from an image that serves HTTP
    #[command(visible_alias = "runc", mut_arg("image", required))]
    #[command(after_help = example("fissile fn run-container --name web --image nginx --port 80"))]
    RunContainer(change::Container),
    /// Change a function that runs an image
    #[command(visible_alias = "updatec", after_help = example("fissile fn update-container --name web --maxscale 4"))]
    UpdateContainer(change::Container),
    /// Print a function's code, or with -o the object
    #[command(after_help = example("fissile fn get --name hello"))]
    Get {
        #[command(flatten)]
        get: Get,
        #[command(flatten)]
        pin: Pin,
    },
    /// Show a function's name, environment, labels and annotations
    #[command(after_help = example("fissile fn getmeta --name hello"))]
    Getmeta(Get),
    /// Show why a function answers or does not: its environment, build, pods, triggers and events
    #[command(after_help = example("fissile fn describe --name hello"))]
    Describe {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        pin: Pin,
    },
    /// Delete a function with its versions and aliases; its package and triggers stay
    #[command(after_help = example("fissile fn delete --name hello"))]
    Delete(Delete),
    /// List functions
    #[command(after_help = example("fissile fn list -o wide"))]
    List(List),
    /// Call a function, which needs no route, and print its response
    #[command(after_help = example("fissile fn test --name hello --method POST --body hi -q lang=en"))]
    Test(call::Test),
    /// Follow or cancel an asynchronous call
    #[command(subcommand)]
    Invocation(invocation::Command),
    /// Manage dead letters: the calls and events that were given up
    #[command(subcommand)]
    Dlq(dead_letters::Command),
    /// Read and write a function's keyed state
    #[command(subcommand)]
    State(keys::Command),
    /// List recent calls: the failures, and a sample of the rest
    #[command(after_help = example("fissile fn calls --name hello --failed --since 1h"))]
    Calls(calls::Calls),
    /// Print the output of all of a function's pods, also of those that are gone
    #[command(visible_alias = "logs", after_help = example("fissile fn log --name hello --follow"))]
    Log(log::Log),
    /// List a function's pods
    #[command(visible_aliases = ["pod", "po"], after_help = example("fissile fn pods --name hello"))]
    Pods {
        #[command(flatten)]
        get: Get,
        #[command(flatten)]
        pin: Pin,
    },
    /// Go back to the code and settings that were served before, or move an alias back; repeat it to go further
    #[command(after_help = example("fissile fn rollback --name hello"))]
    Rollback(rollback::Rollback),
    /// Keep the function as it is now, as a version that never changes
    #[command(after_help = example("fissile fn publish --name hello --description 'Greets by name'"))]
    Publish(versions::Publish),
    /// List a function's versions
    #[command(after_help = example("fissile fn versions --name hello -o wide"))]
    Versions(Get),
    /// Delete the old versions that nothing names
    #[command(after_help = example("fissile fn gc-versions --name hello --keep 3"))]
    GcVersions(versions::Collect),
    /// Wait for a condition
    #[command(after_help = example("fissile fn wait --name hello --for condition=Ready"))]
    Wait(Wait),
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create(flags) => flags.run(session).await,
            Self::Update(flags) => flags.run(session).await,
            Self::RunContainer(flags) => flags.create(session).await,
            Self::UpdateContainer(flags) => flags.update(session).await,
            Self::Get { get, pin } => match (pin.version(session, &get.named.name).await?, get.output.format) {
                (Some(version), table::Format::Table) => print_pinned_code(session, &version).await,
                (Some(version), format) => table::print_document(json!(version), format),
                (None, table::Format::Table) => print_code(session, &get.named.get_as(session).await?).await,
                (None, _) => get.run(session, KIND).await,
            },
            Self::Getmeta(get) => get.show(session, KIND, print_metadata).await,
            Self::Describe { named, pin } => match pin.version(session, &named.name).await? {
                Some(version) => describe::version(session.cluster().await?, &version).await,
                None => describe::run(session, &named.get_as(session).await?).await,
            },
            Self::Delete(delete) => {
                warn_of_versions(session, delete.name.as_deref().unwrap_or_default()).await;
                delete.run(session, KIND, true).await?;
                let triggers = triggers_of(session, delete.name.as_deref().unwrap_or_default()).await;
                let triggers: Vec<_> = triggers.into_iter().flat_map(|(_, found)| found.unwrap_or_default()).collect();
                if !triggers.is_empty() {
                    warning!("these still lead to it: {}", names(&triggers));
                }
                Ok(())
            }
            Self::List(list) => list.run(session, KIND).await,
            Self::Test(flags) => flags.run(session).await,
            Self::Invocation(command) => command.run(session).await,
            Self::Dlq(command) => command.run(session).await,
            Self::State(command) => command.run(session).await,
            Self::Calls(flags) => flags.run(session).await,
            Self::Log(flags) => flags.run(session).await,
            Self::Pods { get, pin } => {
                let function = get.named.get_as(session).await?;
                let version = pin.version(session, &get.named.name).await?.map(|version| version.name_any());
                let pods = logs::pods_of(session.cluster().await?, &function, version.as_deref()).await?;
                table::print_pods(pods, get.output.format)
            }
            Self::Rollback(flags) => flags.run(session).await,
            Self::Publish(flags) => flags.run(session).await,
            Self::Versions(get) => versions::list(session, &get).await,
            Self::GcVersions(flags) => flags.run(session).await,
            Self::Wait(wait) => wait.run(session, KIND).await,
        }
    }
}

async fn print_code(session: &Session, function: &Function) -> Result<()> {
    let name = function.package_name().context("this function runs an image, and has no code")?;
    let package = session.cluster().await?.get_as(&session.namespace, &name).await?;
    code::save(package::deployment(session, &package).await?, None).await
}

async fn print_pinned_code(session: &Session, version: &FunctionVersion) -> Result<()> {
    match version.spec.code() {
        Some(Code::Literal(bytes)) => output::write(bytes),
        Some(Code::Stored(artifact)) => {
            let chunks =
                gateway::download(session.cluster().await?, &session.namespace, &artifact.sha256.parse()?).await?;
            code::save(chunks, None).await?;
        }
        None => print_code(session, &version.function()).await?,
    }
    Ok(())
}

async fn warn_of_versions(session: &Session, function: &str) {
    let of_kind = async |kind| referring(session, kind, (KIND, function)).await.unwrap_or_default();
    let (versions, aliases) = (of_kind(Kind::FunctionVersion).await, of_kind(Kind::FunctionAlias).await);
    if !versions.is_empty() {
        let aliases = if aliases.is_empty() { String::new() } else { format!(", and {}", names(&aliases)) };
        warning!("this also deletes its {} versions{aliases}", versions.len());
    }
}

async fn triggers_of(session: &Session, function: &str) -> Vec<(Kind, Result<Vec<Value>>)> {
    let kinds = Kind::ALL.iter().copied().filter(|kind| match kind {
        Kind::HttpTrigger | Kind::TimeTrigger | Kind::KubernetesWatchTrigger | Kind::MessageQueueTrigger => true,
        Kind::Environment
        | Kind::Package
        | Kind::Function
        | Kind::FunctionVersion
        | Kind::FunctionAlias
        | Kind::CanaryConfig => false,
    });
    futures::future::join_all(kinds.map(async |kind| (kind, referring(session, kind, (KIND, function)).await))).await
}

fn print_metadata(document: Value) -> Result<()> {
    let function: Function = object::read(&document)?;
    say!("Name: {}\nEnvironment: {}", function.name_any(), function.spec.environment.name);
    for (heading, pairs) in [("Labels", function.labels()), ("Annotations", function.annotations())] {
        if !pairs.is_empty() {
            say!("{heading}:");
            pairs.iter().for_each(|(key, value)| say!("  {key}={value}"));
        }
    }
    Ok(())
}
