//! Carries IPv6 calls to a runtime that listens only on `0.0.0.0`, as several of Fission's do.
//!
//! Routers dial a pod's first address, which on an IPv6-first cluster such a runtime does not have.

use std::{
    fs, io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, LazyLock},
    time::Duration,
};

use fissile_process::{accept, raise_file_limit};
use socket2::{Domain, Socket, TcpKeepalive, Type};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
    time::sleep,
};

use super::{IPV4_SOCKETS, RESTART_POLL, listener_in};

/// Each holds 16 KiB of buffers. Further callers wait in the kernel's backlog.
const CONNECTION_LIMIT: usize = 2048;
const BACKLOG: i32 = 1024;
/// Frees the connections of a router that has vanished.
const PROBE_PAUSE: Duration = Duration::from_secs(30);
/// Both ends of a relayed connection, as with Istio's proxy. A runtime can thus tell it from its own pod's 127.0.0.1,
/// and one that listens only there stays private.
const RELAY_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 6);

static POD_HAS_IPV6: LazyLock<bool> =
    LazyLock::new(|| fs::read_to_string("/proc/net/if_inet6").is_ok_and(|table| has_global_address(&table)));

/// Starts relaying, unless the pod has no IPv6 address or something already listens there.
pub fn ensure(port: u16) {
    if *POD_HAS_IPV6 {
        start(port, CONNECTION_LIMIT);
    }
}

/// Does the part of [`ensure`] that need not wait for a cold start.
pub fn prepare() {
    LazyLock::force(&POD_HAS_IPV6);
}

fn has_global_address(addresses: &str) -> bool {
    const GLOBAL_SCOPE: &str = "00";
    addresses.lines().any(|row| row.split_whitespace().nth(3) == Some(GLOBAL_SCOPE))
}

fn start(port: u16, limit: usize) {
    match listen(port) {
        Ok(listener) => {
            raise_file_limit();
            tokio::spawn(async move {
                // The port closes with the runtime's, since a router sends a refused call to another pod.
                tokio::select! {
                    () = serve(listener, port, limit) => {}
                    () = until_closed(port) => {}
                }
            });
        }
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
        Err(error) => tracing::warn!(%error, port, "cannot relay IPv6 calls to the runtime"),
    }
}

fn listen(port: u16) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::IPV6, Type::STREAM, None)?;
    socket.set_only_v6(true)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_PAUSE).with_interval(PROBE_PAUSE))?;
    socket.bind(&SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)).into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

async fn serve(listener: TcpListener, port: u16, limit: usize) {
    let places = Arc::new(Semaphore::new(limit));
    while let Ok(place) = places.clone().acquire_owned().await {
        let (caller, _) = accept(&listener).await;
        tokio::spawn(async move {
            // Either side learns of a failure by the close.
            let _ = relay(caller, port).await;
            drop(place);
        });
    }
}

async fn relay(mut caller: TcpStream, port: u16) -> io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((RELAY_ADDRESS, 0).into())?;
    let mut runtime = socket.connect((RELAY_ADDRESS, port).into()).await?;
    caller.set_nodelay(true)?;
    runtime.set_nodelay(true)?;
    copy_bidirectional(&mut caller, &mut runtime).await.map(drop)
}

async fn until_closed(port: u16) {
    // A sandboxed kernel may list no sockets at all, so a refused connection has the last word.
    while listener_in(IPV4_SOCKETS, port).is_some() || super::connect(port).await.is_ok() {
        sleep(RESTART_POLL).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        time::timeout,
    };

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    async fn ipv4_runtime(port: u16) -> (TcpListener, u16) {
        let runtime = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await.unwrap();
        let port = runtime.local_addr().unwrap().port();
        (runtime, port)
    }

    async fn call(port: u16) -> io::Result<TcpStream> {
        TcpStream::connect((Ipv6Addr::LOCALHOST, port)).await
    }

    #[test]
    fn loopback_and_link_local_addresses_need_no_relay() {
        let local =
            "00000000000000000000000000000001 01 80 10 80 lo\nfe800000000000000000000000000001 02 40 20 80 eth0\n";
        assert!(!has_global_address(local));
        assert!(has_global_address(&format!("{local}fd000000000000000000000000000002 02 40 00 80 eth0\n")));
    }

    #[tokio::test]
    async fn a_call_passes_both_ways_and_does_not_seem_to_come_from_the_pod() {
        let (runtime, port) = ipv4_runtime(0).await;
        start(port, 1);
        let mut caller = call(port).await.unwrap();
        caller.write_all(b"question").await.unwrap();
        caller.shutdown().await.unwrap();

        let (mut served, peer) = runtime.accept().await.unwrap();
        let mut heard = String::new();
        served.read_to_string(&mut heard).await.unwrap();
        served.write_all(b"answer").await.unwrap();
        drop(served);
        caller.read_to_string(&mut heard).await.unwrap();
        assert_eq!((&*heard, peer.ip()), ("questionanswer", RELAY_ADDRESS.into()));
    }

    #[tokio::test]
    async fn callers_over_the_limit_wait_for_a_place() {
        let (runtime, port) = ipv4_runtime(0).await;
        start(port, 1);
        let first = (call(port).await.unwrap(), runtime.accept().await.unwrap());
        let _second = call(port).await.unwrap();
        assert!(timeout(RESTART_POLL, runtime.accept()).await.is_err());
        drop(first);
        assert!(timeout(PATIENCE, runtime.accept()).await.is_ok());
    }

    #[tokio::test]
    async fn calls_are_refused_while_the_runtime_is_away_and_pass_after_its_restart() {
        let (runtime, port) = ipv4_runtime(0).await;
        start(port, 1);
        drop(runtime);
        let refusal = async {
            while call(port).await.is_ok() {
                sleep(RESTART_POLL).await;
            }
        };
        timeout(PATIENCE, refusal).await.unwrap();

        let (runtime, _) = ipv4_runtime(port).await;
        start(port, 1);
        let _caller = call(port).await.unwrap();
        assert!(timeout(PATIENCE, runtime.accept()).await.is_ok());
    }

    #[tokio::test]
    async fn a_runtime_of_both_families_keeps_its_port() {
        let runtime = fissile_process::listen(0).unwrap();
        let port = runtime.local_addr().unwrap().port();
        start(port, 1);
        let _caller = call(port).await.unwrap();
        assert_eq!(runtime.accept().await.unwrap().1.ip(), Ipv6Addr::LOCALHOST);
    }
}
