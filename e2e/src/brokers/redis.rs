use std::collections::BTreeMap;

use redis::{Client, FromRedisValue, ToRedisArgs};
use serde_json::{Value, json};

use super::{Broker, Node, Stored, credentials};
use crate::eventually;

/// A Redis server whose topics are all lists, or all streams.
pub struct Redis {
    node: Node,
    has_streams: bool,
}

impl Redis {
    pub fn lists() -> Self {
        Self { node: Node::started("redis", &[]), has_streams: false }
    }

    pub fn streams() -> Self {
        Self { has_streams: true, ..Self::lists() }
    }

    /// Waits while the server loads its data.
    pub fn command<T: FromRedisValue>(&self, name: &str, arguments: impl ToRedisArgs) -> T {
        let client = Client::open(format!("redis://{}", self.node.address())).unwrap();
        eventually(name, || {
            let answer = client.get_connection().and_then(|mut it| redis::cmd(name).arg(&arguments).query(&mut it));
            answer.map_err(|error| error.to_string())
        })
    }
}

impl Broker for Redis {
    fn kind(&self) -> &'static str {
        if self.has_streams { "redis-streams" } else { "redis" }
    }

    fn metadata(&self) -> Value {
        json!({"address": self.node.address()})
    }

    fn secure(&mut self) -> Value {
        let mut secret = credentials(self.node.folder.path());
        secret["address"] = self.node.tls_address().into();
        secret
    }

    fn kill(&mut self) {
        self.node.kill();
    }

    fn start(&mut self) {
        self.node.start();
    }

    /// A key is made by its first message.
    fn create(&self, _key: &str) {}

    fn send(&self, key: &str, trace: &str, bodies: &[String]) {
        if !self.has_streams {
            return self.command("RPUSH", (key, bodies));
        }
        bodies.iter().for_each(|body| self.command("XADD", (key, "*", "Trace", trace, "body", body)));
    }

    fn messages(&self, key: &str) -> Vec<Stored> {
        if !self.has_streams {
            let bodies: Vec<String> = self.command("LRANGE", (key, 0, -1));
            return bodies.into_iter().map(|body| Stored { body, ..Stored::default() }).collect();
        }
        let entries: Vec<(String, BTreeMap<String, String>)> = self.command("XRANGE", (key, "-", "+"));
        let stored = |(_, mut headers): (_, BTreeMap<_, _>)| Stored {
            body: headers.remove("body").unwrap(),
            headers,
            key: String::new(),
        };
        entries.into_iter().map(stored).collect()
    }

    fn has_headers(&self) -> bool {
        self.has_streams
    }
}
