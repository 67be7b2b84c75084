//! A web server on the node whose every answer a test spells out, broken ones too.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use fissile_e2e::cluster::NODE;
use parking_lot::Mutex;

/// It lives as long as the test process.
pub struct Web {
    port: u16,
    paths: Arc<Mutex<HashMap<String, Path>>>,
}

#[derive(Clone, Default)]
struct Path {
    answer: Option<Vec<u8>>,
    stalls: bool,
    requests: usize,
}

impl Web {
    pub fn start() -> Self {
        let listener = TcpListener::bind((NODE, 0)).unwrap();
        let web = Self { port: listener.local_addr().unwrap().port(), paths: Arc::default() };
        let paths = web.paths.clone();
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for mut socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
                let mut paths = paths.lock();
                let path = paths.entry(target.to_owned()).or_default();
                path.requests += 1;
                let _ = socket.write_all(path.answer.as_deref().unwrap_or(b"HTTP/1.1 404 Not Found\r\n\r\n"));
                stalled.extend(path.stalls.then_some(socket));
            }
        });
        web
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{NODE}:{}{path}", self.port)
    }

    /// Answers with `head` after the protocol's name, and then `body`. Gives the URL.
    pub fn answer(&self, path: &str, head: &str, body: &[u8]) -> String {
        let answer = [format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n").as_bytes(), body].concat();
        self.paths.lock().entry(path.to_owned()).or_default().answer = Some(answer);
        self.url(path)
    }

    pub fn file(&self, path: &str, body: impl AsRef<[u8]>) -> String {
        self.answer(path, &format!("200 OK\r\ncontent-length: {}", body.as_ref().len()), body.as_ref())
    }

    /// Starts an answer, and keeps the connection open in silence.
    pub fn stall(&self, path: &str) -> String {
        self.paths.lock().entry(path.to_owned()).or_default().stalls = true;
        self.answer(path, "200 OK\r\ncontent-length: 100", b"PK")
    }

    pub fn requests(&self, path: &str) -> usize {
        self.paths.lock().get(path).map_or(0, |path| path.requests)
    }
}
