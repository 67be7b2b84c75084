//! Rate limits that hold over all routers.
//!
//! One router, the *keeper*, has the buckets of each limit, and the others ask it for tokens. So the limit is the same
//! however calls are spread. A router that cannot reach a keeper chooses the next, which may be itself.

mod buckets;
mod peers;
mod token_cache;

use std::{
    convert::Infallible,
    net::SocketAddr,
    num::{NonZeroU32, NonZeroU64},
    sync::Arc,
    time::Duration,
};

use fissile_wire::{
    limits::{Grant, Limit, Take},
    tls::Credentials,
};
use parking_lot::Mutex;
use tokio::{net::TcpListener, time::Instant};

use self::{
    buckets::Buckets,
    peers::Peers,
    token_cache::{Draw, TokenCache},
};
use crate::access::shared_hash;

const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

pub struct Limits {
    buckets: Arc<Buckets>,
    token_cache: Mutex<TokenCache>,
    peers: Arc<Peers>,
}

/// `name` is the same in every router, and differs from that of any other limit.
pub fn limit(name: &str, per_second: f64, burst: u32) -> Limit {
    Limit {
        id: shared_hash("limit", name),
        period_nanos: NonZeroU64::new((1e9 / per_second) as u64).unwrap_or(NonZeroU64::MIN),
        burst: NonZeroU32::new(burst).unwrap_or(NonZeroU32::MIN),
    }
}

impl Limits {
    pub fn new(tls: Credentials) -> Self {
        Self { buckets: Arc::default(), token_cache: Mutex::default(), peers: Peers::new(tls) }
    }

    /// Takes a token for one call, or gives the time until there is one.
    pub async fn take(&self, limit: Limit, bucket: u64, now: Instant) -> Result<(), Duration> {
        let one = Take { limit, bucket, tokens: NonZeroU32::MIN };
        let granted = match self.peers.keeper_of(&limit) {
            None => None,
            Some(keeper) => {
                let draw = self.token_cache.lock().draw(limit, bucket, now);
                let take = match draw {
                    Draw::Token => return Ok(()),
                    Draw::Empty(wait) => return Err(wait),
                    Draw::Ask(tokens) => Take { tokens, ..one },
                };
                let granted = Box::pin(keeper.ask(take)).await;
                granted.inspect(|grant| self.token_cache.lock().settle(&take, *grant, Instant::now()))
            }
        };
        match granted.unwrap_or_else(|| self.buckets.take(&one)) {
            Grant::Tokens(_) => Ok(()),
            Grant::EmptyForMicros(micros) => Err(Duration::from_micros(micros)),
        }
    }

    /// The addresses of all routers, this one's included.
    pub fn set_routers(&self, routers: impl IntoIterator<Item = SocketAddr>) {
        self.peers.set_addresses(routers);
    }

    pub fn linked_peers(&self) -> usize {
        self.peers.linked()
    }

    pub async fn serve(&self, listener: TcpListener) -> Infallible {
        self.peers.serve(listener, &self.buckets).await
    }

    /// Forgets the callers who have gone quiet.
    pub async fn sweep(&self) -> Infallible {
        let mut sweeps = fissile_process::ticks(SWEEP_INTERVAL);
        loop {
            sweeps.tick().await;
            self.buckets.sweep();
            self.token_cache.lock().sweep(Instant::now());
        }
    }
}
