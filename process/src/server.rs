//! Listening sockets, and the loop that accepts their connections.
//!
//! HTTP itself is hyper's. A framework such as axum would bring this loop too, but with no bound on connections, and
//! without the identity of a TLS peer. Links and sessions, which are not HTTP, use the loop as well.

use std::{
    convert::Infallible,
    fmt::Display,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use socket2::{Domain, Socket, Type};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};

const BACKLOG: i32 = 4096;

/// Listens on every address, of both families where the pod has both.
pub fn listen(port: u16) -> io::Result<TcpListener> {
    bind((Ipv6Addr::UNSPECIFIED, port).into())
        .or_else(|_| bind((Ipv4Addr::UNSPECIFIED, port).into()))
        .map_err(|error| io::Error::new(error.kind(), format!("cannot listen on port {port}: {error}")))
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

/// The next connection and its peer. A failure, such as no free descriptor, is waited out.
pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((socket, peer)) => return (socket, SocketAddr::new(peer.ip().to_canonical(), peer.port())),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// Runs `connection` in a task for each connection, until dropped. Beyond `limit`, callers wait in the kernel's backlog.
pub async fn serve<F, E>(listener: TcpListener, limit: usize, mut connection: impl FnMut(TcpStream) -> F) -> Infallible
where
    F: Future<Output = Result<(), E>> + Send + 'static,
    E: Display,
{
    let permits = Arc::new(Semaphore::new(limit));
    loop {
        let permit = permits.clone().acquire_owned().await;
        let (socket, peer) = accept(&listener).await;
        let served = connection(socket);
        tokio::spawn(async move {
            if let Err(error) = served.await {
                tracing::debug!(%peer, %error, "a connection failed");
            }
            drop(permit);
        });
    }
}
