//! Sessions with operators and routers. A caller's certificate decides what it may ask.

use std::{io, sync::Arc, time::Duration};

use fissile_wire::{
    agent::{Phase, Report, Retirement, ToAgent},
    frame::Channel,
    session,
    slots::{ToBorrower, ToLender},
    tls::{Identity, Stream},
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
    time::{sleep, timeout},
};

use super::{Sidecar, load, prepared, process, runtime};
use crate::{lender::BorrowerId, pod_state::PodState};

const SESSION_LIMIT: usize = 512;
const OUTBOX_LIMIT: usize = 1024;
/// The start of a load that ends this soon is not reported, since reading of it would take CPU from the load.
const BRIEF_LOAD: Duration = Duration::from_millis(10);
/// How long a router that was cut off has to say that its calls still run.
const RETURN_WINDOW: Duration = Duration::from_secs(10);

pub async fn serve(sidecar: Arc<Sidecar>, listener: TcpListener) {
    let mut sessions_so_far = 0;
    let session = |socket| {
        sessions_so_far += 1;
        let (sidecar, id) = (sidecar.clone(), sessions_so_far);
        async move {
            let ended = hold(&sidecar, socket, id).await;
            sidecar.routers.lock().remove(&id);
            sidecar.change(|pod_state: &mut PodState| pod_state.lose(id));
            if sidecar.pod_state.lock().misses(id) {
                sleep(RETURN_WINDOW).await;
                sidecar.change(|pod_state| pod_state.forget(id));
            }
            ended
        }
    };
    fissile_process::serve(listener, SESSION_LIMIT, session).await;
}

async fn hold(sidecar: &Arc<Sidecar>, socket: TcpStream, id: BorrowerId) -> io::Result<()> {
    match sidecar.tls.accept(socket).await? {
        (stream, Identity::Operator) => obey(sidecar, session::answer(stream, &sidecar.pod).await?).await,
        (stream, Identity::Router) => lend(sidecar, session::answer(stream, &sidecar.pod).await?, id).await,
        (_, other) => Err(io::Error::other(format!("{other} has no business with an agent"))),
    }
}

async fn obey(sidecar: &Arc<Sidecar>, mut operator: Channel<Stream, ToAgent, Report>) -> io::Result<()> {
    let mut reports = sidecar.report.subscribe();
    reports.mark_changed();
    loop {
        tokio::select! {
            Ok(()) = reports.changed() => {
                if has_begun_its_load(&reports.borrow_and_update()) {
                    let _ = timeout(BRIEF_LOAD, reports.changed()).await;
                }
                operator.queue(&reports.borrow_and_update())?;
                operator.flush().await?;
            }
            order = operator.receive() => match order? {
                ToAgent::Load(order) if sidecar.change(|pod_state| pod_state.admit(&order)) => {
                    match sidecar.supervisor.get() {
                        Some(supervisor) => tokio::spawn(process::run(sidecar.clone(), supervisor.clone(), order)),
                        None => tokio::spawn(load::run(sidecar.clone(), order)),
                    };
                }
                ToAgent::Load(_) => reports.mark_changed(),
                ToAgent::Prepare(code) => drop(tokio::spawn(prepared::prepare(sidecar.clone(), code))),
                ToAgent::Unload(revision) => sidecar.change(|pod_state| pod_state.unload(revision)),
                ToAgent::Retire => sidecar.change(|pod_state| pod_state.retire(Retirement::Asked)),
                ToAgent::ServeOn => drop(sidecar.asked_to_serve_on.set(())),
            },
        }
    }
}

fn has_begun_its_load(report: &Report) -> bool {
    report.processes.is_none() && matches!(&report.holds[..], [only] if only.phase == Phase::Loading)
}

async fn lend(sidecar: &Sidecar, mut router: Channel<Stream, ToLender, ToBorrower>, id: BorrowerId) -> io::Result<()> {
    let (outbox, mut unsent) = mpsc::channel(OUTBOX_LIMIT);
    sidecar.routers.lock().insert(id, outbox);
    loop {
        tokio::select! {
            biased;
            message = unsent.recv() => {
                router.queue(&message.ok_or_else(|| io::Error::other("the router does not read"))?)?;
                if unsent.is_empty() {
                    router.flush().await?;
                }
            }
            message = router.receive() => match message? {
                ToLender::Refused => runtime::check(sidecar).await,
                message => sidecar.change(|pod_state| pod_state.hear(id, message)),
            },
        }
    }
}
