//! One end of a connection, which reads and writes raw HTTP.

use std::{io, net::SocketAddr, time::Duration};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    time::{sleep, timeout},
};

const PATIENCE: Duration = Duration::from_secs(60);
pub const OK: &str = "HTTP/1.1 200 OK\nContent-Length: 2\n\nok";

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    timeout(PATIENCE, future).await.expect("it should have happened by now")
}

pub async fn until(mut holds: impl FnMut() -> bool) {
    soon(async {
        while !holds() {
            sleep(Duration::from_millis(2)).await;
        }
    })
    .await;
}

/// Asserts that `future` does not resolve for a moment.
pub async fn not_yet<T>(future: impl Future<Output = T>) {
    assert!(timeout(Duration::from_millis(150), future).await.is_err(), "it happened too early");
}

pub struct Peer(pub BufReader<TcpStream>);

#[derive(Debug)]
pub struct Message {
    pub line: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Peer {
    pub async fn connect(address: SocketAddr) -> Self {
        Self::new(TcpStream::connect(address).await.unwrap())
    }

    pub fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    /// Each line feed goes out as CRLF.
    pub async fn send(&mut self, text: &str) {
        self.0.write_all(text.replace('\n', "\r\n").as_bytes()).await.unwrap();
    }

    pub async fn line(&mut self) -> String {
        let mut line = String::new();
        soon(self.0.read_line(&mut line)).await.unwrap();
        line.strip_suffix("\r\n").unwrap_or_else(|| panic!("the connection ended after {line:?}")).to_owned()
    }

    pub async fn take(&mut self, count: usize) -> String {
        let mut bytes = vec![0; count];
        soon(self.0.read_exact(&mut bytes)).await.unwrap();
        String::from_utf8(bytes).unwrap()
    }

    pub async fn fields(&mut self) -> Vec<(String, String)> {
        let mut fields = Vec::new();
        while let Some((name, value)) = self.line().await.split_once(':') {
            fields.push((name.to_owned(), value.trim().to_owned()));
        }
        fields
    }

    pub async fn head(&mut self) -> Message {
        Message { line: self.line().await, headers: self.fields().await, body: String::new() }
    }

    /// Empty for the last chunk, after which come the trailers.
    pub async fn chunk(&mut self) -> String {
        let size = usize::from_str_radix(&self.line().await, 16).unwrap();
        let data = self.take(size).await;
        assert!(size == 0 || self.line().await.is_empty());
        data
    }

    /// Trailers join the headers.
    pub async fn message(&mut self) -> Message {
        let mut message = self.head().await;
        if let Some(length) = message.header("content-length") {
            message.body = self.take(length.parse().unwrap()).await;
        } else if message.header("transfer-encoding").is_some() {
            while let chunk = self.chunk().await
                && !chunk.is_empty()
            {
                message.body += &chunk;
            }
            message.headers.extend(self.fields().await);
        }
        message
    }

    /// All that comes until the connection ends.
    pub async fn rest(&mut self) -> io::Result<String> {
        let mut text = String::new();
        soon(self.0.read_to_string(&mut text)).await.map(|_| text)
    }

    pub async fn assert_closed(&mut self) {
        assert_eq!(self.rest().await.unwrap_or_default(), "");
    }

    pub fn reset(self) {
        socket2::SockRef::from(self.0.get_ref()).set_linger(Some(Duration::ZERO)).unwrap();
    }
}

impl Message {
    pub fn status(&self) -> u16 {
        self.line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub fn all(&self, name: &str) -> Vec<&str> {
        self.headers.iter().filter(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| &**value).collect()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut all = self.all(name);
        assert!(all.len() < 2, "{name} is repeated in {self:?}");
        all.pop()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// Asserts that this is the router's own failure.
    #[track_caller]
    pub fn assert_failure(&self, status: u16, reason: &str, delivered: bool) {
        assert_eq!((self.status(), self.json()["reason"].as_str()), (status, Some(reason)), "{self:?}");
        assert_eq!(self.json()["component"].as_str(), self.header("x-fission-component"));
        assert_eq!(self.json()["requestId"].as_str(), self.header("x-fission-request-id"));
        assert_eq!(self.header("x-fissile-undelivered").is_none(), delivered, "{self:?}");
    }
}
