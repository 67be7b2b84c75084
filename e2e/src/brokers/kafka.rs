use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{PASSWORD, Stored, USER, issue_certificates, read};
use crate::cluster::{NODE, tools};
use crate::{Server, eventually, free_port, run, run_with_input};

/// One Kafka node, with a plain port and one for SCRAM over TLS. Its data outlives a restart.
pub struct Kafka {
    folder: TempDir,
    port: u16,
    secured_port: u16,
    server: Option<Server>,
}

impl Kafka {
    /// Of every topic.
    pub const PARTITIONS: usize = 3;

    pub fn started() -> Self {
        let mut kafka =
            Self { folder: TempDir::new().unwrap(), port: free_port(), secured_port: free_port(), server: None };
        let folder = kafka.folder.path();
        issue_certificates(folder);
        std::fs::write(folder.join("node.pem"), read(folder, "node.key") + &read(folder, "node.crt")).unwrap();
        std::fs::write(folder.join("server.properties"), kafka.properties(free_port())).unwrap();
        let account = format!("SCRAM-SHA-512=[name={USER},password={PASSWORD}]");
        let format = ["format", "-t", "fissile-test-cluster-0", "-c", "server.properties", "--add-scram", &account];
        run(kafka.java("kafka.tools.StorageTool").args(format)).ok();
        kafka.start();
        kafka
    }

    fn properties(&self, controller_port: u16) -> String {
        let public = format!("PLAIN://{},SECURED://{NODE}:{}", self.address(), self.secured_port);
        [
            "process.roles=broker,controller",
            "node.id=1",
            "log.dirs=data",
            &format!("controller.quorum.voters=1@{NODE}:{controller_port}"),
            &format!("listeners={public},CONTROLLER://{NODE}:{controller_port}"),
            &format!("advertised.listeners={public}"),
            "listener.security.protocol.map=PLAIN:PLAINTEXT,SECURED:SASL_SSL,CONTROLLER:PLAINTEXT",
            "controller.listener.names=CONTROLLER",
            "inter.broker.listener.name=PLAIN",
            "sasl.enabled.mechanisms=SCRAM-SHA-512",
            "listener.name.secured.scram-sha-512.sasl.jaas.config=\
             org.apache.kafka.common.security.scram.ScramLoginModule required;",
            "ssl.keystore.type=PEM",
            "ssl.keystore.location=node.pem",
            &format!("num.partitions={}", Self::PARTITIONS),
            "offsets.topic.replication.factor=1",
            "offsets.topic.num.partitions=1",
            "group.initial.rebalance.delay.ms=0",
            "log.cleaner.dedupe.buffer.size=2097152",
        ]
        .join("\n")
    }

    fn java(&self, class: &str) -> Command {
        let mut command = Command::new("java");
        command.current_dir(&self.folder).args(["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
        command.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn").arg("-cp").arg(tools().join("kafka/*")).arg(class);
        command
    }

    pub fn start(&mut self) {
        self.server = Some(Server::start(self.java("kafka.Kafka").arg("server.properties"), self.port));
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        self.server = None;
    }

    pub fn address(&self) -> String {
        format!("{NODE}:{}", self.port)
    }

    /// The values of a Secret that leads to the secured port.
    pub fn credentials(&self) -> Value {
        json!({
            "bootstrapServers": format!("{NODE}:{}", self.secured_port),
            "sasl": "scram_sha512",
            "username": USER,
            "password": PASSWORD,
            "tls": "enable",
            "ca": read(self.folder.path(), "ca.crt"),
        })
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
