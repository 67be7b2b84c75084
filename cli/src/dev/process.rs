//! One runtime process with one function in it: this machine's pod.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use fissile_wire::Revision;
use fissile_wire::link::Pod;
use fissile_wire::runtime::{FunctionLoadRequest, LOAD_PATH_V2};
use http::Request;
use http::header::{CONTENT_TYPE, HOST};
use http_body_util::Full;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::child::Child;
use super::plan::Plan;
use super::sandbox::Sandbox;
use super::toolchain::{Launch, Toolchains, guess_runtime};
use crate::cluster::collect;

/// Time for a process's last lines to be printed before what is said about them.
pub const LAST_WORDS: Duration = Duration::from_millis(30);
const START_POLL: Duration = Duration::from_millis(5);
const LONGEST_COMPLAINT: usize = 1 << 20;
/// Each takes as much memory as a function.
const MOST_SPARES: usize = 8;

/// A plan with its code and its libraries in place.
pub struct Prepared {
    plan: Arc<Plan>,
    sandbox: Sandbox,
    launch: Launch,
}

/// An empty runtime that waits for a function's next edit, as a pool's pod does. Starting one is most of a reload.
pub struct Spare {
    child: Child,
    like: Prepared,
    _place: SemaphorePermit<'static>,
}

impl Spare {
    pub fn like(model: &Prepared) -> Option<Self> {
        static PLACES: Semaphore = Semaphore::const_new(MOST_SPARES);
        let (place, sandbox) = (PLACES.try_acquire().ok()?, Sandbox::new(&model.plan.values).ok()?);
        let child = Child::spawn(&model.plan, &sandbox, &model.launch).ok()?;
        let like = Prepared { plan: model.plan.clone(), sandbox, launch: model.launch.clone() };
        Some(Self { child, like, _place: place })
    }
}

pub struct Process {
    pub pod: Pod,
    pub child: Child,
    pub prepared: Arc<Prepared>,
}

impl Process {
    /// Resolves once the function is loaded.
    pub async fn start(plan: Arc<Plan>, toolchains: &Toolchains, spare: Option<Spare>) -> Result<Self> {
        let fits = |spare: &Spare| spare.like.plan.values == plan.values && spare.like.plan.file() == plan.file();
        let (sandbox, waiting) = match spare.filter(fits) {
            Some(Spare { child, like, .. }) => (like.sandbox, Some((child, like.launch))),
            None => (Sandbox::new(&plan.values)?, None),
        };
        let copied = plan.clone();
        let sandbox = spawn_blocking(move || copied.code.copy_to(&sandbox.code).map(|()| sandbox)).await??;
        let runtime = plan.runtime.map_or_else(|| guess_runtime(plan.file(), &sandbox.code), Ok)?;
        let launch = toolchains.prepare(runtime, &sandbox.code, plan.is_source).await?;
        let child = waiting.and_then(|(mut child, its)| (its == launch && child.is_running()).then_some(child));
        Self::load_into(child, Prepared { plan, sandbox, launch }.into()).await
    }

    /// The same, for code whose process has ended.
    pub async fn start_again(prepared: Arc<Prepared>) -> Result<Self> {
        Self::load_into(None, prepared).await
    }

    async fn load_into(child: Option<Child>, prepared: Arc<Prepared>) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let Prepared { plan, sandbox, launch } = &*prepared;
        let mut child = child.map_or_else(|| Child::spawn(plan, sandbox, launch), Ok)?;
        let runtime = child.port.address;
        let loaded = tokio::select! {
            loaded = timeout(plan.deadline, load(runtime, &prepared)) => {
                loaded.with_context(|| format!("loading took over {} s", plan.deadline.as_secs())).flatten()
            }
            ending = child.ending() => Err(anyhow!("its process ended ({ending})")),
        };
        if let Err(error) = loaded {
            sleep(LAST_WORDS).await;
            return Err(error);
        }
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let (uid, revision) = (number.to_string().into(), Revision(number));
        Ok(Self {
            pod: Pod { uid, revision, runtime, agent: None, once: false, load_path: None, password: None },
            child,
            prepared,
        })
    }
}

async fn load(address: SocketAddr, prepared: &Prepared) -> Result<()> {
    let socket = loop {
        match TcpStream::connect(address).await {
            Ok(socket) => break socket,
            Err(_) => sleep(START_POLL).await,
        }
    };
    let order = FunctionLoadRequest {
        filepath: prepared.sandbox.code.display().to_string(),
        function_name: prepared.plan.entry_point.clone(),
        url: String::new(),
        function_metadata: prepared.plan.metadata.clone(),
        env_version: 3,
    };
    let request =
        Request::post(LOAD_PATH_V2).header(HOST, address.to_string()).header(CONTENT_TYPE, "application/json");
    let request = request.body(Full::new(bytes::Bytes::from(serde_json::to_vec(&order)?)))?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await?;
    tokio::spawn(connection);
    let response = sender.send_request(request).await.context("its process gave no answer")?;
    let is_loaded = response.status().is_success();
    // Both runtimes print this report too.
    collect(response.into_body(), LONGEST_COMPLAINT).await?;
    ensure!(is_loaded, "see the lines above");
    Ok(())
}
