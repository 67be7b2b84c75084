//! Links to the other routers, and the choice of a limit's keeper among them.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    convert::Infallible,
    io,
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use fissile_process::Backoff;
use fissile_wire::{
    frame::Channel,
    limits::{Grant, Hello, Limit, Take},
    session::{SILENCE_LIMIT, end_on_silence},
    tls::{Credentials, Identity},
};
use parking_lot::{Mutex, RwLock};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Handle,
    sync::{mpsc, oneshot},
    task::AbortHandle,
    time::{Instant, sleep_until, timeout},
};

use super::Buckets;

/// A keeper that takes longer loses its link, so that it holds calls up only once.
const ANSWER_DEADLINE: Duration = Duration::from_secs(1);
const MOST_OPEN_QUESTIONS: usize = 1024;
const MOST_PEERS: usize = 1024;
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(1));

pub struct Peers {
    own_id: u64,
    tls: Credentials,
    runtime: Handle,
    tasks: Mutex<BTreeMap<SocketAddr, AbortHandle>>,
    linked: RwLock<Vec<Arc<Peer>>>,
}

pub struct Peer {
    id: u64,
    questions: mpsc::Sender<(Take, oneshot::Sender<Grant>)>,
}

/// Lists a peer for as long as its link lives, however that ends.
struct Listing<'a>(&'a Peers, Arc<Peer>);

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        self.0.linked.write().retain(|peer| !Arc::ptr_eq(peer, &self.1));
    }
}

impl Peer {
    /// `None` if the link ends first.
    pub async fn ask(&self, take: Take) -> Option<Grant> {
        let (answer, answered) = oneshot::channel();
        self.questions.send((take, answer)).await.ok()?;
        answered.await.ok()
    }
}

impl Peers {
    pub fn new(tls: Credentials) -> Arc<Self> {
        let (own_id, runtime) = (fastrand::u64(..), Handle::current());
        Arc::new(Self { own_id, tls, runtime, tasks: Mutex::default(), linked: RwLock::default() })
    }

    /// `None` means this router. By rendezvous hashing, a router that comes or goes moves only its own limits.
    pub fn keeper_of(&self, limit: &Limit) -> Option<Arc<Peer>> {
        let rank = |router: u64| (router ^ limit.id).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.linked.read().iter().max_by_key(|peer| rank(peer.id)).filter(|it| rank(it.id) > rank(self.own_id)).cloned()
    }

    pub fn linked(&self) -> usize {
        self.linked.read().len()
    }

    pub fn set_addresses(self: &Arc<Self>, addresses: impl IntoIterator<Item = SocketAddr>) {
        let (addresses, mut tasks): (BTreeSet<_>, _) = (addresses.into_iter().collect(), self.tasks.lock());
        tasks.extract_if(.., |address, _| !addresses.contains(address)).for_each(|(_, task)| task.abort());
        for address in addresses {
            tasks.entry(address).or_insert_with(|| self.runtime.spawn(self.clone().keep_link(address)).abort_handle());
        }
    }

    async fn keep_link(self: Arc<Self>, address: SocketAddr) {
        let mut backoff = BACKOFF;
        while let Err(error) = self.converse(address, &mut backoff).await {
            if !backoff.has_failed() {
                tracing::info!(router = %address, %error, "no link to another router; its rate limits are kept elsewhere");
            }
            backoff.wait().await;
        }
    }

    /// Succeeds only if the address is this router's own.
    async fn converse(&self, address: SocketAddr, backoff: &mut Backoff) -> io::Result<()> {
        let stream = timeout(SILENCE_LIMIT, self.tls.connect(address, &Identity::Router)).await??;
        end_on_silence(stream.get_ref().0)?;
        let mut greeting = Channel::<_, Hello, Take>::new(stream);
        let Hello { router: id } = timeout(SILENCE_LIMIT, greeting.receive()).await??;
        if id == self.own_id {
            return Ok(());
        }
        backoff.reset();
        let (mut channel, mut open) = (greeting.retype::<Grant, Take>(), VecDeque::new());
        let (questions, mut queued) = mpsc::channel(MOST_OPEN_QUESTIONS);
        let listing = Listing(self, Arc::new(Peer { id, questions }));
        self.linked.write().push(listing.1.clone());
        loop {
            let due = open.front().map_or_else(Instant::now, |(due, _)| *due);
            tokio::select! {
                biased;
                grant = channel.receive() => {
                    let grant = grant?;
                    let (_, answer): (_, oneshot::Sender<_>) = open.pop_front().ok_or(io::ErrorKind::InvalidData)?;
                    let _ = answer.send(grant);
                }
                () = sleep_until(due), if !open.is_empty() => return Err(io::ErrorKind::TimedOut.into()),
                Some(first) = queued.recv(), if open.len() < MOST_OPEN_QUESTIONS => {
                    let more = std::iter::from_fn(|| queued.try_recv().ok()).take(MOST_OPEN_QUESTIONS);
                    for (take, answer) in [first].into_iter().chain(more) {
                        channel.queue(&take)?;
                        open.push_back((Instant::now() + ANSWER_DEADLINE, answer));
                    }
                    timeout(ANSWER_DEADLINE, channel.flush()).await??;
                }
            }
        }
    }

    /// Hands out tokens to the other routers.
    pub async fn serve(self: &Arc<Self>, listener: TcpListener, buckets: &Arc<Buckets>) -> Infallible {
        fissile_process::serve(listener, MOST_PEERS, |socket| self.clone().answer(socket, buckets.clone())).await
    }

    async fn answer(self: Arc<Self>, socket: TcpStream, buckets: Arc<Buckets>) -> io::Result<()> {
        end_on_silence(&socket)?;
        let (stream, Identity::Router) = self.tls.accept(socket).await? else {
            return Err(io::Error::other("the caller is not a router"));
        };
        let mut greeting = Channel::<_, Take, Hello>::new(stream);
        greeting.send(&Hello { router: self.own_id }).await?;
        let mut channel = greeting.retype::<Take, Grant>();
        loop {
            let mut next = Some(channel.receive().await?);
            while let Some(take) = next {
                channel.queue(&buckets.take(&take))?;
                next = channel.buffered()?;
            }
            channel.flush().await?;
        }
    }
}
