//! An open WebSocket: bytes both ways, on a slot that is held until it closes.

use std::{io, time::Duration};

use bytes::{Bytes, BytesMut};
use http::{
    HeaderValue, Response,
    header::{CONNECTION, UPGRADE},
};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split},
    time::{Instant, sleep_until, timeout},
};

use super::{
    Body,
    recorder::CallRecorder,
    socket::{ActiveRequest, probe_when_quiet},
};
use crate::upstream::{Clock, Exchange, TimeLimit};

const BUFFER: usize = 8 << 10;
/// After the caller has closed, the runtime has this long for its last words.
const FAREWELL: Duration = Duration::from_secs(1);

/// Makes the 101 for the caller, and joins the two sockets once hyper has sent it.
pub fn open(
    response: Response<Exchange>,
    caller: OnUpgrade,
    busy: ActiveRequest,
    recorder: CallRecorder,
) -> Response<Body> {
    let (mut head, exchange) = response.into_parts();
    head.headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    head.headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    busy.router.tasks.clone().spawn(async move {
        if let Err(error) = join(exchange, caller).await {
            let (namespace, function) = recorder.function();
            tracing::debug!(namespace, function, %error, "a WebSocket ended");
        }
        drop(busy);
    });
    Response::from_parts(head, Body::whole(Bytes::new()))
}

async fn join(exchange: Exchange, caller: OnUpgrade) -> io::Result<()> {
    let (mut runtime, early, _slot, clock) = exchange.into_tunnel();
    probe_when_quiet(&runtime);
    let (from_caller, to_caller) = split(TokioIo::new(caller.await.map_err(io::Error::other)?));
    let (from_runtime, to_runtime) = runtime.split();
    let clock = Mutex::new(clock);
    let up = async {
        copy(BytesMut::new(), from_caller, to_runtime, &clock).await?;
        timeout(FAREWELL, std::future::pending()).await?
    };
    tokio::select! {
        ended = up => ended,
        ended = copy(early, from_runtime, to_caller, &clock) => ended,
        error = expiry(&clock) => Err(error),
    }
}

async fn copy(
    mut buffer: BytesMut,
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    clock: &Mutex<Clock>,
) -> io::Result<()> {
    loop {
        to.write_all_buf(&mut buffer).await?;
        buffer.reserve(BUFFER);
        if from.read_buf(&mut buffer).await? == 0 {
            return to.shutdown().await;
        }
        clock.lock().moved_at = Instant::now();
    }
}

/// `functionTimeout` ends with the handshake. Only a function's `streaming` limits a WebSocket.
async fn expiry(clock: &Mutex<Clock>) -> io::Error {
    while matches!(clock.lock().limit, TimeLimit::Stream { .. }) {
        let (due, fault) = clock.lock().next();
        if due <= Instant::now() {
            return io::Error::other(fault);
        }
        sleep_until(due).await;
    }
    std::future::pending().await
}
