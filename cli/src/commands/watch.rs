use anyhow::Result;
use clap::Subcommand;
use fissile_crds::KubernetesWatchTrigger;

use super::object_flags::label_pairs;
use super::pin::TriggerPin;
use super::saving::NewTrigger;
use crate::help::example;
use crate::kind::Kind;
use crate::session::Session;
use crate::verbs::{Delete, Get, List, Wait};

const KIND: Kind = Kind::KubernetesWatchTrigger;

#[derive(Subcommand)]
pub enum Command {
    /// Watch a kind of object in the namespace
    #[command(after_help = example("fissile watch create --name jobs --function audit --type job"))]
    Create {
        /// The function to call
        #[arg(long)]
        function: String,
        #[command(flatten)]
        pin: TriggerPin,
        /// The kind to watch
        #[arg(long = "type", default_value = "pod", value_name = "KIND")]
        kind: String,
        /// Only objects with these labels, as a=b,c=d
        #[arg(long)]
        labels: Option<String>,
        /// Attempts after the first, when a call fails; 0 calls once [default: 7]
        #[arg(long, value_name = "N")]
        maxretries: Option<u16>,
        #[command(flatten)]
        new: NewTrigger,
    },
    /// Show a watch
    #[command(after_help = example("fissile watch get --name jobs"))]
    Get(Get),
    /// Delete a watch
    #[command(after_help = example("fissile watch delete --name jobs"))]
    Delete(Delete),
    /// List watches
    #[command(after_help = example("fissile watch list"))]
    List(List),
    /// Wait for a condition
    #[command(after_help = example("fissile watch wait --name jobs --for condition=Ready"))]
    Wait(Wait),
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create { function, pin, kind, labels, maxretries, new } => {
                let fill = |KubernetesWatchTrigger { spec, .. }: &mut _| {
                    spec.r#type.clone_from(&kind);
                    pin.apply(&mut spec.functionref, Some(&function));
                    spec.max_retries = maxretries.map(i32::from);
                    spec.labelselector.extend(label_pairs(&labels)?);
                    Ok(())
                };
                new.create(session, &fill).await
            }
            Self::Get(get) => get.run(session, KIND).await,
            Self::Delete(delete) => delete.run(session, KIND, true).await,
            Self::List(list) => list.run(session, KIND).await,
            Self::Wait(wait) => wait.run(session, KIND).await,
        }
    }
}
