//! Message brokers on the node's address, and just enough of a client for each.

mod kafka;
mod nats;
mod rabbitmq;
mod redis;
mod sqs;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::{kafka::Kafka, nats::Nats, rabbitmq::RabbitMq, redis::Redis, sqs::Sqs};
use crate::cluster::{NODE, repository};
use crate::{Server, free_port};

/// The one account of a broker's secured port.
pub const USER: &str = "shop";
pub const PASSWORD: &str = "open-sesame";

/// Each starts one kind.
pub const ALL: [fn() -> Box<dyn Broker>; 6] = [
    || Box::new(Kafka::started()),
    || Box::new(Nats::started()),
    || Box::new(Redis::lists()),
    || Box::new(Redis::streams()),
    || Box::new(RabbitMq::started()),
    || Box::new(Sqs::started()),
];

/// What the tests that all brokers share need of one.
pub trait Broker: Sync {
    /// A trigger's `messageQueueType`.
    fn kind(&self) -> &'static str;

    /// A trigger's `metadata`, with which it reads a topic from its start.
    fn metadata(&self) -> Value;

    /// The values of a Secret for TLS with [`USER`] and [`PASSWORD`]. This client may no longer get in afterwards.
    fn secure(&mut self) -> Value;

    /// With SIGKILL. Its data stays.
    fn kill(&mut self);

    fn start(&mut self);

    /// What a trigger calls the topic that the methods below call `name`.
    fn topic(&self, name: &str) -> String {
        name.to_owned()
    }

    fn create(&self, name: &str);

    /// Returns once the broker has stored them all, in order, each with the header `Trace`.
    fn send(&self, name: &str, trace: &str, bodies: &[String]);

    /// All that has come to a topic which no trigger reads.
    fn messages(&self, name: &str) -> Vec<Stored>;

    fn has_headers(&self) -> bool {
        true
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub key: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

/// A server of `e2e/testbed/brokers/start`.
struct Node {
    server: Option<Server>,
    command: Command,
    /// The plain one, that for TLS, and two to spare.
    ports: [u16; 4],
    folder: TempDir,
}

impl Node {
    fn started(kind: &str, environment: &[(&str, &str)]) -> Self {
        let (folder, ports) = (TempDir::new().unwrap(), std::array::from_fn(|_| free_port()));
        let mut command = start_script(kind, folder.path());
        command.args(ports.map(|port: u16| port.to_string())).envs(environment.iter().copied());
        let mut node = Self { server: None, command, ports, folder };
        node.start();
        node
    }

    fn start(&mut self) {
        self.server = Some(Server::start(&mut self.command, self.ports[0]));
    }

    fn kill(&mut self) {
        self.server = None;
    }

    fn address(&self) -> String {
        format!("{NODE}:{}", self.ports[0])
    }

    fn tls_address(&self) -> String {
        format!("{NODE}:{}", self.ports[1])
    }

    fn file(&self, name: &str) -> String {
        read(self.folder.path(), name)
    }
}

fn start_script(kind: &str, folder: &Path) -> Command {
    let mut command = Command::new(repository().join("e2e/testbed/brokers/start"));
    command.current_dir(folder).args([kind, NODE]);
    command
}

/// The values of a Secret with the account, the CA and a client certificate.
fn credentials(folder: &Path) -> Value {
    let [ca, cert, key] = ["ca.crt", "node.crt", "node.key"].map(|name| read(folder, name));
    json!({"username": USER, "password": PASSWORD, "ca": ca, "cert": cert, "key": key})
}

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}
