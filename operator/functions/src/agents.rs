//! Tells the fleet of every pod, and keeps a session with its agent, or a probe if it has none.

use std::{collections::HashMap, io, net::SocketAddr, sync::Arc, time::Duration};

use fissile_controller::Cache;
use fissile_process::Backoff;
use fissile_wire::{
    Uid,
    agent::{Report, ToAgent},
    frame::Channel,
    session::{self, AgentAddress},
    tls::{Credentials, Stream},
};
use parking_lot::Mutex;
use tokio::{sync::mpsc, task::AbortHandle};

use crate::{allocator::Allocator, fleet::Fact, pod_view::PodView, probe};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Dropped once an agent has answered, or has failed to.
type Absent = Option<mpsc::Sender<()>>;

/// Follows `pods` from now on. The result resolves when those that exist now have been heard from.
pub fn follow(
    pods: &Cache<PodView>,
    allocator: &Arc<Allocator>,
    tls: &Credentials,
) -> impl Future<Output = ()> + use<> {
    let (absent, mut all_heard) = mpsc::channel(1);
    let roll_call = absent.downgrade();
    let (allocator, tls) = (allocator.clone(), tls.clone());
    let sessions = Mutex::new(HashMap::<Uid, (SocketAddr, AbortHandle)>::new());
    pods.on_change(move |change| {
        let mut sessions = sessions.lock();
        let running = change.new.filter(|pod| !pod.ended).and_then(|pod| Some((pod, pod.address?)));
        if let Some(old) = change.old {
            let current = running.filter(|(pod, _)| pod.uid == old.uid).map(|(_, address)| address);
            if sessions.get(&old.uid).is_some_and(|(address, _)| Some(*address) != current)
                && let Some((_, session)) = sessions.remove(&old.uid)
            {
                session.abort();
                allocator.detach_agent(&old.uid);
            }
            if change.new.is_none_or(|new| new.uid != old.uid) {
                allocator.tell(Fact::PodGone(old.uid.clone()));
            }
        }
        if let Some(new) = change.new {
            allocator.tell(Fact::PodSeen(new.clone()));
        }
        if let Some((pod, address)) = running {
            sessions.entry(pod.uid.clone()).or_insert_with(|| {
                let task = match pod.agent() {
                    Some(agent) => tokio::spawn(keep(agent, allocator.clone(), tls.clone(), roll_call.upgrade())),
                    None => tokio::spawn(probe::watch(pod.uid.clone(), address, allocator.clone())),
                };
                (address, task.abort_handle())
            });
        }
    });
    drop(absent);
    async move { while all_heard.recv().await.is_some() {} }
}

async fn keep(agent: AgentAddress, allocator: Arc<Allocator>, tls: Credentials, mut absent: Absent) {
    let reached = |answered| allocator.tell(Fact::Reached { pod: agent.pod.clone(), answered });
    let mut backoff = Backoff::new(FIRST_PAUSE, LONGEST_PAUSE);
    loop {
        match session::open(&tls, &agent).await {
            Ok(channel) => {
                let Err(error) = converse(channel, &agent.pod, &allocator, &mut absent).await;
                tracing::debug!(pod = %agent.pod, %error, "a session with an agent ended");
                if session::is_silence(&error) {
                    reached(false);
                }
                allocator.detach_agent(&agent.pod);
                backoff.reset();
            }
            Err(error) => tracing::debug!(pod = %agent.pod, %error, "no session with an agent"),
        }
        absent = None;
        backoff.wait().await;
        // A failed handshake does not show whether the pod is there at all.
        while !probe::answers(agent.address).await {
            reached(false);
        }
        reached(true);
    }
}

async fn converse(
    mut channel: Channel<Stream, Report, ToAgent>,
    pod: &Uid,
    allocator: &Allocator,
    absent: &mut Absent,
) -> io::Result<std::convert::Infallible> {
    let mut orders = allocator.attach_agent(pod);
    loop {
        tokio::select! {
            order = orders.recv() => channel.send(&order.ok_or_else(|| io::Error::other("the agent does not read"))?).await?,
            report = channel.receive() => {
                let report = report?;
                allocator.tell(Fact::Reported(pod.clone(), report));
                *absent = None;
            }
        }
    }
}
