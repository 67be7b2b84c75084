//! Redis: a list, or a stream through a consumer group.
//!
//! Each has a script that does every step atomically, and lends messages for `ackwait` at a time.

mod connection;
mod entry;
mod settings;

use std::sync::LazyLock;

use fissile_crds::Verdict;
use fissile_delivery::{Publisher, Record};
use jiff::Timestamp;
use redis::{FromRedisValue, RedisError, Script, ToRedisArgs, cmd};
use tokio_util::sync::CancellationToken;

pub use self::settings::Settings;
use self::{connection::Connection, settings::Layout};
use super::{
    broker::{Message, PublishError, Reason},
    leases::{Fetched, Leases, POLL, Source},
};

/// Redis would hand over up to 512 MiB.
const LARGEST_MESSAGE: usize = 16 << 20;
/// A fetch ends with the message that reaches this.
const FETCH_BYTES: usize = 1 << 20;

static LIST: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("redis/list.lua")));
static STREAM: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("redis/stream.lua")));

/// The messages with their ids, the name of a message that is too large, and the stream's last id if there is neither.
type Taken = (Vec<(String, Vec<Vec<u8>>)>, Option<String>, Option<String>);

pub struct Redis {
    settings: Settings,
    commands: Connection,
    /// A blocking command would hold up the others.
    waits: Connection,
}

pub async fn subscribe(settings: &Settings) -> Result<Leases<Redis>, Verdict> {
    let connection = || Connection::new(settings.server.clone());
    let redis = Redis { settings: settings.clone(), commands: connection(), waits: connection() };
    redis.backlog(0).await?;
    Ok(Leases::start(redis, settings.limits))
}

impl Redis {
    async fn script<T: FromRedisValue>(&self, step: &str, arguments: impl ToRedisArgs) -> Result<T, Verdict> {
        let Settings { key, layout, limits, .. } = &self.settings;
        let ack_wait = u64::try_from(limits.ack_wait.as_millis()).unwrap_or(u64::MAX);
        let mut call = match layout {
            Layout::List => LIST.key(&[key, &format!("{key}:fissile:taken"), &format!("{key}:fissile:leases")]),
            Layout::Stream { .. } => STREAM.key(key),
        };
        call.arg(step).arg(ack_wait);
        if let Layout::Stream { group, consumer, .. } = layout {
            call.arg(group).arg(consumer);
        }
        call.arg(arguments);
        let answer = self.commands.run(|mut redis| async move { call.invoke_async(&mut redis).await }).await;
        answer.map_err(|error| self.explain(&error, Reason::ConsumerUnusable, key))
    }

    /// Until there may be a message. It takes none, so it can be given up at any time.
    async fn wait(&self, last_id: Option<String>) -> Result<(), Verdict> {
        let key = &self.settings.key;
        let wait = match last_id {
            None => cmd("BLMOVE").arg((key, key, "LEFT", "LEFT", POLL.as_secs())).take(),
            Some(id) => cmd("XREAD").arg(("COUNT", 1, "BLOCK", POLL.as_secs() * 1000, "STREAMS", key, id)).take(),
        };
        match self.waits.run(|mut redis| async move { wait.exec_async(&mut redis).await }).await {
            // A server that is out of memory refuses BLMOVE, and can take no new message either.
            Err(error) if error.code() == Some("OOM") => tokio::time::sleep(POLL).await,
            answer => answer.map_err(|error| self.explain(&error, Reason::ConsumerUnusable, key))?,
        }
        Ok(())
    }

    fn read(&self, id: String, mut parts: Vec<Vec<u8>>) -> Fetched<String> {
        let key = &self.settings.key;
        let (record, time) = match &self.settings.layout {
            Layout::List => (Record { body: parts.pop().map(Into::into), ..Record::default() }, None),
            Layout::Stream { body_field, .. } => {
                let time = id.split('-').next().and_then(|time| Timestamp::from_millisecond(time.parse().ok()?).ok());
                (entry::read(parts, body_field), time)
            }
        };
        Fetched { message: Message::new(format!("{key}:{id}"), key, time, record), lease: id, group: None }
    }

    /// `refusal` is the reason if the server has understood, and will not do it.
    fn explain(&self, error: &RedisError, refusal: Reason, key: &str) -> Verdict {
        let server = &self.settings.server;
        let is_login = error.kind() == redis::ErrorKind::AuthenticationFailed;
        if is_login || matches!(error.code(), Some("NOAUTH" | "WRONGPASS")) {
            let message = format!("Redis at {server} wants another username or password; correct the Secret");
            return Verdict::no(Reason::AuthenticationFailed, message);
        }
        // The server ends an error with the place in the script, which tells a user nothing.
        let detail = error.detail().unwrap_or_default().split(" script: ").next().unwrap_or_default();
        match error.code() {
            None => Verdict::no(Reason::BrokerUnreachable, format!("cannot reach Redis at {server}: {error}")),
            Some("LOADING") => {
                Verdict::no(Reason::BrokerUnreachable, format!("Redis at {server} is still loading its data"))
            }
            Some("WRONGTYPE") => {
                let wanted = if matches!(self.settings.layout, Layout::List) { "list" } else { "stream" };
                let types = "the type redis is for lists, and redis-streams for streams";
                Verdict::no(refusal, format!("the key {key} does not hold a {wanted}; {types}"))
            }
            Some(code) => Verdict::no(refusal, format!("Redis at {server} refused to use {key}: {code} {detail:.300}")),
        }
    }
}

impl Source for Redis {
    /// The message's id.
    type Lease = String;

    async fn fetch(&self, most: usize, stop: &CancellationToken) -> Result<Vec<Fetched<String>>, Verdict> {
        let (taken, too_large, last_id): Taken = self.script("take", (most, FETCH_BYTES, LARGEST_MESSAGE)).await?;
        if taken.is_empty() {
            if let Some(which) = too_large {
                let (key, limit) = (&self.settings.key, LARGEST_MESSAGE >> 20);
                let message = format!("{which} of {key} is over {limit} MiB, and later ones wait; remove it");
                return Err(Verdict::no(Reason::MessageTooLarge, message));
            }
            stop.run_until_cancelled(self.wait(last_id)).await.transpose()?;
        }
        Ok(taken.into_iter().map(|(id, parts)| self.read(id, parts)).collect())
    }

    fn is_redelivery(old: &String, new: &String) -> bool {
        old == new
    }

    async fn renew(&self, ids: &[String]) -> Result<(), Verdict> {
        self.script("renew", ids).await
    }

    async fn acknowledge(&self, ids: &[String]) -> Result<(), Verdict> {
        self.script("acknowledge", ids).await
    }

    async fn close(&self, ids: &[String]) {
        self.script::<()>("give_back", ids).await.ok();
    }

    async fn backlog(&self, _leased: u64) -> Result<u64, Verdict> {
        self.script("backlog", None::<&str>).await
    }
}

impl Publisher for Redis {
    type Cause = Verdict;

    async fn publish(&self, key: &str, _id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        let add = match &self.settings.layout {
            Layout::List => cmd("RPUSH").arg(key).arg(record.body.as_deref().unwrap_or_default()).take(),
            Layout::Stream { body_field, .. } => {
                cmd("XADD").arg(key).arg("*").arg(entry::fields(record, body_field)).take()
            }
        };
        let answer = self.commands.run(|mut redis| async move { add.exec_async(&mut redis).await }).await;
        answer.map_err(|error| PublishError::ForNow(self.explain(&error, Reason::PublishFailed, key)))
    }
}
