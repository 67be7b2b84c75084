//! The routers' links to this replica.

mod keys;
mod outdated;

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_wire::{
    frame::Channel,
    link::{HEARTBEAT, SILENCE_LIMIT, ToOperator, ToRouter},
    session::end_on_silence,
    tls::Identity,
};
use futures::future::OptionFuture;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{mpsc, watch},
    time::timeout,
};

use self::{keys::KeyFeed, outdated::Outdated};
use crate::{
    allocator::Allocator,
    fleet::{Fact, RouterId},
};

/// Routers of an earlier [`PROTOCOL`](fissile_wire::link::PROTOCOL) are [`Outdated`].
const CHECKS_AUTH_SINCE: u32 = 1;
const LINK_LIMIT: usize = 1024;
/// The most changes in one write.
const BATCH: usize = 256;
/// How long a leader that has lost every router waits for one to come back.
const ISOLATION_LIMIT: Duration = Duration::from_secs(3);

pub async fn serve(listener: TcpListener, allocator: Arc<Allocator>, context: Arc<Context>) {
    let open_links = watch::Sender::new(0_usize);
    tokio::spawn(resign_when_isolated(open_links.subscribe(), context.clone()));
    let mut links_so_far = 0;
    let link = |socket: TcpStream| {
        links_so_far += 1;
        let (router, peer) = (links_so_far, socket.peer_addr().ok());
        let (allocator, context, open_links) = (allocator.clone(), context.clone(), open_links.clone());
        async move {
            open_links.send_modify(|count| *count += 1);
            let Err(error) = converse(socket, router, &allocator, &context).await;
            tracing::info!(peer = peer.map(tracing::field::display), %error, "a router's link ended");
            allocator.detach_router(router);
            open_links.send_modify(|count| *count -= 1);
            io::Result::Ok(())
        }
    };
    fissile_process::serve(listener, LINK_LIMIT, link).await;
}

/// A leader that reaches the API server but no router would keep the Lease, and be of use to nobody.
async fn resign_when_isolated(mut open_links: watch::Receiver<usize>, context: Arc<Context>) {
    while open_links.wait_for(|count| *count > 0).await.is_ok()
        && open_links.wait_for(|count| *count == 0).await.is_ok()
    {
        if timeout(ISOLATION_LIMIT, open_links.wait_for(|count| *count > 0)).await.is_err() && context.leads() {
            tracing::warn!("no router reaches this replica, so it offers the lead to another");
            context.leadership.resign();
        }
    }
}

fn role(context: &Context) -> ToRouter {
    let term = context.leadership.term();
    ToRouter::Role { leader: term.is_some(), term: term.unwrap_or_default() }
}

async fn converse(
    socket: TcpStream,
    router: RouterId,
    allocator: &Allocator,
    context: &Context,
) -> io::Result<Infallible> {
    end_on_silence(&socket)?;
    let (stream, Identity::Router) = context.tls.accept(socket).await? else {
        return Err(io::Error::other("the caller is not a router"));
    };
    let mut link = Channel::<_, ToOperator, ToRouter>::new(stream);
    let mut leading = context.leading.clone();
    let mut changes: Option<mpsc::Receiver<Arc<ToRouter>>> = None;
    let (mut keys, mut outdated) = (None, Some(Outdated::new(context)));
    let tell = |link: &mut Channel<_, _, _>, outdated: &Option<Outdated>, message: &ToRouter| match outdated {
        Some(outdated) if !outdated.may_hear(message) => Ok(()),
        _ => link.queue(message),
    };
    link.send(&role(context)).await?;
    let mut heartbeat = fissile_process::ticks(HEARTBEAT);
    // Counted in our own heartbeats, so that a pause of this process is not held against the router.
    let mut silent_beats = 0;
    loop {
        tokio::select! {
            Some(change) = OptionFuture::from(changes.as_mut().map(mpsc::Receiver::recv)) => {
                tell(&mut link, &outdated, &*change.ok_or_else(|| io::Error::other("the router does not read"))?)?;
                for change in std::iter::from_fn(|| changes.as_mut()?.try_recv().ok()).take(BATCH) {
                    tell(&mut link, &outdated, &change)?;
                }
            }
            Some(Some(news)) = OptionFuture::from(keys.as_mut().map(KeyFeed::next)) => {
                news.iter().try_for_each(|message| tell(&mut link, &outdated, message))?;
            }
            message = link.receive() => {
                silent_beats = 0;
                match message? {
                    ToOperator::Hello { protocol } => drop(outdated.take_if(|_| protocol >= CHECKS_AUTH_SINCE)),
                    ToOperator::Follow => {
                        outdated.as_mut().map(Outdated::review).transpose()?;
                        let all_keys = keys.insert(KeyFeed::new(&context.routers)).news();
                        let (snapshot, rest) = allocator.attach_router(router);
                        all_keys.iter().chain(&snapshot).try_for_each(|message| tell(&mut link, &outdated, message))?;
                        changes = Some(rest);
                    }
                    ToOperator::Unfollow => {
                        allocator.detach_router(router);
                        (changes, keys) = (None, None);
                    }
                    ToOperator::Superseded { term } => context.leadership.learn(term),
                    ToOperator::RefreshKeys(source) => context.routers.refresh_keys(&source),
                    ToOperator::Demand(demand) => match outdated.as_ref().and_then(|it| it.refusal(&demand.pod_set)) {
                        Some(refusal) => link.queue(&refusal)?,
                        None => allocator.tell(Fact::Demand(router, demand)),
                    },
                    ToOperator::Usage(usages) => {
                        for usage in &usages {
                            usage.routes.iter().for_each(|route| context.traffic.add(&usage.pod_set, route));
                        }
                        allocator.tell_all(usages.into_iter().map(Fact::Used));
                    }
                }
            }
            Ok(()) = leading.changed() => link.queue(&role(context))?,
            _ = heartbeat.tick() => {
                silent_beats += 1;
                if HEARTBEAT * silent_beats > SILENCE_LIMIT + HEARTBEAT {
                    return Err(io::ErrorKind::TimedOut.into());
                }
                link.queue(&role(context))?;
                if let Some(outdated) = outdated.as_mut().filter(|_| changes.is_some()) {
                    outdated.review()?.iter().try_for_each(|message| link.queue(message))?;
                }
            }
        }
        link.flush().await?;
    }
}
