use std::process::Command;

use serde_json::{Value, json};

use super::{Broker, Node, PASSWORD, Stored, USER};
use crate::{eventually, run, run_with_input};

/// One Kafka node, with a plain port and one for SCRAM over TLS.
pub struct Kafka(Node);

impl Kafka {
    /// Of every topic.
    pub const PARTITIONS: usize = 3;

    pub fn started() -> Self {
        Self(Node::started("kafka", &[]))
    }

    pub fn address(&self) -> String {
        self.0.address()
    }

    fn kcat(&self) -> Command {
        let mut command = Command::new("kcat");
        command.args(["-b", &self.address()]);
        command
    }

    /// The broker makes a topic that kcat asks about. A trigger's consumer does not ask for that.
    pub fn create_topic(&self, topic: &str) {
        eventually(&format!("the topic {topic}"), || {
            let listing = run(self.kcat().args(["-L", "-X", "allow.auto.create.topics=true", "-t", topic])).stdout;
            if listing.matches(", leader 1,").count() == Self::PARTITIONS { Ok(()) } else { Err(listing) }
        });
    }

    /// `options` are kcat's, such as `-p 1` for a partition, `-k KEY` and `-H NAME=VALUE`.
    pub fn publish(&self, topic: &str, options: &[&str], bodies: impl IntoIterator<Item = impl ToString>) {
        let lines: String = bodies.into_iter().map(|body| body.to_string() + "\n").collect();
        run_with_input(self.kcat().args(["-P", "-t", topic]).args(options), &lines).ok();
    }

    /// Reads all that a topic holds as a member of `group`, and commits the offsets.
    pub fn consume(&self, topic: &str, group: &str) -> Vec<String> {
        let options = ["-e", "-q", "-X", "auto.offset.reset=earliest", "-G", group, topic];
        run(self.kcat().args(options)).ok().lines().map(String::from).collect()
    }

    pub fn messages(&self, topic: &str) -> Vec<Stored> {
        let stored = |line: &str| {
            let record: Value = serde_json::from_str(line).unwrap();
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let headers = record["headers"].as_array().map_or(&[][..], Vec::as_slice).chunks(2);
            let headers = headers.map(|pair| (text(&pair[0]), text(&pair[1]))).collect();
            Stored { key: text(&record["key"]), headers, body: text(&record["payload"]) }
        };
        run(self.kcat().args(["-C", "-e", "-q", "-J", "-t", topic])).ok().lines().map(stored).collect()
    }
}

impl Broker for Kafka {
    fn kind(&self) -> &'static str {
        "kafka"
    }

    fn metadata(&self) -> Value {
        json!({"bootstrapServers": self.address(), "offsetResetPolicy": "earliest"})
    }

    fn secure(&mut self) -> Value {
        json!({
            "bootstrapServers": self.0.tls_address(),
            "sasl": "scram_sha512",
            "username": USER,
            "password": PASSWORD,
            "tls": "enable",
            "ca": self.0.file("ca.crt"),
        })
    }

    fn kill(&mut self) {
        self.0.kill();
    }

    fn start(&mut self) {
        self.0.start();
    }

    fn create(&self, topic: &str) {
        self.create_topic(topic);
    }

    /// To one partition, so that they have an order.
    fn send(&self, topic: &str, trace: &str, bodies: &[String]) {
        self.publish(topic, &["-p", "0", "-k", "customer", "-H", &format!("Trace={trace}")], bodies);
    }

    fn messages(&self, topic: &str) -> Vec<Stored> {
        Kafka::messages(self, topic)
    }
}
