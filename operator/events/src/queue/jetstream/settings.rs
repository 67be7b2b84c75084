//! A JetStream trigger's settings. The names are those of Fission's connector, which has none for credentials.

use std::time::Duration;

use async_nats::{ConnectOptions, ServerAddr};
use fissile_crds::{MessageQueueTrigger, Verdict, reasons::INVALID_SPEC};
use kube::ResourceExt;
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;

use crate::queue::{
    options::{Options, invalid},
    tls,
};

#[derive(Clone)]
pub struct Settings {
    pub servers: Vec<ServerAddr>,
    pub subject: String,
    pub stream: Option<String>,
    pub consumer: String,
    /// Marks a consumer as made for this trigger, which may therefore change it.
    pub description: String,
    /// Set if the consumer's name is the default, which another install's trigger may have too.
    pub install_id: Option<String>,
    pub ack_wait: Duration,
    pub concurrent: usize,
    pub(super) credentials: Credentials,
    pub(super) tls: ClientConfig,
    pub(super) requires_tls: bool,
}

#[derive(Clone)]
pub(super) enum Credentials {
    None,
    Password(String, String),
    Token(String),
    Seed(String),
    File(String),
}

impl Settings {
    pub fn new(trigger: &MessageQueueTrigger, options: &Options, install_id: &str) -> Result<Self, Verdict> {
        let (namespace, name) = (trigger.namespace().unwrap_or_default(), trigger.name_any());
        let example = "the server's address, such as nats://nats.nats:4222";
        let servers = options.require("natsServer", example)?.split(',').map(|address| address.trim().parse());
        let servers: Vec<ServerAddr> =
            servers.collect::<Result<_, _>>().map_err(|_| invalid("natsServer", format!("write {example}")))?;

        check_subjects(trigger)?;
        let default_consumer = format!("fissile_{namespace}_{}", name.replace('.', "_"));
        let settings = Self {
            subject: trigger.spec.topic.clone(),
            stream: plain_name(options, "stream")?,
            consumer: plain_name(options, "consumer")?.unwrap_or(default_consumer),
            description: format!("MessageQueueTrigger {namespace}/{name}"),
            install_id: options.get("consumer").is_none().then(|| install_id.to_owned()),
            ack_wait: options.ack_wait()?,
            concurrent: options.concurrent(1)?,
            credentials: credentials(options, &servers)?,
            tls: tls::config(options)?,
            requires_tls: options.requires_tls()?,
            servers,
        };
        settings.connect_options()?;
        Ok(settings)
    }

    pub fn connect_options(&self) -> Result<ConnectOptions, Verdict> {
        let options = ConnectOptions::new()
            .name(&self.description)
            .ping_interval(Duration::from_secs(10))
            .tls_client_config(self.tls.clone());
        let options = if self.requires_tls { options.require_tls(true) } else { options.tls_optional() };
        match &self.credentials {
            Credentials::None => Ok(options),
            Credentials::Password(user, password) => Ok(options.user_and_password(user.clone(), password.clone())),
            Credentials::Token(token) => Ok(options.token(token.clone())),
            Credentials::Seed(seed) => Ok(options.nkey(seed.clone())),
            Credentials::File(text) => options
                .credentials(&format!("{text}\n"))
                .map_err(|_| invalid("creds", "it is not the text of a .creds file")),
        }
    }

    /// Without any credentials that the URLs hold.
    pub fn addresses(&self) -> String {
        self.servers.iter().map(|server| format!("{}:{}", server.host(), server.port())).collect::<Vec<_>>().join(",")
    }
}

/// A name becomes one token of an API subject.
fn plain_name(options: &Options, key: &str) -> Result<Option<String>, Verdict> {
    match options.get(key) {
        Some(name) if !name.chars().all(|c| c.is_ascii_graphic() && !".*>/\\".contains(c)) => {
            Err(invalid(key, "a name cannot hold spaces, slashes, \".\", \"*\" or \">\""))
        }
        name => Ok(name.map(str::to_owned)),
    }
}

fn check_subjects(trigger: &MessageQueueTrigger) -> Result<(), Verdict> {
    for (field, output) in [("respTopic", trigger.response_topic()), ("errorTopic", trigger.error_topic())] {
        let cause = match output {
            Some(output) if output.split('.').any(|token| matches!(token, "" | "*" | ">")) => {
                "it is not one plain subject"
            }
            Some(output) if covers(&trigger.spec.topic, output) => {
                "spec.topic matches it, so messages would circle for ever"
            }
            _ => continue,
        };
        return Err(Verdict::no(INVALID_SPEC, format!("spec.{field}: {cause}; name another")));
    }
    Ok(())
}

/// Whether `filter` matches all that `subject` does. Both may have wildcards.
pub fn covers(filter: &str, subject: &str) -> bool {
    let mut tokens = subject.split('.');
    for wanted in filter.split('.') {
        match tokens.next() {
            Some(_) if wanted == ">" => return true,
            Some(token) if wanted == "*" && token != ">" || wanted == token => {}
            _ => return false,
        }
    }
    tokens.next().is_none()
}

fn credentials(options: &Options, servers: &[ServerAddr]) -> Result<Credentials, Verdict> {
    let text = |key| options.get(key).map(str::to_owned);
    let in_url = servers.iter().find_map(|server| {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = decode(server.username()?);
        Some(match server.password() {
            Some(password) => Credentials::Password(user, decode(password)),
            None => Credentials::Token(user),
        })
    });
    let password = options
        .pair("username", "password")?
        .map(|(user, password)| Credentials::Password(user.into(), password.into()));
    let given = text("creds")
        .map(Credentials::File)
        .or(text("nkey").map(Credentials::Seed))
        .or(text("token").map(Credentials::Token));
    Ok(given.or(password).or(in_url).unwrap_or(Credentials::None))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn settings(mut spec: Value) -> Result<Settings, Verdict> {
        spec["topic"] = json!("orders.*");
        let trigger: MessageQueueTrigger = crate::testing::trigger(spec);
        let mut options = Options::default();
        options.extend([("NATS_SERVER".into(), "nats://me:p%40ss@nats:4222\n".into())]);
        options.extend(trigger.spec.metadata.clone());
        Settings::new(&trigger, &options, "install")
    }

    #[test]
    fn a_server_is_all_that_must_be_given_and_its_password_is_never_shown() {
        let settings = settings(json!({})).unwrap();
        assert_eq!((settings.consumer.as_str(), settings.concurrent), ("fissile_shop_trigger", 1));
        assert!(
            matches!(&settings.credentials, Credentials::Password(user, password) if user == "me" && password == "p@ss")
        );
        assert_eq!(settings.addresses(), "nats:4222");
    }

    #[test]
    fn a_wrong_setting_is_named() {
        for (spec, expected) in [
            (json!({"metadata": {"natsServer": ""}}), "natsServer"),
            (json!({"metadata": {"ackwait": "30"}}), "ackwait"),
            (json!({"metadata": {"concurrent": "0"}}), "concurrent"),
            (json!({"metadata": {"consumer": "a.b"}}), "consumer"),
            (json!({"metadata": {"username": "me"}}), "password"),
            (json!({"metadata": {"ca": "text"}}), "ca"),
            (json!({"metadata": {"creds": "text"}}), "creds"),
            (json!({"respTopic": "orders.done"}), "spec.respTopic"),
            (json!({"errorTopic": "failed.>"}), "spec.errorTopic"),
        ] {
            let message = settings(spec).err().unwrap().message;
            assert!(message.starts_with(expected), "{message}");
        }
        assert!(settings(json!({"respTopic": "orders.eu.done"})).is_ok());
    }
}
