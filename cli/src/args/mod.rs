//! The command tree.

mod fission_syntax;
pub mod reference;
mod unserved;

use std::ffi::OsString;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{alias, archive, canary, environment, function, httptrigger, install, mqtrigger, package};
use crate::commands::{init, tenant, timetrigger, topic, watch};
use crate::help::example;
use crate::session::{Globals, Session};
use crate::{console, output, serve, spec, support, takeover};

/// Serverless functions on Kubernetes
#[derive(Parser)]
#[command(name = "fissile", bin_name = "fissile", version, args_override_self = true)]
#[command(after_help = example("fissile fn create --name hello --env python --code hello.py --url /hello"))]
pub struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Manage the images that functions run in
    #[command(subcommand, visible_alias = "env")]
    Environment(environment::Command),
    /// Manage, call and inspect functions
    #[command(subcommand, visible_alias = "fn")]
    Function(FunctionCommand),
    /// Name the versions of a function, and move calls between them
    #[command(subcommand)]
    Alias(alias::Command),
    /// Manage code and its builds
    #[command(subcommand, visible_alias = "pkg")]
    Package(package::Command),
    /// Manage the URLs of functions
    #[command(subcommand, visible_aliases = ["ht", "route"])]
    Httptrigger(Box<httptrigger::Command>),
    /// Call functions on a schedule
    #[command(subcommand, visible_aliases = ["tt", "timer"])]
    Timetrigger(timetrigger::Command),
    /// Call functions when Kubernetes objects change
    #[command(subcommand, visible_alias = "w")]
    Watch(watch::Command),
    /// Call functions with the messages of a queue
    #[command(subcommand, visible_alias = "mqt")]
    Mqtrigger(mqtrigger::Command),
    /// Publish to the built-in topics, and look at their events
    #[command(subcommand, visible_alias = "topics")]
    Topic(topic::Command),
    /// Move a route's traffic to a new function in steps
    #[command(subcommand, visible_alias = "canary-config")]
    Canary(canary::Command),
    /// Manage the archives that a namespace has in the store
    #[command(subcommand, visible_alias = "ar")]
    Archive(archive::Command),
    /// Keep an application in a directory of files
    #[command(subcommand, visible_alias = "specs")]
    Spec(spec::Command),
    /// Write a project with one function and its route
    #[command(after_help = example("fissile init --runtime node shop"))]
    Init(init::Init),
    /// Run a file or a spec directory on this machine, with no cluster, and reload it at each edit
    #[cfg(unix)]
    #[command(after_help = example("fissile dev --code hello.py --url /hello"))]
    Dev(Box<crate::dev::Dev>),
    /// Log in to a router that asks for it
    #[command(subcommand)]
    Token(install::Token),
    /// Choose the namespaces that a limited install serves
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Gather what somebody who helps you needs to know
    #[command(subcommand)]
    Support(support::Command),
    /// Check that Fissile is installed and answers
    #[command(after_help = example("fissile check"))]
    Check(install::Check),
    /// Replace a running Fission, with no failed call
    #[command(subcommand)]
    Takeover(takeover::Command),
    /// Print the versions of this program and of the operator
    #[command(after_help = example("fissile version --client-only"))]
    Version(install::Version),
    /// Open a web page on which to watch, debug and edit functions, with the rights of the kubeconfig
    #[command(after_help = example("fissile console --namespace shop"))]
    Console(console::Flags),
    /// Serve the REST API, with the rights of the kubeconfig
    #[command(after_help = example("fissile serve --listen 127.0.0.1:8888"))]
    Serve(serve::Flags),
    /// Print a shell's completion script
    #[command(after_help = example("fissile completion bash"))]
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the reference page of the manual
    #[command(hide = true)]
    Reference,
}

#[derive(Subcommand)]
pub enum FunctionCommand {
    #[command(flatten)]
    InCluster(Box<function::Command>),
    /// Run a function on this machine, with no cluster, and call it once
    #[cfg(unix)]
    #[command(visible_alias = "runl", after_help = example("fissile fn run-local --code hello.py --method POST -b hi"))]
    RunLocal(Box<crate::dev::RunLocal>),
}

impl Command {
    /// The exit code of a failure. `spec diff` needs 1 to say that there are differences.
    pub fn failure_code(&self) -> u8 {
        if matches!(self, Self::Spec(spec::Command::Diff(_))) { 2 } else { 1 }
    }

    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Environment(command) => command.run(session).await?,
            Self::Function(command) => match command {
                FunctionCommand::InCluster(command) => command.run(session).await?,
                #[cfg(unix)]
                FunctionCommand::RunLocal(flags) => flags.run(session).await?,
            },
            Self::Alias(command) => command.run(session).await?,
            Self::Package(command) => command.run(session).await?,
            Self::Httptrigger(command) => command.run(session).await?,
            Self::Timetrigger(command) => command.run(session).await?,
            Self::Watch(command) => command.run(session).await?,
            Self::Mqtrigger(command) => command.run(session).await?,
            Self::Topic(command) => command.run(session).await?,
            Self::Canary(command) => command.run(session).await?,
            Self::Archive(command) => command.run(session).await?,
            Self::Spec(command) => command.run(session).await?,
            Self::Init(flags) => flags.run(session).await?,
            #[cfg(unix)]
            Self::Dev(flags) => flags.run(session).await?,
            Self::Token(command) => command.run(session).await?,
            Self::Tenant(command) => command.run(session).await?,
            Self::Support(command) => command.run(session).await?,
            Self::Check(flags) => flags.run(session).await?,
            Self::Takeover(command) => command.run(session).await?,
            Self::Version(flags) => flags.run(session).await?,
            Self::Console(flags) => flags.run(session).await?,
            Self::Serve(flags) => flags.run(session).await?,
            Self::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "fissile", &mut script);
                output::write(&script);
            }
            Self::Reference => output::write(reference::page().as_bytes()),
        }
        Ok(())
    }
}

pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<Cli, clap::Error> {
    let mut tree = Cli::command();
    tree.build();
    let line = fission_syntax::rewrite(&tree, words)
        .map_err(|message| clap::Error::raw(clap::error::ErrorKind::InvalidValue, message + "\n"))?;
    for word in &line.ignored {
        warning!("ignoring the word '{word}', which belongs to no flag");
    }
    Cli::from_arg_matches(&tree.try_get_matches_from(line.words)?)
}

#[cfg(test)]
mod tests;
