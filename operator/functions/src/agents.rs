//! Tells the fleet of every pod, and keeps a session with its agent.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use fissile_kit::Cache;
use fissile_wire::{
    Uid,
    agent::{Report, ToAgent},
    session::{self, AgentAddress},
    tls::Credentials,
};
use parking_lot::Mutex;
use tokio::{sync::mpsc, task::AbortHandle};

use crate::{allocator::Allocator, pod_view::PodView};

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
    let sessions = Mutex::new(HashMap::<Uid, (AgentAddress, AbortHandle)>::new());
    pods.on_change(move |change| {
        let mut sessions = sessions.lock();
        let agent = change.new.filter(|pod| !pod.ended).and_then(|pod| pod.agent());
        if let Some(old) = change.old {
            if sessions.get(&old.uid).is_some_and(|(address, _)| Some(address) != agent.as_ref())
                && let Some((_, session)) = sessions.remove(&old.uid)
            {
                session.abort();
                allocator.detach_agent(&old.uid);
            }
            if change.new.is_none_or(|new| new.uid != old.uid) {
                allocator.with(|fleet| fleet.forget_pod(&old.uid));
            }
        }
        if let Some(new) = change.new {
            allocator.with(|fleet| fleet.observe_pod(new.clone()));
        }
        if let Some(agent) = agent {
            sessions.entry(agent.pod.clone()).or_insert_with(|| {
                let session = tokio::spawn(keep(agent.clone(), allocator.clone(), tls.clone(), roll_call.upgrade()));
                (agent, session.abort_handle())
            });
        }
    });
    drop(absent);
    async move { while all_heard.recv().await.is_some() {} }
}

async fn keep(agent: AgentAddress, allocator: Arc<Allocator>, tls: Credentials, mut absent: Absent) {
    let mut pause = FIRST_PAUSE;
    loop {
        let Err(error) = converse(&agent, &allocator, &tls, &mut absent, &mut pause).await;
        tracing::debug!(pod = %agent.pod, %error, "no session with an agent");
        allocator.detach_agent(&agent.pod);
        absent = None;
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

async fn converse(
    agent: &AgentAddress,
    allocator: &Allocator,
    tls: &Credentials,
    absent: &mut Absent,
    pause: &mut Duration,
) -> io::Result<std::convert::Infallible> {
    let mut channel = session::open::<Report, ToAgent>(tls, agent).await?;
    let mut orders = allocator.attach_agent(&agent.pod);
    *pause = FIRST_PAUSE;
    loop {
        tokio::select! {
            order = orders.recv() => channel.send(&order.ok_or_else(|| io::Error::other("the agent does not read"))?).await?,
            report = channel.receive() => {
                let report = report?;
                allocator.with(|fleet| fleet.hear_agent(&agent.pod, Some(report)));
                *absent = None;
            }
        }
    }
}
