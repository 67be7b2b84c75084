use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use clap::{Args, Subcommand};
use fissile_crds::schedule::Schedule;
use fissile_crds::{TimeTrigger, duration};
use http::Request;
use jiff::Timestamp;
use kube::ResourceExt;

use super::function;
use super::pin::TriggerPin;
use super::saving::{self, NewTrigger};
use crate::flag_values::{method, set, with_leading_slash};
use crate::help::{example, required};
use crate::kind::Kind;
use crate::output;
use crate::resource::Resource;
use crate::session::Session;
use crate::verbs::{Delete, Get, List, Named, Wait};

const KIND: Kind = Kind::TimeTrigger;

#[derive(Subcommand)]
pub enum Command {
    /// Create a timer
    #[command(mut_arg("function", required), mut_arg("cron", required))]
    #[command(after_help = example("fissile timer create --name nightly --function report --cron '0 2 * * *'"))]
    Create {
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        new: NewTrigger,
    },
    /// Show a timer
    #[command(after_help = example("fissile timer get --name nightly"))]
    Get(Get),
    /// Change a timer
    #[command(after_help = example("fissile timer update --name nightly --cron @hourly"))]
    Update {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        flags: Flags,
    },
    /// Delete a timer
    #[command(after_help = example("fissile timer delete --name nightly"))]
    Delete(Delete),
    /// List timers
    #[command(after_help = example("fissile timer list"))]
    List(List),
    /// Make a timer's call now, once, and print the response; its schedule goes on unchanged
    #[command(after_help = example("fissile timer run --name nightly"))]
    Run {
        #[command(flatten)]
        named: Named,
        /// How long to wait for the response [default: as long as the function may take]
        #[arg(short, long, value_parser = duration::parse)]
        timeout: Option<Duration>,
    },
    /// Print when a schedule would fire
    #[command(visible_alias = "show", after_help = example("fissile timer show --cron '*/15 9-17 * * mon-fri' --round 5"))]
    Showschedule {
        /// The schedule
        #[arg(long, value_name = "SCHEDULE", value_parser = schedule)]
        cron: String,
        /// How many times to print
        #[arg(long, default_value_t = 1, value_name = "N")]
        round: usize,
    },
    /// Wait for a condition
    #[command(after_help = example("fissile timer wait --name nightly --for condition=Ready"))]
    Wait(Wait),
}

#[derive(Args)]
pub struct Flags {
    /// The function to call
    #[arg(long)]
    function: Option<String>,
    #[command(flatten)]
    pin: TriggerPin,
    /// Five fields, or six with seconds first, or @daily, or @every 90s
    #[arg(long, value_name = "SCHEDULE", value_parser = schedule)]
    cron: Option<String>,
    /// The call's method [default: POST]
    #[arg(long, value_parser = method)]
    method: Option<String>,
    /// The path that the function sees [default: /]
    #[arg(long, value_name = "PATH")]
    subpath: Option<String>,
    /// Attempts after the first, when a call fails; 0 calls once [default: 7]
    #[arg(long, value_name = "N")]
    maxretries: Option<u16>,
}

fn schedule(text: &str) -> Result<String, String> {
    Schedule::parse(text).map(|_| text.to_owned()).map_err(|error| error.to_string())
}

impl Flags {
    fn apply(&self, TimeTrigger { spec, .. }: &mut TimeTrigger) -> Result<()> {
        self.pin.apply(&mut spec.functionref, self.function.as_deref());
        set(&mut spec.cron, &self.cron);
        set(&mut spec.max_retries, &self.maxretries.map(i32::from));
        set(&mut spec.method, &self.method);
        set(&mut spec.subpath, &self.subpath.as_deref().map(with_leading_slash));
        Ok(())
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create { flags, new } => new.create(session, &|it| flags.apply(it)).await,
            Self::Get(get) => get.run(session, KIND).await,
            Self::Update { named, flags } => saving::update(session, &named, &|it| flags.apply(it)).await.map(drop),
            Self::Delete(delete) => delete.run(session, KIND, true).await,
            Self::List(list) => list.run(session, KIND).await,
            Self::Run { named, timeout } => {
                let trigger: TimeTrigger = named.get_as(session).await?;
                function::call(session, &trigger.spec.functionref, tick(&trigger)?, timeout).await
            }
            Self::Showschedule { cron, round } => {
                let now = Timestamp::now();
                let schedule = Schedule::parse(&cron)?.counting_from(now);
                let shown =
                    |time: Timestamp| time.to_zoned_datetime(schedule.zone().clone()).strftime("%FT%T%:z").to_string();
                say!("Current Time: \t{}", shown(now));
                for (number, tick) in (1..=round).zip(schedule.ticks_after(now)).take_while(|_| !output::is_closed()) {
                    say!("Next {number} invocation: \t{}", shown(tick));
                }
                Ok(())
            }
            Self::Wait(wait) => wait.run(session, KIND).await,
        }
    }
}

/// The call that the timer would make, under an id of its own, so that a function does not take it for a repeat.
pub fn tick(trigger: &TimeTrigger) -> Result<Request<Bytes>> {
    let name = trigger.name_any();
    let request = Request::builder()
        .method(trigger.method().to_uppercase().as_str())
        .uri(function::request_uri(&trigger.subpath(), &[]))
        .header("x-fission-timer-name", &name)
        .header("ce-specversion", "1.0")
        .header("ce-type", "io.fission.timer.tick")
        .header("ce-source", Resource::from(KIND).path(&trigger.namespace().unwrap_or_default(), &name)?)
        .header("ce-id", uuid::Uuid::new_v4().to_string())
        .header("ce-time", Timestamp::now().to_string());
    Ok(request.body(Bytes::new())?)
}
