//! The real `fissile-store` program, spoken to through the real client.
#![cfg(test)]

mod running;
mod s3;
mod volume;

use bytes::Bytes;
use fissile_wire::store::{Client, Error, Key, Sha256};
use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;

use crate::running::Store;

fn archive(namespace: &str, size: usize) -> (Key, Bytes) {
    let mut block = vec![0; size.min(4099)];
    fastrand::Rng::with_seed(size as u64).fill(&mut block);
    let mut bytes = block.repeat(size / 4099 + 1);
    bytes.truncate(size);
    (Key::new(namespace, Sha256::of(&bytes).as_str()).unwrap(), bytes.into())
}

async fn read(client: &Client, key: &Key) -> Result<Bytes, String> {
    let chunks = client.get(key).await.map_err(|error| error.to_string())?.chunks;
    Ok(chunks.try_collect::<Vec<_>>().await.map_err(|error| error.to_string())?.concat().into())
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, expected: StatusCode, words: &str) {
    match result.map(drop) {
        Err(Error::Refused { status, message }) => {
            assert!(status == expected && message.contains(words), "{status} {message}")
        }
        other => panic!("expected {expected}, got {other:?}"),
    }
}

/// What must hold on a volume and in a bucket alike.
async fn keeps_archives_whole_and_prunes_only_marked_ones(store: &Store) {
    let (agent, operator) = (store.agent("team"), store.operator());
    let sizes = [0, 1, 512 << 10, (10 << 20) + 1];
    for size in sizes {
        let (key, bytes) = archive("team", size);
        let mut altered = bytes.to_vec();
        altered.push(0);
        assert_refused(agent.put_bytes(&key, altered.into()).await, StatusCode::UNPROCESSABLE_ENTITY, "checksum");
        let half = stream::iter([Ok(bytes.clone()), Err(std::io::Error::other("the source broke"))]).boxed();
        assert!(agent.put(&key, size as u64 + 1, half).await.is_err());
        assert_eq!(agent.head(&key).await.unwrap(), None);
        assert!(matches!(agent.get(&key).await, Err(Error::NotFound)));

        agent.put_bytes(&key, bytes.clone()).await.unwrap();
        assert_eq!(agent.head(&key).await.unwrap(), Some(size as u64));
        assert!(read(&agent, &key).await.unwrap() == bytes);
    }
    assert_eq!(operator.list(None).await.unwrap().len(), sizes.len());
    assert_eq!(operator.list(Some("tea")).await.unwrap(), []);

    let (key, bytes) = archive("other", 7);
    let is_marked = async || operator.list(Some("other")).await.unwrap()[0].unused_since.is_some();
    operator.put_derived(&key, bytes.clone()).await.unwrap();
    assert!(!operator.delete_if_unused(&key).await.unwrap());
    operator.mark_unused(&key, true).await.unwrap();
    assert!(is_marked().await);
    operator.put_derived(&key, bytes.clone()).await.unwrap();
    assert!(!is_marked().await && !operator.delete_if_unused(&key).await.unwrap());
    operator.mark_unused(&key, true).await.unwrap();
    assert!(operator.delete_if_unused(&key).await.unwrap());
    assert_eq!(operator.list(Some("other")).await.unwrap(), []);

    // Once a user has uploaded it, it is never again taken for something that could be made anew.
    let is_derived = async || operator.list(Some("other")).await.unwrap()[0].is_derived;
    store.agent("other").put_bytes(&key, bytes.clone()).await.unwrap();
    assert!(is_derived().await);
    operator.put_bytes(&key, bytes.clone()).await.unwrap();
    store.agent("other").put_bytes(&key, bytes).await.unwrap();
    assert!(!is_derived().await);
}

/// Sends a gibibyte in and out, then twenty archives at once, and checks the program's peak memory.
async fn streams_a_gibibyte_in_little_memory(store: &Store) {
    let (_, block) = archive("team", 1 << 20);
    let mut hasher = fissile_wire::store::Hasher::default();
    (0..1024).for_each(|_| hasher.update(&block));
    let key = Key::new("team", hasher.finish().as_str()).unwrap();
    let agent = store.agent("team");
    agent.put(&key, 1 << 30, stream::repeat(block).take(1024).map(Ok).boxed()).await.unwrap();
    let chunks = agent.get(&key).await.unwrap().chunks;
    assert_eq!(chunks.try_fold(0, async |size, chunk| Ok(size + chunk.len())).await.unwrap(), 1 << 30);
    let alone = store.peak_memory_kib();
    let round_trip = async |n: usize| {
        let (key, bytes) = archive("team", (6 << 20) + n);
        agent.put_bytes(&key, bytes.clone()).await.unwrap();
        assert!(read(&agent, &key).await.unwrap() == bytes);
    };
    futures::future::join_all((0..20).map(round_trip)).await;
    let together = store.peak_memory_kib();
    println!("the store's peak resident KiB: {alone} for the gibibyte, {together} for twenty at once");
    assert!(alone < 64 << 10 && together < 96 << 10);
}

trait PutBytes {
    async fn put_bytes(&self, key: &Key, bytes: Bytes) -> Result<(), Error>;
}

impl PutBytes for Client {
    async fn put_bytes(&self, key: &Key, bytes: Bytes) -> Result<(), Error> {
        self.put(key, bytes.len() as u64, futures::stream::iter([Ok(bytes)]).boxed()).await
    }
}
