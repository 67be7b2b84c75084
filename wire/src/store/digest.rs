//! Digests, and streams that are checked against one as they pass.

use std::{fmt, io, str::FromStr, time::Duration};

use aws_lc_rs::digest::{Context, SHA256};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio_util::io::ReaderStream;

use super::BadKey;

const CHUNK_BYTES: usize = 256 << 10;
const STALL_DEADLINE: Duration = Duration::from_secs(60);

/// An archive on its way.
pub type Chunks = stream::BoxStream<'static, io::Result<Bytes>>;

/// A sha256, in lower-case hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Sha256(String);

impl Sha256 {
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = Hasher::default();
        hasher.update(bytes);
        hasher.finish()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Compares the digest that was `found` with this one.
    pub fn expect(&self, found: Sha256) -> Result<(), Mismatch> {
        if *self == found { Ok(()) } else { Err(Mismatch { expected: self.clone(), found }) }
    }
}

impl FromStr for Sha256 {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        let valid = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if valid { Ok(Self(text.to_ascii_lowercase())) } else { Err(BadKey::Digest(text.to_owned())) }
    }
}

impl TryFrom<String> for Sha256 {
    type Error = BadKey;

    fn try_from(text: String) -> Result<Self, BadKey> {
        text.parse()
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Computes a [`Sha256`] piece by piece, also as an [`io::Write`].
pub struct Hasher(Context);

impl Default for Hasher {
    fn default() -> Self {
        Self(Context::new(&SHA256))
    }
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Sha256 {
        Sha256(hex::encode(self.0.finish()))
    }
}

impl io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the checksum does not match: expected sha256 {expected}, but the content has {found}")]
pub struct Mismatch {
    pub expected: Sha256,
    pub found: Sha256,
}

impl Mismatch {
    /// The mismatch with which a [`verified`] stream ended, if that is what `error` is.
    pub fn within(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

/// A file, from its current position.
pub fn file_chunks(file: std::fs::File) -> Chunks {
    ReaderStream::with_capacity(tokio::fs::File::from_std(file), CHUNK_BYTES).boxed()
}

/// Passes `chunks` on, but the last one only if the digest is right: so whoever gets every byte has the right ones.
///
/// It fails with a [`Mismatch`], or when nothing has come for a minute.
pub fn verified(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static, expected: Sha256) -> Chunks {
    let start = Some((chunks.boxed(), Hasher::default(), expected, Bytes::new()));
    stream::try_unfold(start, |state| async move {
        let Some((mut chunks, mut hasher, expected, mut held)) = state else { return Ok(None) };
        let stalled = |_| io::Error::new(io::ErrorKind::TimedOut, "the transfer stalled");
        while let Some(chunk) = tokio::time::timeout(STALL_DEADLINE, chunks.next()).await.map_err(stalled)? {
            let chunk = chunk?;
            hasher.update(&chunk);
            if held.is_empty() {
                held = chunk;
            } else if !chunk.is_empty() {
                return Ok(Some((held, Some((chunks, hasher, expected, chunk)))));
            }
        }
        expected.expect(hasher.finish()).map_err(|mismatch| io::Error::new(io::ErrorKind::InvalidData, mismatch))?;
        Ok(Some((held, None)))
    })
    .boxed()
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn pass(parts: &'static [&'static str], expected: &str) -> Vec<io::Result<Bytes>> {
        let chunks = stream::iter(parts).map(|part| Ok(Bytes::from_static(part.as_bytes())));
        verified(chunks, Sha256::of(expected.as_bytes())).collect().await
    }

    #[tokio::test]
    async fn the_last_bytes_are_withheld_unless_the_digest_is_right() {
        let right = pass(&["ab", "", "cd", ""], "abcd").await;
        assert_eq!(right.into_iter().map(Result::unwrap).collect::<Vec<_>>(), ["ab", "cd"]);

        let wrong = pass(&["ab", "", "cd", ""], "abcx").await;
        let [Ok(first), Err(error)] = &wrong[..] else { panic!("{wrong:?}") };
        assert_eq!(first, "ab");
        assert_eq!(Mismatch::within(error).unwrap().found, Sha256::of(b"abcd"));
    }
}
