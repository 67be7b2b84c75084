//! Replaces a running Fission with Fissile, in place.
//!
//! ```text
//!                    start                                finish
//!   Fission serves --------> Fissile serves, and Fission --------> Fission is gone
//!                  <-------- stands by
//!                    abort
//! ```
//!
//! `plan` only reads. Each of the other commands is a list of `steps`, and `progress` records in the cluster which are
//! done. Every step can be repeated, and what it must undo later it notes on the object that it changes, in the same write.

mod abort;
mod api;
mod finish;
mod fission;
mod helm;
mod objects;
mod plan;
mod port_forward;
mod progress;
mod release;
mod start;
mod steps;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::{Args, Subcommand};

use self::helm::Helm;
use crate::cluster::{Cluster, poll};
use crate::help::example;
use crate::output;
use crate::session::{Session, install_namespace};
use crate::table::printable;

/// With `--force`, how long something that may never work is waited for.
const FORCED_PATIENCE: Duration = Duration::from_secs(60);
/// How often a long wait says what it is waiting for.
const EXPLANATION_INTERVAL: Duration = Duration::from_secs(30);
const NAMED_PROBLEMS: usize = 20;

#[derive(Subcommand)]
pub enum Command {
    /// Say what would become of each object and setting, and fail if anything would stop working
    #[command(after_help = example("fissile takeover plan"))]
    Plan,
    /// Install Fissile beside Fission, and move calls and triggers to it
    #[command(after_help = example("fissile takeover start --set image.registry=registry.example"))]
    Start {
        /// The file to save all objects to [default: fissile-takeover-TIME.json]
        #[arg(long, value_name = "FILE")]
        backup: Option<PathBuf>,
        #[command(flatten)]
        overrides: helm::Overrides,
        #[command(flatten)]
        flags: Flags,
    },
    /// Give everything back to Fission, and remove Fissile
    #[command(after_help = example("fissile takeover abort"))]
    Abort(Flags),
    /// Remove Fission, all but its volume. This cannot be undone
    #[command(after_help = example("fissile takeover finish"))]
    Finish(Flags),
}

#[derive(Args)]
pub struct Flags {
    /// Go on even if some objects will stop working
    #[arg(long)]
    force: bool,
    /// How long a step may wait for the cluster
    #[arg(long, default_value = "10m", value_parser = fissile_crds::duration::parse, value_name = "DURATION")]
    timeout: Duration,
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (cluster, namespace) = (session.bare_cluster()?, install_namespace());
        let helm = Helm::new(&namespace, session.kube_context.clone());
        let takeover = |flags| Takeover { cluster: cluster.clone(), namespace: namespace.clone(), helm: &helm, flags };
        match self {
            Self::Plan => plan::run(&cluster, &namespace, &helm).await,
            Self::Start { backup, overrides, flags } => start::run(&takeover(flags), backup, &overrides).await,
            Self::Abort(flags) => abort::run(&takeover(flags)).await,
            Self::Finish(flags) => finish::run(&takeover(flags)).await,
        }
    }
}

/// What every step is given.
struct Takeover<'a> {
    cluster: Cluster,
    /// Fission's namespace, which becomes Fissile's.
    namespace: String,
    helm: &'a Helm,
    flags: Flags,
}

impl Takeover<'_> {
    /// Waits until `missing` names nothing.
    async fn wait_for(&self, what: &str, missing: impl AsyncFnMut() -> Result<Vec<String>>) -> Result<()> {
        match still_missing(what, self.flags.timeout, missing).await?.as_slice() {
            [] => Ok(()),
            left => bail!("waited {:?} for {what}:{}", self.flags.timeout, listed(left)),
        }
    }

    /// The same for users' objects, which `--force` gives up on.
    async fn wait_for_objects(&self, what: &str, missing: impl AsyncFnMut() -> Result<Vec<String>>) -> Result<()> {
        let patience = if self.flags.force { self.flags.timeout.min(FORCED_PATIENCE) } else { self.flags.timeout };
        let left = still_missing(what, patience, missing).await?;
        self.refuse_unless_forced(&format!("waited {patience:?} for {what}"), &left)
    }

    fn refuse_unless_forced(&self, what: &str, problems: &[String]) -> Result<()> {
        match problems {
            [] => {}
            _ if self.flags.force => warning!("{what}:{}", listed(problems)),
            _ => bail!("{what}:{}\nMend these, or go on without them with --force", listed(problems)),
        }
        Ok(())
    }
}

async fn still_missing(
    what: &str,
    patience: Duration,
    mut missing: impl AsyncFnMut() -> Result<Vec<String>>,
) -> Result<Vec<String>> {
    let mut left = missing().await?;
    if !left.is_empty() {
        let spinner = output::spinner(format!("  Waiting for {what}"));
        let mut explained = Instant::now();
        let look = async || {
            left = missing().await?;
            if !left.is_empty() && explained.elapsed() >= EXPLANATION_INTERVAL {
                spinner.suspend(|| note!("  Still waiting for {what}:{}", listed(&left)));
                explained = Instant::now();
            }
            Ok(left.is_empty().then_some(()))
        };
        poll(patience, look).await?;
    }
    Ok(left)
}

fn listed(problems: &[String]) -> String {
    let named: String = problems.iter().take(NAMED_PROBLEMS).map(|it| format!("\n    {}", printable(it))).collect();
    match problems.len().saturating_sub(NAMED_PROBLEMS) {
        0 => named,
        more => format!("{named}\n    and {more} more"),
    }
}
