//! The local cluster itself: where it is, taking turns on it, and faults from outside Kubernetes.

use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Weak};

use serde_json::Value;

use crate::run;

/// The node's address. Pods reach a server that listens here.
pub const NODE: &str = "10.200.0.1";
/// A shell and its applets, as root, with no entry point.
pub const BUSYBOX_IMAGE: &str = "testbed.local/busybox:1";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn variable(name: &str) -> PathBuf {
    std::env::var_os(name).unwrap_or_else(|| panic!("{name} is not set: run this under `e2e/cluster exec`")).into()
}

/// Where `e2e/tools` installs. Its `bin` is on `PATH`.
pub fn tools() -> PathBuf {
    variable("FISSILE_HOME").join("tools")
}

/// One of the workspace's programs, from the same build as the running one.
pub fn program(name: &str) -> PathBuf {
    let this = std::env::current_exe().unwrap();
    // With `build.build-dir`, Cargo keeps tests apart from the programs, which are under its target folder.
    let moved = std::env::var_os("CARGO_BUILD_BUILD_DIR").and_then(|built| {
        Some(PathBuf::from(std::env::var_os("CARGO_TARGET_DIR")?).join(this.strip_prefix(built).ok()?))
    });
    let this = moved.unwrap_or(this);
    let mut candidates = this.ancestors().skip(1).take(2).map(|folder| folder.join(name));
    candidates.find(|path| path.is_file()).unwrap_or_else(|| panic!("{name} has not been built"))
}

fn state() -> PathBuf {
    variable("FISSILE_HOME").join("clusters").join(variable("CLUSTER"))
}

/// Runs a verb of `e2e/cluster`, and gives its output.
pub fn control(arguments: &[&str]) -> String {
    run(Command::new(repository().join("e2e/cluster")).args(arguments)).ok()
}

/// A kubeconfig with a client certificate and no token. The user has no rights until a binding names it.
pub fn kubeconfig_of(user: &str) -> String {
    control(&["user", user])
}

/// Sends a signal (`SIGKILL`, `SIGSTOP`, `SIGCONT`) to a container of `pod`, behind the kubelet's back.
pub fn signal(pod: &Value, container: &str, signal: &str) {
    let statuses = pod["status"]["containerStatuses"].as_array().unwrap();
    let status = statuses.iter().find(|status| status["name"] == container);
    let status = status.unwrap_or_else(|| panic!("no container {container} among {statuses:?}"));
    control(&["signal", signal, status["containerID"].as_str().unwrap()]);
}

/// Waits until a deleted pod's address is free, and makes it the next one handed out.
pub fn give_to_next_pod(address: &str) {
    let leases = state().join("ipam/pods");
    crate::eventually("a free address", || if leases.join(address).exists() { Err(address.into()) } else { Ok(()) });
    let previous = std::net::Ipv4Addr::from_bits(address.parse::<std::net::Ipv4Addr>().unwrap().to_bits() - 1);
    std::fs::write(leases.join("last_reserved_ip.0"), previous.to_string()).unwrap();
}

/// The peak resident memory of our program in a pod, found by the container's control group.
pub fn peak_kib(pod: &Value) -> Option<u64> {
    memory_kib(pod, "VmHWM:")
}

pub fn resident_kib(pod: &Value) -> Option<u64> {
    memory_kib(pod, "VmRSS:")
}

fn memory_kib(pod: &Value, field: &str) -> Option<u64> {
    let containers = pod["status"]["containerStatuses"].as_array()?;
    let container = containers.iter().find(|it| matches!(it["name"].as_str(), Some("fetcher" | "router" | "store")))?;
    let (_, id) = container["containerID"].as_str()?.split_once("://")?;
    std::fs::read_dir("/proc").unwrap().flatten().find_map(|process| {
        let read = |file| std::fs::read_to_string(process.path().join(file)).ok();
        read("cgroup").filter(|groups| groups.contains(id))?;
        read("status")?.lines().find_map(|line| line.strip_prefix(field)?.trim_end_matches("kB").trim().parse().ok())
    })
}

/// The API server's audit entries so far, oldest first: one for each request of a service account.
pub fn audit_log() -> Vec<Value> {
    let text = std::fs::read_to_string(state().join("logs/audit.log")).unwrap();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// The API server is away until this is dropped.
#[must_use]
pub struct ApiOutage(());

pub fn stop_api() -> ApiOutage {
    assert!(Turn::current().is_some_and(|turn| turn.alone), "stop the API server only under `Namespace::alone`");
    control(&["api", "stop"]);
    ApiOutage(())
}

impl Drop for ApiOutage {
    fn drop(&mut self) {
        control(&["api", "start"]);
    }
}

/// The cluster's network drops what some pods send to one port of another, until this is dropped.
#[must_use]
pub struct Partition(String);

pub fn partition(from: &[Value], to: &Value, port: u16) -> Partition {
    let address = |pod: &Value| pod["status"]["podIP"].as_str().unwrap().to_owned();
    let sources = from.iter().map(address).collect::<Vec<_>>().join(",");
    let partition = Partition(format!("FORWARD -p tcp -s {sources} -d {} --dport {port} -j DROP", address(to)));
    partition.change("--insert");
    partition
}

impl Partition {
    fn change(&self, verb: &str) {
        control(&["exec", "iptables", "--wait", verb].into_iter().chain(self.0.split(' ')).collect::<Vec<_>>());
    }
}

impl Drop for Partition {
    fn drop(&mut self) {
        self.change("--delete");
    }
}

/// The right to use the cluster, with other tests or alone. A file lock, so that it holds across processes.
pub(crate) struct Turn {
    _lock: File,
    pub(crate) alone: bool,
}

thread_local! {
    static TURN: RefCell<Weak<Turn>> = const { RefCell::new(Weak::new()) };
}

impl Turn {
    fn current() -> Option<Arc<Self>> {
        TURN.with_borrow(Weak::upgrade)
    }

    /// A test that asks again gets the turn that it has.
    pub(crate) fn take(alone: bool) -> Arc<Self> {
        if let Some(turn) = Self::current() {
            assert!(turn.alone || !alone, "`Namespace::alone` must be a test's first namespace");
            return turn;
        }
        let lock = File::create(state().join("tests.lock")).expect("the cluster is up");
        if alone { lock.lock() } else { lock.lock_shared() }.unwrap();
        let turn = Arc::new(Self { _lock: lock, alone });
        TURN.set(Arc::downgrade(&turn));
        turn
    }
}
