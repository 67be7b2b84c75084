//! A caller's socket, which ends the connection when the caller is too slow, too quiet, or takes too much memory.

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

use super::{MAX_HEAD, Port, head_scan::HeadScan};
use crate::{Router, budget::Share};

/// Closing with unread bytes resets the connection, which can destroy the answer on its way.
const LINGER: Duration = Duration::from_secs(1);
const PROBE_AFTER: Duration = Duration::from_secs(30);
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM";
/// hyper starts each connection with a buffer of this size, and doubles it for as long as reads fill it.
const FIRST_BUFFER: usize = 8 << 10;
const SLOW_HEAD: &[u8] = b"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\
    X-Fission-Component: router\r\nX-Fissile-Undelivered: 1\r\n\r\n";

const OVERLOADED: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n\
    Content-Length: 0\r\nX-Fission-Component: router\r\nX-Fissile-Undelivered: 1\r\n\r\n";

/// What a connection's socket and its requests share.
pub struct Caller {
    pub router: Arc<Router>,
    pub port: Port,
    pub address: Box<str>,
    pub ip: IpAddr,
    /// It may say for whom it calls.
    pub is_trusted: bool,
    /// Its place among the port's connections.
    place: Share,
    activity: Mutex<Activity>,
}

#[derive(Default)]
struct Activity {
    calls: u32,
    has_called: bool,
    /// Since when there has been no call. Set when it is first noticed, to spare calls the clock.
    idle_since: Option<Instant>,
    /// The head that is arriving.
    head: HeadScan,
    head_bytes: usize,
    /// What its buffer has grown by. hyper keeps that for as long as the connection lives.
    buffer: Option<Share>,
    /// Reads are kept small, so that the buffer grows no further.
    is_throttled: bool,
    head_since: Option<Instant>,
    http2: bool,
    aborted: bool,
}

/// Held from a request's head to its answer's last byte.
pub struct ActiveRequest(Arc<Caller>);

impl Caller {
    pub fn new(router: Arc<Router>, address: IpAddr, port: Port, place: Share) -> Self {
        let activity = Mutex::new(Activity { idle_since: Some(Instant::now()), ..Activity::default() });
        let is_trusted = port == Port::Internal || port == Port::Public && router.settings.trusts(address);
        Self { router, port, address: address.to_string().into(), ip: address, is_trusted, place, activity }
    }

    /// Whether others need what this connection would hold while it is idle.
    pub fn should_make_room(&self) -> bool {
        self.activity.lock().should_make_room(&self.place)
    }

    /// Also says whether a `chunked` request had a Content-Length too, which hyper drops in silence.
    /// That goes unseen in a pipelined request, where hyper's own rule holds: chunks, then close.
    pub fn begin(self: &Arc<Self>, chunked: bool) -> (ActiveRequest, bool) {
        let mut activity = self.activity.lock();
        let two_lengths = std::mem::take(&mut activity.head).names_length && chunked;
        activity.head_bytes = 0;
        (activity.has_called, activity.idle_since, activity.head_since) = (true, None, None);
        activity.calls += 1;
        (ActiveRequest(self.clone()), two_lengths)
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

/// Answers a connection that gets no place, without waiting for its request.
pub fn turn_away(router: &Router, socket: &TcpStream) {
    let _ = SockRef::from(socket).send(OVERLOADED);
    router.metrics.failed("router", "router_overloaded");
}

impl Activity {
    fn should_make_room(&self, place: &Share) -> bool {
        place.is_of_scarce_budget() || self.buffer.as_ref().is_some_and(Share::is_of_scarce_budget)
    }

    /// Notes bytes that were read. False if they are of a head for which there is no memory.
    fn received(&mut self, bytes: &[u8], router: &Router) -> bool {
        if !self.has_called
            && self.head_bytes == 0
            && HTTP2_PREFACE.starts_with(&bytes[..bytes.len().min(HTTP2_PREFACE.len())])
        {
            self.http2 = bytes.len() >= "PRI".len();
        }
        let is_head = self.calls == 0 && !self.http2;
        if is_head {
            self.head.feed(bytes);
        }
        // In HTTP/2, another stream's head may be arriving at any time.
        if is_head || self.http2 {
            self.head_bytes = (self.head_bytes + bytes.len()).min(MAX_HEAD);
        }
        let needed = self.head_bytes.max(bytes.len());
        if needed < FIRST_BUFFER {
            return true;
        }
        let size = (2 * needed).min(MAX_HEAD);
        let is_granted = match &mut self.buffer {
            Some(share) => share.grow_to(size),
            None => {
                self.buffer = router.head_memory.take(size);
                self.buffer.is_some()
            }
        };
        self.is_throttled = !is_granted;
        // A first read that fills the buffer may be a small head and the start of its body.
        is_granted || self.calls > 0 || self.head.has_ended || self.head_bytes <= FIRST_BUFFER
    }
}

impl ActiveRequest {
    pub fn again(&self) -> Self {
        self.0.activity.lock().calls += 1;
        Self(self.0.clone())
    }
}

impl Deref for ActiveRequest {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

impl Drop for ActiveRequest {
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
    is_throttled: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, caller: Arc<Caller>) -> Self {
        let watch = Box::pin(sleep(caller.router.settings.header_timeout));
        Self { stream, caller, watch, blocked: None, lingering: false, is_throttled: false }
    }

    fn poll_stream(&mut self, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if !self.is_throttled {
            return Pin::new(&mut self.stream).poll_read(cx, buffer);
        }
        let mut small = ReadBuf::new(buffer.initialize_unfilled_to(buffer.remaining().min(FIRST_BUFFER / 2)));
        ready!(Pin::new(&mut self.stream).poll_read(cx, &mut small))?;
        let count = small.filled().len();
        buffer.advance(count);
        Poll::Ready(Ok(()))
    }

    /// While there is nothing to read: resolves when the connection is to end.
    fn poll_patience(&mut self, cx: &mut Context) -> Poll<io::Result<()>> {
        let (settings, mut activity) = (&self.caller.router.settings, self.caller.activity.lock());
        if activity.head_bytes > 0 && !activity.http2 {
            activity.head_since.get_or_insert_with(Instant::now);
        }
        loop {
            ready!(self.watch.as_mut().poll(cx));
            let now = Instant::now();
            let may_stay = activity.has_called && !activity.should_make_room(&self.caller.place);
            let idle_limit = if may_stay { settings.idle_timeout } else { settings.header_timeout };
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
        if self.poll_stream(cx, buffer)?.is_pending() {
            return self.poll_patience(cx);
        }
        let (router, mut activity) = (&self.caller.router, self.caller.activity.lock());
        let has_room = activity.received(&buffer.filled()[before..], router);
        let is_throttled = activity.is_throttled;
        drop(activity);
        if !has_room {
            turn_away(router, &self.stream);
            return Poll::Ready(Err(io::Error::new(io::ErrorKind::OutOfMemory, "no memory for a large head")));
        }
        self.is_throttled = is_throttled;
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
