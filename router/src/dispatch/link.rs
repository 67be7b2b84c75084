//! Links to the operator's replicas, and the choice of the one to follow.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    convert::Infallible,
    io,
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use fissile_process::Backoff;
use fissile_wire::{
    PodSetId, Uid,
    access::KeySource,
    frame::Channel,
    link::{Demand, PROTOCOL, SILENCE_LIMIT, ToOperator, ToRouter, Usage},
    tls::Identity,
};
use parking_lot::Mutex;
use tokio::{
    sync::mpsc,
    task::AbortHandle,
    time::{Instant, timeout, timeout_at},
};

use super::Dispatcher;

const OUTBOX: usize = 16_384;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Links(Mutex<State>);

#[derive(Default)]
struct State {
    tasks: BTreeMap<SocketAddr, AbortHandle>,
    open: BTreeMap<SocketAddr, Link>,
    followed: Option<SocketAddr>,
    has_synced: bool,
}

struct Link {
    /// `None` once it has overflowed, which ends the link.
    outbox: Option<mpsc::Sender<ToOperator>>,
    /// The term in which the replica says that it leads.
    leads: Option<u32>,
    /// Each `Follow` is answered in full, and only the latest answer counts.
    unanswered_follows: u32,
}

/// What an answer to `Follow` has named so far.
#[derive(Default)]
struct Named {
    pod_sets: HashSet<PodSetId>,
    pools: HashSet<String>,
    key_sources: HashSet<KeySource>,
    callers: HashSet<Uid>,
}

impl Link {
    fn send(&mut self, message: ToOperator) {
        self.outbox.take_if(|outbox| outbox.try_send(message).is_err());
    }
}

impl State {
    fn choose(&mut self) {
        let rank = |(replica, link): &(&SocketAddr, &Link)| (link.leads, Some(**replica) == self.followed);
        let best = self.open.iter().max_by_key(rank).map(|(replica, _)| *replica);
        if best == self.followed {
            return;
        }
        if let Some(link) = self.followed_link() {
            link.send(ToOperator::Unfollow);
        }
        self.followed = best;
        match best.zip(self.followed_link()) {
            Some((replica, link)) => {
                tracing::info!(%replica, leader = link.leads.is_some(), "following an operator replica");
                link.unanswered_follows += 1;
                link.send(ToOperator::Follow);
            }
            None => tracing::warn!("no operator replica answers; serving from the pods already known"),
        }
    }

    /// A leader that is cut off from the API server has no other way to learn of its successor.
    fn tell_old_leaders(&mut self) {
        let Some(term) = self.open.values().filter_map(|link| link.leads).max() else { return };
        for link in self.open.values_mut().filter(|link| link.leads.is_some_and(|own| own < term)) {
            link.send(ToOperator::Superseded { term });
        }
    }

    fn followed_link(&mut self) -> Option<&mut Link> {
        self.open.get_mut(&self.followed?)
    }
}

impl Links {
    pub fn set_replicas(
        &self,
        replicas: impl IntoIterator<Item = SocketAddr>,
        start: impl Fn(SocketAddr) -> AbortHandle,
    ) {
        let replicas: BTreeSet<_> = replicas.into_iter().collect();
        let mut state = self.0.lock();
        for (_, task) in state.tasks.extract_if(.., |replica, _| !replicas.contains(replica)) {
            task.abort();
        }
        state.open.retain(|replica, _| replicas.contains(replica));
        state.choose();
        for replica in replicas {
            state.tasks.entry(replica).or_insert_with(|| start(replica));
        }
    }

    pub fn has_synced(&self) -> bool {
        self.0.lock().has_synced
    }

    pub fn open(&self) -> usize {
        self.0.lock().open.len()
    }

    /// With no link it is dropped: a demand is repeated for as long as calls wait.
    pub fn demand(&self, demand: Demand) {
        self.tell_followed(ToOperator::Demand(demand));
    }

    pub fn tell_followed(&self, message: ToOperator) {
        if let Some(link) = self.0.lock().followed_link() {
            link.send(message);
        }
    }

    pub fn report(&self, usage: Vec<Usage>) {
        for link in self.0.lock().open.values_mut() {
            link.send(ToOperator::Usage(usage.clone()));
        }
    }
}

/// Keeps a link to one replica, until aborted.
pub async fn keep(dispatcher: Arc<Dispatcher>, replica: SocketAddr) {
    let mut backoff = Backoff::new(FIRST_PAUSE, LONGEST_PAUSE);
    loop {
        let Err(error) = converse(&dispatcher, replica).await;
        {
            let mut state = dispatcher.links.0.lock();
            if state.open.remove(&replica).is_some() {
                tracing::warn!(%replica, %error, "lost the link to an operator replica");
                backoff.reset();
                state.choose();
            } else if !backoff.has_failed() {
                tracing::warn!(%replica, %error, "cannot reach an operator replica");
            }
        }
        backoff.wait().await;
    }
}

async fn converse(dispatcher: &Dispatcher, replica: SocketAddr) -> io::Result<Infallible> {
    let stream = timeout(SILENCE_LIMIT, dispatcher.tls.connect(replica, &Identity::Operator)).await??;
    let mut channel = Channel::<_, ToRouter, ToOperator>::new(stream);
    timeout(SILENCE_LIMIT, channel.send(&ToOperator::Hello { protocol: PROTOCOL })).await??;
    let (outbox, mut queued) = mpsc::channel(OUTBOX);
    let (mut outbox, mut named, mut heard_at) = (Some(outbox), Named::default(), Instant::now());
    loop {
        tokio::select! {
            message = queued.recv() => {
                channel.queue(&message.ok_or_else(|| io::Error::other("the replica does not read"))?)?;
                while let Ok(message) = queued.try_recv() {
                    channel.queue(&message)?;
                }
                timeout(SILENCE_LIMIT, channel.flush()).await??;
            }
            message = timeout_at(heard_at + SILENCE_LIMIT, channel.receive()) => {
                heard_at = Instant::now();
                match message?? {
                    ToRouter::Role { leader, term } => {
                        let leads = leader.then_some(term);
                        let mut state = dispatcher.links.0.lock();
                        if !state.tasks.contains_key(&replica) {
                            // This task has been aborted from another thread, and nobody would remove its link again.
                            return Err(io::ErrorKind::Interrupted.into());
                        }
                        let new = || Link { outbox: outbox.take(), leads, unanswered_follows: 0 };
                        state.open.entry(replica).or_insert_with(new).leads = leads;
                        state.choose();
                        state.tell_old_leaders();
                    }
                    message => obey(dispatcher, replica, message, &mut named),
                }
            }
        }
    }
}

fn obey(dispatcher: &Dispatcher, replica: SocketAddr, message: ToRouter, named: &mut Named) {
    let mut state = dispatcher.links.0.lock();
    let followed = state.followed == Some(replica);
    let Some(link) = state.open.get_mut(&replica) else { return };
    let unanswered = link.unanswered_follows;
    if message == ToRouter::Synced {
        link.unanswered_follows = unanswered.saturating_sub(1);
    }
    drop(state);
    match message {
        ToRouter::Synced => {
            let named = std::mem::take(named);
            if followed && unanswered == 1 {
                let unnamed = dispatcher
                    .queues
                    .active()
                    .into_iter()
                    .filter(|call_queue| !named.pod_sets.contains(&call_queue.pod_set));
                unnamed.for_each(|call_queue| call_queue.set_pods(Vec::new()));
                dispatcher.sessions.retain_pools(|pool| named.pools.contains(pool));
                dispatcher.keys.retain(|source| named.key_sources.contains(source));
                dispatcher.callers.retain(|pod| named.callers.contains(pod));
                dispatcher.links.0.lock().has_synced = true;
            }
        }
        ToRouter::Pods { pod_set, pods } if followed => {
            dispatcher.set_pods(&pod_set, pods);
            named.pod_sets.extend((unanswered > 0).then_some(pod_set));
        }
        ToRouter::Warm { pool, agents } if followed => {
            named.pools.extend((unanswered > 0).then(|| pool.clone()));
            dispatcher.sessions.set_warm(pool, agents);
        }
        ToRouter::Keys { source, keys } if followed => {
            named.key_sources.extend((unanswered > 0).then(|| source.clone()));
            dispatcher.keys.set(source, keys.as_deref());
        }
        ToRouter::Caller { pod, caller } if followed => {
            named.callers.extend((unanswered > 0).then(|| pod.clone()));
            dispatcher.callers.set(pod, caller);
        }
        ToRouter::Fail { pod_set, failure } if followed => dispatcher.call_queue(&pod_set).fail(&failure),
        ToRouter::Loaded(load) if followed => dispatcher.loads.add(load),
        _ => {}
    }
}
