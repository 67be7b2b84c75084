//! One runtime process with one function in it: this machine's pod.

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::Stdio;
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
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, ChildStdin};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::ANY_PORT;
use super::plan::Plan;
use super::toolchain::{Launch, Toolchains, guess_runtime};
use crate::cluster::collect;
use crate::output;

/// Time for a process's last lines to be printed before what is said about them.
pub const LAST_WORDS: Duration = Duration::from_millis(30);
const START_POLL: Duration = Duration::from_millis(5);
const LONGEST_LINE: u64 = 1 << 20;
const LONGEST_COMPLAINT: usize = 1 << 20;

/// A plan's code, Secrets and libraries, in a folder that only this user can read.
pub struct Prepared {
    plan: Arc<Plan>,
    folder: TempDir,
    code: PathBuf,
    launch: Launch,
}

impl Prepared {
    pub async fn new(plan: Arc<Plan>, toolchains: &Toolchains) -> Result<Self> {
        let copied = plan.clone();
        let (folder, code) = spawn_blocking(move || write(&copied)).await??;
        let runtime = plan.runtime.map_or_else(|| guess_runtime(plan.file(), &code), Ok)?;
        let launch = toolchains.prepare(runtime, &code, plan.is_source).await?;
        Ok(Self { plan, folder, code, launch })
    }
}

fn write(plan: &Plan) -> Result<(TempDir, PathBuf)> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("fissile-").permissions(private).tempdir();
    let folder = folder.context("cannot make a temporary folder")?;
    // As a runtime will print it.
    let code = folder.path().canonicalize()?.join("userfunc/deployarchive");
    fs::create_dir(folder.path().join("userfunc"))?;
    plan.code.copy_to(&code)?;
    for (path, value) in &plan.values.files {
        let path = folder.path().join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, value))?;
    }
    Ok((folder, code))
}

/// Dropping it kills the runtime and all that it started.
pub struct Process {
    pub pod: Pod,
    pub prepared: Arc<Prepared>,
    child: Child,
    group: Option<Pid>,
    /// The runtime ends when this closes, so it does even if this program is killed.
    _lifeline: Option<ChildStdin>,
}

impl Process {
    /// Resolves once the function is loaded.
    pub async fn start(prepared: Arc<Prepared>) -> Result<Self> {
        let mut process = Self::spawn(prepared.clone())?;
        let (address, deadline) = (process.pod.runtime, prepared.plan.deadline);
        let loaded = tokio::select! {
            loaded = timeout(deadline, load(address, &prepared)) => {
                loaded.with_context(|| format!("loading took over {} s", deadline.as_secs())).flatten()
            }
            ending = process.ending() => Err(anyhow!("its process ended ({ending})")),
        };
        if loaded.is_err() {
            sleep(LAST_WORDS).await;
        }
        loaded.map(|()| process)
    }

    fn spawn(prepared: Arc<Prepared>) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let Prepared { plan, folder, code, launch } = &*prepared;
        let address = TcpListener::bind(ANY_PORT)?.local_addr()?;
        let mut command = launch.command();
        command.envs(&plan.values.variables).current_dir(folder.path()).process_group(0);
        command.env("RUNTIME_HOST", address.ip().to_string()).env("RUNTIME_PORT", address.port().to_string());
        command.env("FISSILE_DEV_ROOT", folder.path()).env("USERFUNCVOL", code.parent().unwrap_or(code));
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.context("cannot start the runtime")?;
        tokio::spawn(print_lines(child.stdout.take(), prepared.clone()));
        tokio::spawn(print_lines(child.stderr.take(), prepared.clone()));

        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let pod = Pod {
            uid: number.to_string().into(),
            revision: Revision(number),
            runtime: address,
            agent: None,
            once: false,
            load_path: None,
        };
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { pod, prepared, group, _lifeline: child.stdin.take(), child })
    }

    /// Says how it ended, once it has.
    pub async fn ending(&mut self) -> String {
        self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The only error is that nothing is left.
        let _ = self.group.map(|group| kill_process_group(group, Signal::KILL));
    }
}

async fn load(address: SocketAddr, prepared: &Prepared) -> Result<()> {
    let socket = loop {
        match TcpStream::connect(address).await {
            // The kernel may give a connection the very port that it leads to.
            Ok(socket) if socket.local_addr()? != address => break socket,
            _ => sleep(START_POLL).await,
        }
    };
    let order = FunctionLoadRequest {
        filepath: prepared.code.display().to_string(),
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

/// Prints each line under the function's name, with the user's own paths in place of the copy's.
async fn print_lines(pipe: Option<impl AsyncRead + Unpin>, prepared: Arc<Prepared>) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    let (name, copy) = (prepared.plan.metadata.name.clone(), prepared.code.display().to_string());
    let (copy, original) = match prepared.plan.file().filter(|_| prepared.code.is_file()) {
        Some(file) => (copy, file.display().to_string()),
        None => (copy + "/", String::new()),
    };
    drop(prepared);
    let mut line = Vec::new();
    while (&mut pipe).take(LONGEST_LINE).read_until(b'\n', &mut line).await.is_ok_and(|count| count > 0) {
        let text =
            String::from_utf8_lossy(&line).replace(&format!("file://{copy}"), &original).replace(&copy, &original);
        output::aside(0, &format_args!("{name} | {}", text.trim_end_matches(['\r', '\n'])));
        line.clear();
    }
}
