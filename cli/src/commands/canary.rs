use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use fissile_crds::canary_status::PENDING;
use fissile_crds::{CanaryConfig, CanaryConfigSpec, CanaryConfigStatus, HttpTrigger, function_of_version};

use super::saving::{self, SpecFlags};
use crate::flag_values::set;
use crate::help::example;
use crate::kind::Kind;
use crate::object;
use crate::session::Session;
use crate::verbs::{Delete, Get, List, Named, Wait};

const KIND: Kind = Kind::CanaryConfig;

#[derive(Subcommand)]
pub enum Command {
    /// Start a rollout on a route that calls an alias, or has weights for both functions
    #[command(after_help = example("fissile canary create --name v2 --httptrigger hello --oldfn old --newfn new"))]
    Create {
        #[command(flatten)]
        named: Named,
        /// The route whose weights move
        #[arg(long, value_name = "ROUTE")]
        httptrigger: String,
        /// The function, or with an alias the version, that gains traffic
        #[arg(long, visible_alias = "newfn", value_name = "FUNCTION")]
        newfunction: String,
        /// The function or version that loses traffic
        #[arg(long, visible_alias = "oldfn", value_name = "FUNCTION")]
        oldfunction: String,
        #[command(flatten)]
        flags: Flags,
    },
    /// Show a rollout
    #[command(after_help = example("fissile canary get --name v2"))]
    Get(Get),
    /// Change a rollout, and start it again if it has ended
    #[command(after_help = example("fissile canary update --name v2 --threshold 5"))]
    Update {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        flags: Flags,
    },
    /// Delete a rollout; a route's weights stay as they are, and a split alias goes back
    #[command(after_help = example("fissile canary delete --name v2"))]
    Delete(Delete),
    /// List rollouts
    #[command(after_help = example("fissile canary list"))]
    List(List),
    /// Wait for a condition
    #[command(after_help = example("fissile canary wait --name v2 --for condition=Progressing=False --timeout 15m"))]
    Wait(Wait),
}

#[derive(Args)]
pub struct Flags {
    /// The share of traffic that each step moves [default: 20]
    #[arg(long, visible_alias = "step", value_name = "PERCENT")]
    increment_step: Option<u8>,
    /// The time between steps [default: 2m]
    #[arg(long, alias = "internal", value_name = "DURATION")]
    increment_interval: Option<String>,
    /// The share of failed calls above which it rolls back [default: 10]
    #[arg(long, visible_alias = "threshold", value_name = "PERCENT")]
    failure_threshold: Option<u8>,
}

impl Flags {
    fn apply(&self, canary: &mut CanaryConfig) -> Result<()> {
        set(&mut canary.spec.weightincrement, &self.increment_step);
        set(&mut canary.spec.duration, &self.increment_interval);
        set(&mut canary.spec.failurethreshold, &self.failure_threshold);
        Ok(())
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create { named, httptrigger, newfunction, oldfunction, flags } => {
                let route: HttpTrigger = session.cluster().await?.get_as(&session.namespace, &httptrigger).await?;
                let called = &route.spec.functionref;
                for function in [&newfunction, &oldfunction] {
                    if !called.alias.is_empty() {
                        let is_version = function_of_version(function) == Some(&called.name);
                        ensure!(
                            is_version,
                            "route '{httptrigger}' calls an alias, so '{function}' must be a version of '{}'",
                            called.name
                        );
                        continue;
                    }
                    let has_weight = route.spec.functionref.functionweights.contains_key(function);
                    ensure!(has_weight, "route '{httptrigger}' has no --weight for function '{function}'");
                }
                let mut canary: CanaryConfig = object::new(Some(&session.namespace), &named.name);
                canary.spec = CanaryConfigSpec {
                    trigger: httptrigger,
                    newfunction,
                    oldfunction,
                    weightincrement: 20,
                    duration: "2m".into(),
                    failurethreshold: 10,
                    failure_type: "status-code".into(),
                };
                flags.apply(&mut canary)?;
                SpecFlags::default().create(session, &canary).await
            }
            Self::Get(get) => get.run(session, KIND).await,
            Self::Update { named, flags } => {
                let before: CanaryConfig = named.get_as(session).await?;
                let after = saving::update(session, &named, &|canary| flags.apply(canary)).await?;
                if after.spec != before.spec && after.status.is_none_or(|status| status.status != PENDING) {
                    let status = CanaryConfigStatus { status: PENDING.into(), ..CanaryConfigStatus::default() };
                    session.cluster().await?.set_status(KIND, &session.namespace, &named.name, status).await?;
                }
                Ok(())
            }
            Self::Delete(delete) => delete.run(session, KIND, true).await,
            Self::List(list) => list.run(session, KIND).await,
            Self::Wait(wait) => wait.run(session, KIND).await,
        }
    }
}
