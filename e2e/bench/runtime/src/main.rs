//! Accepts every load and answers every call with `ok`, after `?sleep=MILLISECONDS` if that is given.

use std::{io, net::Ipv4Addr, thread::sleep, time::Duration};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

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
    request.into_body().collect().await?;
    Ok(Response::new(Full::new(Bytes::from_static(b"ok"))))
}
