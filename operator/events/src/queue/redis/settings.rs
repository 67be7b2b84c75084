//! A Redis trigger's settings, under the names of Fission's connector and of KEDA's scalers.

use std::sync::Arc;

use fissile_crds::{MessageQueueTrigger, QueueType, Verdict};
use kube::ResourceExt;
use percent_encoding::percent_decode_str;
use redis::RedisConnectionInfo;
use url::Url;

use super::connection::Server;
use crate::queue::{
    leases::Limits,
    options::{Options, invalid},
    tls,
};

const DEFAULT_PORT: u16 = 6379;
/// Fetched beyond twice the concurrency, so that a fast function never waits for a fetch.
const READ_AHEAD: usize = 16;

#[derive(Clone)]
pub struct Settings {
    pub(super) server: Server,
    pub(super) key: String,
    pub(super) layout: Layout,
    pub(super) limits: Limits,
}

#[derive(Clone)]
pub(super) enum Layout {
    List,
    Stream { group: String, consumer: String, body_field: String },
}

impl Settings {
    pub fn new(trigger: &MessageQueueTrigger, options: &Options, install_id: &str) -> Result<Self, Verdict> {
        let layout = if trigger.queue_type() == Some(QueueType::RedisStream) {
            let consumer =
                format!("fissile.{install_id}.{}.{}", trigger.namespace().unwrap_or_default(), trigger.name_any());
            let group = options.get("consumerGroup").unwrap_or(&consumer).to_owned();
            Layout::Stream { group, consumer, body_field: options.get("bodyField").unwrap_or("body").to_owned() }
        } else {
            Layout::List
        };
        let concurrent = options.concurrent(1)?;
        let limits = Limits { concurrent, read_ahead: concurrent + READ_AHEAD, ack_wait: options.ack_wait()? };
        Ok(Self { server: server(options)?, key: trigger.spec.topic.clone(), layout, limits })
    }
}

fn server(options: &Options) -> Result<Server, Verdict> {
    let example = "the server's host and port, such as redis.redis:6379, or a redis:// or rediss:// URL";
    let malformed = || invalid("address", format!("write {example}"));
    let address = match (options.get("address"), options.get("host")) {
        (None, Some(host)) => options.get("port").map_or(host.to_owned(), |port| format!("{host}:{port}")),
        _ => options.require("address", example)?.to_owned(),
    };
    let url = Url::parse(&if address.contains("://") { address } else { format!("redis://{address}") }).ok();
    // A "?" or "#" in a password would leave its first part in the place of the host.
    let url = url
        .filter(|url| matches!(url.scheme(), "redis" | "rediss") && url.query().or(url.fragment()).is_none())
        .ok_or_else(malformed)?;
    let in_path = match url.path().trim_start_matches('/') {
        "" => 0,
        number => number.parse().map_err(|_| malformed())?,
    };
    let database = options.get("databaseIndex").map_or(Ok(in_path), str::parse::<u16>);
    let database = database.map_err(|_| invalid("databaseIndex", "write a number, such as 0"))?;

    let decode = |text| percent_decode_str(text).decode_utf8_lossy();
    let username = options.get("username").map_or_else(|| decode(url.username()), Into::into);
    // Fission's connector takes `passwordFromEnv` as the password itself.
    let password = options.get("password").or(options.get("passwordFromEnv")).map(Into::into);
    let mut login = RedisConnectionInfo::default().set_db(database.into()).set_skip_set_lib_name();
    match (username.is_empty(), password.or(url.password().map(decode))) {
        (true, None) => {}
        (false, None) => return Err(invalid("password", "it is missing, and username needs it")),
        (true, Some(password)) => login = login.set_password(password),
        (false, Some(password)) => login = login.set_username(username).set_password(password),
    }

    let is_secure = options.requires_tls()? || options.switch("enableTLS")? || url.scheme() == "rediss";
    Ok(Server {
        host: url.host_str().ok_or_else(malformed)?.trim_matches(['[', ']']).to_owned(),
        port: url.port().unwrap_or(DEFAULT_PORT),
        tls: is_secure.then(|| tls::config(options)).transpose()?.map(Arc::new),
        login,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The address, TLS, user, password and database.
    fn describe(values: &[(&str, &str)]) -> String {
        match server(&Options::of(values)) {
            Ok(it) => {
                let (user, password) = (it.login.username().unwrap_or("-"), it.login.password().unwrap_or("-"));
                format!("{it} {} {user} {password} {}", it.tls.is_some(), it.login.db())
            }
            Err(fault) => fault.message,
        }
    }

    #[test]
    fn a_server_can_be_named_in_each_usual_way() {
        for (values, expected) in [
            (&[("ADDRESS", "redis\n")][..], "redis:6379 false - - 0"),
            (&[("address", "rediss://me:p%40ss@[::1]:7000/2")], "::1:7000 true me p@ss 2"),
            (&[("host", "redis"), ("port", "1"), ("enableTLS", "True"), ("databaseIndex", "3")], "redis:1 true - - 3"),
            (&[("address", "redis:1"), ("PASSWORD_FROM_ENV", "PATH")], "redis:1 false - PATH 0"),
            (&[("address", "redis:1"), ("passwordFromEnv", "PASS"), ("PASS", "word")], "redis:1 false - word 0"),
        ] {
            assert_eq!(describe(values), expected);
        }
    }

    #[test]
    fn a_wrong_setting_is_named_and_not_quoted() {
        for (values, expected) in [
            (&[][..], "address"),
            (&[("address", "http://redis")], "address"),
            (&[("address", "redis://me:123/hush@redis")], "address"),
            (&[("address", "redis://me:123#hush@redis")], "address"),
            (&[("address", "redis"), ("databaseIndex", "hush")], "databaseIndex"),
            (&[("address", "redis://hush@redis")], "password"),
        ] {
            let message = describe(values);
            assert!(message.starts_with(expected) && !message.contains("hush"), "{message}");
        }
    }
}
