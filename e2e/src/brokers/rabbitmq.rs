use std::collections::HashMap;

use lapin::options::{BasicGetOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Broker, Node, PASSWORD, Stored, USER, credentials};

/// A RabbitMQ node that takes messages of up to 1 MiB.
pub struct RabbitMq {
    node: Node,
    /// Reading a queue empties it.
    taken: Mutex<HashMap<String, Vec<Stored>>>,
}

impl RabbitMq {
    pub fn started() -> Self {
        Self::started_with("")
    }

    /// `settings` are Erlang's, such as `-rabbit consumer_timeout 1000`.
    pub fn started_with(settings: &str) -> Self {
        Self { node: Node::started("rabbitmq", &[("RABBITMQ_SERVER_START_ARGS", settings)]), taken: Mutex::default() }
    }

    fn uri(&self) -> String {
        format!("amqp://{USER}:{PASSWORD}@{}", self.node.address())
    }

    /// On a connection of its own.
    pub fn on_channel<T>(&self, work: impl AsyncFnOnce(&Channel) -> lapin::Result<T>) -> T {
        let session = async {
            let connection = Connection::connect(&self.uri(), Default::default()).await?;
            let channel = connection.create_channel().await?;
            channel.confirm_select(Default::default()).await?;
            let result = work(&channel).await?;
            connection.close(200, "".into()).await.map(|()| result)
        };
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap()
            .block_on(session)
            .unwrap()
    }

    /// `kind` is `classic` or `quorum`.
    pub fn declare(&self, queue: &str, kind: &str) {
        let durable = QueueDeclareOptions { durable: true, ..Default::default() };
        self.on_channel(async |channel| {
            channel.queue_declare(queue.into(), durable, table("x-queue-type", kind)).await
        });
    }

    pub fn publish(&self, queue: &str, properties: BasicProperties, bodies: &[String]) {
        self.on_channel(async |channel| {
            let mut confirmations = Vec::new();
            for body in bodies {
                let persistent = properties.clone().with_delivery_mode(2);
                confirmations.push(
                    channel
                        .basic_publish("".into(), queue.into(), Default::default(), body.as_bytes(), persistent)
                        .await?,
                );
            }
            for confirmation in confirmations {
                assert!(confirmation.await?.is_ack());
            }
            Ok(())
        });
    }
}

fn table(name: &str, value: &str) -> FieldTable {
    let mut table = FieldTable::default();
    table.insert(name.into(), AMQPValue::LongString(value.into()));
    table
}

impl Broker for RabbitMq {
    fn kind(&self) -> &'static str {
        "rabbitmq"
    }

    fn metadata(&self) -> Value {
        json!({"host": self.uri(), "concurrent": "1"})
    }

    fn secure(&mut self) -> Value {
        let mut secret = credentials(self.node.folder.path());
        secret["host"] = format!("amqps://{}/", self.node.tls_address()).into();
        secret
    }

    fn kill(&mut self) {
        self.node.kill();
    }

    fn start(&mut self) {
        self.node.start();
    }

    fn create(&self, queue: &str) {
        self.declare(queue, "classic");
    }

    fn send(&self, queue: &str, trace: &str, bodies: &[String]) {
        self.publish(queue, BasicProperties::default().with_headers(table("Trace", trace)), bodies);
    }

    /// The correlation id is given as the key.
    fn messages(&self, queue: &str) -> Vec<Stored> {
        let mut taken = self.taken.lock();
        let taken = taken.entry(queue.to_owned()).or_default();
        self.on_channel(async |channel| {
            while let Some(message) = channel.basic_get(queue.into(), BasicGetOptions { no_ack: true }).await? {
                let headers = message.properties.headers().iter().flat_map(FieldTable::inner);
                let headers =
                    headers.filter_map(|(name, value)| Some((name.to_string(), value.as_long_string()?.to_string())));
                let key = message.properties.correlation_id().clone().unwrap_or_default().into();
                taken.push(Stored {
                    key,
                    headers: headers.collect(),
                    body: String::from_utf8_lossy(&message.data).into(),
                });
            }
            Ok(())
        });
        taken.clone()
    }
}
