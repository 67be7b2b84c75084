//! A RabbitMQ trigger's settings, under the names of Fission's connector and of KEDA's scaler.

use std::sync::Arc;

use fissile_crds::{MessageQueueTrigger, Verdict, reasons::INVALID_SPEC};
use kube::ResourceExt;
use lapin::{
    types::ShortString,
    uri::{AMQPScheme, AMQPUri, AMQPUserInfo},
};
use rustls::ClientConfig;

use crate::queue::{
    options::{Options, invalid},
    tls,
};

const DEFAULT_CONCURRENT: usize = 10;
/// The broker takes back the messages of a lost node after two or three of these.
const HEARTBEAT_SECONDS: u16 = 10;

#[derive(Clone)]
pub struct Settings {
    /// Always `amqp://`: it is `tls` that decides.
    pub(super) uri: AMQPUri,
    pub(super) tls: Option<Arc<ClientConfig>>,
    pub(super) queue: ShortString,
    pub(super) concurrent: u16,
    /// The name that the broker shows for a connection.
    pub(super) description: String,
}

impl Settings {
    pub fn new(trigger: &MessageQueueTrigger, options: &Options) -> Result<Self, Verdict> {
        let example =
            "an AMQP URI such as amqp://user:password@rabbitmq.rabbitmq:5672/, with the password percent-encoded";
        let text = options.require("host", example)?;
        // A "/" or "?" in a password would leave its first part in the place of the host.
        let is_cut = text
            .split_once("://")
            .and_then(|(_, rest)| rest.split_once(['/', '?']))
            .is_some_and(|(_, path)| path.contains('@'));
        let mut uri: AMQPUri =
            text.parse().ok().filter(|_| !is_cut).ok_or_else(|| invalid("host", format!("write {example}")))?;
        if let Some((username, password)) = options.pair("username", "password")? {
            uri.authority.userinfo = AMQPUserInfo { username: username.into(), password: password.into() };
        }
        // Fission's connector reads a URI that ends in "/" as naming the default virtual host.
        let in_uri = Some(uri.vhost.as_str()).filter(|name| !name.is_empty());
        uri.vhost = options.get("vhostName").or(in_uri).unwrap_or("/").to_owned();
        ShortString::try_new(uri.vhost.as_str()).map_err(|_| invalid("vhostName", "it has over 255 bytes"))?;
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        let is_secure = options.requires_tls()? | (std::mem::take(&mut uri.scheme) == AMQPScheme::AMQPS);
        Ok(Self {
            uri,
            tls: is_secure.then(|| tls::config(options)).transpose()?.map(Arc::new),
            queue: ShortString::try_new(trigger.spec.topic.as_str())
                .map_err(|_| Verdict::no(INVALID_SPEC, "spec.topic: a queue's name has at most 255 bytes"))?,
            concurrent: options.concurrent(DEFAULT_CONCURRENT)?.try_into().unwrap_or(u16::MAX),
            description: format!(
                "MessageQueueTrigger {}/{}",
                trigger.namespace().unwrap_or_default(),
                trigger.name_any()
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(values: &[(&str, &str)]) -> Result<Settings, Verdict> {
        Settings::new(&crate::testing::trigger(serde_json::json!({"topic": "in"})), &Options::of(values))
    }

    #[test]
    fn a_uri_is_all_that_must_be_given() {
        let plain = settings(&[("HOST", "amqp://me:p%40ss@rabbit/\n")]).unwrap();
        let AMQPUri { authority, vhost, .. } = &plain.uri;
        assert_eq!((authority.port, authority.userinfo.password.as_str(), vhost.as_str()), (5672, "p@ss", "/"));
        assert_eq!((plain.tls.is_some(), plain.concurrent), (false, 10));

        let secure = settings(&[("host", "amqps://rabbit/a"), ("vhostName", "b")]).unwrap();
        assert_eq!((secure.tls.is_some(), secure.uri.authority.port, secure.uri.vhost.as_str()), (true, 5671, "b"));
    }

    #[test]
    fn a_wrong_uri_is_not_quoted() {
        for host in ["hush:5672", "http://me:hush@rabbit:15672", "amqp://hush:12/3@rabbit", "amqp://hush:12?3@rabbit"] {
            let message = settings(&[("host", host)]).err().unwrap().message;
            assert!(message.starts_with("host") && !message.contains("hush"), "{message}");
        }
    }
}
