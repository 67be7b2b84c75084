//! Accepts every load and answers every call with `ok`, after `?sleep=MILLISECONDS` if that is given.
//! `?noted` gives the time, in Unix microseconds, at which the last call with `?note` arrived.

use std::{
    io,
    net::Ipv4Addr,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread::sleep,
    time::{Duration, UNIX_EPOCH},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

static NOTED: AtomicU64 = AtomicU64::new(0);

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let mut terminated = signal(SignalKind::terminate())?;
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, 8888)).await?;
    loop {
        let (socket, _) = tokio::select! {
            accepted = listener.accept() => accepted?,
            _ = terminated.recv() => return Ok(()),
        };
        socket.set_nodelay(true)?;
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service_fn(answer)));
    }
}

async fn answer(request: Request<Incoming>) -> hyper::Result<Response<Full<Bytes>>> {
    if let Some(millis) = request.uri().query().and_then(|query| query.strip_prefix("sleep=")?.parse().ok()) {
        // Blocking the only thread makes this a runtime that takes one call at a time, and is exact.
        sleep(Duration::from_millis(millis));
    }
    let mut body = Bytes::from_static(b"ok");
    match request.uri().query() {
        Some("note") => NOTED.store(UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64, Relaxed),
        Some("noted") => body = NOTED.load(Relaxed).to_string().into(),
        _ => {}
    }
    request.into_body().collect().await?;
    Ok(Response::new(Full::new(body)))
}
