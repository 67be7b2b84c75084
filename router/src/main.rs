//! `fissile-router`: the threads, the ports and the signal.

use std::{convert::Infallible, io, sync::Arc, thread};

use anyhow::Context;
use clap::Parser;
use fissile_process as process;
use fissile_process::monitor;
use fissile_router::{Listeners, PUBLIC_PORT, Router, Settings, watch};
use fissile_wire::{ports, tls};
use futures::stream::{self, BoxStream, StreamExt};
use tokio::{runtime::Builder, sync::oneshot, task::yield_now};

/// The C library's allocator would keep the memory of a flood of connections for good. This one gives it back.
#[cfg(feature = "jemalloc")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> anyhow::Result<()> {
    tls::install_provider();
    process::init_logging();
    let settings = Settings::parse();
    process::raise_file_limit();
    let _traces = fissile_traces::start("fissile-router")?;
    let runtime = match settings.threads.get() {
        1 => Builder::new_current_thread().enable_all().build(),
        threads => Builder::new_multi_thread().worker_threads(threads).enable_all().build(),
    };
    runtime?.block_on(run(settings))
}

async fn run(settings: Settings) -> anyhow::Result<()> {
    let stop = process::terminated()?;
    let tls = tls::Credentials::from_directory(&settings.tls_directory).context("cannot read the certificate")?;
    let router = Router::new(settings, tls)?;
    let listeners = Listeners {
        public: process::listen(PUBLIC_PORT)?,
        internal: process::listen(ports::ROUTER_INTERNAL)?,
        private: process::listen(ports::PRIVATE_CALLS)?,
    };
    let (peers, keeper) = (process::listen(ports::ROUTER_PEERS)?, router.clone());
    tokio::spawn(async move { keeper.serve_peers(peers).await });

    // Parsing a long list, building a table or answering a scrape would otherwise hold up calls.
    let (failed, failure) = oneshot::channel();
    let (control, controlled) = (Builder::new_current_thread().enable_all().build()?, router.clone());
    thread::Builder::new().name("control".into()).spawn(move || {
        let Err(error) = control.block_on(watch_and_monitor(controlled));
        let _ = failed.send(error);
    })?;

    tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving");
    tokio::select! {
        () = router.serve(listeners, stop) => Ok(()),
        error = failure => Err(error.context("the control thread ended")?),
    }
}

async fn watch_and_monitor(router: Arc<Router>) -> anyhow::Result<Infallible> {
    let client = kube::Client::try_default().await.context("cannot configure a Kubernetes client")?;
    let probed = router.clone();
    let ready = move || probed.ready().map_err(str::to_owned);
    tokio::select! {
        never = monitor::serve(process::listen(ports::MONITOR)?, Scraped(router.clone()), ready) => Ok(never),
        never = watch::run(&router, client) => Ok(never),
    }
}

struct Scraped(Arc<Router>);

impl monitor::Metrics for Scraped {
    fn page(&self) -> BoxStream<'static, io::Result<String>> {
        let after_other_work = async |piece| {
            yield_now().await;
            Ok(piece)
        };
        stream::iter(self.0.metrics().chain(fissile_traces::metrics_page())).then(after_other_work).boxed()
    }
}
