//! One request and its answer on one connection, both streamed.

use std::{
    pin::{Pin, pin},
    task::{Context, Poll, ready},
};

use bytes::{Bytes, BytesMut};
use fissile_wire::session::is_silence;
use http::{HeaderMap, Method, StatusCode};
use http_body::{Body, Frame};
use tokio::{
    io::{AsyncReadExt, AsyncWrite},
    net::TcpStream,
    time::Instant,
};

use super::{
    Clock, Fault, Outbound, Payload,
    decode::Decoder,
    request::{write_chunk, write_last_chunk},
    response,
};
use crate::{
    connections::{Connection, SILENCE_LIMIT, limit_unacknowledged},
    dispatch::Slot,
    queue::SlotUse,
};

const SMALL_READ: usize = 4 << 10;
const LARGE_READ: usize = 64 << 10;
const LARGEST_WRITE: usize = 64 << 10;
/// A kernel takes this much of a request even while its program reads nothing.
const RECEIVE_WINDOW: u64 = 32 << 10;

/// Dropping it early closes the connection and then frees the slot.
pub struct Exchange {
    connection: Connection,
    slot: Slot,
    upload: Upload,
    clock: Clock,
    to_head: bool,
    decoder: Decoder,
    reusable: bool,
    read_size: usize,
}

struct Upload {
    /// What is not yet in the connection's buffer.
    rest: Option<Payload>,
    chunked: bool,
    /// How much of that buffer has been written.
    written: usize,
    /// The runtime stopped reading. It may have answered first.
    cut: bool,
    may_block: bool,
}

impl Exchange {
    pub fn new(mut connection: Connection, mut slot: Slot, request: &Outbound, payload: Payload, clock: Clock) -> Self {
        let length = payload.length();
        request.write(&slot.endpoint.host, length, &mut connection.unsent);
        let may_block =
            length.is_none_or(|length| length.saturating_add(connection.unsent.len() as u64) > RECEIVE_WINDOW);
        if may_block {
            limit_unacknowledged(&connection.socket, None);
        }
        slot.begin(clock.moved_at);
        Self {
            connection,
            slot,
            upload: Upload { rest: Some(payload), chunked: length.is_none(), written: 0, cut: false, may_block },
            clock,
            to_head: request.request.method == Method::HEAD,
            decoder: Decoder::UntilClose,
            reusable: false,
            read_size: SMALL_READ,
        }
    }

    /// Waits for the answer's head, whose fields then replace `headers`.
    pub fn poll_head(&mut self, cx: &mut Context, headers: &mut HeaderMap) -> Poll<Result<StatusCode, Fault>> {
        self.send(cx)?;
        loop {
            if let Some(head) = response::parse(&mut self.connection.received, self.to_head, headers)? {
                (self.decoder, self.reusable, self.clock.has_head) = (head.decoder, head.reusable, true);
                return Poll::Ready(Ok(head.status));
            }
            if ready!(self.poll_receive(cx))? == 0 {
                return Poll::Ready(Err(Fault::Dropped("closed the connection without an answer".into())));
            }
        }
    }

    /// The answer's whole body, if it came with the head.
    pub fn take_whole_body(&mut self) -> Option<Bytes> {
        let length = usize::try_from(self.remaining()?).ok().filter(|it| *it <= self.connection.received.len())?;
        self.decoder = Decoder::Done;
        Some(self.connection.received.split_to(length).freeze())
    }

    pub fn poll_frame(&mut self, cx: &mut Context) -> Poll<Result<Option<Frame<Bytes>>, Fault>> {
        self.send(cx)?;
        loop {
            let frame = self.decoder.next(&mut self.connection.received)?;
            if frame.is_some() || self.is_done() {
                return Poll::Ready(Ok(frame));
            }
            if ready!(self.poll_receive(cx))? == 0 {
                if self.decoder != Decoder::UntilClose {
                    return Poll::Ready(Err(Fault::Dropped("closed the connection in mid-answer".into())));
                }
                self.decoder = Decoder::Done;
            }
        }
    }

    /// How many bytes of the answer's body are to come, if the runtime has said.
    pub fn remaining(&self) -> Option<u64> {
        match self.decoder {
            Decoder::Length(left) => Some(left),
            Decoder::Done => Some(0),
            _ => None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.decoder == Decoder::Done
    }

    /// Whether the request can be completed without its caller.
    pub fn has_whole_request(&self) -> bool {
        !matches!(self.upload.rest, Some(Payload::Stream(_)))
    }

    /// Keeps the connection if it is clean, and only then frees the slot, for the next call to find it.
    pub fn finish(self) {
        let Self { mut connection, slot, upload, .. } = self;
        let sent = upload.rest.is_none() && connection.unsent.is_empty() && !upload.cut;
        if self.reusable && self.decoder == Decoder::Done && sent && connection.received.is_empty() {
            if upload.may_block {
                limit_unacknowledged(&connection.socket, Some(SILENCE_LIMIT));
            }
            connection.unsent.shrink_to(SMALL_READ);
            slot.endpoint.keep(connection, self.clock.moved_at);
        }
    }

    /// Keeps the slot, and the caller waiting, until no call that follows can reach a runtime that is just ending.
    pub fn abandon(self, fault: &Fault) -> impl Future<Output = ()> + Send + use<> {
        let slot = matches!(fault, Fault::Dropped(_)).then_some(self.slot);
        async move {
            if let Some(slot) = slot {
                slot.endpoint.until_alive_or_gone().await;
            }
        }
    }

    /// After a 101: the socket, and what has been read past the head.
    pub fn into_tunnel(self) -> (TcpStream, BytesMut, Slot, Clock) {
        limit_unacknowledged(&self.connection.socket, None);
        (self.connection.socket, self.connection.received, self.slot, self.clock)
    }

    /// Passes on as much of the request as can go without waiting.
    fn send(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let (Connection { socket, unsent, .. }, upload) = (&mut self.connection, &mut self.upload);
        while !upload.cut {
            if let Some(Payload::Whole(bytes)) = &mut upload.rest
                && unsent.len() < LARGEST_WRITE
            {
                unsent.extend_from_slice(&bytes.split_to(bytes.len().min(LARGEST_WRITE)));
                upload.rest.take_if(|rest| rest.length() == Some(0));
            }
            if upload.written < unsent.len() {
                match Pin::new(&mut *socket).poll_write(cx, &unsent[upload.written..]) {
                    Poll::Pending => break,
                    Poll::Ready(Err(error)) if is_silence(&error) => return Err(Fault::PodLost),
                    Poll::Ready(Ok(0) | Err(_)) => upload.cut = true,
                    Poll::Ready(Ok(count)) => upload.written += count,
                }
                if upload.written == unsent.len() {
                    upload.written = 0;
                    unsent.clear();
                }
                continue;
            }
            let Some(Payload::Stream(body)) = &mut upload.rest else { break };
            let Poll::Ready(frame) = Pin::new(&mut *body).poll_frame(cx) else {
                self.clock.starved_since.get_or_insert_with(Instant::now);
                break;
            };
            (self.clock.moved_at, self.clock.starved_since) = (Instant::now(), None);
            match frame.transpose().map_err(Fault::caller_body)?.map(Frame::into_data) {
                Some(Ok(data)) if upload.chunked => write_chunk(&data, unsent),
                Some(Ok(data)) => {
                    unsent.extend_from_slice(&data);
                    upload.rest.take_if(|rest| rest.length() == Some(0));
                }
                end => {
                    if upload.chunked {
                        let trailers = end.and_then(|frame| frame.err()?.into_trailers().ok());
                        write_last_chunk(&trailers.unwrap_or_default(), unsent);
                    }
                    upload.rest = None;
                }
            }
        }
        Ok(())
    }

    /// Reads more of the answer, or fails at a time limit. Zero means that the runtime has closed.
    fn poll_receive(&mut self, cx: &mut Context) -> Poll<Result<usize, Fault>> {
        let Connection { socket, received, .. } = &mut self.connection;
        if received.capacity() - received.len() < self.read_size / 2 {
            received.reserve(self.read_size);
        }
        let Poll::Ready(count) = pin!(socket.read_buf(received)).poll(cx) else {
            return self.poll_limit(cx).map(Err);
        };
        let count = count.map_err(|error| Fault::broken(&error))?;
        if count >= self.read_size / 2 {
            self.read_size = LARGE_READ;
        }
        self.clock.moved_at = Instant::now();
        // An answer that always has more to read never waits, and so would never meet the timer.
        match self.clock.next() {
            (due, fault) if self.clock.has_head && due <= self.clock.moved_at => Poll::Ready(Err(fault)),
            _ => Poll::Ready(Ok(count)),
        }
    }

    /// The timer is moved only if it would ring late. Mostly it stays where an earlier call left it.
    fn poll_limit(&mut self, cx: &mut Context) -> Poll<Fault> {
        let ((due, fault), timer) = (self.clock.next(), &mut self.connection.timer);
        if timer.deadline() > due {
            timer.as_mut().reset(due);
        }
        loop {
            ready!(timer.as_mut().poll(cx));
            let now = Instant::now();
            if due <= now {
                if self.clock.blames_runtime(now) {
                    self.slot.mark(SlotUse::TimedOut);
                }
                return Poll::Ready(fault);
            }
            timer.as_mut().reset(due);
        }
    }
}
