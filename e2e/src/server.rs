//! Servers on the node's address, where pods can reach them.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::NamedTempFile;

use crate::cluster::NODE;
use crate::eventually;

/// A port that nothing listens on. It lies below the ports of outgoing connections, as does the one 10,000 higher.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(11_000..20_000))
        .find(|port| TcpListener::bind((NODE, *port)).is_ok())
        .unwrap()
}

/// A program that is killed when this is dropped. If the test is failing, the end of its output is printed.
pub struct Server {
    pub port: u16,
    child: Child,
    log: NamedTempFile,
}

impl Server {
    /// Starts `command`, and waits until it listens on `port` of the node's address.
    pub fn start(command: &mut Command, port: u16) -> Self {
        let mut server = Self::spawn(command);
        server.port = port;
        eventually(&format!("{command:?} to listen"), || {
            assert!(server.child.try_wait().unwrap().is_none(), "{command:?} ended");
            TcpStream::connect((NODE, port)).map_err(|error| error.to_string())
        });
        server
    }

    /// Starts a program that has no port to wait for.
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || File::options().append(true).open(log.path()).unwrap();
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {command:?} (see e2e/tools): {error}"));
        Self { port: 0, child, log }
    }

    /// `host:port`.
    pub fn address(&self) -> String {
        format!("{NODE}:{}", self.port)
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let output = self.output();
            let lines: Vec<_> = output.lines().collect();
            eprintln!("--- server on port {}\n{}", self.port, lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}

/// Serves a folder over HTTP, with listings. Its output has a line for each request.
pub fn serve_files(folder: &Path) -> Server {
    let port = free_port();
    let mut command = Command::new("python3");
    command.args(["-u", "-m", "http.server", "--bind", NODE, &port.to_string(), "--directory"]).arg(folder);
    Server::start(&mut command, port)
}
