//! Sockets to runtimes: how they are opened, watched for silence, and kept for the next call.

use std::{io, pin::Pin, time::Duration};

use bytes::BytesMut;
use fissile_wire::link::Pod;
use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{Instant, Sleep, sleep, timeout},
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
/// How long a runtime that has dropped a connection gets to show that it lives.
const LIFE_SIGN_DEADLINE: Duration = Duration::from_secs(5);
/// A pod whose kernel has answered nothing for this long is taken for lost.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(4);
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const PROBES: u32 = 3;

/// A pod's runtime, and the idle connections to it.
pub struct Endpoint {
    pub pod: Pod,
    pub host: Box<str>,
    /// The latest last, so that spare ones age out.
    idle: Mutex<Vec<(Instant, Connection)>>,
}

pub struct Connection {
    pub socket: TcpStream,
    pub received: BytesMut,
    pub unsent: Vec<u8>,
    /// Outlives a call, so that most calls register no timer.
    pub timer: Pin<Box<Sleep>>,
}

impl Endpoint {
    /// Under the 2 s of Gunicorn and the 5 s of Node.js: a request must never cross a runtime's close.
    pub const IDLE_LIMIT: Duration = Duration::from_millis(1500);

    pub fn new(pod: Pod) -> Self {
        Self { host: pod.runtime.to_string().into(), pod, idle: Mutex::default() }
    }

    /// An idle connection that is young, open and has nothing to say.
    pub fn reuse(&self, now: Instant) -> Option<Connection> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| idle.pop()).find_map(|(since, connection)| {
            let silent =
                || connection.socket.try_read(&mut [0]).is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock);
            (now.duration_since(since) < Self::IDLE_LIMIT && silent()).then_some(connection)
        })
    }

    pub async fn connect(&self) -> io::Result<Connection> {
        let socket = timeout(CONNECT_DEADLINE, self.dial()).await??;
        let probes = TcpKeepalive::new().with_time(PROBE_INTERVAL).with_interval(PROBE_INTERVAL).with_retries(PROBES);
        SockRef::from(&socket).set_tcp_keepalive(&probes)?;
        limit_unacknowledged(&socket, Some(SILENCE_LIMIT));
        Ok(Connection { socket, received: BytesMut::new(), unsent: Vec::new(), timer: Box::pin(sleep(Duration::MAX)) })
    }

    async fn dial(&self) -> io::Result<TcpStream> {
        let mut socket = TcpStream::connect(self.pod.runtime).await?;
        socket.set_nodelay(true)?;
        if let Some(password) = &self.pod.password {
            password.greet(&mut socket, self.pod.revision).await?;
        }
        Ok(socket)
    }

    /// Waits until a runtime that has dropped a connection is known to be alive or gone.
    ///
    /// The kernel closes a dying process's sockets one by one, and the listener last. Until then it takes new calls,
    /// only to lose them. So we send it an empty connection: a living server closes that, and a dying one resets it.
    pub async fn until_alive_or_gone(&self) {
        let life_sign = async {
            let mut socket = self.dial().await?;
            socket.shutdown().await?;
            socket.read_u8().await
        };
        let _ = timeout(LIFE_SIGN_DEADLINE, life_sign).await;
    }

    pub fn close_idle(&self, now: Instant, limit: Duration) {
        self.idle.lock().retain(|(since, _)| now.duration_since(*since) < limit);
    }

    pub fn keep(&self, connection: Connection, now: Instant) {
        self.idle.lock().push((now, connection));
    }
}

/// Probes are sent only while nothing else is on its way, so this covers the time in which something is.
/// It also ends a connection whose runtime merely does not read, so it is lifted while more is sent than a kernel takes.
pub fn limit_unacknowledged(socket: &TcpStream, limit: Option<Duration>) {
    #[cfg(target_os = "linux")]
    let _ = SockRef::from(socket).set_tcp_user_timeout(limit);
}
