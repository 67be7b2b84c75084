use anyhow::Result;
use clap::{Args, Subcommand};
use fissile_crds::{MessageQueueTrigger, MessageQueueTriggerSpec};

use super::pin::TriggerPin;
use super::saving::{self, NewTrigger};
use crate::flag_values::{Pair, count, pair, set};
use crate::help::{example, required};
use crate::kind::Kind;
use crate::session::Session;
use crate::verbs::{Delete, Get, List, Named, Wait};

const KIND: Kind = Kind::MessageQueueTrigger;

#[derive(Subcommand)]
pub enum Command {
    /// Subscribe a function to a topic
    #[command(mut_arg("function", required), mut_arg("topic", required))]
    #[command(after_help = example(
        "fissile mqt create --name orders --function ship --topic orders --metadata bootstrapServers=kafka:9092"
    ))]
    Create {
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        new: NewTrigger,
    },
    /// Show a queue trigger
    #[command(after_help = example("fissile mqt get --name orders"))]
    Get(Get),
    /// Change a queue trigger
    #[command(after_help = example("fissile mqt update --name orders --maxretries 3 --errortopic failed"))]
    Update {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        flags: Flags,
    },
    /// Delete a queue trigger
    #[command(after_help = example("fissile mqt delete --name orders"))]
    Delete(Delete),
    /// List queue triggers
    #[command(after_help = example("fissile mqt list"))]
    List(List),
    /// Wait for a condition
    #[command(after_help = example("fissile mqt wait --name orders --for condition=Ready"))]
    Wait(Wait),
}

#[derive(Args)]
pub struct Flags {
    /// The function to call
    #[arg(long)]
    function: Option<String>,
    #[command(flatten)]
    pin: TriggerPin,
    /// The topic to read
    #[arg(long)]
    topic: Option<String>,
    /// statestore, kafka, nats-jetstream, redis, redis-streams, rabbitmq or aws-sqs-queue [default: kafka]
    #[arg(long, value_name = "TYPE")]
    mqtype: Option<String>,
    /// fission or keda; Fissile itself consumes for both [default: keda]
    #[arg(long, value_name = "KIND")]
    mqtkind: Option<String>,
    /// The topic for the function's responses
    #[arg(long, value_name = "TOPIC")]
    resptopic: Option<String>,
    /// The topic for failures
    #[arg(long, value_name = "TOPIC")]
    errortopic: Option<String>,
    /// Further attempts after a failure [default: 0]
    #[arg(long, value_name = "N", value_parser = count())]
    maxretries: Option<i32>,
    /// The Content-Type of the calls [default: application/json]
    #[arg(short, long, value_name = "TYPE")]
    contenttype: Option<String>,
    /// KEDA's pollingInterval [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = count())]
    pollinginterval: Option<i32>,
    /// KEDA's cooldownPeriod [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = count())]
    cooldownperiod: Option<i32>,
    /// KEDA's minReplicaCount [default: 0]
    #[arg(long, value_name = "N", value_parser = count())]
    minreplicacount: Option<i32>,
    /// KEDA's maxReplicaCount [default: 100]
    #[arg(long, value_name = "N", value_parser = count())]
    maxreplicacount: Option<i32>,
    /// A setting of the broker
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    metadata: Vec<Pair>,
    /// The Secret with the broker's credentials
    #[arg(long)]
    secret: Option<String>,
}

fn defaults() -> MessageQueueTriggerSpec {
    MessageQueueTriggerSpec {
        message_queue_type: "kafka".into(),
        mqtkind: "keda".into(),
        content_type: "application/json".into(),
        polling_interval: Some(30),
        cooldown_period: Some(300),
        min_replica_count: Some(0),
        max_replica_count: Some(100),
        ..MessageQueueTriggerSpec::default()
    }
}

impl Flags {
    fn apply(&self, MessageQueueTrigger { spec, .. }: &mut MessageQueueTrigger) -> Result<()> {
        self.pin.apply(&mut spec.functionref, self.function.as_deref());
        set(&mut spec.topic, &self.topic);
        set(&mut spec.message_queue_type, &self.mqtype);
        set(&mut spec.mqtkind, &self.mqtkind);
        set(&mut spec.resp_topic, &self.resptopic);
        set(&mut spec.error_topic, &self.errortopic);
        set(&mut spec.max_retries, &self.maxretries);
        set(&mut spec.content_type, &self.contenttype);
        set(&mut spec.polling_interval, &self.pollinginterval);
        set(&mut spec.cooldown_period, &self.cooldownperiod);
        set(&mut spec.min_replica_count, &self.minreplicacount);
        set(&mut spec.max_replica_count, &self.maxreplicacount);
        set(&mut spec.secret, &self.secret);
        spec.metadata.extend(self.metadata.clone());
        Ok(())
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create { flags, new } => {
                let fill = |trigger: &mut MessageQueueTrigger| {
                    trigger.spec = defaults();
                    flags.apply(trigger)
                };
                new.create(session, &fill).await
            }
            Self::Get(get) => get.run(session, KIND).await,
            Self::Update { named, flags } => saving::update(session, &named, &|it| flags.apply(it)).await.map(drop),
            Self::Delete(delete) => delete.run(session, KIND, true).await,
            Self::List(list) => list.run(session, KIND).await,
            Self::Wait(wait) => wait.run(session, KIND).await,
        }
    }
}
