use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Broker, PASSWORD, Stored, USER, credentials, start_script};
use crate::cluster::NODE;
use crate::{Server, eventually, free_port, patience, run};

/// How many requests are sent before their answers are read.
const PIPELINE: usize = 500;

/// A NATS server with JetStream, whose data outlives a restart.
pub struct Nats {
    folder: TempDir,
    port: u16,
    server: Option<Server>,
}

impl Nats {
    /// Has a port, and is not running yet.
    pub fn stopped() -> Self {
        Self { folder: TempDir::new().unwrap(), port: free_port(), server: None }
    }

    pub fn started() -> Self {
        let mut nats = Self::stopped();
        nats.start();
        nats
    }

    fn start_with(&mut self, more: &[&str]) {
        let mut command = Command::new("nats-server");
        command
            .current_dir(&self.folder)
            .args(["-js", "-sd", ".", "-a", NODE, "-p", &self.port.to_string()])
            .args(more);
        self.server = Some(Server::start(&mut command, self.port));
    }

    pub fn url(&self) -> String {
        format!("nats://{NODE}:{}", self.port)
    }

    /// A stream of the subjects `<name>.>`.
    pub fn create_stream(&self, name: &str) {
        let answer =
            self.api(&format!("STREAM.CREATE.{name}"), json!({"name": name, "subjects": [format!("{name}.>")]}));
        assert!(answer["error"].is_null(), "{answer}");
    }

    /// A request to `$JS.API.<subject>`.
    pub fn api(&self, subject: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.exchange(&format!("$JS.API.{subject}"), b"", [body]).remove(0)
    }

    /// Returns once the stream holds them all. `headers` is lines that each end in CRLF.
    pub fn publish(&self, subject: &str, headers: impl AsRef<[u8]>, bodies: impl IntoIterator<Item = impl ToString>) {
        for answer in self.exchange(subject, headers.as_ref(), bodies) {
            assert!(answer["seq"].is_u64() && answer["error"].is_null(), "{answer}");
        }
    }

    /// How many messages a consumer has yet to acknowledge.
    pub fn unacknowledged(&self, stream: &str, consumer: &str) -> Option<u64> {
        let info = self.api(&format!("CONSUMER.INFO.{stream}.{consumer}"), Value::Null);
        Some(info["num_pending"].as_u64()? + info["num_ack_pending"].as_u64()?)
    }

    /// Sends a request for each body, on a connection of its own, and gives the answers.
    fn exchange(&self, subject: &str, headers: &[u8], bodies: impl IntoIterator<Item = impl ToString>) -> Vec<Value> {
        let mut socket = TcpStream::connect((NODE, self.port)).unwrap();
        socket.set_read_timeout(Some(patience())).unwrap();
        let mut reader = BufReader::new(socket.try_clone().unwrap());
        let inbox = format!("_INBOX.{}", fastrand::u64(..));
        write!(socket, "CONNECT {}\r\nSUB {inbox} 1\r\n", json!({"verbose": false, "headers": true})).unwrap();

        let head = if headers.is_empty() { Vec::new() } else { [b"NATS/1.0\r\n", headers, b"\r\n"].concat() };
        let request = |body: &String| {
            let line = match head.len() {
                0 => format!("PUB {subject} {inbox} {}\r\n", body.len()),
                size => format!("HPUB {subject} {inbox} {size} {}\r\n", size + body.len()),
            };
            [line.as_bytes(), &head, body.as_bytes(), b"\r\n"].concat()
        };
        let (bodies, mut answers) = (bodies.into_iter().map(|body| body.to_string()).collect::<Vec<_>>(), Vec::new());
        for batch in bodies.chunks(PIPELINE) {
            socket.write_all(&batch.iter().flat_map(request).collect::<Vec<_>>()).unwrap();
            answers.extend(batch.iter().map(|_| next_answer(&mut reader, &mut socket)));
        }
        answers
    }
}

impl Broker for Nats {
    fn kind(&self) -> &'static str {
        "nats-jetstream"
    }

    fn metadata(&self) -> Value {
        json!({"natsServer": self.url()})
    }

    /// Asks for a password and a client certificate, so this client cannot use it.
    fn secure(&mut self) -> Value {
        self.kill();
        run(&mut start_script("certificates", self.folder.path())).ok();
        let tls = ["--tlsverify", "--tlscert", "node.crt", "--tlskey", "node.key", "--tlscacert", "ca.crt"];
        self.start_with(&[&tls[..], &["--user", USER, "--pass", PASSWORD]].concat());
        credentials(self.folder.path())
    }

    fn kill(&mut self) {
        self.server = None;
    }

    fn start(&mut self) {
        self.start_with(&[]);
        eventually("JetStream", || match self.api("INFO", Value::Null) {
            answer if answer["error"].is_null() => Ok(()),
            answer => Err(answer.to_string()),
        });
    }

    fn topic(&self, stream: &str) -> String {
        format!("{stream}.orders")
    }

    fn create(&self, stream: &str) {
        self.create_stream(stream);
    }

    fn send(&self, stream: &str, trace: &str, bodies: &[String]) {
        self.publish(&self.topic(stream), format!("Trace: {trace}\r\n"), bodies);
    }

    fn messages(&self, stream: &str) -> Vec<Stored> {
        let count = self.api(&format!("STREAM.INFO.{stream}"), Value::Null)["state"]["last_seq"].as_u64().unwrap();
        let requests = (1..=count).map(|number| json!({"seq": number}));
        let text = |value: &Value| {
            String::from_utf8(BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).unwrap()).unwrap()
        };
        let stored = |answer: &Value| {
            let head = text(&answer["message"]["hdrs"]);
            let headers =
                head.lines().filter_map(|line| line.split_once(": ")).map(|(name, value)| (name.into(), value.into()));
            Stored { headers: headers.collect(), body: text(&answer["message"]["data"]), ..Stored::default() }
        };
        self.exchange(&format!("$JS.API.STREAM.MSG.GET.{stream}"), b"", requests).iter().map(stored).collect()
    }
}

fn next_answer(reader: &mut BufReader<TcpStream>, socket: &mut TcpStream) -> Value {
    loop {
        let mut line = String::new();
        reader.read_line(&mut line).unwrap();
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["MSG", .., size] => {
                let mut body = vec![0; size.parse::<usize>().unwrap() + "\r\n".len()];
                reader.read_exact(&mut body).unwrap();
                return serde_json::from_slice(&body).unwrap();
            }
            ["PING"] => socket.write_all(b"PONG\r\n").unwrap(),
            ["INFO", ..] => {}
            _ => panic!("NATS said {line:?}"),
        }
    }
}
