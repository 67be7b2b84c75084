//! `--check`, on the commands that change one function.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use fissile_crds::duration;

use crate::output;
use crate::rollout::load::{self, Expected};
use crate::session::Session;

#[derive(Args)]
pub struct Check {
    /// Wait for the build, load the code in a pod without calling it, and fail with the error of either
    #[arg(long, conflicts_with_all = ["spec", "dry"])]
    check: bool,
    /// How long --check waits for the build, and then for the pod
    #[arg(long, default_value = "10m", value_parser = duration::parse, value_name = "DURATION")]
    check_timeout: Duration,
}

impl Check {
    pub async fn run(&self, session: &Session, name: &str) -> Result<()> {
        if self.check { load_and_report(session, name, self.check_timeout).await } else { Ok(()) }
    }
}

pub async fn load_and_report(session: &Session, name: &str, patience: Duration) -> Result<()> {
    let cluster = session.cluster().await?;
    let function = cluster.get_as(&session.namespace, name).await?;
    let progress = output::spinner(format!("Loading function '{name}'"));
    load::prove(cluster, &function, Expected::default(), patience).await?;
    drop(progress);
    say!("function '{name}' loaded");
    Ok(())
}
