//! Finds where an answer's body ends, and takes off its chunking.

use bytes::{Buf, Bytes, BytesMut};
use http::{HeaderMap, HeaderName, HeaderValue};
use http_body::Frame;
use httparse::Status;

use super::{
    Fault,
    response::{MAX_HEAD, MAX_HEADERS},
};

const MAX_SIZE_LINE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decoder {
    /// This many bytes remain, and at least one.
    Length(u64),
    UntilClose,
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailers,
    Done,
}

impl Decoder {
    pub fn of_length(length: u64) -> Self {
        if length == 0 { Self::Done } else { Self::Length(length) }
    }

    /// The next piece in `received`. With `None`, either the body is done or more must be read.
    pub fn next(&mut self, received: &mut BytesMut) -> Result<Option<Frame<Bytes>>, Fault> {
        while !received.is_empty() {
            match *self {
                Self::Done => break,
                Self::UntilClose => return Ok(Some(Frame::data(received.split().freeze()))),
                Self::Length(left) | Self::Chunk(left) => {
                    let data = received.split_to(left.min(received.len() as u64) as usize).freeze();
                    *self = match (*self, left - data.len() as u64) {
                        (Self::Length(_), left) => Self::of_length(left),
                        (_, 0) => Self::ChunkEnd,
                        (_, left) => Self::Chunk(left),
                    };
                    return Ok(Some(Frame::data(data)));
                }
                Self::ChunkSize => match httparse::parse_chunk_size(received) {
                    Ok(Status::Complete((line, size))) if received[0].is_ascii_hexdigit() => {
                        received.advance(line);
                        *self = if size == 0 { Self::Trailers } else { Self::Chunk(size) };
                    }
                    Ok(Status::Partial) if received.len() < MAX_SIZE_LINE => break,
                    _ => return Err(Fault::garbage("a chunk has no size")),
                },
                Self::ChunkEnd => match received[..] {
                    [b'\r'] => break,
                    [b'\r', b'\n', ..] => {
                        received.advance(2);
                        *self = Self::ChunkSize;
                    }
                    _ => return Err(Fault::garbage("a chunk is longer than its size")),
                },
                Self::Trailers => {
                    let Some(trailers) = trailers(received)? else { break };
                    *self = Self::Done;
                    return Ok((!trailers.is_empty()).then(|| Frame::trailers(trailers)));
                }
            }
        }
        Ok(None)
    }
}

fn trailers(received: &mut BytesMut) -> Result<Option<HeaderMap>, Fault> {
    let mut fields = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let (length, fields) = match httparse::parse_headers(received, &mut fields).map_err(Fault::garbage)? {
        Status::Complete(parsed) => parsed,
        Status::Partial if received.len() < MAX_HEAD => return Ok(None),
        Status::Partial => return Err(Fault::garbage("its trailers are too large")),
    };
    let mut trailers = HeaderMap::new();
    for field in fields {
        let name = HeaderName::from_bytes(field.name.as_bytes()).map_err(Fault::garbage)?;
        trailers.append(name, HeaderValue::from_bytes(field.value).map_err(Fault::garbage)?);
    }
    received.advance(length);
    Ok(Some(trailers))
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    /// The data, the trailers, and the bytes left over.
    fn decode(wire: &[u8], piece: usize) -> Result<(Vec<u8>, HeaderMap, BytesMut, Decoder), Fault> {
        let (mut decoder, mut received) = (Decoder::ChunkSize, BytesMut::new());
        let (mut data, mut trailers) = (Vec::new(), HeaderMap::new());
        for piece in wire.chunks(piece) {
            received.extend_from_slice(piece);
            while let Some(frame) = decoder.next(&mut received)? {
                match frame.into_data() {
                    Ok(bytes) => data.extend(bytes),
                    Err(frame) => trailers = frame.into_trailers().unwrap(),
                }
            }
        }
        Ok((data, trailers, received, decoder))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn chunks_come_out_whole_however_they_are_cut(chunks in vec(vec(any::<u8>(), 1..40), 0..6), piece in 1..50_usize) {
            let mut wire = Vec::new();
            for chunk in &chunks {
                wire.extend(format!("{:X};a=b\r\n", chunk.len()).bytes().chain(chunk.iter().copied()).chain(*b"\r\n"));
            }
            wire.extend(b"0\r\nSum: 7\r\n\r\nnext");
            let (data, trailers, left, decoder) = decode(&wire, piece).unwrap();
            prop_assert_eq!(data, chunks.concat());
            prop_assert_eq!(&trailers["sum"], "7");
            prop_assert_eq!((&left[..], decoder), (&b"next"[..], Decoder::Done));
        }
    }

    #[test]
    fn bad_chunking_is_an_error() {
        let endless = format!("1;{}", "x".repeat(MAX_SIZE_LINE));
        for wire in
            ["\r\n", "g\r\n", "-1\r\n", "1\r\nab\r\n", "11111111111111111\r\n", "0\r\nno colon\r\n\r\n", &endless]
        {
            assert!(decode(wire.as_bytes(), 7).is_err(), "{wire:?}");
        }
    }
}
