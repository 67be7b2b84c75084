//! The runtime's port. A connection with the right greeting goes to its process, and no other reaches a function.

use std::{collections::HashMap, convert::Infallible, io, os::fd::AsFd, sync::Arc, time::Duration};

use fissile_wire::{
    Revision,
    greeting::{GREETING_LENGTH, GREETING_START, Password, WELCOME},
};
use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream, UnixStream},
    time::timeout,
};

use crate::process::send_descriptors;

/// Of those that have not been handed over yet.
const CONNECTION_LIMIT: usize = 4096;
const DEADLINE: Duration = Duration::from_secs(10);
/// Frees the connections of a router that has vanished.
const PROBE_PAUSE: Duration = Duration::from_secs(30);
/// Node.js takes a descriptor only in the form in which it sends one to its own children. Other runtimes skip the line.
const HANDOVER: &[u8] = b"{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Socket\",\"msg\":\"connection\"}\n";
const HEALTH_REQUEST: &[u8] = b"GET /healthz";
const REFUSAL: &str = "the functions of this pod are called only through the router\n";

pub struct Listener {
    pub password: Password,
    channels: Mutex<HashMap<Revision, Arc<UnixStream>>>,
}

impl Listener {
    pub fn new() -> Self {
        Self { password: Password::random(), channels: Mutex::default() }
    }

    pub fn open(&self, revision: Revision, channel: UnixStream) {
        let channel = Arc::new(channel);
        tokio::spawn(discard_replies(channel.clone()));
        self.channels.lock().insert(revision, channel);
    }

    pub fn close(&self, revision: Revision) {
        self.channels.lock().remove(&revision);
    }

    pub async fn serve(self: Arc<Self>, port: TcpListener) -> Infallible {
        fissile_process::serve(port, CONNECTION_LIMIT, |socket| {
            let listener = self.clone();
            async move { timeout(DEADLINE, listener.hand_over(socket)).await? }
        })
        .await
    }

    async fn hand_over(&self, mut socket: TcpStream) -> io::Result<()> {
        let mut greeting = [0; GREETING_LENGTH];
        let (start, rest) = greeting.split_at_mut(HEALTH_REQUEST.len());
        socket.read_exact(start).await?;
        if !start.starts_with(GREETING_START.as_bytes()) {
            return answer_http(socket, start == HEALTH_REQUEST).await;
        }
        socket.read_exact(rest).await?;
        let channel = self.password.check(&greeting).and_then(|revision| self.channels.lock().get(&revision).cloned());
        let Some(channel) = channel else { return Ok(()) };
        socket.set_nodelay(true)?;
        SockRef::from(&socket)
            .set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_PAUSE).with_interval(PROBE_PAUSE))?;
        send_descriptors(&channel, HANDOVER, &[socket.as_fd()]).await?;
        socket.write_u8(WELCOME).await
    }
}

/// For a probe of the user's, and for whoever wonders why the port takes no call.
async fn answer_http(mut socket: TcpStream, is_probe: bool) -> io::Result<()> {
    let (status, body) = if is_probe { ("200 OK", "") } else { ("403 Forbidden", REFUSAL) };
    let answer = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    socket.write_all(answer.as_bytes()).await?;
    socket.shutdown().await?;
    // Closing with a request unread would reset the connection, and lose the answer.
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await.map(drop)
}

/// Node.js acknowledges each connection.
async fn discard_replies(channel: Arc<UnixStream>) {
    while channel.async_io(tokio::io::Interest::READABLE, || read_some(&channel)).await.is_ok_and(|count| count > 0) {}
}

fn read_some(channel: &UnixStream) -> io::Result<usize> {
    Ok(rustix::io::read(channel, &mut [0; 512])?)
}
