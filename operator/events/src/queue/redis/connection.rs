//! A connection to Redis that is opened when it is needed, and again after it has failed.

use std::{
    fmt, io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use redis::{AsyncConnectionConfig, RedisConnectionInfo, RedisResult, aio::MultiplexedConnection};
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::{net::TcpStream, sync::Mutex, time::timeout};
use tokio_rustls::TlsConnector;
use tokio_util::{
    either::Either,
    io::InspectReader,
    sync::{CancellationToken, DropGuard},
};

/// Longer than a blocking command waits.
const DEADLINE: Duration = Duration::from_secs(10);
/// The library would read a reply of any size.
const LARGEST_REPLY: usize = super::LARGEST_MESSAGE + 2 * super::FETCH_BYTES;

#[derive(Clone)]
pub struct Server {
    pub host: String,
    pub port: u16,
    pub tls: Option<Arc<ClientConfig>>,
    pub login: RedisConnectionInfo,
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub struct Connection {
    server: Server,
    current: Mutex<Option<Arc<Socket>>>,
}

struct Socket {
    redis: MultiplexedConnection,
    /// Bytes received since the last whole reply.
    received: Arc<AtomicUsize>,
    broken: CancellationToken,
    _close: DropGuard,
}

impl Connection {
    pub fn new(server: Server) -> Self {
        Self { server, current: Mutex::default() }
    }

    pub async fn run<T, F: Future<Output = RedisResult<T>>>(
        &self,
        request: impl FnOnce(MultiplexedConnection) -> F,
    ) -> RedisResult<T> {
        let socket = timeout(DEADLINE, self.socket()).await.map_err(io::Error::from)??;
        let answer = timeout(DEADLINE, request(socket.redis.clone())).await;
        let answer = answer.unwrap_or_else(|elapsed| Err(io::Error::from(elapsed).into()));
        socket.received.store(0, Relaxed);
        // After a failover the same name leads to the new primary, and the old one has become a replica.
        if answer.as_ref().is_err_and(|error| matches!(error.code(), None | Some("READONLY"))) {
            socket.broken.cancel();
        }
        answer
    }

    async fn socket(&self) -> RedisResult<Arc<Socket>> {
        let mut current = self.current.lock().await;
        match current.as_ref().filter(|socket| !socket.broken.is_cancelled()) {
            Some(socket) => Ok(socket.clone()),
            None => Ok(current.insert(Arc::new(open(&self.server).await?)).clone()),
        }
    }
}

async fn open(Server { host, port, tls, login }: &Server) -> RedisResult<Socket> {
    let plain = TcpStream::connect((host.as_str(), *port)).await?;
    plain.set_nodelay(true)?;
    let stream = match tls {
        None => Either::Left(plain),
        Some(tls) => {
            let name = ServerName::try_from(host.clone()).map_err(io::Error::other)?;
            Either::Right(TlsConnector::from(tls.clone()).connect(name, plain).await?)
        }
    };
    let (received, broken) = (Arc::new(AtomicUsize::new(0)), CancellationToken::new());
    let (count, overflow) = (received.clone(), broken.clone());
    let stream = InspectReader::new(stream, move |bytes: &[u8]| {
        if count.fetch_add(bytes.len(), Relaxed) > LARGEST_REPLY {
            overflow.cancel();
        }
    });
    let config = AsyncConnectionConfig::new().set_response_timeout(None);
    let opened = broken.run_until_cancelled(MultiplexedConnection::new_with_config(login, stream, config)).await;
    let (redis, driver) = opened.ok_or_else(|| io::Error::other("the server's greeting has no end"))??;
    let ended = broken.clone();
    tokio::spawn(async move {
        ended.run_until_cancelled(driver).await;
        ended.cancel();
    });
    Ok(Socket { redis, received, _close: broken.clone().drop_guard(), broken })
}
