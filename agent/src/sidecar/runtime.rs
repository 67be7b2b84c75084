//! The runtime beside us: whether it listens, and its load request.

mod relay;

use std::{
    error::Error,
    fs::File,
    io::{self, BufRead, BufReader},
    net::Ipv4Addr,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use fissile_wire::{Revision, agent::Retirement, greeting::Password, runtime::FunctionLoadRequest};
use http::{
    Request, StatusCode,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HOST},
};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

use super::{Sidecar, supervisor};
use crate::pod_state::PodState;

const START_POLL: Duration = Duration::from_millis(25);
/// Shorter than the kubelet takes to restart a container.
const RESTART_POLL: Duration = Duration::from_millis(250);
const CHECK_DEADLINE: Duration = Duration::from_millis(100);
const BUSY_ATTEMPTS: u32 = 20;
const BUSY_PAUSE: Duration = Duration::from_millis(100);
/// How much of a runtime's complaint is read, and how much of its end is kept: a traceback ends with the cause.
const READ_LIMIT: usize = 64 << 10;
const COMPLAINT_LIMIT: usize = 2000;
const IPV4_SOCKETS: &str = "/proc/net/tcp";
const IPV6_SOCKETS: &str = "/proc/net/tcp6";

pub struct Runtime {
    pub load_port: u16,
    pub call_port: u16,
    /// The kubelet restarts the runtime when it ends, and it comes back empty.
    pub restarts: bool,
    /// The pod is shared, so what listens may be a supervisor.
    pub may_be_supervised: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the runtime gave no answer to its load request: {0}")]
    NoAnswer(Box<dyn Error + Send + Sync>),
    #[error("the runtime answered {0}: {1}")]
    Refused(StatusCode, String),
}

/// Names one of a supervisor's processes.
type Process<'a> = Option<(&'a Password, Revision)>;

impl Runtime {
    /// Sends the load request, which has no body in version 1. The error is in the runtime's own words.
    pub async fn load(
        &self,
        path: &str,
        request: Option<&FunctionLoadRequest>,
        process: Process<'_>,
    ) -> Result<(), LoadError> {
        let mut attempts = 1;
        loop {
            match self.post(path, request, process).await.map_err(LoadError::NoAnswer)? {
                (status, _) if status.as_u16() < 300 => break,
                (StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE, _) if attempts < BUSY_ATTEMPTS => {
                    attempts += 1;
                    sleep(BUSY_PAUSE).await;
                }
                (status, body) => return Err(LoadError::Refused(status, complaint(&body))),
            }
        }
        if self.call_port != self.load_port {
            until_listening(self.call_port).await;
        }
        // Not sooner, or it could take the IPv6 side from a runtime that binds the two families one after the other.
        relay::ensure(self.call_port);
        Ok(())
    }

    async fn post(
        &self,
        path: &str,
        load: Option<&FunctionLoadRequest>,
        process: Process<'_>,
    ) -> Result<(StatusCode, Vec<u8>), Box<dyn Error + Send + Sync>> {
        let (content_type, body) = match load {
            Some(load) => ("application/json", serde_json::to_vec(load)?),
            None => ("text/plain", Vec::new()),
        };
        let request = Request::post(path)
            .header(HOST, format!("127.0.0.1:{}", self.load_port))
            .header(CONTENT_TYPE, content_type)
            .header(CONTENT_LENGTH, body.len())
            .body(Full::new(Bytes::from(body)))?;
        let mut socket = connect(self.load_port).await?;
        if let Some((password, revision)) = process {
            password.greet(&mut socket, revision).await?;
        }
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        let mut response = sender.send_request(request).await?;
        let mut body = Vec::new();
        while body.len() < READ_LIMIT
            && let Some(Ok(frame)) = response.frame().await
        {
            body.extend(frame.into_data().unwrap_or_default());
        }
        Ok((response.status(), body))
    }
}

/// The end of a runtime's answer. A word that the cut splits is left out: a piece of a Secret could not be masked.
fn complaint(body: &[u8]) -> String {
    let mut end = &body[body.len().saturating_sub(COMPLAINT_LIMIT)..];
    if end.len() < body.len() {
        end = &end[end.iter().take(COMPLAINT_LIMIT / 2).position(u8::is_ascii_whitespace).unwrap_or(0)..];
    }
    String::from_utf8_lossy(end).trim().to_owned()
}

/// Notes when the runtime begins to listen, and each time that it has been restarted.
pub async fn watch(sidecar: Arc<Sidecar>) {
    let port = sidecar.runtime.load_port;
    loop {
        until_listening(port).await;
        relay::prepare();
        if sidecar.runtime.may_be_supervised {
            supervisor::connect(&sidecar).await;
        }
        sidecar.change(PodState::set_listening);
        if !sidecar.runtime.restarts {
            return;
        }
        let socket = listening_socket(port);
        while sidecar.report.borrow().listening && listening_socket(port) == socket {
            sleep(RESTART_POLL).await;
        }
        sidecar.change(PodState::start_over);
    }
}

/// Follows up a router's refused connection. A runtime that is only slow to accept is left alone.
pub async fn check(sidecar: &Sidecar) {
    let outcome = timeout(CHECK_DEADLINE, connect(sidecar.runtime.call_port)).await;
    match outcome {
        Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => {
            sidecar.change(|pod_state| match sidecar.runtime.restarts {
                true => pod_state.start_over(),
                false => pod_state.retire(Retirement::RuntimeGone),
            });
        }
        Ok(Ok(_)) => relay::ensure(sidecar.runtime.call_port),
        _ => {}
    }
}

async fn connect(port: u16) -> io::Result<TcpStream> {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

async fn until_listening(port: u16) {
    while connect(port).await.is_err() {
        sleep(START_POLL).await;
    }
}

/// The inode of the socket that listens on a port, which is new after a restart. Looking at the
/// kernel's table leaves no trace in the runtime's log, as a connection might.
fn listening_socket(port: u16) -> Option<u64> {
    listener_in(IPV4_SOCKETS, port).or_else(|| listener_in(IPV6_SOCKETS, port))
}

fn listener_in(table: &str, port: u16) -> Option<u64> {
    // The kernel lists listeners first, and walks only as much of its table as is read.
    const SMALL_READ: usize = 256;
    const LISTEN: &str = "0A";
    let suffix = format!(":{port:04X}");
    let rows = BufReader::with_capacity(SMALL_READ, File::open(table).ok()?).lines().skip(1).map_while(Result::ok);
    let mut listeners = rows.take_while(|row| row.split_whitespace().nth(3) == Some(LISTEN));
    let row = listeners.find(|row| row.split_whitespace().nth(1).is_some_and(|local| local.ends_with(&suffix)))?;
    row.split_whitespace().nth(9)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    #[tokio::test]
    async fn a_new_listener_on_the_same_port_is_told_from_the_old() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let old = listening_socket(address.port()).unwrap();
        drop(listener);
        let _new = TcpListener::bind(address).await.unwrap();
        assert_ne!(listening_socket(address.port()).unwrap(), old);
    }

    #[test]
    fn a_complaint_never_starts_inside_a_word() {
        let rest = "x".repeat(COMPLAINT_LIMIT - 5);
        assert_eq!(complaint(format!("password {rest}").as_bytes()), rest);
    }

    #[tokio::test]
    async fn a_long_complaint_keeps_its_end() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            assert!(socket.read(&mut [0; 1024]).await.unwrap() > 0);
            let answer = format!("HTTP/1.0 500 Oops\r\n\r\n{}ImportError: é\n", "frame\n".repeat(1000));
            socket.write_all(answer.as_bytes()).await.unwrap();
        });
        let runtime = Runtime { load_port: port, call_port: port, restarts: false, may_be_supervised: false };
        let complaint = runtime.load("/specialize", None, None).await.unwrap_err().to_string();
        assert!(
            complaint.starts_with("the runtime answered 500") && complaint.ends_with("ImportError: é"),
            "{complaint}"
        );
        assert!(complaint.len() < COMPLAINT_LIMIT + 100);
    }
}
