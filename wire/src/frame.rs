//! Typed messages over a byte stream: a four-byte length, then JSON.

use std::{io, marker::PhantomData};

use bytes::{Buf, BytesMut};
use serde::{Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// The largest message. A load carries a function's Secrets and ConfigMaps, of up to 1 MiB each.
pub const MAX_FRAME: usize = 64 << 20;
const HEADER: usize = 4;
/// Buffers start small and shrink back, because a process holds thousands of quiet channels.
const SMALL_BUFFER: usize = 512;
const LARGEST_KEPT_BUFFER: usize = 16 << 10;

/// A stream that receives `In` and sends `Out`.
pub struct Channel<S, In, Out> {
    stream: S,
    received: BytesMut,
    unsent: Vec<u8>,
    messages: PhantomData<fn(Out) -> In>,
}

impl<S: AsyncRead + AsyncWrite + Unpin, In: DeserializeOwned, Out: Serialize> Channel<S, In, Out> {
    pub fn new(stream: S) -> Self {
        Self { stream, received: BytesMut::new(), unsent: Vec::new(), messages: PhantomData }
    }

    /// Goes on with other message types, as after a greeting.
    pub fn retype<NextIn, NextOut>(self) -> Channel<S, NextIn, NextOut> {
        Channel { stream: self.stream, received: self.received, unsent: self.unsent, messages: PhantomData }
    }

    /// The next message. A closed stream is [`io::ErrorKind::UnexpectedEof`]. Safe to cancel.
    pub async fn receive(&mut self) -> io::Result<In> {
        loop {
            if let Some(message) = self.buffered()? {
                return Ok(message);
            }
            self.received.reserve(SMALL_BUFFER);
            if self.stream.read_buf(&mut self.received).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    /// The next message, if it has already been read from the stream.
    pub fn buffered(&mut self) -> io::Result<Option<In>> {
        while let Some(header) = self.received.first_chunk::<HEADER>() {
            let length = u32::from_be_bytes(*header) as usize;
            if length > MAX_FRAME {
                return Err(too_large(length));
            }
            let Some(json) = self.received.get(HEADER..HEADER + length) else { break };
            let parsed = serde_json::from_slice(json);
            self.received.advance(HEADER + length);
            if length > LARGEST_KEPT_BUFFER {
                self.received = BytesMut::from(&self.received[..]);
            }
            match parsed {
                Ok(message) => return Ok(Some(message)),
                // The error is not logged: it may quote a Secret.
                Err(error) if error.is_data() => tracing::warn!("skipped a message of a newer release"),
                Err(_) => return Err(io::Error::new(io::ErrorKind::InvalidData, "a message is not JSON")),
            }
        }
        Ok(None)
    }

    /// Adds a message to what the next [`flush`](Self::flush) writes.
    pub fn queue(&mut self, message: &Out) -> io::Result<()> {
        let start = self.unsent.len();
        self.unsent.extend([0; HEADER]);
        let written = serde_json::to_writer(&mut self.unsent, message);
        let length = self.unsent.len() - start - HEADER;
        if written.is_err() || length > MAX_FRAME {
            self.unsent.truncate(start);
            return Err(written.map_or_else(io::Error::from, |()| too_large(length)));
        }
        self.unsent[start..start + HEADER].copy_from_slice(&(length as u32).to_be_bytes());
        Ok(())
    }

    /// Writes the queued messages. If this is cancelled, drop the channel.
    pub async fn flush(&mut self) -> io::Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        self.stream.write_all(&self.unsent).await?;
        self.unsent.clear();
        self.unsent.shrink_to(SMALL_BUFFER);
        self.stream.flush().await
    }

    pub async fn send(&mut self, message: &Out) -> io::Result<()> {
        self.queue(message)?;
        self.flush().await
    }
}

fn too_large(length: usize) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("a message of {length} bytes is over the limit of {MAX_FRAME}"))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use tokio::io::duplex;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    enum Old {
        Count(u32),
    }

    #[derive(Serialize)]
    enum New {
        Count(u32),
        Added { text: String },
    }

    #[tokio::test]
    async fn a_message_of_a_newer_release_is_skipped_however_the_bytes_are_cut() {
        let (near, far) = duplex(3);
        let mut sender = Channel::<_, (), New>::new(near);
        let mut receiver = Channel::<_, Old, ()>::new(far);
        sender.queue(&New::Added { text: "x".repeat(20_000) }).unwrap();
        sender.queue(&New::Count(7)).unwrap();
        let (sent, received) = tokio::join!(sender.flush(), receiver.receive());
        sent.unwrap();
        assert_eq!(received.unwrap(), Old::Count(7));
    }

    #[tokio::test]
    async fn an_oversized_length_is_refused_before_its_body_is_read() {
        let (mut near, far) = duplex(8);
        near.write_all(&u32::MAX.to_be_bytes()).await.unwrap();
        let error = Channel::<_, Old, ()>::new(far).receive().await.unwrap_err();
        assert!(error.to_string().contains("over the limit"), "{error}");
    }
}
