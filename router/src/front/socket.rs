//! A caller's socket, which ends the connection when the caller is too slow or too quiet.

use std::{
    io,
    net::IpAddr,
    ops::Deref,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Instant, Sleep, sleep},
};

use super::Port;
use crate::Router;

/// Closing with unread bytes resets the connection, which can destroy the answer on its way.
const LINGER: Duration = Duration::from_secs(1);
const PROBE_AFTER: Duration = Duration::from_secs(30);
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM";
const KEPT_HEAD_CAPACITY: usize = 2048;
const SLOW_HEAD: &[u8] = b"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\
    X-Fission-Component: router\r\nX-Fissile-Undelivered: 1\r\n\r\n";

/// What a connection's socket and its requests share.
pub struct Caller {
    pub router: Arc<Router>,
    pub port: Port,
    pub address: Box<str>,
    activity: Mutex<Activity>,
}

#[derive(Default)]
struct Activity {
    calls: u32,
    has_called: bool,
    /// Since when there has been no call. Set when it is first noticed, to spare calls the clock.
    idle_since: Option<Instant>,
    /// The HTTP/1 head that is arriving.
    head: Vec<u8>,
    head_since: Option<Instant>,
    http2: bool,
    aborted: bool,
}

/// Held from a request's head to its answer's last byte.
pub struct Busy(Arc<Caller>);

impl Caller {
    pub fn new(router: Arc<Router>, address: IpAddr, port: Port) -> Self {
        let activity = Mutex::new(Activity { idle_since: Some(Instant::now()), ..Activity::default() });
        Self { router, port, address: address.to_string().into(), activity }
    }

    /// Also says whether a `chunked` request had a Content-Length too, which hyper drops in silence.
    /// That goes unseen in a pipelined request, where hyper's own rule holds: chunks, then close.
    pub fn begin(self: &Arc<Self>, chunked: bool) -> (Busy, bool) {
        let mut activity = self.activity.lock();
        let two_lengths = chunked && names_length(&activity.head);
        activity.head.clear();
        activity.head.shrink_to(KEPT_HEAD_CAPACITY);
        (activity.has_called, activity.idle_since, activity.head_since) = (true, None, None);
        activity.calls += 1;
        (Busy(self.clone()), two_lengths)
    }

    /// Ends the connection with a reset, for a caller to whom a close would mean a whole answer.
    pub fn abort(&self) {
        self.activity.lock().aborted = true;
    }
}

/// Finds a peer that vanished while a WebSocket or a stream was quiet.
pub fn probe_when_quiet(socket: &TcpStream) {
    let probes = TcpKeepalive::new().with_time(PROBE_AFTER).with_interval(PROBE_AFTER / 3);
    let _ = SockRef::from(socket).set_tcp_keepalive(&probes);
}

fn names_length(head: &[u8]) -> bool {
    let mut lines = head.trim_ascii_start().split(|byte| *byte == b'\n').take_while(|line| line.len() > 1);
    lines.any(|line| line.get(..15).is_some_and(|name| name.eq_ignore_ascii_case(b"content-length:")))
}

impl Busy {
    pub fn again(&self) -> Self {
        self.0.activity.lock().calls += 1;
        Self(self.0.clone())
    }
}

impl Deref for Busy {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.activity.lock().calls -= 1;
    }
}

pub struct Socket {
    stream: TcpStream,
    caller: Arc<Caller>,
    /// Rings at least once per header timeout, so that no call has to move it.
    watch: Pin<Box<Sleep>>,
    blocked: Option<Pin<Box<Sleep>>>,
    lingering: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, caller: Arc<Caller>) -> Self {
        let watch = Box::pin(sleep(caller.router.settings.header_timeout));
        Self { stream, caller, watch, blocked: None, lingering: false }
    }

    /// While there is nothing to read: resolves when the connection is to end.
    fn poll_patience(&mut self, cx: &mut Context) -> Poll<io::Result<()>> {
        let (settings, mut activity) = (&self.caller.router.settings, self.caller.activity.lock());
        if !activity.head.is_empty() {
            activity.head_since.get_or_insert_with(Instant::now);
        }
        loop {
            ready!(self.watch.as_mut().poll(cx));
            let now = Instant::now();
            let idle_limit = if activity.has_called { settings.idle_timeout } else { settings.header_timeout };
            let due = match activity.head_since {
                Some(since) => since + settings.header_timeout,
                None if activity.calls == 0 => *activity.idle_since.get_or_insert(now) + idle_limit,
                None => now + settings.header_timeout,
            };
            if now < due {
                self.watch.as_mut().reset(due.min(now + settings.header_timeout));
            } else if activity.head_since.take().is_some() {
                let _ = self.stream.try_write(SLOW_HEAD);
                self.caller.router.metrics.failed("router", "request_timeout");
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, "the headers did not arrive in time")));
            } else {
                return Poll::Ready(Ok(()));
            }
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        if Pin::new(&mut self.stream).poll_read(cx, buffer)?.is_pending() {
            return self.poll_patience(cx);
        }
        let mut activity = self.caller.activity.lock();
        if activity.calls == 0 && !activity.http2 && activity.head.len() < super::MAX_HEAD {
            activity.head.extend_from_slice(&buffer.filled()[before..]);
            if !activity.has_called && activity.head.starts_with(HTTP2_PREFACE) {
                (activity.http2, activity.head, activity.head_since) = (true, Vec::new(), None);
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, data: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(cx, data);
        if written.is_ready() {
            self.blocked = None;
            return written;
        }
        let limit = self.caller.router.settings.send_timeout;
        ready!(self.blocked.get_or_insert_with(|| Box::pin(sleep(limit))).as_mut().poll(cx));
        self.caller.abort();
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, "the caller does not read its answer")))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        if !self.lingering {
            ready!(Pin::new(&mut self.stream).poll_shutdown(cx))?;
            self.lingering = true;
            self.watch.as_mut().reset(Instant::now() + LINGER);
        }
        let mut scratch = [0; 4096];
        while self.watch.as_mut().poll(cx).is_pending() {
            let mut unwanted = ReadBuf::new(&mut scratch);
            if ready!(Pin::new(&mut self.stream).poll_read(cx, &mut unwanted)).is_err() || unwanted.filled().is_empty()
            {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.caller.activity.lock().aborted {
            let _ = SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
        }
    }
}
