//! Bodies: gathering a short one from a caller, and handing an answer's to hyper.

use std::{
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http::Version;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout, timeout_at},
};

use super::{failure::Failure, recorder::CallRecorder, socket::ActiveRequest};
use crate::{
    Settings,
    upstream::{Exchange, Fault},
};

/// A gathered body may pause for the body timeout, and take this many of them in all.
const GATHER_PATIENCE: u32 = 6;

type Piece = io::Result<Frame<Bytes>>;

pub struct Body(Source);

enum Source {
    Whole(Bytes),
    Streamed(Box<Streamed>),
    Relayed(mpsc::Receiver<Option<Piece>>),
}

struct Streamed {
    exchange: Option<Exchange>,
    recorder: CallRecorder,
    caller: Option<(ActiveRequest, Version)>,
    /// Held back for one poll, in which hyper sends what it has buffered.
    error: Option<io::Error>,
    /// What must be over before the caller learns of the error.
    abandoning: Option<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

impl Body {
    pub fn whole(bytes: Bytes) -> Self {
        Self(Source::Whole(bytes))
    }

    pub(super) fn streamed(exchange: Exchange, recorder: CallRecorder) -> Self {
        let streamed = Streamed { exchange: Some(exchange), recorder, caller: None, error: None, abandoning: None };
        Self(Source::Streamed(Box::new(streamed)))
    }

    /// Ties the body to its caller's connection.
    pub(super) fn deliver(mut self, busy: ActiveRequest, version: Version) -> Self {
        let Source::Streamed(streamed) = &mut self.0 else { return self };
        let limit = busy.router.settings.send_timeout;
        streamed.caller = Some((busy, version));
        if version != Version::HTTP_2 {
            return self;
        }
        let (pieces, relayed) = mpsc::channel(1);
        tokio::spawn(self.relay(pieces, limit));
        Self(Source::Relayed(relayed))
    }

    /// An HTTP/2 caller can stop one stream and leave its socket flowing. Its body is then never
    /// polled, so only a task of its own can free the slot.
    async fn relay(mut self, pieces: mpsc::Sender<Option<Piece>>, limit: Duration) {
        loop {
            let piece = tokio::select! {
                piece = self.frame() => piece,
                () = pieces.closed() => return,
            };
            let last = !matches!(piece, Some(Ok(_)));
            if !matches!(timeout(limit, pieces.send(piece)).await, Ok(Ok(()))) || last {
                return;
            }
        }
    }
}

impl Streamed {
    fn poll(&mut self, cx: &mut Context) -> Poll<Option<Piece>> {
        if let Some(abandoning) = &mut self.abandoning {
            ready!(abandoning.as_mut().poll(cx));
            self.abandoning = None;
        }
        let Some(exchange) = &mut self.exchange else { return Poll::Ready(self.error.take().map(Err)) };
        match ready!(exchange.poll_frame(cx)) {
            Ok(frame) => {
                self.exchange.take_if(|exchange| exchange.is_done()).into_iter().for_each(Exchange::finish);
                Poll::Ready(frame.map(Ok))
            }
            Err(fault) => {
                self.abandoning = self.exchange.take().map(|exchange| Box::pin(exchange.abandon(&fault)) as _);
                self.error = Some(io::Error::other(fault.to_string()));
                if let Some((busy, version)) = &self.caller {
                    self.recorder.failed(&Failure::from(fault), &busy.router.metrics);
                    if *version == Version::HTTP_10 {
                        busy.abort();
                    }
                }
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Piece>> {
        match &mut self.0 {
            Source::Whole(bytes) => Poll::Ready((!bytes.is_empty()).then(|| Ok(Frame::data(std::mem::take(bytes))))),
            Source::Streamed(streamed) => streamed.poll(cx),
            Source::Relayed(pieces) => {
                let abandoned = || Some(Err(io::Error::other("the caller does not read its answer")));
                pieces.poll_recv(cx).map(|piece| piece.unwrap_or_else(abandoned))
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        matches!(&self.0, Source::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        let length = match &self.0 {
            Source::Whole(bytes) => Some(bytes.len() as u64),
            Source::Streamed(streamed) => streamed.exchange.as_ref().and_then(Exchange::remaining),
            Source::Relayed(_) => None,
        };
        length.map(SizeHint::with_exact).unwrap_or_default()
    }
}

/// Reads a whole body of at most `limit` bytes. `admit` sees each piece, and may refuse it.
pub(super) async fn gather(
    mut body: Incoming,
    limit: usize,
    settings: &Settings,
    mut admit: impl FnMut(&[u8]) -> Result<(), Failure>,
) -> Result<Vec<u8>, Failure> {
    let (mut whole, deadline) = (Vec::new(), Instant::now() + settings.body_timeout * GATHER_PATIENCE);
    if body.size_hint().lower() > limit as u64 {
        return Err(Failure::body_too_large(limit));
    }
    whole.reserve_exact((body.size_hint().lower() as usize).min(super::UNCOUNTED));
    while !body.is_end_stream() {
        let next = poll_fn(|cx| Pin::new(&mut body).poll_frame(cx));
        let frame = timeout_at(deadline.min(Instant::now() + settings.body_timeout), next).await;
        let Some(frame) = frame.map_err(|_| Fault::CallerStalled)? else { break };
        let data = frame.map_err(Fault::caller_body)?.into_data().unwrap_or_default();
        if whole.len() + data.len() > limit {
            return Err(Failure::body_too_large(limit));
        }
        admit(&data)?;
        whole.extend_from_slice(&data);
    }
    Ok(whole)
}
